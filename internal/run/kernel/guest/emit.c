// Writes probes, one after another.
#include "guest.h"

void emit(const void *code, u32 size) {
	for (const u8 *from = code; size--;) *own->next_probe++ = *from++;
}

void emit32(u32 value) { emit(&value, sizeof value); }
void emit64(u64 value) { emit(&value, sizeof value); }
void emit_distance(const void *target) { emit32((const u8 *)target - own->next_probe - sizeof(u32)); }

void emit_far_jump(const void *target) {
	EMIT("\x48\xb8"), emit64((u64)target); // movabs $target, %rax
	EMIT("\xff\xe0");                      // jmp *%rax
}

void emit_far_call(const void *target) {
	EMIT("\x48\xb8"), emit64((u64)target);
	EMIT("\xff\xd0"); // call *%rax
}

void divert(u8 *from, u8 opcode, const u8 *to) {
	*(u32 *)(from + 1) = to - from - JUMP_SIZE;
	*from = opcode;
}
