// Keeps a program's own fault handler from hiding a crash. A handler that exits
// has not recovered, so the run dies of the signal instead.
#include "agent.h"

static u64 watched, borrowed;
static signal_handler *handlers[SIGNALS]; // the program's, of watched signals
static struct action put_off[SIGNALS];    // the program's, of borrowed signals

// The fault being handled, and its handler's return address and where that lies.
static struct {
	int sig;
	u64 *frame, restorer;
} handling;

static void set_mask(int how, u64 mask) { sys(rt_sigprocmask, how, &mask, 0, sizeof mask); }

void catch(int sig, signal_handler *handler, u64 flags) {
	struct action action = {handler, flags | SA_SIGINFO | SA_NODEFER | SA_RESTORER, restore_signal, 0};
	sys(rt_sigaction, sig, &action, 0, sizeof action.mask);
}

void die_of(int sig) {
	catch(sig, NULL, 0);
	set_mask(SIG_UNBLOCK, signal_bit(sig));
	long self = sys(gettid);
	sys(tkill, self, sig);
	quit(128 + sig);
}

bool trap_syscalls(bool on) {
	if (!on) return !sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
	set_mask(SIG_UNBLOCK, signal_bit(SIGSYS));
	return !sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, ABI_AGENT_BASE, setup.agent_text);
}

long start_up_pid, run_pid;

long hooked_call(const struct call *c) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_rt_sigaction: return program_sigaction(arg[0], (void *)arg[1], (void *)arg[2], arg[3]);
	case __NR_kill: return sys(kill, present_id(arg[0]), arg[1]);
	case __NR_tkill: return sys(tkill, present_id(arg[0]), arg[1]);
	case __NR_tgkill: return sys(tgkill, present_id(arg[0]), present_id(arg[1]), arg[2]);
	}
	return perform(c);
}

void perform_trapped(struct ucontext *context) {
	struct call c = trapped_call(&context->uc_mcontext);
	context->uc_mcontext.rax = hooked_call(&c);
	// Returning from this handler would undo these two.
	if (c.nr == __NR_sigaltstack) sys(sigaltstack, 0, &context->uc_stack);
	if (c.nr == __NR_rt_sigprocmask) {
		set_mask(SIG_UNBLOCK, signal_bit(SIGSYS));
		sys(rt_sigprocmask, SIG_BLOCK, 0, &context->uc_sigmask, sizeof(u64));
	}
}

static void on_handler_call(int sig, siginfo_t *info, struct ucontext *context) {
	enum { DEEPEST_HANDLER = 1 << 20 };
	struct sigcontext *r = &context->uc_mcontext;
	if (info->si_code != SYS_DISPATCHED) die_of(sig);
	bool inside = (u64)handling.frame - r->rsp < DEEPEST_HANDLER && *handling.frame == handling.restorer;
	if (!inside || r->rax == __NR_rt_sigreturn) { // it returned, jumped out or threw
		trap_syscalls(false);
		r->rip -= SYSCALL_SIZE;
		return;
	}
	switch (r->rax) {
	case __NR_exit: case __NR_exit_group:
	// A handler starts a process only to report the crash.
	case __NR_clone: case __NR_clone3: case __NR_fork: case __NR_vfork: case __NR_execve:
		die_of(handling.sig);
	}
	perform_trapped(context);
}

// The last call is a jump, which leaves no frame of ours for an unwinder to stumble on.
static void on_fault(int sig, siginfo_t *info, struct ucontext *context) {
	if (!(borrowed & signal_bit(SIGSYS))) {
		handling.sig = sig;
		handling.frame = (u64 *)context - 1;
		handling.restorer = *handling.frame;
		catch(SIGSYS, on_handler_call, 0);
		trap_syscalls(true);
	}
	handlers[sig](sig, info, context);
}

long program_sigaction(int sig, const struct action *new, struct action *old, u64 size) {
	if (sig < 1 || sig >= SIGNALS || !((watched | borrowed) & signal_bit(sig))) return sys(rt_sigaction, sig, new, old, size);
	struct action action = new ? *new : put_off[sig];
	if (borrowed & signal_bit(sig)) {
		if (old) *old = put_off[sig];
		put_off[sig] = action;
		return 0;
	}
	signal_handler *previous = handlers[sig];
	if (new && is_function(action.handler)) {
		handlers[sig] = action.handler;
		action.handler = on_fault;
	}
	long result = sys(rt_sigaction, sig, new ? &action : NULL, old, size);
	if (!result && old && old->handler == on_fault) old->handler = previous;
	return result;
}

void borrow_signal(int sig, signal_handler *handler) {
	sys(rt_sigaction, sig, 0, &put_off[sig], sizeof(u64));
	borrowed |= signal_bit(sig);
	catch(sig, handler, 0);
}

void return_signal(int sig) {
	borrowed &= ~signal_bit(sig);
	sys(rt_sigaction, sig, &put_off[sig], 0, sizeof(u64));
}

// Runs are not trapped, so the places that make hooked_call's calls are hooked: a
// "mov $NUMBER, %eax" with a syscall close behind.
static void hook_signal_calls(const struct mapping *m) {
	enum { MOV_EAX = 0xb8, SYSCALL = 0x050f, REACH = 24 };
	if (m->prot != (PROT_READ | PROT_EXEC) || !m->is_file) return;
	for (u8 *code = (u8 *)m->start + 1; code < (u8 *)m->end - 2 * REACH; code++) {
		u32 nr = *(u32 *)(code + 1);
		if (*code != MOV_EAX || (nr != __NR_rt_sigaction && nr != __NR_kill && nr != __NR_tkill && nr != __NR_tgkill)) continue;
		u8 *site = code + 5;
		while (site < code + REACH && *(uint16_t *)site != SYSCALL) site++;
		if (site < code + REACH) hook_site(site, nr);
	}
}

void watch_signals(u64 signals) {
	watched = signals;
	each_mapping(hook_signal_calls);
	for (int sig = 1; sig < SIGNALS; sig++) { // a library's constructor may have set one
		struct action action;
		if (watched & signal_bit(sig) && !sys(rt_sigaction, sig, 0, &action, sizeof(u64)) && is_function(action.handler))
			program_sigaction(sig, &action, NULL, sizeof(u64));
	}
}
