// User and groups. A program that starts as root often gives that up. The worker
// does so in earnest, but keeps root as its saved user to come back by.
#include "worker.h"

bool user_changed;

static struct ids { u32 uid, euid, gid, egid; } ids, start_ids;
static u32 start_groups[64];
static long start_group_count;

void user_save(void) {
	ids = start_ids = (struct ids){sys(getuid), sys(geteuid), sys(getgid), sys(getegid)};
	start_group_count = sys(getgroups, COUNT(start_groups), start_groups);
}

void user_restore(void) {
	if (!user_changed) return;
	ids = start_ids;
	if (sys(setresuid, 0, 0, 0) || sys(setresgid, ids.gid, ids.egid, ids.egid) || sys(setgroups, start_group_count, start_groups)) quit(1);
	sys(prctl, PR_SET_PDEATHSIG, SIGKILL); // a change of user clears it
	user_changed = false;
}

static long change_user(const struct call *c) {
	u32 id = c->arg[0];
	if (c->nr == __NR_setuid && id == ids.uid && id == ids.euid) return 0;
	if (c->nr == __NR_setgid && id == ids.gid && id == ids.egid) return 0;
	if (ids.uid || ids.euid || failed(start_group_count) || id == -1u) unsupported(c);
	long result = c->nr == __NR_setuid ? sys(setresuid, id, id, 0) : perform(c);
	if (result) return result;
	user_changed = true;
	if (c->nr == __NR_setuid) ids.uid = ids.euid = id;
	if (c->nr == __NR_setgid) ids.gid = ids.egid = id;
	return 0;
}

long user_call(const struct call *c) {
	switch (c->nr) {
	case __NR_getuid: return ids.uid;
	case __NR_geteuid: return ids.euid;
	case __NR_getgid: return ids.gid;
	case __NR_getegid: return ids.egid;
	case __NR_setuid: case __NR_setgid: case __NR_setgroups: return change_user(c);
	case __NR_getgroups:
		writable(c->arg[1], (u32)c->arg[0] * sizeof(u32));
		return perform(c);
	}
	unsupported(c);
}
