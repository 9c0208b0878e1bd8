// Children that wait or have ended, and threads that wait for futexes. Each step waits until its effect has come.
#include "tasks.h"

enum { CHILDREN = 4, ALL = 0x40000000, CLONES = 0x80000000, BY_PIDFD = 3, WITH_PIDFD = 0x1000 };
static struct child { pid_t pid; int fd; enum { GONE, WAITING, STOPPED, ENDED } state; } children[CHILDREN];

// Ids differ from one kernel to the other, so a child is known by its place.
static long place_of(long pid) {
	for (int i = 0; i < CHILDREN; i++)
		if (children[i].pid == pid) return 1 + i;
	return pid <= 0 ? pid : pid == getpid() ? 9 : 8;
}

static void settle(struct child *c, int state) {
	if (state != WAITING) RAW(waitid, P_PID, c->pid, buffer, (state == ENDED ? WEXITED : WSTOPPED) | WNOWAIT | ALL);
	c->state = state;
}

static long begin(struct child *c, long pid) {
	int ending = below(6), code = below(300);
	char *none[] = {"true", NULL};
	if (pid < 0) return -1;
	if (!pid) switch (ending) {
		case 0: RAW(exit, code);
		case 1: RAW(setsid), code += RAW(setsid), RAW(exit_group, code);
		case 2: RAW(execve, code % 2 ? "/bin/true" : "old", none, none + 1), _exit(errno);
		case 3: RAW(execveat, open("/bin", O_PATH), code % 2 ? "false" : "", none, none + 1, code % 3 ? 0 : 1), _exit(errno);
		default: for (;;) pause();
	}
	c->pid = pid, settle(c, ending < 4 ? ENDED : WAITING);
	if (c->fd == CLOSED) c->fd = RAW(pidfd_open, pid);
	return c->fd;
}

static long signalled(struct child *c, int sig, long result) {
	if (result) return result;
	if (c->state != ENDED && (sig == SIGKILL || sig == SIGCONT)) settle(c, sig == SIGKILL ? ENDED : WAITING);
	if (c->state == WAITING && sig == SIGSTOP) settle(c, STOPPED);
	return 0;
}

static long reaped(long pid, long status, int options) {
	long place = place_of(pid);
	struct child *c = place > 0 ? &children[place - 1] : NULL;
	if (c && c->state == ENDED && !(options & WNOWAIT)) close(c->fd), *c = (struct child){NOBODY, CLOSED};
	return c ? place + 10 * status : pid;
}

static long vforked(int code) {
	pid_t pid = vfork();
	if (!pid) _exit(code);
	return status_of(pid);
}

static void child_step(void) {
	struct child *c = &children[below(CHILDREN)];
	int other = ONE_OF(int, 0, children[below(CHILDREN)].pid, getpid(), -1), sig = SELDOM(int, ONE_OF(int, SIGKILL, SIGSTOP, SIGCONT), 0, 65), status = 0;
	int options = WNOHANG | ONE_OF(int, 0, WSTOPPED, WCONTINUED, WSTOPPED | WCONTINUED) | ONE_OF(int, 0, ALL, ALL, CLONES) | SELDOM(int, 0, WNOWAIT, 0x100);
	int ending = ONE_OF(int, SIGCHLD, SIGCHLD, 0, SIGURG), flags = SELDOM(int, below(2) * WITH_PIDFD, CLONE_THREAD, CLONE_SIGHAND, CLONE_FS | CLONE_NEWNS), type = SELDOM(int, below(4), 7);
	uint64_t arguments[12] = {flags, (long)&c->fd, 0, 0, SELDOM(int, ending, 99), SELDOM(long, 0, 8), [11] = below(2)};
	siginfo_t info = {0};
	operands("child=%d state=%d other=%ld sig=%d options=%#x flags=%#x type=%d", (int)(c - children) + 1, c->state, place_of(other), sig, options, flags, type);
	MAYBE(c->state ? 0 : below(2) ? begin(c, RAW(fork)) : vforked(below(300)));
	MAYBE(c->state ? 0 : begin(c, RAW(clone, flags | ending, 0, &c->fd)));
	MAYBE(c->state ? 0 : begin(c, RAW(clone3, SELDOM(void *, arguments, BAD), SELDOM(int, 64, 8, 88, 96))));
	MAYBE(signalled(c, sig, RAW(kill, c->pid, sig)));
	MAYBE(signalled(c, sig, RAW(pidfd_send_signal, SELDOM(int, c->fd, 1), sig, NULL, SELDOM(int, 0, 64))));
	MAYBE((other = RAW(wait4, ONE_OF(int, c->pid, -c->pid, 0, -1, INT_MIN), &status, options, SELDOM(void *, NULL, buffer)), reaped(other, status, 0)));
	MAYBE(RAW(waitid, type, type == BY_PIDFD ? c->fd : SELDOM(int, c->pid, 0, -1), &info, options | SELDOM(int, WEXITED, 0)) ?: reaped(info.si_pid, info.si_code + 10 * info.si_status, options));
	MAYBE(c->state == ENDED ? (other = waitpid(c->pid, &status, ALL), reaped(other, status, 0)) : RAW(setsid));
	MAYBE(RAW(setpgid, c->pid, other));
	MAYBE(place_of(RAW(getpgid, below(2) ? c->pid : other)));
	MAYBE(place_of(RAW(getsid, below(2) ? c->pid : other)) + 10 * place_of(RAW(getpgrp)));
	MAYBE((status = RAW(pidfd_open, below(2) ? c->pid : other, SELDOM(int, 0, O_NONBLOCK, 1))) < 0 ? -1 : close(status));
	MAYBE(c->state == ENDED ? 0 : (status = RAW(pidfd_getfd, c->fd, SELDOM(int, 1, CLOSED), SELDOM(int, 0, 1))) < 0 ? -1 : close(status));
	MAYBE(poll(&(struct pollfd){c->fd, POLLIN}, 1, 0));
	MAYBE(*stat_field(c->state == WAITING ? asleep(c->pid) : c->pid, 3));
	MAYBE(place_of(atol(stat_field(c->pid, 4 + below(3)))));
}

GROUP(random_children) {
	for (int i = 0; i < CHILDREN; i++) children[i] = (struct child){NOBODY, CLOSED};
	draw(480, child_step);
	for (struct child *c = children; c < children + CHILDREN; c++) kill(c->pid, SIGKILL), waitpid(c->pid, NULL, ALL);
}

enum { PRIVATE = 128, WORDS = 3, OF_32_BITS = 2 };
static uint32_t words[WORDS], lock;
static struct listed { uint64_t value; void *word; uint32_t flags, reserved; } list[2];
static struct { uint32_t *word, value, private, bits; volatile int tid; } plan;
static int waiters;

static void *wait_as_planned(void *unused) {
	__typeof__(plan) own = plan;
	struct listed both[] = {{0, &(uint32_t){0}, OF_32_BITS | PRIVATE}, {own.value, own.word, OF_32_BITS | own.private}};
	plan.tid = RAW(gettid);
	own.bits ? RAW(futex, own.word, 9 | own.private, own.value, NULL, NULL, own.bits) : RAW(futex_waitv, both, 2);
	return unused;
}

static long add_waiter(uint32_t *word, int private, int bits) {
	if (waiters == 40) return 0;
	plan = (__typeof__(plan)){word, *word, private, bits};
	pthread_t thread = spawn(wait_as_planned, NULL);
	while (!plan.tid) nap(1);
	asleep(plan.tid), pthread_detach(thread);
	return ++waiters;
}

static void futex_step(void) {
	int a = below(WORDS), b = below(WORDS), private = below(4) ? PRIVATE : 0, count = SELDOM(int, 1, 0, 2, -1), bits = below(4), value = words[a] + SELDOM(int, 0, 1);
	int flags = SELDOM(int, OF_32_BITS, 0, 0x42) | private, clock = SELDOM(int, CLOCK_MONOTONIC, CLOCK_REALTIME, 7), mode = private | SELDOM(int, 0, 256);
	void *word = SELDOM(void *, &words[a], BAD, (char *)words + 1), *past = SELDOM(void *, &(struct timespec){0}, BAD, (&(struct timespec){0, -1}));
	long got[2];
	list[0] = (struct listed){(uint32_t)value, word, flags}, list[1] = (struct listed){words[b], &words[b], flags, SELDOM(int, 0, 1)};
	operands("a=%d b=%d mode=%d count=%d bits=%d flags=%#x clock=%d word=%ld", a, b, mode, count, bits, flags, clock, word == BAD ? -1 : (char *)word - (char *)words);
	MAYBE(add_waiter(&words[a], private, 3 * below(2))); // they are alike, since their order after a requeue depends on a hash
	MAYBE(RAW(futex, word, below(2) * 9 | mode, value, past, NULL, bits));
	MAYBE(RAW(futex, word, ONE_OF(int, 1, 10, 2, 14) | mode, count, NULL, NULL, bits));
	MAYBE(RAW(futex, word, 3 + below(2) | mode, count - 1, below(3), &words[b], value));
	MAYBE(RAW(futex, word, 5 | mode, count, 1, &words[b], below(6) << 28 | below(7) << 24 | below(3) << 12 | below(3)) + 100 * words[b]);
	MAYBE(RAW(futex, &lock, ONE_OF(int, 6, 7, 7, 8, 13) | mode, 0, past) ?: lock == RAW(gettid));
	MAYBE(RAW(futex_waitv, SELDOM(void *, list, NULL, BAD), SELDOM(int, 2, 0, 129), SELDOM(int, 0, 1), past, clock));
	MAYBE(RAW(futex_wait, word, (uint32_t)value, bits, flags, past, clock));
	MAYBE(RAW(futex_wake, word, bits, count, flags));
	MAYBE(RAW(futex_requeue, list, SELDOM(int, 0, 1), count - 1, below(3)));
	MAYBE(RAW(get_robust_list, SELDOM(int, 0, NOBODY), got, SELDOM(void *, got + 1, BAD)) ?: RAW(set_robust_list, *got, got[1] + SELDOM(int, 0, 1)));
	MAYBE(RAW(prctl, PR_GET_TID_ADDRESS, got) ? 1 : RAW(set_tid_address, *got) == RAW(getpid));
}

GROUP(random_futexes) { draw(480, futex_step); }
