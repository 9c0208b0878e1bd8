// Ends a run that takes longer than its batch's leash. Unlike a time-out, that keeps the worker and its pages.
#include <linux/time.h>

#include "../guest/hooks.h"
#include "../task/task.h"
#include "../task/timing.h"
#include "snapshot.h"

// A tick costs some microseconds. A timer of processor time would be cheaper, but is as coarse as the kernel's own tick.
enum { TICK_NANOS = 500000 };

static volatile u64 leash;
static volatile bool is_ticking;

static void tick_every(u64 nanos) {
	struct __kernel_old_itimerval timer = {timeval_of(nanos), timeval_of(nanos)};
	sys(setitimer, ITIMER_REAL, &timer);
	is_ticking = nanos;
}

static NORETURN void end_leashed(void) { stop_run(ABI_STOP_LEASHED, 0); }

// The ticks that a worker misses while it waits for the processor come as one. So counting them keeps a busy machine from ending quick runs.
static void on_leash_tick(int, siginfo_t *, struct ucontext *context) {
	static u64 run, ticks;
	if (!leash) return tick_every(0);
	ticks = present_run() == run ? ticks + 1 : 1;
	run = present_run();
	if (!run || ticks * TICK_NANOS <= leash || time_so_far() < leash) return;
	u64 place = program_counter(registers_in(context));
	if (is_busy || is_agent_code(place)) return;
	shared->notes.fault_at = place;
	enter_from_signal(context, end_leashed);
}

void set_leash(u64 nanos) {
	leash = nanos;
	if (!leash || is_ticking || is_emulator) return;
	set_real_action(SIGALRM, on_leash_tick, SA_ONSTACK | SA_RESTART);
	tick_every(TICK_NANOS);
}
