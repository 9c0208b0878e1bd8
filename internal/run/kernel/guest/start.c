// Starts runs at a block, where no system call marks the place, and hands the guest to the real kernel if it is to run there.
#include "../image/image.h"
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
	if (setup.guest_kernel == ABI_GUEST_REAL_ONCE) phase = FORKED, keeps_blocks = false;
}

// A function's input lies at the bottom of the stack that QEMU has made. One gap ends both it and the guest's stack.
static u64 input_end;
// The function returns into the middle of the first block, where nothing else leads.
static u64 return_address;
static u8 *start_env;

static void prepare_function(const u8 *env) {
	enum { GAP = 1 << 20, ALIGNMENT = 4 };
	input_end = page_down(get_register(env, processor->stack)) - ABI_GUEST_STACK - GAP;
	return_address = (get_pc(env) & -ALIGNMENT) + ALIGNMENT;
	note_mappings_changed();
	sys(munmap, on_host(input_end), GAP);
}

void first_block(u8 *env) {
	return_address = 0;
	own->first_pc = get_pc(env);
	limit_start();
	if (processor->link == ABI_NO_REGISTER) find_x87(env);
	if (is_loading) await_loading(env);
	if (phase != STARTING) return;
	if (setup.data_arg) prepare_function(env);
	if (setup.guest_kernel != ABI_GUEST_SIMULATED) leave_simulation();
	else if (has_own_commands()) await_loading(env);
}

void pass_guest_input(void) {
	if (!setup.data_arg) return;
	copy(on_host(input_end - input.size), input.data, input.size);
	set_argument(start_env, setup.data_arg - 1, input_end - input.size);
	set_argument(start_env, setup.size_arg - 1, input.size);
}

void move_guest_stack(u64 (*push)(u64 stack)) { set_register(start_env, processor->stack, push(get_register(start_env, processor->stack))); }

// The real kernel shows no call. Then only the loader's work is shared.
bool is_start_block(const struct block *b, const struct region *r) {
	if (setup.start == ABI_START_AT_POINT) return hook_in(b, r, ABI_HOOK_ENTRY, ABI_HOOK_ENTRY);
	if (has_own_commands() && is_simulated) return is_loaded_block(own->env, b);
	return r->is_covered && (setup.start == ABI_START_AT_ENTRY || !is_simulated);
}

bool is_exit_block(const struct block *b, const struct region *r) { return (return_address && b->pc == return_address) || hook_in(b, r, ABI_HOOK_EXIT, ABI_HOOK_EXIT); }

enum { MOST_ARGUMENTS = 16 };
static bool is_hosted;

static void clear_arguments(u8 *env) {
	for (u32 i = 0; i < MOST_ARGUMENTS; i++) set_argument(env, i, 0);
}

// A library's host is one jump, through a register. It is given the arguments of __libc_start_main, and a stack as after a call.
void aim_host(u8 *env, const struct block *b, const struct region *r) {
	enum { ROOM = 512, ALIGNMENT = 16 };
	const struct abi_hook *call = hook_in(b, r, ABI_HOOK_CALL, ABI_HOOK_CALL);
	if (!call) return;
	is_hosted = true;
	u64 first = get_register(env, processor->stack), sp = (first - ROOM) & -ALIGNMENT;
	set_register(env, processor->stack, processor->link == ABI_NO_REGISTER ? sp - processor->word_size : sp);
	clear_arguments(env);
	set_argument(env, 0, address_of(call[2].place));
	set_argument(env, 1, 1);
	set_argument(env, 2, first + processor->word_size);
	set_register(env, processor->callee, address_of(call[1].place));
}

long serve_start_call(void) {
	if (is_loading) end_loading();
	if (phase == STARTING) reach_start_point();
	return 0;
}

bool start_runs(u8 *env) {
	start_env = env;
	if (has_new_program) return call_kernel(CALL_START, 0) != RESTART_CALL;
	if (is_hosted) clear_arguments(env);
	// A packed program's first block may be gone. On x86, nothing leads to the last byte of the call either.
	static bool has_started;
	if (setup.data_arg && !is_hosted && !has_started && processor->link == ABI_NO_REGISTER) return_address = get_return(env) - 1;
	has_started = true;
	if (setup.data_arg) set_return(env, return_address);
	if (is_simulated) return call_kernel(CALL_START, 0) != RESTART_CALL;
	note_maps();
	if (serve() == ABI_COMMAND_TRANSLATE) return false;
	phase = FORKED, keeps_blocks = false;
	take_input(0);
	pass_guest_input();
	return true;
}
