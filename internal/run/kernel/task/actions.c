// Signal actions, masks and stacks, and waiting for signals. The real kernel sees none of them.
#include "task.h"

#define KNOWN_FLAGS (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND | SA_RESTORER | SA_EXPOSE_TAGBITS)
#define UNBLOCKABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))

void signals_start(void) {
	sys(rt_sigprocmask, SIG_BLOCK, 0, &current->blocked, sizeof(u64));
	sys(sigaltstack, 0, &current->signal_stack);
	for (int sig = 1; sig < SIGNALS; sig++) sys(rt_sigaction, sig, 0, &self->actions[sig], sizeof(u64));
}

static void check_set_size(u64 size) {
	if (size != sizeof(u64)) fail_call(-EINVAL);
}

long sys_rt_sigaction(int sig, const struct action *new, struct action *old, u64 size) {
	check_set_size(size);
	struct action action = new ? FETCH(new) : (struct action){0};
	if (sig < 1 || sig >= SIGNALS || (new && signal_bit(sig) & UNBLOCKABLE)) return -EINVAL;
	struct action previous = self->actions[sig];
	if (new) self->actions[sig] = (struct action){action.handler, action.flags & KNOWN_FLAGS, action.restorer, action.mask & ~UNBLOCKABLE};
	if (new && is_ignored(self, sig)) drop_all_signals(self, signal_bit(sig));
	if (old) *old = previous;
	return 0;
}

void set_blocked(u64 mask) {
	u64 before = current->blocked;
	current->blocked = mask & ~UNBLOCKABLE;
	if (!self->pending.set) return;
	current->is_chosen |= before != current->blocked;
	pass_on_signals(self, current->blocked & ~before);
}

long sys_rt_sigprocmask(u32 how, const u64 *new, u64 *old, u64 size) {
	check_set_size(size);
	// The cmp build tests pointers in this way, and the real kernel is quicker at it than a fault.
	if (new && how > SIG_SETMASK) return perform_call();
	u64 previous = current->blocked;
	if (new) set_blocked(how == SIG_BLOCK ? previous | *new : how == SIG_UNBLOCK ? previous & ~*new : *new);
	if (old) *old = previous;
	return 0;
}

long sys_rt_sigpending(u64 *out, u64 size) {
	if (size > sizeof *out) return -EINVAL;
	u64 set = pending_signals() & current->blocked;
	copy(out, &set, size);
	return 0;
}

void wait_under_mask(const u64 *mask, u64 size) {
	if (!mask || current->is_repeat) return;
	check_set_size(size);
	u64 temporary = *mask;
	current->saved_mask = current->blocked;
	current->has_saved_mask = is_busy = true;
	set_blocked(temporary);
}

long sys_rt_sigsuspend(const u64 *mask, u64 size) {
	check_set_size(size);
	if (!mask) return -EFAULT;
	wait_under_mask(mask, size);
	wait_for(NEVER, 0);
}

long sys_pause(void) { wait_for(NEVER, 0); }

long sys_rt_sigtimedwait(const u64 *set, siginfo_t *out, const struct __kernel_timespec *timeout, u64 size) {
	check_set_size(size);
	u64 wanted = FETCH(set) & ~UNBLOCKABLE, deadline = deadline_after(timeout ? nanos_of(timeout) : NEVER);
	siginfo_t info;
	if (take_signal(wanted, &info)) {
		if (out) *out = info;
		return info.si_signo;
	}
	if (deadline <= now) return -EAGAIN;
	wait_for(deadline, ON_EVENTS);
}

int signal_stack_flags(u64 sp) {
	const stack_t *stack = &current->signal_stack;
	if (!stack->ss_size) return SIGNAL_STACK_OFF;
	return sp - (u64)stack->ss_sp - 1 < stack->ss_size ? ON_SIGNAL_STACK : 0;
}

void restore_signal_stack(const stack_t *saved, u64 sp) {
	bool is_off = saved->ss_flags & SIGNAL_STACK_OFF;
	if (signal_stack_flags(sp) != ON_SIGNAL_STACK && (is_off || saved->ss_size >= MINSIGSTKSZ)) current->signal_stack = is_off ? (stack_t){.ss_flags = SIGNAL_STACK_OFF} : *saved;
}

long sys_sigaltstack(const stack_t *new, stack_t *old) {
	enum { AUTO_DISARM = 1u << 31 };
	stack_t previous = current->signal_stack;
	previous.ss_flags = signal_stack_flags(stack_pointer(&current->regs));
	if (new) {
		stack_t stack = FETCH(new);
		u32 mode = stack.ss_flags & ~AUTO_DISARM;
		if (previous.ss_flags == ON_SIGNAL_STACK) return -EPERM;
		if (mode > SIGNAL_STACK_OFF) return -EINVAL;
		if (mode != SIGNAL_STACK_OFF && stack.ss_size < MINSIGSTKSZ) return -ENOMEM;
		if (stack.ss_flags & AUTO_DISARM) need_real_kernel();
		current->signal_stack = mode == SIGNAL_STACK_OFF ? (stack_t){.ss_flags = SIGNAL_STACK_OFF} : stack;
	}
	if (old) *old = previous;
	return 0;
}
