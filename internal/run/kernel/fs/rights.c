// Who may do what to a file.
#include "fs.h"

// access asks as the real user, who has every capability that the process could have if that is root, and otherwise none.
static bool overrides(const struct node *n, int rights, int id) {
	const struct credentials *c = &self->credentials;
	u64 held = id == EFFECTIVE_ID ? c->effective : c->user[REAL_ID] ? 0 : c->permitted;
	if (held >> CAP_DAC_READ_SEARCH & 1 && (is_folder(n) ? !(rights & MAY_WRITE) : rights == MAY_READ)) return true;
	return held >> CAP_DAC_OVERRIDE & 1 && (!(rights & MAY_EXECUTE) || is_folder(n) || n->stat.st_mode & 0111);
}

bool may_as(const struct node *n, int rights, int id) {
	const struct credentials *c = &self->credentials;
	u32 mode = n->stat.st_mode;
	if (c->user[id] == n->stat.st_uid) mode >>= 6;
	else if (is_in_group(n->stat.st_gid, id)) mode >>= 3;
	if ((mode & rights) == (u32)rights || overrides(n, rights, id)) return true;
	// The scratch folder and the input are the fuzzer's, which must not stand in the way of a program that changes its user.
	if (n->is_for_all && (n->is_input || n == scratch_node ? c->changed && c->user[id] : rights == MAY_EXECUTE)) return true;
	// An access control list may allow what the mode does not.
	return !n->is_changed && !c->changed && c->user[id] && n->origin && !(rights & MAY_WRITE) && !sys(access, n->origin->path, rights);
}

bool may(const struct node *n, int rights) { return may_as(n, rights, EFFECTIVE_ID); }
bool owns(const struct node *n) { return effective_user() == n->stat.st_uid || is_capable(CAP_FOWNER); }
bool may_keep_group(const struct node *n) { return is_in_group(n->stat.st_gid, EFFECTIVE_ID) || is_capable(CAP_FSETID); }

void drop_privileges(struct node *n) { n->stat.st_mode &= ~(S_ISUID | (n->stat.st_mode & S_IXGRP || !may_keep_group(n) ? S_ISGID : 0)); }

bool is_running(const struct node *n) {
	EACH_PROCESS(p)
		if (p->image.file == n && !p->is_zombie) return true;
	return false;
}
