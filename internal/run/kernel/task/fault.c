// Which faults are a run's crash. A fault's handler is watched: one that exits has not
// recovered, and one that jumps out has hidden a bug, unless the program does so by design.
#include "../core/kinds.h"
#include "../guest/hooks.h"
#include "task.h"

static STATE u8 expected_deaths[COUNT(setup.expected_deaths)];

bool is_expected_death(int sig) {
	if (!self->parent || expected_deaths[sig] == setup.expected_deaths[sig]) return false;
	expected_deaths[sig]++;
	return true;
}

static bool is_in_fault_handler(void) {
	const u64 *frame = (u64 *)current->fault.frame;
	// A handler that has returned has popped the frame's first word.
	return current->fault.sig && (u64)(frame + 1) - stack_pointer(&current->regs) <= current->fault.deepest && *frame == current->fault.restorer;
}

void check_jump_out(void) {
	int sig = current->fault.sig;
	if (!sig || is_in_fault_handler()) return;
	current->fault.sig = 0;
	note_kind(KIND_OF_JUMP);
	// Start-up does not depend on the input.
	if (current->fault.shows_error && phase != STARTING && !(setup.expected_jumps & signal_bit(sig))) end_run(sig);
}

void check_fault_handler(void) {
	check_jump_out();
	if (current->fault.sig && !is_expected_death(current->fault.sig)) end_run(current->fault.sig);
	current->fault.sig = 0;
}

// Go recovers from faults or dies of them by itself, and moves stacks under a handler. QEMU jumps out of its own for every fault of the guest's.
void watch_handler(const siginfo_t *info, const u64 *frame, const stack_t *signal_stack) {
	enum { DEEPEST_HANDLER = 1 << 20 }; // further down, it is on another stack
	int sig = info->si_signo;
	if (is_go_program || is_emulator || !(signal_bit(sig) & (FAULTS | signal_bit(SIGABRT))) || is_in_fault_handler()) return;
	check_jump_out();
	u64 above = (u64)frame - (u64)signal_stack->ss_sp;
	current->fault.sig = sig;
	current->fault.shows_error = sig == SIGABRT || info->si_code > 0; // a program may send itself any other
	current->fault.frame = (u64)frame;
	current->fault.restorer = *frame;
	current->fault.deepest = above < signal_stack->ss_size ? above : DEEPEST_HANDLER;
}
