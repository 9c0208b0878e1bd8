// Copies of blocks, for the builds that look at single instructions. The original stays whole: a copy
// goes back to it for each way out that QEMU may link, and where the guest faults.
#include "guest.h"

void (*observe)(u64 constant, u64 last_pushed, u64 first_pushed);

__asm__(".text\nkeep_and_observe:\n"
	"	pushfq\n"
	"	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx\n push %\\register\n .endr\n"
	"	mov 96(%rsp), %rdi; mov 104(%rsp), %rsi; mov 112(%rsp), %rdx\n"
	"	mov %rsp, %rbx; and $-16, %rsp\n"
	"	call *observe(%rip)\n"
	"	mov %rbx, %rsp\n"
	"	.irp register, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n pop %\\register\n .endr\n"
	"	popfq\n"
	"	ret $24\n");
void keep_and_observe(void);

void emit_observation(u64 constant) {
	own->observer = keep_and_observe;
	EMIT("\x68"), emit32(constant);                   // push
	EMIT("\xc7\x44\x24\x04"), emit32(constant >> 32); // movl $high, 4(%rsp)
	EMIT("\xff\x15"), emit_distance(&own->observer);  // call *observer(%rip)
}

// All else that translated code reads and writes lies at rbp, at the stack pointer or among its constants.
int guest_access(const struct instruction *i) {
	if (!i->operand || !has_memory(i)) return 0;
	u32 base = second_register(i);
	if (base == RBP || base == RSP || base == NO_BASE) return 0;
	int full = i->rex & 8 ? 8 : i->has_size_prefix ? 2 : 4;
	switch (i->opcode) {
	case 0x0fb6: case 0x0fbe: return 1;
	case 0x0fb7: case 0x0fbf: return 2;
	case 0x63: return 4;
	case 0x8b: case 0x0f38f0: return full;
	case 0x0f6f: return i->vector_size;
	case 0x88: case 0xc6: return -1;
	case 0x89: case 0xc7: case 0x0f38f1: return -full;
	case 0x0f7f: return -i->vector_size;
	default: return 0;
	}
}

void emit_address(const struct instruction *i, bool is_whole) {
	if (i->has_address_prefix) EMIT("\x67");
	emit((u8[]){0x40 | is_whole << 3 | (i->rex & 3), 0x8d, *i->operand & 0xc7}, 3); // lea
	emit(i->operand + 1, i->constant - i->operand - 1);
}

// Each access in a copy is followed by this no-op, which ends in the distance to the original.
#define MARK "\x0f\x1f\x80"

u8 *original_of(u8 *rip) {
	if (rip < (u8 *)own || rip >= own->next_probe) return leave_dense(rip);
	u8 *after = rip + decode(rip).size;
	return starts_with((char *)after, MARK) ? relative_target(after + sizeof MARK - 1 + sizeof(int)) : NULL;
}

static u32 copied_at[LONGEST_BODY];
static u8 *jump_ends[LONGEST_BODY / 2];

// A jump to the next instruction is one that QEMU will link.
static void copy_jump(const struct instruction *i) {
	u8 *end = i->at + i->size, *target = jump_target(i);
	if (i->opcode == JUMP || i->opcode == 0xeb) EMIT("\xe9");
	else emit((u8[]){0x0f, 0x80 | (i->opcode & 15)}, 2);
	emit_distance(i->opcode == JUMP && target == end ? i->at : target);
}

static void copy_plain(const struct instruction *i) {
	emit_moved(i);
	if (guest_access(i)) EMIT(MARK), emit_distance(i->at);
}

void copy_body(const struct block *b, void (*before)(const struct block *, const struct instruction *)) {
	u8 *start = own->next_probe;
	u32 jumps = 0;
	if (b->end - b->body >= LONGEST_BODY) return;
	EACH_INSTRUCTION(i, b) {
		copied_at[i.at - b->body] = own->next_probe - start;
		before(b, &i);
		if (!jump_target(&i)) {
			copy_plain(&i);
			continue;
		}
		copy_jump(&i);
		if (relative_target(own->next_probe) != i.at) jump_ends[jumps++] = own->next_probe;
	}
	EMIT("\xe9"), emit_distance(b->end);
	while (jumps--) {
		u8 *end = jump_ends[jumps], *target = relative_target(end);
		if (target >= b->body && target < b->end) *(u32 *)(end - sizeof(u32)) = start + copied_at[target - b->body] - end;
	}
}
