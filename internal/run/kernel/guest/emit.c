// Writes probes, one after another.
#include "guest.h"

void emit(const void *code, u32 size) {
	u8 *to = own->next_probe;
	own->next_probe += size;
	for (const u8 *from = code; size--;) *to++ = *from++;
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

void emit_check(void) { EMIT("\x83\x7d"), emit(&own->interrupted, 1), EMIT("\0"); } // cmpl $0, interrupted(%rbp)

void emit_moved(const struct instruction *i) {
	u8 *copied = own->next_probe;
	emit(i->at, i->size);
	if (i->opcode == CALL) *(u32 *)(own->next_probe - sizeof(u32)) += i->at - copied;
	if (i->operand && (*i->operand & 0xc7) == 5) *(u32 *)(copied + (i->operand + 1 - i->at)) += i->at - copied;
}

void divert(u8 *from, u8 opcode, const u8 *to) {
	*(u32 *)(from + 1) = to - from - JUMP_SIZE;
	*from = opcode;
}
