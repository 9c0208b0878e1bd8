// The real signals. They all come to the agent: trapped system calls, writes to
// watched pages, breakpoints, the tick, and the program's own faults.
#include "../guest/hooks.h"
#include "../io/io.h"
#include "../order/order.h"
#include "../shortcut/shortcut.h"
#include "../snapshot/snapshot.h"

// With these flags and no mask, a handler can be left without returning from it.
void set_real_action(int sig, signal_handler *handler, u64 flags) {
	struct action action = {handler, flags | SA_SIGINFO | SA_NODEFER | SA_RESTORER, restore_signal, 0};
	sys(rt_sigaction, sig, &action, 0, sizeof action.mask);
}

void die_of(int sig) {
	u64 mask = signal_bit(sig);
	set_real_action(sig, NULL, 0);
	sys(rt_sigprocmask, SIG_UNBLOCK, &mask, 0, sizeof mask);
	long tid = sys(gettid);
	sys(tkill, tid, sig);
	quit(128 + sig);
}

bool trap_syscalls(void) { return !sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, ABI_AGENT_BASE, setup.agent_text); }

void enter_from_signal(struct ucontext *context, void (*then)(void)) {
	is_state_untouched = false;
	current->regs = *registers_in(context);
	load_vectors(context); // the real kernel reset them for the handler
	on_kernel_stack(then);
}

static NORETURN void serve_trapped_call(void) {
	serve_call();
	resume();
}

static void on_syscall(int sig, siginfo_t *info, struct ucontext *context) {
	enum { DISPATCHED = 2 /* si_code */ };
	struct registers *r = registers_in(context);
	if (info->si_code != DISPATCHED) die_of(sig);
	if (info->si_arch != CALL_ARCH) { // a 32-bit call
		set_call_result(r, -ENOSYS);
		return;
	}
	u8 *site = (u8 *)call_site(r);
	u64 hook = 0;
	long nr = (long)call_number(r);
	// A fork would lose the hook before it had paid. Unwinders know a signal frame by the code that calls sigreturn.
	bool is_brief = phase == FORKED || (phase == SNAPSHOT && !is_restored) || has_halts();
	if (nr != __NR_rt_sigreturn && is_brief) note_site(site, nr);
	else if (nr != __NR_rt_sigreturn) hook = hook_site(site, nr);
	if (!hook) enter_from_signal(context, serve_trapped_call);
	set_program_counter(r, hook);
}

// The fault that is being handed over. The signal's frame does not outlast the change of stack.
static siginfo_t fault;
static struct ucontext interrupted;

static NORETURN void hand_over_fault(void) { deliver_fault(&fault, &interrupted); }

static NORETURN void end_at_exit_point(void) {
	check_jump_out();
	end_run(0);
}

// How much the real kernel moves before a bad page depends on the kind of file.
static NORETURN void fail_for_pointer(void) {
	if (is_partial_transfer((u64)fault.si_addr)) need_real_kernel();
	fail_call(-EFAULT);
}

// The agent touches the program's memory outside a call only to make a signal frame.
static NORETURN void die_for_frame(void) { exit_process(SIGSEGV); }

static NORETURN void stop_for_damage(void) { stop_run(ABI_STOP_FAULT, fault.si_signo); }

// A fault in the agent's memory shows damage, unless the program has sent it there: past the input of --function, or by a wild argument.
static bool is_damage(u64 addr) {
	if (!current) return true;
	const struct registers *r = &current->regs;
	const u64 pointers[] = {(u64)FUNCTION_INPUT_END, ALL_ARGUMENTS(r)};
	for (u32 i = 0; i < COUNT(pointers) && current->in_call; i++)
		if (addr - pointers[i] < PAGE) return false;
	return addr - ABI_AGENT_BASE < SMALL_SLOTS_BASE - ABI_AGENT_BASE;
}

static NORETURN void on_agent_fault(struct ucontext *context) {
	static u64 last_entry, repeats;
	enum { MOST_REPEATS = MAX_THREADS };
	is_state_untouched = false;
	repeats = entries == last_entry ? repeats + 1 : 0;
	last_entry = entries;
	if (repeats > MOST_REPEATS) die_of(fault.si_signo); // even the way out is damaged
	load_vectors(context);
	bool is_pointer = fault.si_signo == SIGSEGV || fault.si_signo == SIGBUS;
	if (!is_pointer || is_damage((u64)fault.si_addr)) on_kernel_stack(stop_for_damage);
	on_kernel_stack(current->in_call ? fail_for_pointer : die_for_frame);
}

static void on_fault(int sig, siginfo_t *info, struct ucontext *context) {
	struct registers *r = registers_in(context);
	u64 addr = (u64)info->si_addr;
	if (sig == SIGSEGV && phase == SNAPSHOT && is_space_saved && ((is_write_fault(context) && (pages_track(addr) || counters_track(addr))) || open_shut(addr))) return;
	if (is_emulator && on_emulator_fault(sig, r)) return;
	if (has_halts() && on_halt(sig, info, context)) return;
	if (sig == SIGTRAP && on_step(info, context)) return;
	if (sig == SIGTRAP && is_loaded(r)) enter_from_signal(context, on_loaded);
	enum breakpoint which = sig == SIGTRAP ? at_breakpoint(r) : NOT_OURS;
	if (which != NOT_OURS) enter_from_signal(context, which == ENTRY_POINT ? reach_start_point : end_at_exit_point);
	if (is_agent_code(program_counter(r)) && decline_on_fault(r)) return;
	if (is_emulator) shared->guest_fault.addr = addr;
	fault = *info;
	if (is_agent_code(program_counter(r))) on_agent_fault(context);
	copy(&interrupted, context, sizeof interrupted);
	bool is_wild_jump = sig == SIGSEGV && addr == program_counter(r); // its address names no instruction
	shared->notes.fault_at = is_wild_jump || is_emulator ? 0 : program_counter(r);
	enter_from_signal(context, hand_over_fault);
}

void catch_signals(void) {
	static u8 stack[64 << 10] __attribute__((aligned(64)));
	stack_t own = {.ss_sp = stack, .ss_size = sizeof stack};
	sys(sigaltstack, &own);
	for (int sig = 1; sig < SIGNALS; sig++) {
		bool is_unwanted = sig == SIGPIPE || sig == SIGCHLD || sig == SIGXFSZ;
		if (signal_bit(sig) & (FAULTS | signal_bit(SIGTRAP))) set_real_action(sig, on_fault, SA_ONSTACK);
		else set_real_action(sig, is_unwanted ? (signal_handler *)(void *)SIG_IGN : NULL, 0);
	}
	set_real_action(SIGSYS, on_syscall, SA_ONSTACK);
	set_real_action(SIGPROF, on_tick, SA_ONSTACK | SA_RESTART);
	sys(rt_sigprocmask, SIG_SETMASK, &(u64){0}, 0, sizeof(u64));
}
