// The agent with nothing simulated: it watches runs on the real kernel, and forks them unless each is a new process.
// The program's runtime loads it.
#include "../task/task.h"

void count_death(int sig) {
	u8 *count = &shared->notes.deaths[sig];
	*count += *count < UINT8_MAX;
}

static void on_crash(int sig, siginfo_t *, struct ucontext *) {
	count_death(sig);
	die_of(sig);
}

// Only its parent is told how a child ends, so it says so itself. Forks inherit the handlers.
static void watch_crashes(void) {
	for (int sig = 1; sig < (int)COUNT(shared->notes.deaths); sig++) {
		struct action present;
		if (signal_bit(sig) & CRASHES && !sys(rt_sigaction, sig, 0, &present, sizeof present.mask) && !present.handler) set_real_action(sig, on_crash, SA_ONSTACK);
	}
}

static void on_plain_breakpoint(int sig, siginfo_t *info, struct ucontext *context) {
	struct registers *r = registers_in(context);
	enum breakpoint which = at_breakpoint(r);
	if (which == NOT_OURS) on_crash(sig, info, context);
	if (which == EXIT_POINT) quit(0);
	if (!setup.alone) serve();
	take_input(0);
	pass_input(r);
}

// serve_plainly returns to the program, at its entry point.
void serve_plainly(void) {
	take_setup();
	watch_crashes();
	if (setup.entry.addr || setup.exit.addr) set_real_action(SIGTRAP, on_plain_breakpoint, 0);
	if (setup.start != ABI_START_AT_POINT && !setup.alone) serve();
}
