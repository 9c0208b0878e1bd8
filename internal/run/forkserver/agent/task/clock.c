// The virtual clocks. They start at the real time, move a little with each call,
// and jump to the next deadline when every thread waits. Every run starts at the same time.
#include <linux/time.h>
#include <linux/times.h>

#include "task.h"

enum { TICKS_PER_SECOND = 100 }; // USER_HZ

STATE u64 now;
static STATE u64 cpu_offset; // it falls behind while every thread waits
static u64 real_offset, boot_offset;

static u64 real_reading(int clock) {
	struct __kernel_timespec time = {0};
	sys(clock_gettime, clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

void clock_start(void) {
	now = real_reading(CLOCK_MONOTONIC);
	real_offset = real_reading(CLOCK_REALTIME) - now;
	boot_offset = real_reading(CLOCK_BOOTTIME) - now;
	cpu_offset = real_reading(CLOCK_PROCESS_CPUTIME_ID) - now;
}

// A negative id names the processor time of a process or a thread.
bool is_cpu_clock(int clock) { return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID; }

bool is_clock(int clock) {
	enum { OF_A_DESCRIPTOR = 3 };
	return clock < 0 ? (clock & 3) != OF_A_DESCRIPTOR : clock <= CLOCK_TAI && clock != CLOCK_SGI_CYCLE;
}

u64 read_clock(int clock) {
	if (is_cpu_clock(clock)) return now + cpu_offset;
	switch (clock) {
	case CLOCK_REALTIME: case CLOCK_REALTIME_COARSE: case CLOCK_REALTIME_ALARM: case CLOCK_TAI:
		return now + real_offset;
	case CLOCK_BOOTTIME: case CLOCK_BOOTTIME_ALARM:
		return now + boot_offset;
	default:
		return now;
	}
}

void sleep_until(u64 deadline) {
	u64 nanos = time_until(deadline);
	now += nanos;
	cpu_offset -= nanos;
	delay_cpu_timers(nanos);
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
	*out = timespec_of(read_clock(clock));
	return 0;
}

long sys_clock_getres(int clock, struct __kernel_timespec *out) {
	if (!is_clock(clock)) return -EINVAL;
	struct __kernel_timespec resolution = {0, 1};
	if (clock == CLOCK_REALTIME_COARSE || clock == CLOCK_MONOTONIC_COARSE) sys(clock_getres, clock, &resolution);
	if (out) *out = resolution;
	return 0;
}

long sys_gettimeofday(struct __kernel_old_timeval *out, struct timezone *zone) {
	if (out) *out = timeval_of(read_clock(CLOCK_REALTIME));
	if (zone) *zone = (struct timezone){0};
	return 0;
}

long sys_time(long *out) {
	long seconds = (long)(read_clock(CLOCK_REALTIME) / SECOND);
	if (out) *out = seconds;
	return seconds;
}

long sys_times(struct tms *out) {
	if (out) *out = (struct tms){.tms_utime = (long)(read_clock(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / TICKS_PER_SECOND))};
	return (long)(now / (SECOND / TICKS_PER_SECOND));
}

long sys_getrusage(int who, struct rusage *out) {
	enum { RESIDENT_KIB = 8 << 10 }; // what it really is would differ from run to run
	if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN && who != RUSAGE_THREAD) return -EINVAL;
	zero(out, sizeof *out);
	if (who == RUSAGE_CHILDREN) return 0;
	out->ru_utime = timeval_of(read_clock(CLOCK_PROCESS_CPUTIME_ID));
	out->ru_maxrss = RESIDENT_KIB;
	return 0;
}

long sys_clock_nanosleep(int clock, int flags, const struct __kernel_timespec *time, struct __kernel_timespec *left) {
	if (!is_clock(clock) || clock == CLOCK_THREAD_CPUTIME_ID) return -EINVAL;
	bool is_absolute = flags & TIMER_ABSTIME;
	u64 deadline = current->is_repeat ? current->deadline : is_absolute ? deadline_at(clock, nanos_of(time)) : deadline_after(nanos_of(time));
	if (current->is_repeat && deadline <= now) return 0;
	if (due_signal() && left && !is_absolute) *left = timespec_of(time_until(deadline));
	wait_for(deadline, 0);
}

long sys_nanosleep(const struct __kernel_timespec *time, struct __kernel_timespec *left) { return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, time, left); }
