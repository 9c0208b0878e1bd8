// The virtual clocks. They start at the world's time, move a little with each reading, and
// jump to the next deadline when every thread waits. Package world moves the original's alike.
#include <linux/time.h>

#include "task.h"

STATE u64 now;
STATE bool has_read_twice;
static STATE u64 cpu_offset; // it falls behind while every thread waits
static STATE u32 calls_unread, quick_readings;
static u64 real_offset, coarse_nanos;

void clock_start(void) {
	struct __kernel_timespec tick = {0};
	sys(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
	coarse_nanos = max(tick.tv_nsec, 1);
	now = setup.world.uptime;
	real_offset = setup.world.clock - now;
	cpu_offset = -now;
	calls_unread = 1;
}

// A thread may make calls until a timer fires, or another thread wakes. So a long row of them takes time too.
void count_call(void) {
	enum { ROW = 256 };
	if (++calls_unread % ROW == 0 && is_busy) now += (u64)ROW * ABI_READING_NANOS;
}

// The real kernel is entered for the processor's time, so that is never quick.
u64 take_reading(int clock) {
	if (is_loading) return read_clock(clock);
	quick_readings = calls_unread <= 1 && !is_cpu_clock(clock) ? quick_readings + 1 : 0;
	calls_unread = 0;
	bool is_quick = quick_readings && quick_readings <= ABI_QUICK_READINGS;
	has_read_twice |= is_quick;
	now += is_quick ? ABI_QUICK_NANOS : ABI_READING_NANOS - now % ABI_READING_NANOS;
	u64 reading = read_clock(clock);
	return clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE ? reading - now % coarse_nanos : reading;
}

// A negative id names the processor time of a process or a thread.
bool is_cpu_clock(int clock) { return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID; }

bool is_clock(int clock) { return clock < 0 ? cpu_time(clock) != NULL : clock <= CLOCK_TAI && clock != CLOCK_SGI_CYCLE; }

u64 busy_time(void) { return now + cpu_offset; }

u64 read_clock(int clock) {
	if (is_cpu_clock(clock)) return cpu_time(clock) ? *cpu_time(clock) : 0;
	switch (clock) {
	case CLOCK_REALTIME: case CLOCK_REALTIME_COARSE: case CLOCK_REALTIME_ALARM: case CLOCK_TAI:
		return now + real_offset;
	default:
		return now;
	}
}

void sleep_until(u64 deadline) {
	u64 nanos = time_until(deadline);
	now += nanos;
	cpu_offset -= nanos;
}

static u64 checked_nanos(long seconds, long parts, long parts_per_second) {
	if (seconds < 0 || parts < 0 || parts >= parts_per_second) fail_call(-EINVAL);
	return (u64)seconds >= NEVER / SECOND ? NEVER : seconds * SECOND + parts * (SECOND / parts_per_second);
}

u64 nanos_of(const struct __kernel_timespec *time) { return checked_nanos(time->tv_sec, time->tv_nsec, SECOND); }
u64 nanos_of_timeval(const struct __kernel_old_timeval *time) { return checked_nanos(time->tv_sec, time->tv_usec, 1000000); }

u64 deadline_at(int clock, u64 nanos) {
	u64 reading = read_clock(clock);
	if (nanos <= reading) return now;
	return nanos - reading >= NEVER - now || nanos == NEVER ? NEVER : now + (nanos - reading);
}

long sys_clock_gettime(int clock, struct __kernel_timespec *out) {
	if (!is_clock(clock)) return -EINVAL;
	*out = timespec_of(take_reading(clock));
	return 0;
}

long sys_clock_getres(int clock, struct __kernel_timespec *out) {
	if (!is_clock(clock)) return -EINVAL;
	struct __kernel_timespec resolution = {0, 1};
	if (clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE) resolution = timespec_of(coarse_nanos);
	if (out) *out = resolution;
	return 0;
}

long sys_gettimeofday(struct __kernel_old_timeval *out, struct timezone *zone) {
	if (out) *out = timeval_of(take_reading(CLOCK_REALTIME));
	if (zone) *zone = (struct timezone){0};
	return 0;
}

long sys_time(long *out) {
	long seconds = (long)(take_reading(CLOCK_REALTIME) / SECOND);
	if (out) *out = seconds;
	return seconds;
}

long sys_clock_nanosleep(int clock, int flags, const struct __kernel_timespec *time, struct __kernel_timespec *left) {
	check_timer_clock(clock);
	if (is_cpu_clock(clock)) return clock == CLOCK_THREAD_CPUTIME_ID ? -EOPNOTSUPP : (need_real_kernel(), 0);
	bool is_absolute = flags & TIMER_ABSTIME;
	u64 deadline = current->is_repeat ? current->deadline : is_absolute ? deadline_at(clock, nanos_of(time)) : deadline_after(nanos_of(time));
	if (current->is_repeat && deadline <= now) return 0;
	if (due_signal() && left && !is_absolute) *left = timespec_of(time_until(deadline));
	wait_for(deadline, 0);
}

long sys_nanosleep(const struct __kernel_timespec *time, struct __kernel_timespec *left) { return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, time, left); }
