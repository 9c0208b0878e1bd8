// Starts runs at a block, where no system call marks the place, and hands the guest to the real kernel if it is to run there.
#include "guest.h"

long call_kernel(long nr, long argument) {
	if (!is_simulated) return syscall6(nr, argument, 0, 0, 0, 0, 0);
	// As with a syscall instruction, going back two bytes repeats the call.
	__asm__ volatile("0: lea 1f(%%rip), %%rcx; jmp hook_entry; jmp 0b; 1:" : "+a"(nr) : "D"(argument) : "rcx", "r11", "memory", "cc");
	return nr;
}

// QEMU's start has left nothing in the simulated kernel but its handling of signals.
static void leave_simulation(void) {
	sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
	sys(sigaltstack, &current->signal_stack);
	for (int sig = 1; sig < SIGNALS; sig++) sys(rt_sigaction, sig, &self->actions[sig], 0, sizeof(u64));
	sys(rt_sigprocmask, SIG_SETMASK, &current->blocked, 0, sizeof(u64));
	is_simulated = false;
	if (setup.guest_kernel == ABI_GUEST_REAL_ONCE) phase = FORKED;
}

// The room for an input argument. The arguments' texts lie above the first stack pointer.
static char *room;

static void find_room(char *at) {
	for (; !room && ((u64)at % PAGE || is_readable(at + PAGE)); at++)
		if (starts_with(at, ABI_ARGUMENT_MARK)) room = at;
}

void first_block(const u8 *env) {
	if (guest->has_argument) find_room((char *)on_host(get_register(env, processor->stack)));
	if (setup.guest_kernel != ABI_GUEST_SIMULATED) leave_simulation();
}

void pass_guest_input(void) {
	if (!room) return;
	const char *rest = room + ABI_MAX_ARGUMENT;
	u64 size = 0;
	while (size < min(input.size, ABI_MAX_ARGUMENT) && input.data[size]) size++;
	copy(room, input.data, size);
	copy(room + size, rest, text_size(rest) + 1);
}

// No call shows when a guest reads an argument, and the real kernel shows none at all. Then only the loader's work is shared.
bool is_start_block(const struct region *r) { return r->is_covered && (setup.start == ABI_START_AT_ENTRY || guest->has_argument || !is_simulated); }

long serve_start_call(void) {
	if (phase == STARTING) reach_start_point();
	return 0;
}

bool start_runs(void) {
	if (is_simulated) return call_kernel(CALL_START, 0) != RESTART_CALL;
	if (serve() == ABI_COMMAND_TRANSLATE) return false;
	phase = FORKED;
	take_input(0);
	pass_guest_input();
	return true;
}
