// User and group ids. The real process keeps its own, so changing them works as it
// does outside the sandbox and is undone with the rest of the state.
#include "task.h"

#define KEEP UINT32_MAX

void user_start(struct credentials *c) {
	sys(getresuid, &c->user[REAL_ID], &c->user[EFFECTIVE_ID], &c->user[SAVED_ID]);
	sys(getresgid, &c->group[REAL_ID], &c->group[EFFECTIVE_ID], &c->group[SAVED_ID]);
	c->group_count = sys(getgroups, 0);
	c->groups = allocate(c->group_count * sizeof(u32));
	sys(getgroups, c->group_count, c->groups);
	capabilities_start(c);
}

bool is_in_group(u32 group, int id) {
	for (u32 i = 0; i < self->credentials.group_count; i++)
		if (self->credentials.groups[i] == group) return true;
	return self->credentials.group[id] == group;
}

static bool is_among(u32 id, const u32 ids[IDS]) { return id == KEEP || id == ids[REAL_ID] || id == ids[EFFECTIVE_ID] || id == ids[SAVED_ID]; }

bool has_same_ids(const struct process *p) {
	for (int i = 0; i < IDS; i++)
		if (p->credentials.user[i] != self->credentials.user[REAL_ID] || p->credentials.group[i] != self->credentials.group[REAL_ID]) return false;
	return true;
}

bool may_inspect(const struct process *p) { return p == self || is_capable(CAP_SYS_PTRACE) || (has_same_ids(p) && !p->settings.is_undumpable); }

static bool is_free_to_set(const u32 ids[IDS]) { return is_capable(ids == self->credentials.user ? CAP_SETUID : CAP_SETGID); }

static long set_ids(u32 ids[IDS], u32 real, u32 effective, u32 saved) {
	const u32 wanted[IDS] = {real, effective, saved}, before[IDS] = {ids[REAL_ID], ids[EFFECTIVE_ID], ids[SAVED_ID]};
	if (!is_free_to_set(ids) && !(is_among(real, ids) && is_among(effective, ids) && is_among(saved, ids))) return -EPERM;
	for (int i = 0; i < IDS; i++) {
		if (wanted[i] == KEEP || wanted[i] == ids[i]) continue;
		ids[i] = wanted[i];
		self->credentials.changed = true;
	}
	if (ids == self->credentials.user) follow_user(before);
	if (ids[EFFECTIVE_ID] == before[EFFECTIVE_ID]) return 0;
	self->settings.is_undumpable = true;
	self->parent_death_signal = 0;
	return 0;
}

static long set_id(u32 ids[IDS], u32 id) {
	if (id == KEEP) return -EINVAL;
	if (is_free_to_set(ids)) return set_ids(ids, id, id, id);
	return id == ids[REAL_ID] || id == ids[SAVED_ID] ? set_ids(ids, KEEP, id, KEEP) : -EPERM;
}

static long set_two_ids(u32 ids[IDS], u32 real, u32 effective) {
	if (!is_free_to_set(ids) && real != KEEP && real != ids[REAL_ID] && real != ids[EFFECTIVE_ID]) return -EPERM;
	bool saves = real != KEEP || (effective != KEEP && effective != ids[REAL_ID]);
	return set_ids(ids, real, effective, !saves ? KEEP : effective == KEEP ? ids[EFFECTIVE_ID] : effective);
}

static long get_ids(const u32 ids[IDS], u32 *real, u32 *effective, u32 *saved) {
	*real = ids[REAL_ID];
	*effective = ids[EFFECTIVE_ID];
	*saved = ids[SAVED_ID];
	return 0;
}

long sys_getuid(void) { return self->credentials.user[REAL_ID]; }
long sys_getgid(void) { return self->credentials.group[REAL_ID]; }
long sys_geteuid(void) { return effective_user(); }
long sys_getegid(void) { return effective_group(); }
long sys_getresuid(u32 *real, u32 *effective, u32 *saved) { return get_ids(self->credentials.user, real, effective, saved); }
long sys_getresgid(u32 *real, u32 *effective, u32 *saved) { return get_ids(self->credentials.group, real, effective, saved); }
long sys_setuid(u32 id) { return set_id(self->credentials.user, id); }
long sys_setgid(u32 id) { return set_id(self->credentials.group, id); }
long sys_setreuid(u32 real, u32 effective) { return set_two_ids(self->credentials.user, real, effective); }
long sys_setregid(u32 real, u32 effective) { return set_two_ids(self->credentials.group, real, effective); }
long sys_setresuid(u32 real, u32 effective, u32 saved) { return set_ids(self->credentials.user, real, effective, saved); }
long sys_setresgid(u32 real, u32 effective, u32 saved) { return set_ids(self->credentials.group, real, effective, saved); }

// Files are always reached as the effective user. The call returns the previous id whether or not it succeeds.
static long set_file_id(const u32 ids[IDS], u32 id) {
	if (id != KEEP && id != ids[EFFECTIVE_ID] && (is_free_to_set(ids) || is_among(id, ids))) need_real_kernel();
	return ids[EFFECTIVE_ID];
}

long sys_setfsuid(u32 id) { return set_file_id(self->credentials.user, id); }
long sys_setfsgid(u32 id) { return set_file_id(self->credentials.group, id); }

long sys_getgroups(int room, u32 *out) {
	const struct credentials *c = &self->credentials;
	if (room < 0 || (room && (u32)room < c->group_count)) return -EINVAL;
	if (room) copy(out, c->groups, c->group_count * sizeof *out);
	return c->group_count;
}

// The old list is not freed, since a parent or a child may share it.
long sys_setgroups(u32 count, const u32 *groups) {
	if (!is_capable(CAP_SETGID)) return -EPERM;
	if (count > NGROUPS_MAX) return -EINVAL;
	u32 *list = allocate(count * sizeof *list);
	for (u32 i = 0; i < count; i++) { // the kernel keeps them sorted
		u32 group = groups[i], at = i;
		if (group == KEEP) return -EINVAL;
		for (; at && list[at - 1] > group; at--) list[at] = list[at - 1];
		list[at] = group;
	}
	self->credentials.groups = list;
	self->credentials.group_count = count;
	return 0;
}
