// Ending a run at an error.
#include "marks.h"

// explain is for whoever runs the program by hand.
static void explain(u32 event, u64 addr) {
	static const char names[][24] = {
		[ABI_EVENT_OVERFLOW] = "heap overflow", [ABI_EVENT_UNDERFLOW] = "heap underflow", [ABI_EVENT_USE_AFTER_FREE] = "use after free",
		[ABI_EVENT_DOUBLE_FREE] = "double free", [ABI_EVENT_INVALID_FREE] = "invalid free", [ABI_EVENT_FRAME_OVERRUN] = "stack frame overrun",
	};
	char line[64], *end = line;
	for (const char *c = names[event]; *c;) *end++ = *c++;
	for (const char *c = " at 0x"; *c;) *end++ = *c++;
	for (int shift = 44; shift >= 0; shift -= 4) *end++ = "0123456789abcdef"[addr >> shift & 15];
	*end++ = '\n';
	sys(write, 2, line, end - line);
}

// The program's own handler is passed by, since it might go on or hide the end.
void fail(struct operation op, u32 event, u64 addr, struct block block) {
	tell(op, event, addr, block);
	if (explains_errors()) explain(event, addr);
	u64 default_action[4] = {0, 0, 0, 0}, abort_bit = 1 << (SIGABRT - 1);
	sys(rt_sigaction, SIGABRT, default_action, 0, sizeof abort_bit);
	sys(rt_sigprocmask, SIG_UNBLOCK, &abort_bit, 0, sizeof abort_bit);
	long process = sys(getpid), thread = sys(gettid);
	sys(tgkill, process, thread, SIGABRT);
	__builtin_trap();
}

void misused(struct operation op, u32 event, u64 addr, struct block block) {
	forget_access();
	heap_unlock(); // a child's end need not be its parent's
	fail(op, event, addr, block);
}
