// What a process can set about itself. Much of it cannot be undone.
#include "tasks.h"

#include <sys/sysinfo.h>

static int is_root;

// An ordinary user's namespace has no other ids.
static unsigned any_id(unsigned own) { return ONE_OF(unsigned, -1, own, own, is_root ? 1 : own, is_root ? 2 : own); }

static void identity_step(void) {
	static unsigned user = -1, group;
	if (user == -1) user = getuid(), group = getgid();
	unsigned u[] = {any_id(user), any_id(user), any_id(user)}, g[] = {any_id(group), any_id(group), any_id(group)}, got[9] = {0};
	unsigned header[] = {SELDOM(unsigned, 0x20080522, 0x19980330, 7), SELDOM(unsigned, 0, getpid(), NOBODY, -1)}, sets[6] = {0};
	int capability = SELDOM(int, 5 + below(4), 99), count = SELDOM(int, below(4), -1);
	void *out = SELDOM(void *, got, BAD);
	RAW(capget, ((unsigned[]){0x20080522, 0}), sets), sets[below(3)] ^= 1 << capability % 32;
	operands("u=%d,%d,%d g=%d,%d,%d capability=%d count=%d header=%x", u[0], u[1], u[2], g[0], g[1], g[2], capability, count, header[0]);
	MAYBE(RAW(getuid) + 10 * RAW(geteuid) + 100 * RAW(getgid) + 1000 * RAW(getegid));
	MAYBE(RAW(getresuid, got + 2, got + 1, out) ?: hash(got, 12));
	MAYBE(RAW(getresgid, got + 2, got + 1, out) ?: hash(got, 12));
	MAYBE(RAW(setuid, u[0]));
	MAYBE(RAW(setgid, g[0]));
	MAYBE(RAW(setreuid, u[0], u[1]));
	MAYBE(RAW(setregid, g[0], g[1]));
	MAYBE(RAW(setresuid, u[0], u[1], u[2]));
	MAYBE(RAW(setresgid, g[0], g[1], g[2]));
	MAYBE(RAW(setfsuid, below(2) ? -1 : geteuid()));
	MAYBE(RAW(setfsgid, below(2) ? -1 : getegid()));
	MAYBE(RAW(setgroups, count, out == BAD ? BAD : g));
	MAYBE((count = RAW(getgroups, count, out)) < 0 ? -1 : count + hash(got, sizeof got));
	MAYBE(RAW(capget, header, SELDOM(void *, out, NULL)) ?: hash(got, 24) + header[0]);
	MAYBE(RAW(capset, header, out == BAD ? BAD : sets));
	MAYBE(RAW(prctl, ONE_OF(int, PR_CAPBSET_READ, PR_CAPBSET_DROP), capability));
	MAYBE(RAW(prctl, PR_CAP_AMBIENT, below(6), SELDOM(int, capability, 0)));
	MAYBE(RAW(prctl, PR_SET_KEEPCAPS, below(3)));
	MAYBE(RAW(prctl, PR_SET_SECUREBITS, 1 << below(8)));
	MAYBE(RAW(prctl, ONE_OF(int, PR_GET_KEEPCAPS, PR_GET_SECUREBITS)));
	MAYBE(status_line(getpid(), ONE_OF(const char *, "Uid", "Gid", "Groups", "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")));
}

GROUP(random_identity) { is_root = !getuid(), draw_apart(10, 84, identity_step); }

// A filter that makes getppid fail with an error that it works out from the first argument.
static long add_filter(int flags, int size) {
	struct { uint16_t code; uint8_t yes, no; uint32_t k; } code[] = {
		{0x20, 0, 0, 0}, {0x15, 0, 7, SYS_getppid}, {0x20, 0, 0, 16}, {0x02, 0, 0, 3}, {0x61, 0, 0, 3},
		{ONE_OF(int, 0x04, 0x0c, 0x14, 0x24, 0x34, 0x44, 0x64, 0x74, 0xa4), 0, 0, 1 + below(5)}, {0x54, 0, 0, 63}, {0x44, 0, 0, 0x50040}, {0x16}, {0x06, 0, 0, 0x7fff0000},
	};
	struct { uint16_t size; void *code; } program = {size, code};
	return RAW(seccomp, 1, flags, SELDOM(void *, &program, NULL));
}

static void setting_step(void) {
	enum { GET_GS = 0x1004, GET_FS = 0x1003, TRACE_PEEK = 2, TRACE_ATTACH = 16 };
	int pid = SELDOM(int, 0, getpid(), NOBODY), value = below(3), extra = SELDOM(int, 0, 4);
	int resource = SELDOM(int, ONE_OF(int, RLIMIT_CORE, RLIMIT_MSGQUEUE, RLIMIT_RTTIME, RLIMIT_NICE, RLIMIT_LOCKS), 99);
	struct rlimit limit = {1000 * below(3), ONE_OF(long, 1000, 2000, RLIM_INFINITY)};
	long got[64] = {0};
	void *out = SELDOM(void *, got, BAD, NULL);
	operands("pid=%d value=%d extra=%d resource=%d limit=%ld,%ld out=%d", pid == getpid() ? 1 : pid, value, extra, resource, limit.rlim_cur, limit.rlim_max, out == got ? 1 : out ? -1 : 0);
	MAYBE(RAW(getrlimit, resource, out) ?: hash(got, 16));
	MAYBE(RAW(setrlimit, resource, out == got ? &limit : out));
	MAYBE(RAW(prlimit64, pid, resource, value ? &limit : NULL, out) ?: hash(got, 16));
	MAYBE(RAW(prctl, ONE_OF(int, PR_SET_DUMPABLE, PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_SET_THP_DISABLE, PR_SET_TIMERSLACK, PR_SET_TIMING), value, extra));
	MAYBE(RAW(prctl, ONE_OF(int, PR_GET_DUMPABLE, PR_GET_NO_NEW_PRIVS, PR_GET_THP_DISABLE, PR_GET_TIMERSLACK, PR_MCE_KILL_GET, PR_GET_TIMING, 9999), extra));
	MAYBE(RAW(prctl, ONE_OF(int, PR_GET_PDEATHSIG, PR_GET_CHILD_SUBREAPER, PR_GET_NAME, PR_GET_TSC), out) ?: hash(got, 16));
	MAYBE(RAW(prctl, PR_MCE_KILL, value, below(3), extra));
	MAYBE(RAW(prctl, PR_SET_NAME, ONE_OF(const char *, "", "a) b", "more than fifteen letters", BAD)));
	MAYBE(hash(buffer, read_proc(getpid(), ONE_OF(const char *, "comm", "none"))));
	MAYBE(status_line(getpid(), ONE_OF(const char *, "Name", "Umask", "NoNewPrivs", "State")));
	MAYBE(RAW(umask, below(010000)));
	MAYBE(RAW(personality, ONE_OF(unsigned, -1, 0x40000, 0x2000000)) & 0x2000000);
	MAYBE(RAW(uname, out) ?: hash(got, 65));
	MAYBE(RAW(sysinfo, out) ?: ((struct sysinfo *)got)->mem_unit);
	MAYBE(RAW(getrandom, out, value, below(9)));
	MAYBE(RAW(getcpu, out, SELDOM(void *, NULL, got, BAD)));
	MAYBE(RAW(membarrier, ONE_OF(int, 2, 8, 32, 64, 3, 1 << 20), extra));
	MAYBE(RAW(arch_prctl, ONE_OF(int, GET_FS, GET_GS, 7), out) ?: *got == (long)pthread_self());
	MAYBE(RAW(unshare, ONE_OF(int, 0, CLONE_FILES, CLONE_FS, CLONE_VM, CLONE_SYSVSEM, CLONE_NEWPID, CLONE_NEWNET, 1)));
	MAYBE(RAW(ptrace, ONE_OF(int, TRACE_PEEK, TRACE_ATTACH), pid));
	MAYBE(RAW(process_vm_readv, getpid(), (&(struct iovec){out, 9}), 1, (&(struct iovec){SELDOM(void *, &limit, BAD), 8}), value & 1, extra) + *got);
	MAYBE(add_filter(SELDOM(int, value, 1 << 20), SELDOM(int, 10, 0, 8)));
	MAYBE(RAW(getppid, below(64)) < 0 ? -1 : 0);
	MAYBE(RAW(sched_yield));
}

GROUP(random_settings) { draw_apart(6, 144, setting_step); }

// They are a sleeping child's, so that a low priority holds nothing up.
static pid_t sleeper;

static void scheduling_step(void) {
	int id = SELDOM(int, sleeper, NOBODY, -1), policy = SELDOM(int, ONE_OF(int, SCHED_OTHER, SCHED_BATCH, SCHED_IDLE), 4, -1, SCHED_BATCH | SCHED_RESET_ON_FORK);
	int priority = SELDOM(int, 0, 1, 100), nice = below(50) - 25, size = SELDOM(int, 48, 0, 8, 56, 64, 5000);
	int got[1024] = {0}, attributes[1024] = {size, policy & 0xff, SELDOM(int, 0, 1, 8, 1 << 20), 0, nice, priority, [15] = below(2)};
	void *out = SELDOM(void *, got, BAD, NULL);
	operands("id=%d policy=%#x priority=%d nice=%d size=%d flags=%d out=%d", id == sleeper ? 1 : id, policy, priority, nice, size, attributes[2], out == got ? 1 : out ? -1 : 0);
	MAYBE(RAW(sched_setscheduler, id, policy, out == got ? &priority : out));
	MAYBE(RAW(sched_setscheduler, id, SCHED_FIFO, &(int){below(2) * 100})); // whether a valid one is allowed depends on the cgroup
	MAYBE(RAW(sched_getscheduler, id));
	MAYBE(RAW(sched_setparam, id, out == got ? &priority : out));
	MAYBE(RAW(sched_getparam, id, out) ?: *got);
	MAYBE(RAW(sched_setattr, id, out == got ? attributes : out, SELDOM(int, 0, 1)));
	MAYBE(RAW(sched_getattr, id, out, size) ?: hash(got, 24));
	MAYBE(RAW(sched_rr_get_interval, id, out));
	MAYBE(RAW(sched_get_priority_max, (int)below(5)) + 1000 * RAW(sched_get_priority_min, (int)below(4)));
	MAYBE(RAW(setpriority, SELDOM(int, below(2), 3), id, nice));
	MAYBE(RAW(getpriority, SELDOM(int, below(2), 3), id));
	MAYBE(RAW(ioprio_set, SELDOM(int, 1, 0), id, below(5) << 13 | below(3)));
	MAYBE(RAW(ioprio_get, SELDOM(int, 1, 4), id));
	MAYBE(RAW(sched_setaffinity, id, SELDOM(int, 8, 0, 1), out == got ? &(long){below(4)} : out));
	MAYBE(RAW(sched_getaffinity, id, SELDOM(int, 128, 0, 4, 8), out) + *got);
	MAYBE(atol(stat_field(sleeper, ONE_OF(int, 19, 20, 40, 41))) + 100); // Linux lets field 18 part from the nice value under SCHED_IDLE
	MAYBE(status_line(sleeper, "Cpus_allowed_list"));
}

GROUP(random_scheduling) {
	sleeper = CHILD(for (;;) pause());
	setpgid(sleeper, sleeper), draw(680, scheduling_step);
	RAW(sched_setscheduler, sleeper, SCHED_OTHER, &(int){0}), setpriority(PRIO_PROCESS, sleeper, 0), kill(sleeper, SIGKILL);
}
