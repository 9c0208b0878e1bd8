// The checked build's probes. Each access that a guest makes is looked up in the shadow. The flags hold nothing there.
#include "guest.h"

enum { WRITES = 0x80, IN_LIBRARY = 1 << 24 };

// The constant has the block's header, the access's offset in its code, and the size and kind.
static void met_poison(u64 constant, u64 addr, u64 env) {
	struct block b;
	if (constant & IN_LIBRARY && is_read_ahead(addr)) return;
	if (block_of(code_buffer + (constant >> 32), &b)) check_access((u8 *)env, pc_at(&b, b.code + (u16)(constant >> 8)), addr, constant % WRITES, constant & WRITES);
}

void checks_start(void) {
	observe = met_poison;
	heap_start();
	own->shadow = shadow;
}

// The C library reads whole words and vectors around the strings that it scans, so there only reads of one byte are checked.
static bool checks_reads;

static void check_instruction(const struct block *b, const struct instruction *i) {
	int access = guest_access(i);
	if (!access || (access > 1 && !checks_reads)) return;
	u32 size = access < 0 ? -access : access, checked = access > 0 && processor->splits_loads ? 1 : size;
	EMIT("\x50"); // push %rax
	emit_address(i, false);
	EMIT("\x48\x03\x05"), emit_distance(&own->shadow); // add shadow(%rip), %rax
	// Poison comes in runs that are no shorter than an access, so its ends are enough.
	if (checked == 1) EMIT("\x80\x38\0");                                              // cmpb $0, (%rax)
	else EMIT("\x51\x8a\x08\x0a\x48"), emit(&(u8){checked - 1}, 1), EMIT("\x59"); // push %rcx; mov (%rax), %cl; or last(%rax), %cl; pop %rcx
	EMIT("\x58\x74\0");                                                                // pop %rax; jz past the rest
	u8 *skip_from = own->next_probe;
	EMIT("\x55\x50"); // push %rbp; push %rax
	emit_address(i, true);
	EMIT("\x48\x87\x04\x24"); // xchg %rax, (%rsp)
	emit_observation((u64)(b->header - code_buffer) << 32 | (i->at - b->code) << 8 | size | (access < 0 ? WRITES : checks_reads ? 0 : IN_LIBRARY));
	skip_from[-1] = own->next_probe - skip_from;
}

static void look_at(const struct block *b, const struct instruction *i) {
	close_cell();
	check_instruction(b, i);
	open_cell(b, i);
}

static void emit_hook(const struct block *b, const struct abi_hook *hook) {
	EMIT("\x48\x89\xef");                // mov %rbp, %rdi
	EMIT("\x48\xbe"), emit64((u64)hook); // movabs $hook, %rsi
	EMIT("\x48\xba"), emit64(b->pc);     // movabs $pc, %rdx
	emit_far_call(at_function);
	EMIT("\x84\xc0\x0f\x85"), emit_distance(epilogue); // test %al, %al; jnz
}

static void emit_return(const struct block *b) {
	EMIT("\x48\xb8"), emit64((u64)awaited_count); // movabs $count, %rax
	EMIT("\x83\x38\0\x74\x19");                   // cmpl $0, (%rax); je past the rest
	EMIT("\x48\x89\xef");                         // mov %rbp, %rdi
	EMIT("\x48\xbe"), emit64(b->pc);              // movabs $pc, %rsi
	emit_far_call(at_return);
}

void emit_checking(const struct block *b, const struct region *r) {
	emit_return(b);
	const struct abi_hook *hook = resolved_hook(b->pc);
	for (const struct abi_hook *h = guest->hooks; !hook && h < guest->hooks + guest->hook_count; h++)
		if (h->kind >= ABI_HOOK_MALLOC && h->kind < ABI_HOOK_SCANS && h->place == place_of(b, r)) hook = h;
	if (hook) emit_hook(b, hook);
	checks_reads = r->is_covered && !hook_in(b, r, ABI_HOOK_SCANS, ABI_HOOK_SCANS);
	find_cells(b, r);
	copy_body(b, look_at);
}
