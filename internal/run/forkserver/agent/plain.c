// The agent with nothing simulated: a fork server whose children run on the real kernel. The program's runtime loads it.
#include "agent.h"

static void on_plain_breakpoint(int sig, siginfo_t *, struct ucontext *context) {
	struct registers *r = (struct registers *)&context->uc_mcontext;
	enum breakpoint which = at_breakpoint(r);
	if (which == NOT_OURS) die_of(sig);
	if (which == EXIT_POINT) quit(0);
	serve();
	input = (struct input){shared->inputs, shared->batch[0].size};
	pass_input(r);
}

// serve_plainly returns to the program, at its entry point.
void serve_plainly(void) {
	take_setup();
	if (setup.entry.addr || setup.exit.addr) set_real_action(SIGTRAP, on_plain_breakpoint, 0);
	if (setup.start != ABI_START_AT_POINT) serve();
}
