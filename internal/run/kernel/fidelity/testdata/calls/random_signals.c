// Signals that a thread sends itself, and timers.
#include "tasks.h"

#include <sys/times.h>

static volatile long seen; // a hash of the signals that were handled, in order

static void note(int sig, siginfo_t *info, void *context) {
	stack_t stack;
	RAW(sigaltstack, NULL, &stack);
	seen = (seen * 31 + sig + 100 * info->si_code + (info->si_code == SI_QUEUE ? info->si_value.sival_int : 0) + stack.ss_flags + *(long *)&((ucontext_t *)context)->uc_sigmask) & 0xffffffffffff;
}

static const int signals[] = {SIGUSR1, SIGUSR2, SIGCHLD, SIGCONT, SIGTSTP, SIGSYS, 40, 41};
static struct { void *handler; long flags; void *restorer; uint64_t mask; } action;

static uint64_t any_set(void) {
	uint64_t set = below(8) ? 0 : 1 << (SIGKILL - 1);
	for (int i = 0; i < 8; i++) set |= (uint64_t)below(2) << (signals[i] - 1);
	return set;
}

static void signal_step(void) {
	static char stack[1 << 18];
	int sig = SELDOM(int, signals[below(8)], 0, 65, -1), pid = SELDOM(int, getpid(), NOBODY), tid = SELDOM(int, RAW(gettid), NOBODY, 0, -1), how = below(4), size = SELDOM(int, 8, 4, 16);
	uint64_t set = any_set(), got = 0;
	void *given = SELDOM(void *, &set, BAD, NULL);
	siginfo_t info = {.si_code = SELDOM(int, SI_QUEUE, SI_USER, SI_TKILL)};
	info.si_value.sival_int = below(9);
	__typeof__(action) new = {ONE_OF(void *, note, note, SIG_IGN), action.flags | ONE_OF(int, 0, SA_NODEFER, SA_ONSTACK, SA_RESTART, 0x400), action.restorer, any_set()}, old = {0};
	if (sig >= SIGCHLD && sig <= SIGTSTP && !below(3)) new.handler = SIG_DFL; // the group is orphaned, so none of these stops it
	stack_t spare = {stack, SELDOM(int, 0, SS_DISABLE, 9), SELDOM(int, sizeof stack, 100)};
	operands("sig=%d set=%#lx how=%d size=%d code=%d bad=%d,%d,%d", sig, set, how, size, info.si_code, pid == NOBODY, tid != getpid(), given != &set);
	MAYBE(RAW(rt_sigaction, SELDOM(int, sig, SIGKILL), given == &set ? &new : given, &old, size) ?: (old.handler == note) + old.flags + old.mask);
	MAYBE(RAW(rt_sigprocmask, how, given, &got, size) ?: got);
	MAYBE(RAW(rt_sigprocmask, SIG_SETMASK, &set, NULL, 8) ?: seen);
	MAYBE(RAW(rt_sigpending, &got, size) ?: got);
	MAYBE(RAW(kill, pid, sig) ?: seen);
	MAYBE(RAW(tkill, tid, sig) ?: seen);
	MAYBE(RAW(tgkill, pid, tid, sig) ?: seen);
	MAYBE(RAW(rt_sigqueueinfo, pid, sig, given == BAD ? BAD : &info) ?: seen);
	MAYBE(RAW(rt_tgsigqueueinfo, pid, tid, sig, given == BAD ? BAD : &info) ?: seen);
	MAYBE((got = RAW(rt_sigtimedwait, given, &info, (&(struct timespec){0, SELDOM(int, 0, -1)}), size)) == -1 ? -1 : got + 100 * info.si_code);
	MAYBE((mask(SIG_BLOCK, SIGHUP), raise(SIGHUP), RAW(rt_sigsuspend, given, size), errno + seen));
	MAYBE(RAW(sigaltstack, given == &set ? &spare : given, &spare) ?: spare.ss_flags + spare.ss_size);
	MAYBE(status_line(getpid(), ONE_OF(const char *, "SigPnd", "ShdPnd", "SigBlk", "SigIgn", "SigCgt")));
}

GROUP(random_signals) {
	const struct sigaction noting = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
	for (int i = 0; i < 8; i++) sigaction(signals[i], &noting, NULL);
	sigaction(SIGHUP, &noting, NULL), RAW(rt_sigaction, SIGHUP, NULL, &action, 8);
	draw(900, signal_step);
}

// Timers are set to whole thousands of seconds, and read to the nearest.
static long rounded(long seconds) { return (seconds + 500) / 1000; }
static long setting(const struct itimerspec *s) { return rounded(s->it_value.tv_sec) + 100 * s->it_interval.tv_sec; }
static void ignore(int sig) { (void)sig; }

static void time_step(void) {
	static int made;
	int clock = SELDOM(int, below(8), CLOCK_TAI, 10, 77, (int)(~(unsigned)NOBODY << 3 | 2) ^ 0x7f000000), id = made - below(4), which = SELDOM(int, below(3), 3), got;
	long seconds = 1000 * below(3), part = SELDOM(long, 0, -1, 1000 * MS);
	struct itimerspec spec = {{seconds ? 1000 * below(2) : 0}, {seconds, part}}, old = {0};
	void *out = SELDOM(void *, &old, BAD, NULL);
	// SIGEV_NONE is left out: Linux goes on counting such a timer down after it is disarmed.
	struct sigevent event = {.sigev_notify = SELDOM(int, below(2) * SIGEV_THREAD, 9), .sigev_signo = SELDOM(int, SIGUSR1, 0, 65)};
	long adjustment[26] = {SELDOM(long, 0, 0x8000)}; // it only reads, or is not valid
	operands("clock=%d id=%d which=%d seconds=%ld part=%ld out=%d", clock, id, which, seconds, part, out == &old ? 1 : out ? -1 : 0);
	MAYBE(RAW(timer_create, clock, SELDOM(void *, &event, NULL, BAD), &got) ?: (made = got));
	MAYBE(RAW(timer_settime, id, 0, SELDOM(void *, &spec, NULL), &old) ?: setting(&old));
	MAYBE(RAW(timer_gettime, id, out) ?: setting(&old));
	MAYBE(RAW(timer_getoverrun, id));
	MAYBE(below(2) ? RAW(timer_delete, id) : 0);
	MAYBE(RAW(setitimer, which, &spec, out) ?: setting(&old));
	MAYBE(RAW(getitimer, which, out) ?: setting(&old));
	MAYBE(rounded(RAW(alarm, seconds)));
	MAYBE(RAW(clock_gettime, clock, out));
	MAYBE(RAW(clock_getres, clock, out) ?: old.it_interval.tv_nsec);
	MAYBE(RAW(nanosleep, out == &old ? (&(struct timespec){0, part}) : out));
	MAYBE(clock == CLOCK_PROCESS_CPUTIME_ID ? 0 : RAW(clock_nanosleep, clock, below(2), out == &old ? (&(struct timespec){0, part}) : out));
	MAYBE(RAW(gettimeofday, out, SELDOM(void *, NULL, buffer, BAD)));
	MAYBE(RAW(time, out) < 0 ? -1 : 0);
	MAYBE(RAW(times, out) == -1 ? -1 : old.it_value.tv_sec + old.it_value.tv_nsec); // its children's
	MAYBE(RAW(getrusage, which - 1, out == &old ? buffer : out));
	MAYBE(RAW(adjtimex, out == &old ? adjustment : out) < 0 ? -1 : 0);
	MAYBE(RAW(clock_adjtime, clock, out == &old ? adjustment : out) < 0 ? -1 : 0);
	// These are never given a time that root could set.
	MAYBE(RAW(clock_settime, clock < 0 ? 1 : clock, out == BAD ? BAD : (&(struct timespec){-1, part})));
	MAYBE(RAW(settimeofday, out == BAD ? BAD : (&(struct timeval){-1, part})));
	MAYBE(below(8) ? 0 : (tick(1), RAW(pause), got = errno, tick(0), got));
}

GROUP(random_time) { handle(SIGALRM, ignore, SA_RESTART), draw(900, time_step); }
