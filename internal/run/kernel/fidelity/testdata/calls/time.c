// Clocks, sleeps and timers. A busy machine may be late, so checks say only "at least".
#include "calls.h"

#include <sys/random.h>
#include <sys/times.h>
#include <sys/utsname.h>

static volatile int alarms, last_zero;

static void count_alarm(int sig) { alarms += sig > 0; }

GROUP(clocks) {
	struct timespec time_spec;
	struct timeval time_value;
	for (clockid_t clock = 0; clock <= CLOCK_BOOTTIME; clock++) {
		long first = nanos(clock);
		R(first > 0 && nanos(clock) >= first), R(clock_getres(clock, &time_spec)), R(time_spec.tv_sec);
	}
	R(nanos(77)), R(clock_getres(77, NULL)), R(syscall(SYS_clock_gettime, CLOCK_REALTIME, BAD)), R(syscall(SYS_gettimeofday, BAD, NULL));
	R(gettimeofday(&time_value, NULL)), R(labs(time_value.tv_sec - time(NULL)) < 9), R(labs(syscall(SYS_time, NULL) - nanos(CLOCK_REALTIME) / 1000 / MS) < 9);
	R(stat("old", &st)), R(labs(time(NULL) - st.st_mtime) < 3600);
	long began = nanos(CLOCK_MONOTONIC), wall = nanos(CLOCK_REALTIME), ticks = times(NULL);
	nap(25);
	R(nanos(CLOCK_MONOTONIC) - began >= 25 * MS), R(nanos(CLOCK_REALTIME) - wall >= 24 * MS), R(times(NULL) - ticks >= 1);
	R(clock() < CLOCKS_PER_SEC / 2);
	for (began = nanos(CLOCK_MONOTONIC); nanos(CLOCK_MONOTONIC) < began + 2 * MS;) {}
	for (began = nanos(CLOCK_PROCESS_CPUTIME_ID); nanos(CLOCK_PROCESS_CPUTIME_ID) < began + MS;) {}
	clockid_t own;
	R(pthread_getcpuclockid(pthread_self(), &own)), R(nanos(own) > 0);
	struct rusage usage;
	R(getrusage(RUSAGE_SELF, &usage)), R(usage.ru_utime.tv_sec), R(getrusage(5, &usage));
}

GROUP(sleeps) {
	struct timespec left = {0};
	R(nanosleep(&(struct timespec){0, 1000 * MS}, NULL)), R(nanosleep(&(struct timespec){-1, 0}, NULL)), R(nanosleep(BAD, NULL)), R(nanosleep(&left, NULL));
	R(clock_nanosleep(77, 0, &left, NULL)), R(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &left, NULL));
	long until = nanos(CLOCK_MONOTONIC) + 3 * MS;
	R(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){until / 1000 / MS, until % (1000 * MS)}, NULL)), R(nanos(CLOCK_MONOTONIC) >= until);
	handle(SIGALRM, count_alarm, SA_RESTART), tick(1);
	R(nanosleep(&(struct timespec){1000, 0}, &left)), R(left.tv_sec > 900 && left.tv_sec <= 1000), R(pause()), R(sleep(1000) > 900);
	tick(0);
}

GROUP(timers) {
	struct itimerval value;
	R(alarm(1000)), R(alarm(0) > 900), R(alarm(0)), R(getitimer(9, &value)), R(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 2000000}}, NULL));
	R(setitimer(ITIMER_REAL, &(struct itimerval){{7, 5}, {1000, 0}}, NULL)), R(getitimer(ITIMER_REAL, &value)), R(value.it_interval.tv_usec), R(value.it_value.tv_sec > 900);
	handle(SIGALRM, count_alarm, 0), tick(1);
	while (alarms < 2) {} // with no system call
	tick(0), alarms = 0, handle(SIGPROF, count_alarm, 0);
	R(setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 1000}}, NULL));
	while (!alarms) getppid();
	timer_t timer;
	struct itimerspec spec;
	siginfo_t info;
	sigset_t set;
	sigemptyset(&set), sigaddset(&set, SIGUSR1), mask(SIG_BLOCK, SIGUSR1);
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 42};
	R(timer_create(77, &event, &timer)), R(timer_create(CLOCK_MONOTONIC, &event, &timer));
	R(timer_settime(timer, 0, &(struct itimerspec){{0, MS}, {0, MS}}, NULL)), nap(5);
	R(sigwaitinfo(&set, &info)), R(info.si_code), R(info.si_value.sival_int), R(info.si_overrun >= 2), R(timer_getoverrun(timer) >= 2);
	R(timer_gettime(timer, &spec)), R(spec.it_interval.tv_nsec), R(timer_delete(timer)), R(syscall(SYS_timer_delete, 999));
}

// This loop is at work, though its registers are the same at each turn.
__attribute__((optimize("O0"))) static void count_on_stack(void) {
	for (int i = 0; i < 30000000; i++) last_zero = 0;
}

GROUP(work_under_alarm) { handle(SIGALRM, count_alarm, 0), alarm(100), count_on_stack(), R(alarms), alarm(0); }

GROUP(timerfd) {
	uint64_t count;
	struct itimerspec spec;
	R(timerfd_create(77, 0)), R(timerfd_create(CLOCK_MONOTONIC, 1));
	int fd = R(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC));
	R(read(fd, &count, 8)), R(write(fd, &count, 8)), R(fcntl(fd, F_GETFL)), R(timerfd_gettime(1, &spec)), R(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, -1}}, NULL));
	R(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {1000, 0}}, NULL)), R(poll(&(struct pollfd){fd, POLLIN}, 1, 1));
	R(timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = {1, 0}}, &spec)), R(spec.it_value.tv_sec > 900);
	R(poll(&(struct pollfd){fd, POLLIN}, 1, -1)), R(read(fd, &count, 4)), R(read(fd, &count, 8)), R(count), R(timerfd_gettime(fd, &spec)), R(spec.it_value.tv_nsec);
	fd = timerfd_create(CLOCK_MONOTONIC, 0);
	R(timerfd_settime(fd, 0, &(struct itimerspec){{0, MS}, {0, MS}}, NULL)), R(read(fd, &count, 8)), nap(5), R(read(fd, &count, 8)), R(count >= 4);
}

GROUP(identity) {
	R(getpid() == syscall(SYS_gettid)), R(getppid() != getpid()), R(getpgrp() == getpgid(0)), R(getsid(0) == getpid()), R(setsid()), R(getpgid(INT_MAX));
	buffer[readlink("/proc/self", buffer, 99)] = 0;
	R(atoi(buffer) == getpid());
	sprintf(buffer, "/proc/%d/cwd/old", getpid()), R(contents(buffer));
	R(prctl(PR_SET_NAME, "a-name-that-is-too-long")), R(prctl(PR_GET_NAME, buffer)), R(hash(buffer, 16)), R(prctl(9999));
	struct utsname names;
	R(uname(&names)), R(hash(names.release, strlen(names.release))), R(uname(BAD));
	R(getrandom(buffer, 64, 0)), R(getrandom(buffer + 64, 64, GRND_NONBLOCK)), R(memcmp(buffer, buffer + 64, 64) != 0), R(getrandom(buffer, 1, 99)), R(syscall(SYS_getrandom, BAD, 1, 0));
	struct rlimit limit;
	R(getrlimit(RLIMIT_STACK, &limit)), R(limit.rlim_cur), R(getrlimit(99, &limit)), R(setrlimit(RLIMIT_CORE, &(struct rlimit){2, 1}));
	cpu_set_t cores;
	R(sched_getaffinity(0, sizeof cores, &cores)), R(CPU_COUNT(&cores) > 0), R(sched_yield()), R(syscall(999));
}

static long field(const char *path, const char *name) {
	int fd = open(path, O_RDONLY), size = read(fd, buffer, sizeof buffer - 1);
	close(fd), buffer[size < 0 ? 0 : size] = 0;
	return size < 0 ? -1 : atol(strstr(buffer, name) + strlen(name));
}

static void *look_at_self(void *unused) {
	char path[99];
	sprintf(path, "/proc/self/task/%ld", syscall(SYS_gettid));
	R(access(path, F_OK)), R(pthread_setname_np(pthread_self(), "second")), R(field("/proc/self/status", "Threads:"));
	R(field("/proc/self/status", "\nPid:") == getpid()), R(field("/proc/self/stat", "") == getpid());
	pthread_attr_t attributes;
	void *stack;
	size_t size;
	R(pthread_getattr_np(pthread_self(), &attributes)), pthread_attr_getstack(&attributes, &stack, &size), R((size_t)(path - (char *)stack) < size);
	return unused;
}

GROUP(proc) {
	R(field("/proc/self/status", "TracerPid:")), R(field("/proc/self/status", "Threads:")), R(contents("/proc/self/cmdline") > 0);
	join(spawn(look_at_self, NULL));
	R(listing("/proc/self/fd")), R(access("/proc/self/task/1", F_OK));
	R(status_of(CHILD(_exit(field("/proc/self/stat", "") == getpid()))));
}
