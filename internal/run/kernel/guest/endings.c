// Sees the guest's system calls before QEMU does, for the two that end a run.
//
// At exit_group, a QEMU that can load plugins drops all of its translations, which takes longer than most runs. And as for
// any program, a fault is a crash if its handler exits, or jumps out other than by design. QEMU shows neither to the kernel.
#include "guest.h"

void note_guest_fault(int sig) {
	if (processor->exit_group && phase != STARTING && !own->handled.sp) own->handled = (struct handled){sig, own->env, 0};
}

void forget_guest_fault(void) {
	if (!own->handled.sp) own->handled.sig = 0;
}

void enter_handler(const u8 *env) {
	own->handled.env = env;
	own->handled.sp = get_register(env, processor->stack);
}

static void check_handler(const u8 *env, u64 number) {
	enum { DEEPEST_HANDLER = 1 << 20 }; // further down, it is on another stack
	int sig = own->handled.sig;
	bool returns = number == processor->signal_returns[0] || number == processor->signal_returns[1];
	bool has_left = own->handled.sp - get_register(env, processor->stack) > DEEPEST_HANDLER;
	if (returns || has_left) own->handled = (struct handled){0};
	if (returns || (has_left ? setup.expected_jumps & signal_bit(sig) : number != processor->exit_group)) return;
	note_fault(env);
	call_kernel(CALL_DIE, sig);
}

static void before_call(const u8 *env) {
	u64 number = (u32)get_register(env, processor->call_number);
	if (own->handled.sp && own->handled.env == env) check_handler(env, number);
	while (number == processor->exit_group) call_kernel(__NR_exit_group, (int)get_register(env, processor->exit_status));
}

static bool ends_in_system_call(const struct block *b) {
	const u8 *code = guest_code(b);
	for (const struct abi_instruction *call = processor->system_calls; code && call < processor->system_calls + COUNT(processor->system_calls); call++) {
		u32 same = 0;
		while (call->size <= b->size && same < call->size && code[b->size - call->size + same] == call->bytes[same]) same++;
		if (same && same == call->size) return true;
	}
	return false;
}

void watch_system_call(const struct block *b) {
	struct instruction calls[2] = {0};
	if (!is_simulated || !ends_in_system_call(b)) return;
	EACH_INSTRUCTION(i, b)
		if (called_helper(&i)) calls[1] = calls[0], calls[0] = i;
	const struct instruction *call = &calls[min(processor->calls_after_system_call, 1)];
	if (!call->at) return;
	void *helper = called_helper(call);
	*call->at = 0x90; // the return address stays as it is, after a longer call too
	divert(call->at + call->size - JUMP_SIZE, CALL, own->next_probe);
	EMIT("\x57\x56\x52\x51\x41\x50\x48\x89\xef"); // push the helper's five arguments; mov %rbp, %rdi
	emit_far_call(before_call);
	EMIT("\x41\x58\x59\x5a\x5e\x5f");
	emit_far_jump(helper);
}
