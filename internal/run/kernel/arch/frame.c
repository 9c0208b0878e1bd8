// Calls a signal handler as Linux does, and returns from it.
#include "../task/task.h"

enum { RED_ZONE = 128, DIRECTION_FLAG = 0x400, CODE_SEGMENT = 0x33, STACK_SEGMENT = 0x2b };

struct frame {
	void (*restorer)(void);
	struct ucontext context;
	siginfo_t info;
};

// Linux's marks around the vector registers in a frame. The processor leaves their room unused.
static void put_vectors(u8 *to) {
	copy(to, current->context.vectors, VECTORS_SIZE);
	((struct _fpstate *)to)->sw_reserved = (struct _fpx_sw_bytes){
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = VECTORS_SIZE + FP_XSTATE_MAGIC2_SIZE,
		.xfeatures = vector_features(),
		.xstate_size = VECTORS_SIZE,
	};
	*(u32 *)(to + VECTORS_SIZE) = FP_XSTATE_MAGIC2;
}

void call_handler(const siginfo_t *info, const struct ucontext *fault) {
	int sig = info->si_signo;
	struct action *action = &self->actions[sig];
	struct registers *r = &current->regs;
	stack_t stack = current->signal_stack;
	stack.ss_flags = signal_stack_flags(r->rsp);
	u64 top = action->flags & SA_ONSTACK && !stack.ss_flags ? (u64)stack.ss_sp + stack.ss_size : r->rsp - RED_ZONE;
	u8 *vectors = (u8 *)((top - VECTORS_SIZE - FP_XSTATE_MAGIC2_SIZE) & -64ul);
	struct frame *frame = (struct frame *)((((u64)vectors - sizeof *frame) & -16ul) - sizeof(u64));

	save_context();
	put_vectors(vectors);
	reset_vectors();
	zero(frame, sizeof *frame);
	frame->restorer = action->restorer;
	frame->info = *info;
	frame->context.uc_flags = UC_FP_XSTATE | UC_SIGCONTEXT_SS | UC_STRICT_RESTORE_SS;
	frame->context.uc_stack = current->signal_stack;
	frame->context.uc_sigmask = current->has_saved_mask ? current->saved_mask : current->blocked;
	struct sigcontext *saved = &frame->context.uc_mcontext;
	if (fault) *saved = fault->uc_mcontext;
	copy(saved, r, sizeof *r);
	saved->rip = shown_address(r->rip);
	saved->cs = CODE_SEGMENT;
	saved->ss = STACK_SEGMENT;
	saved->fpstate = (struct _fpstate *)vectors;
	watch_handler(info, (u64 *)frame, &stack);

	r->rip = (u64)action->handler;
	r->rsp = (u64)frame;
	r->rdi = sig;
	r->rsi = (u64)&frame->info;
	r->rdx = (u64)&frame->context;
	r->rax = 0;
	r->eflags &= ~(u64)(TRAP_FLAG | DIRECTION_FLAG);
	current->has_saved_mask = false;
	set_blocked(current->blocked | action->mask | (action->flags & SA_NODEFER ? 0 : signal_bit(sig)));
	if (action->flags & SA_RESETHAND) action->handler = NULL;
}

long sys_rt_sigreturn(void) {
	const struct frame *frame = (struct frame *)(current->regs.rsp - sizeof(u64));
	const struct sigcontext *saved = &frame->context.uc_mcontext;
	current->in_call = false; // a bad frame is fatal
	if ((u64)frame == current->fault.frame) current->fault.sig = 0;
	set_blocked(frame->context.uc_sigmask);
	copy(&current->regs, saved, sizeof current->regs);
	restore_signal_stack(&frame->context.uc_stack, (u64)frame);
	current->regs.rip = real_address(saved->rip);
	if (saved->fpstate) load_vectors(&frame->context);
	on_kernel_stack(proceed);
}
