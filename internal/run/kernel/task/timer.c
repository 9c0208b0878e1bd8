// Timers on the virtual clock: alarm, interval timers and POSIX timers. timerfd has its own file.
#include <linux/time.h>

#include "../io/io.h"

enum { MAX_TIMERS = 4096 };
// POSIX timers have ids from 0. Those of the three interval timers lie below.
#define INTERVAL_TIMER_ID(which) (-1 - (which))
enum { LIMIT_TIMER_ID = INTERVAL_TIMER_ID(ITIMER_PROF + 1) }; // RLIMIT_CPU's

static STATE struct timer *timers;
static STATE u32 timer_count;
static STATE u64 earliest; // no timer is due before this

struct timer *new_timer(int clock) {
	if (timer_count == MAX_TIMERS) fail_call(-EAGAIN);
	struct timer *t = NEW(struct timer);
	t->deadline = t->due = NEVER;
	t->clock = lasting_clock(clock);
	t->next = timers;
	timers = t;
	timer_count++;
	return t;
}

void delete_timer(struct timer *t) {
	struct timer **link = &timers;
	while (*link != t) link = &(*link)->next;
	*link = t->next;
	timer_count--;
	DELETE(t);
}

void delete_timers(const struct process *p) {
	for (struct timer *t = timers, *next; t; t = next) {
		next = t->next;
		if (t->process == p) delete_timer(t);
	}
}

void delete_posix_timers(const struct process *p) {
	for (struct timer *t = timers, *next; t; t = next) {
		next = t->next;
		if (t->process == p && t->id >= 0) delete_timer(t);
	}
}

static struct timer *find_timer(const struct process *p, int id) {
	struct timer *t = timers;
	while (t && (t->process != p || t->id != id)) t = t->next;
	return t;
}

static u64 sum(u64 a, u64 b) { return b > NEVER - a ? NEVER : a + b; }
static u64 time_left(const struct timer *t) { return t->due - min(t->due, read_clock(t->clock)); }

// A processor's clock may fall behind, so its timer is only looked at when it could first be due.
static void aim(struct timer *t, u64 due) {
	t->due = due;
	t->deadline = due == NEVER ? NEVER : sum(now, time_left(t));
	earliest = min(earliest, t->deadline);
	is_busy = true;
	start_ticks();
}

void limit_cpu_time(struct process *p) {
	u64 seconds = p->limits[RLIMIT_CPU].rlim_cur;
	struct timer *t = find_timer(p, LIMIT_TIMER_ID);
	if (!t && seconds == RLIM_INFINITY) return;
	t = t ?: new_timer(cpu_clock_of(p->pid, false));
	t->process = p;
	t->id = LIMIT_TIMER_ID;
	aim(t, seconds < NEVER / SECOND ? seconds * SECOND : NEVER);
}

// As on Linux, the soft limit moves on by a second each time.
static void exceed_cpu_time(struct process *p) {
	struct rlimit *limit = &p->limits[RLIMIT_CPU];
	int sig = limit->rlim_cur < limit->rlim_max ? SIGXCPU : SIGKILL;
	limit->rlim_cur++;
	limit_cpu_time(p);
	signal_process(p, &(siginfo_t){.si_signo = sig, .si_code = SI_KERNEL});
}

static void fire(struct timer *t) {
	if (t->id == LIMIT_TIMER_ID) return exceed_cpu_time(t->process);
	u64 count = t->interval ? (read_clock(t->clock) - t->due) / t->interval + 1 : 1;
	aim(t, t->interval ? sum(t->due + (count - 1) * t->interval, t->interval) : NEVER);
	if (t->file) {
		t->expirations += count;
		return file_changed(t->file);
	}
	if (!t->sig) return;
	struct thread *thread = t->tid ? find_thread(t->tid) : NULL;
	// A timer has at most one signal in the queue. The rest are overruns.
	bool is_queued = has_timer_signal(thread ? &thread->pending : &t->process->pending, t->id);
	t->expirations = is_queued ? t->expirations + count : count - 1;
	if (is_queued) return;
	siginfo_t info = {.si_signo = t->sig, .si_code = t->id < 0 ? SI_KERNEL : SI_TIMER};
	if (t->id >= 0) info.si_tid = t->id;
	info.si_value = t->value;
	if (thread) signal_thread(thread, &info);
	else if (!t->tid) signal_process(t->process, &info);
}

void run_timers(void) {
	if (now < earliest) return;
	earliest = NEVER;
	for (struct timer *t = timers; t; t = t->next) {
		if (t->deadline <= now) time_left(t) ? aim(t, t->due) : fire(t);
		earliest = min(earliest, t->deadline);
	}
}

u64 next_timer(void) {
	u64 first = NEVER;
	for (const struct timer *t = timers; t; t = t->next)
		if (!is_cpu_clock(t->clock)) first = min(first, t->deadline);
	return first;
}

long set_timer(struct timer *t, bool is_absolute, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old) {
	struct __kernel_itimerspec previous = {timespec_of(t->interval), timespec_of(t->due == NEVER ? 0 : max(time_left(t), 1))};
	if (new) {
		u64 value = nanos_of(&new->it_value), interval = nanos_of(&new->it_interval);
		t->interval = value || t->file ? interval : 0;
		t->expirations = t->overrun = 0;
		aim(t, !value ? NEVER : min(is_absolute ? value : sum(read_clock(t->clock), value), INT64_MAX));
	}
	if (old) *old = previous;
	return 0;
}

void note_timer_signal(siginfo_t *info) {
	struct timer *t = find_timer(self, info->si_tid);
	if (t) info->si_overrun = t->overrun = (int)min(t->expirations, INT32_MAX);
}

void check_timer_clock(int clock) {
	if (!is_clock(clock)) fail_call(-EINVAL);
	if (clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE) fail_call(-EOPNOTSUPP);
	if (clock != CLOCK_REALTIME_ALARM && clock != CLOCK_BOOTTIME_ALARM) return;
	if (sys(clock_getres, clock, NULL)) fail_call(-EOPNOTSUPP); // the machine has no real-time clock
	if (!is_capable(CAP_WAKE_ALARM)) fail_call(-EPERM);
}

static struct timer *interval_timer(u32 which) {
	const int signals[] = {[ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
	if (which >= COUNT(signals)) fail_call(-EINVAL);
	struct timer *t = find_timer(self, INTERVAL_TIMER_ID((int)which));
	if (t) return t;
	t = new_timer(which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID);
	t->process = self;
	t->id = INTERVAL_TIMER_ID((int)which);
	t->sig = signals[which];
	return t;
}

static long change_interval_timer(u32 which, const struct __kernel_itimerspec *new, struct __kernel_old_itimerval *old) {
	struct __kernel_itimerspec previous;
	set_timer(interval_timer(which), false, new, &previous);
	if (old) *old = (struct __kernel_old_itimerval){timeval_of(nanos_of(&previous.it_interval)), timeval_of(nanos_of(&previous.it_value))};
	return 0;
}

long sys_getitimer(u32 which, struct __kernel_old_itimerval *out) { return change_interval_timer(which, NULL, out), out ? 0 : -EFAULT; }

long sys_setitimer(u32 which, const struct __kernel_old_itimerval *new, struct __kernel_old_itimerval *old) {
	struct __kernel_itimerspec setting = {0};
	if (new) setting = (struct __kernel_itimerspec){timespec_of(nanos_of_timeval(&new->it_interval)), timespec_of(nanos_of_timeval(&new->it_value))};
	return change_interval_timer(which, &setting, old);
}

long sys_alarm(u32 seconds) {
	struct __kernel_itimerspec previous;
	set_timer(interval_timer(ITIMER_REAL), false, &(struct __kernel_itimerspec){.it_value.tv_sec = seconds}, &previous);
	u64 left = nanos_of(&previous.it_value);
	return left ? (long)max((left + SECOND / 2) / SECOND, 1) : 0;
}

long sys_timer_create(int clock, const sigevent_t *given, int *out) {
	sigevent_t event = given ? *given : (sigevent_t){.sigev_signo = SIGALRM, .sigev_value.sival_int = self->next_timer_id};
	bool to_thread = event.sigev_notify == SIGEV_THREAD_ID;
	if (clock >= 0 && clock != CLOCK_REALTIME_ALARM && clock != CLOCK_BOOTTIME_ALARM) check_timer_clock(clock);
	int id = self->next_timer_id++; // even one that fails from here on uses an id up
	if (!to_thread && (u32)event.sigev_notify > SIGEV_THREAD) return -EINVAL;
	if (event.sigev_notify != SIGEV_NONE && (event.sigev_signo < 1 || event.sigev_signo >= SIGNALS)) return -EINVAL;
	if (to_thread && (!find_thread(event.sigev_notify_thread_id) || find_owner(event.sigev_notify_thread_id) != self)) return -EINVAL;
	*out = id;
	check_timer_clock(clock);
	struct timer *t = new_timer(clock);
	t->id = id;
	t->process = self;
	t->sig = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
	t->tid = to_thread ? event.sigev_notify_thread_id : 0;
	t->value = event.sigev_value;
	return 0;
}

static struct timer *posix_timer(int id) {
	struct timer *t = id < 0 ? NULL : find_timer(self, id);
	if (!t) fail_call(-EINVAL);
	return t;
}

long sys_timer_settime(int id, int flags, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old) {
	return new ? set_timer(posix_timer(id), flags & TIMER_ABSTIME, new, old) : -EINVAL;
}

long sys_timer_gettime(int id, struct __kernel_itimerspec *out) { return set_timer(posix_timer(id), false, NULL, out), out ? 0 : -EFAULT; }
long sys_timer_getoverrun(int id) { return posix_timer(id)->overrun; }

long sys_timer_delete(int id) {
	delete_timer(posix_timer(id));
	return 0;
}
