// Timers on the virtual clock: alarm, interval timers and POSIX timers. timerfd has its own file.
#include <linux/time.h>

#include "../io/io.h"

enum { MAX_TIMERS = 4096 };
// POSIX timers have ids from 0. Those of the three interval timers lie below.
#define INTERVAL_TIMER_ID(which) (-1 - (which))

static STATE struct timer *timers;
static STATE u32 timer_count;
static STATE u64 earliest; // no timer is due before this

struct timer *new_timer(int clock) {
	if (timer_count == MAX_TIMERS) fail_call(-EAGAIN);
	struct timer *t = NEW(struct timer);
	t->deadline = NEVER;
	t->clock = clock;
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

static void fire(struct timer *t) {
	u64 count = t->interval ? (now - t->deadline) / t->interval + 1 : 1;
	t->deadline = t->interval && t->interval < NEVER - now ? t->deadline + count * t->interval : NEVER;
	if (t->file) {
		t->expirations += count;
		return file_changed(t->file);
	}
	if (!t->sig) return;
	struct thread *thread = t->tid ? find_thread(t->tid) : NULL;
	// A timer has at most one signal in the queue. The rest are overruns.
	bool is_queued = (thread ? thread->pending.set : t->process->pending.set) & signal_bit(t->sig);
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
		if (t->deadline <= now) fire(t);
		earliest = min(earliest, t->deadline);
	}
}

u64 next_timer(void) {
	u64 first = NEVER;
	for (const struct timer *t = timers; t; t = t->next)
		if (!is_cpu_clock(t->clock)) first = min(first, t->deadline);
	return first;
}

void delay_cpu_timers(u64 nanos) {
	for (struct timer *t = timers; t; t = t->next)
		if (is_cpu_clock(t->clock) && t->deadline != NEVER) t->deadline += nanos;
}

long set_timer(struct timer *t, bool is_absolute, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old) {
	struct __kernel_itimerspec previous = {timespec_of(t->interval), timespec_of(t->deadline == NEVER ? 0 : max(time_until(t->deadline), 1))};
	if (new) {
		u64 value = nanos_of(&new->it_value), interval = nanos_of(&new->it_interval);
		t->deadline = !value ? NEVER : is_absolute ? deadline_at(t->clock, value) : deadline_after(value);
		t->interval = value ? interval : 0;
		t->expirations = 0;
		earliest = min(earliest, t->deadline);
		is_busy = true;
		start_ticks();
	}
	if (old) *old = previous;
	return 0;
}

static struct timer *find_timer(int id) {
	struct timer *t = timers;
	while (t && (t->process != self || t->id != id)) t = t->next;
	return t;
}

int timer_overrun(int id) {
	const struct timer *t = find_timer(id);
	return t ? (int)min(t->expirations, INT32_MAX) : 0;
}

static struct timer *interval_timer(u32 which) {
	const int signals[] = {[ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
	if (which >= COUNT(signals)) fail_call(-EINVAL);
	struct timer *t = find_timer(INTERVAL_TIMER_ID((int)which));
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

long sys_getitimer(u32 which, struct __kernel_old_itimerval *out) { return change_interval_timer(which, NULL, out); }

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
	static STATE int next_id;
	sigevent_t event = given ? *given : (sigevent_t){.sigev_signo = SIGALRM, .sigev_value.sival_int = next_id};
	bool to_thread = event.sigev_notify == SIGEV_THREAD_ID;
	if (!is_clock(clock) || (!to_thread && (u32)event.sigev_notify > SIGEV_THREAD)) return -EINVAL;
	if (event.sigev_notify != SIGEV_NONE && (event.sigev_signo < 1 || event.sigev_signo >= SIGNALS)) return -EINVAL;
	if (to_thread && !find_thread(event.sigev_notify_thread_id)) return -EINVAL;
	*out = next_id;
	struct timer *t = new_timer(clock);
	t->id = next_id++;
	t->process = self;
	t->sig = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
	t->tid = to_thread ? event.sigev_notify_thread_id : 0;
	t->value = event.sigev_value;
	return 0;
}

static struct timer *posix_timer(int id) {
	struct timer *t = id < 0 ? NULL : find_timer(id);
	if (!t) fail_call(-EINVAL);
	return t;
}

long sys_timer_settime(int id, int flags, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old) {
	return new ? set_timer(posix_timer(id), flags & TIMER_ABSTIME, new, old) : -EINVAL;
}

long sys_timer_gettime(int id, struct __kernel_itimerspec *out) { return set_timer(posix_timer(id), false, NULL, out); }
long sys_timer_getoverrun(int id) { return timer_overrun(posix_timer(id)->id); }

long sys_timer_delete(int id) {
	delete_timer(posix_timer(id));
	return 0;
}
