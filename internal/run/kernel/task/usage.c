// Processor time. A thread is charged with what the clock moves while it runs.
#include <linux/time.h>
#include <linux/times.h>

#include "task.h"

// A negative clock id holds the id of a process or a thread, or 0 for the caller.
enum { OF_A_THREAD = 4, KINDS = 3, EXACT = 2, ID_SHIFT = 3 };
enum { TICK_NANOS = SECOND / 100 }; // of USER_HZ

static STATE u64 charged_until;

void charge_time(void) {
	u64 nanos = busy_time() - charged_until;
	charged_until += nanos;
	current->cpu_nanos += nanos;
	self->cpu_nanos += nanos;
}

int cpu_clock_of(int id, bool of_a_thread) { return (int)(~(u32)id << ID_SHIFT) | (of_a_thread ? OF_A_THREAD : 0) | EXACT; }

int lasting_clock(int clock) {
	if (!is_cpu_clock(clock) || (clock < 0 && ~(clock >> ID_SHIFT))) return clock;
	bool of_a_thread = clock < 0 ? clock & OF_A_THREAD : clock == CLOCK_THREAD_CPUTIME_ID;
	return cpu_clock_of(of_a_thread ? current->tid : self->pid, of_a_thread);
}

const u64 *cpu_time(int clock) {
	charge_time();
	if (clock < 0 && (clock & KINDS) > EXACT) return NULL;
	clock = lasting_clock(clock);
	int id = ~(clock >> ID_SHIFT);
	if (clock & OF_A_THREAD) return find_thread(id) ? &find_thread(id)->cpu_nanos : NULL;
	const struct process *p = id == current->tid ? self : find_process(id);
	return p ? &p->cpu_nanos : NULL;
}

// Nothing tells the two apart here, so the kernel is said to have had a usual share.
static u64 system_part(u64 nanos) { return nanos / 8; }
static u64 user_part(u64 nanos) { return nanos - system_part(nanos); }

struct rusage usage_of(u64 nanos) {
	enum { RESIDENT_KIB = 8 << 10 }; // what it really is would differ from run to run
	return (struct rusage){timeval_of(user_part(nanos)), timeval_of(system_part(nanos)), .ru_maxrss = RESIDENT_KIB};
}

struct tms ticks_of(const struct process *p) {
	charge_time();
	u64 own = p->cpu_nanos, children = p->children_nanos;
	return (struct tms){(long)(user_part(own) / TICK_NANOS), (long)(system_part(own) / TICK_NANOS), (long)(user_part(children) / TICK_NANOS), (long)(system_part(children) / TICK_NANOS)};
}

long sys_times(struct tms *out) {
	take_reading(CLOCK_PROCESS_CPUTIME_ID);
	if (out) *out = ticks_of(self);
	return (long)(now / TICK_NANOS);
}

long sys_getrusage(int who, struct rusage *out) {
	if (who == RUSAGE_CHILDREN) *out = self->children_nanos ? usage_of(self->children_nanos) : (struct rusage){0};
	else if (who == RUSAGE_SELF || who == RUSAGE_THREAD) *out = usage_of(take_reading(who ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID));
	else return -EINVAL;
	return 0;
}
