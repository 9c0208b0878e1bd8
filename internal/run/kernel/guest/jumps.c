// Speeds up the jumps that QEMU does not link: returns, calls through pointers, and all that leave a page. For each it calls
// a helper to look the next block up, which takes a third of a run's time. A table here remembers the answers. It is not put
// back after a run, so it has only the server's blocks, which all runs have. A run may drop one, which changes its options.
#include "dense.h"

enum { TABLE_BITS = 13 };

// The site that jumps settles the mode of its target, except as the key says.
static struct target answers[1 << TABLE_BITS];

void forget_answers(void) { zero(answers, sizeof answers); }

void forget_jumps(void) {
	forget_answers();
	own->kept_code = own->kept_probes = NULL;
}

void keep_jumps(void) { own->kept_code = own->newest, own->kept_probes = own->next_probe; }

static u8 *look_up(u8 *env, u64 key, struct target *slot, u32 site, u8 *(*helper)(u8 *env)) {
	u8 *code = helper(env);
	// Threads on the real kernel could see half of an answer.
	if (!is_simulated || code == epilogue || code > own->kept_code || (u8 *)own + site >= own->kept_probes) return code;
	*slot = (struct target){key, site, code - code_buffer};
	if (phase != STARTING) list_target(*slot);
	return code;
}

// mode is where a block may set the mode: ARM's byte for Thumb, or MIPS's word. Such guests have 32-bit addresses.
static void emit_key(u32 mode, bool is_byte) {
	emit(processor->word_size == sizeof(u32) ? "\x40\x8b\xb5" : "\x48\x8b\xb5", 3), emit32(pc_offset); // mov pc(%rbp), %rsi
	if (!mode) return;
	emit(is_byte ? "\x0f\xb6\x85" : "\x40\x8b\x85", 3), emit32(mode); // mov mode(%rbp), %eax
	EMIT("\x48\xc1\xe0\x20\x48\x09\xc6");                             // shl $32, %rax; or %rax, %rsi
}

#define AFTER_KEY "\x8b\xd6" // mov %esi, %edx

void emit_key_of(u8 *site) {
	for (struct instruction i = decode(site); !starts_with((char *)i.at, AFTER_KEY); i = decode(i.at + i.size)) emit_moved(&i);
}

static void speed_up(const struct block *b, const struct instruction *call, u32 mode, bool is_byte) {
	u8 *probe = own->next_probe;
	u32 site = probe - (u8 *)own;
	emit_key(mode, is_byte);
	EMIT(AFTER_KEY);
	EMIT("\x8d\x14\xd5"), emit32(site * ABI_PATH_KEY >> 32);     // lea hash(,%rdx,8), %edx
	EMIT("\x81\xe2"), emit32(sizeof answers - sizeof *answers);  // and $mask, %edx
	EMIT("\x48\xb8"), emit64((u64)answers), EMIT("\x48\x01\xc2"); // movabs $answers, %rax; add %rax, %rdx
	EMIT("\xb9"), emit32(site);                                  // mov $site, %ecx
	EMIT("\x48\x39\x32\x75\x1d");                                // cmp %rsi, (%rdx); jne missed
	EMIT("\x39\x4a\x08\x75\x18");                                // cmp %ecx, 8(%rdx); jne missed
	EMIT("\x8b\x42\x0c\x48\x03\x05"), emit_distance(&own->buffer); // mov 12(%rdx), %eax; add buffer(%rip), %rax
	EMIT("\x81\xb8"), emit32(b->options_at - b->code), emit32(b->options); // cmpl $options, options(%rax)
	EMIT("\x75\x02\xff\xe0");                                    // jne missed; jmp *%rax
	EMIT("\x49\xb8"), emit64((u64)called_helper(call));          // missed: movabs $helper, %r8
	emit_far_call(look_up);
	EMIT("\xff\xe0");
	call->at[call->size - 1] = 0x90; // what is left of a longer call
	divert(call->at, JUMP, probe);
}

// Any other helper that is given env might change the mode.
void speed_up_jumps(const struct block *b) {
	struct instruction last = {0}, calls[2];
	u32 count = 0, thumb = 0;
	bool gives_env = false;
	EACH_INSTRUCTION(i, b) {
		if (last.at && called_helper(&last)) {
			if (is_look_up(i.at) && count < COUNT(calls)) calls[count++] = last;
			else if (gives_env && !checks_landing(b, last.at)) return;
			gives_env = false;
		}
		gives_env |= passes_env(&i);
		if ((i.opcode == 0x88 || i.opcode == 0xc6) && *i.operand >> 6 == 2 && second_register(&i) == RBP) {
			u32 offset = *(u32 *)(i.operand + 1);
			if (thumb && thumb != offset) return;
			thumb = offset;
		}
		last = i;
	}
	if (thumb && (mode_offset || processor->word_size != sizeof(u32))) return;
	while (count--) speed_up(b, &calls[count], thumb ?: mode_offset, thumb);
}
