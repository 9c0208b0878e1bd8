// User and group ids. The real process keeps its own, so changing them works as it
// does outside the sandbox and is undone with the rest of the state.
#include <linux/capability.h>

#include "task.h"

enum { REAL_ID, EFFECTIVE_ID, SAVED_ID, IDS };
#define KEEP UINT32_MAX

static struct __user_cap_data_struct start_capabilities[2];

void user_start(struct credentials *c) {
	sys(getresuid, &c->user[REAL_ID], &c->user[EFFECTIVE_ID], &c->user[SAVED_ID]);
	sys(getresgid, &c->group[REAL_ID], &c->group[EFFECTIVE_ID], &c->group[SAVED_ID]);
	c->group_count = sys(getgroups, 0);
	c->groups = allocate(c->group_count * sizeof(u32));
	sys(getgroups, c->group_count, c->groups);
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	sys(capget, &header, start_capabilities);
}

bool is_in_group(u32 group) {
	for (u32 i = 0; i < self->credentials.group_count; i++)
		if (self->credentials.groups[i] == group) return true;
	return false;
}

static bool is_among(u32 id, const u32 ids[IDS]) { return id == KEEP || id == ids[REAL_ID] || id == ids[EFFECTIVE_ID] || id == ids[SAVED_ID]; }

static long set_ids(u32 ids[IDS], u32 real, u32 effective, u32 saved) {
	const u32 wanted[IDS] = {real, effective, saved};
	if (effective_user() && !(is_among(real, ids) && is_among(effective, ids) && is_among(saved, ids))) return -EPERM;
	for (int i = 0; i < IDS; i++) {
		if (wanted[i] == KEEP || wanted[i] == ids[i]) continue;
		ids[i] = wanted[i];
		self->credentials.changed = true;
	}
	return 0;
}

static long set_id(u32 ids[IDS], u32 id) {
	if (id == KEEP) return -EINVAL;
	if (!effective_user()) return set_ids(ids, id, id, id);
	return id == ids[REAL_ID] || id == ids[SAVED_ID] ? set_ids(ids, KEEP, id, KEEP) : -EPERM;
}

static long set_two_ids(u32 ids[IDS], u32 real, u32 effective) {
	if (effective_user() && real != KEEP && real != ids[REAL_ID] && real != ids[EFFECTIVE_ID]) return -EPERM;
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

// Files are always reached as the effective user. These two return the previous id whether or not they succeed.
long sys_setfsuid(void) { return effective_user(); }
long sys_setfsgid(void) { return effective_group(); }

long sys_getgroups(int room, u32 *out) {
	const struct credentials *c = &self->credentials;
	if (room < 0 || (room && (u32)room < c->group_count)) return -EINVAL;
	if (room) copy(out, c->groups, c->group_count * sizeof *out);
	return c->group_count;
}

// The old list is not freed, since a parent or a child may share it.
long sys_setgroups(u32 count, const u32 *groups) {
	if (effective_user()) return -EPERM;
	if (count > NGROUPS_MAX) return -EINVAL;
	u32 *list = allocate(count * sizeof *list);
	copy(list, groups, count * sizeof *list);
	self->credentials.groups = list;
	self->credentials.group_count = count;
	return 0;
}

// words_of returns how many words a set of capabilities has in the caller's version of the interface.
static u32 words_of(struct __user_cap_header_struct *header) {
	if (header->version == _LINUX_CAPABILITY_VERSION_1) return 1;
	if (header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == _LINUX_CAPABILITY_VERSION_3) return 2;
	header->version = _LINUX_CAPABILITY_VERSION_3;
	return 0;
}

// Root has every capability, whatever the sandbox has taken away.
long sys_capget(struct __user_cap_header_struct *header, struct __user_cap_data_struct *out) {
	const u64 all = (1ul << (CAP_LAST_CAP + 1)) - 1;
	u32 words = words_of(header);
	if (!out) return 0;
	if (!words) return -EINVAL;
	const struct credentials *c = &self->credentials;
	bool may_be_root = is_among(0, c->user) || c->keeps_capabilities;
	for (u32 i = 0; i < words; i++) {
		u32 word = all >> 32 * i;
		out[i] = (struct __user_cap_data_struct){effective_user() ? 0 : word, may_be_root ? word : 0, start_capabilities[i].inheritable};
	}
	return 0;
}

long sys_capset(struct __user_cap_header_struct *header, const struct __user_cap_data_struct *wanted) {
	const struct credentials *c = &self->credentials;
	if (!words_of(header)) return -EINVAL;
	return wanted->permitted && !is_among(0, c->user) && !c->keeps_capabilities ? -EPERM : 0;
}
