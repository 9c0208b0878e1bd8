// The virtual clocks, and timers on them.
#pragma once
#include <linux/resource.h>
#include <linux/times.h>

#include "../core/core.h"

#pragma GCC visibility push(hidden)

struct thread;
struct process;

// clock.c

// now is the virtual CLOCK_MONOTONIC, in nanoseconds.
extern u64 now;
// has_read_twice is set once two readings have fallen in one microsecond.
extern bool has_read_twice;
void clock_start(void);
// count_call comes before each call that could take time.
void count_call(void);
bool is_clock(int clock);
bool is_cpu_clock(int clock);
u64 read_clock(int clock);
// take_reading is read_clock for the program.
u64 take_reading(int clock);
// busy_time is how long the clock has moved while some thread ran.
u64 busy_time(void);
// sleep_until moves the clock on while every thread waits.
void sleep_until(u64 deadline);
// nanos_of returns a time in nanoseconds. If it is not a valid one, the call fails with EINVAL.
u64 nanos_of(const struct __kernel_timespec *time);
u64 nanos_of_timeval(const struct __kernel_old_timeval *time);
// deadline_at turns a reading of any clock into a deadline.
u64 deadline_at(int clock, u64 nanos);
static inline struct __kernel_timespec timespec_of(u64 nanos) { return (struct __kernel_timespec){nanos / SECOND, nanos % SECOND}; }
static inline struct __kernel_old_timeval timeval_of(u64 nanos) { return (struct __kernel_old_timeval){nanos / SECOND, nanos % SECOND / 1000}; }
static inline u64 time_until(u64 deadline) { return deadline - min(now, deadline); }

// timer.c

struct timer {
	struct timer *next;
	u64 due, deadline; // by its own clock, and by the scheduler's. Both are NEVER while it is off
	u64 interval, expirations;
	int clock, id, overrun;
	// It either signals a process or one of its threads, or makes a descriptor ready.
	struct process *process;
	int tid, sig;
	sigval_t value;
	struct file *file;
};
struct timer *new_timer(int clock);
void delete_timer(struct timer *t);
void delete_timers(const struct process *p);
void delete_posix_timers(const struct process *p);
long set_timer(struct timer *t, bool is_absolute, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old);
// note_timer_signal adds to a signal that is being taken the expiries that it also stands for.
void note_timer_signal(siginfo_t *info);
// check_timer_clock fails the call unless a clock can be waited for.
void check_timer_clock(int clock);
// limit_cpu_time follows a change of RLIMIT_CPU.
void limit_cpu_time(struct process *p);
void run_timers(void);
// next_timer returns the first deadline of a timer that runs while every thread waits.
u64 next_timer(void);

// usage.c

// charge_time comes before the current thread changes.
void charge_time(void);
int cpu_clock_of(int id, bool of_a_thread);
// lasting_clock returns an id that means the same clock to every thread.
int lasting_clock(int clock);
// cpu_time returns NULL if the clock's thread or process is gone.
const u64 *cpu_time(int clock);
struct rusage usage_of(u64 nanos);
struct tms ticks_of(const struct process *p);

#pragma GCC visibility pop
