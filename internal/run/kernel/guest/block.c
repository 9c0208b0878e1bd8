// Reads QEMU's description of a translated block.
#include "guest.h"

// A TranslationBlock opens in one of these ways. QEMU 7 has the first for a guest with 32-bit addresses.
struct narrow_header {
	u32 pc, segment, flags, options, tracing;
	u16 size, instructions;
	u8 *code;
	u64 code_size;
};
struct wide_header {
	u64 pc, segment;
	u32 flags, options;
	struct { u16 size, instructions; } counts[2]; // in QEMU 7 the first is the state of tracing, which is 0
	u8 *code;
	u64 code_size;
};

// The header has whole cache lines to itself.
enum { LINE = 64, LONGEST_HEADER = 4 * LINE };

// The check is "mov -N(%rbp), %ebx; test %ebx, %ebx; jl".
bool is_new_block(const u8 *code) { return (*(const u64 *)code & 0x00ffffffff80ffff) == 0x008c0fdb85805d8b; }

// A probe leaves the check's last four bytes alone. A block that must not be interrupted has no check.
static bool has_check(const u8 *code) { return *code == JUMP || (*(const u64 *)code & 0x00ffffff0080ffff) == 0x008c0fdb00805d8b; }

static bool read_header(u8 *header, u8 *code, struct block *b) {
	const struct narrow_header *n = (void *)header;
	const struct wide_header *w = (void *)header;
	if (n->code == code) {
		*b = (struct block){.pc = n->pc, .size = n->size, .instructions = n->instructions, .code_size = n->code_size, .options = n->options};
		b->options_at = header + offsetof(struct narrow_header, options);
		b->mode = (u64)n->segment << 32 | n->flags;
	} else if (w->code == code) {
		u32 i = !w->counts[0].size;
		*b = (struct block){.pc = w->pc, .size = w->counts[i].size, .instructions = w->counts[i].instructions, .code_size = w->code_size, .options = w->options};
		b->options_at = header + offsetof(struct wide_header, options);
		b->mode = w->segment * ABI_PATH_KEY << 32 ^ w->segment >> 32 << 32 ^ w->flags;
	} else {
		return false;
	}
	b->header = header;
	b->code = code;
	b->body = code + CHECK_SIZE;
	b->end = relative_target(b->body);
	return has_check(code);
}

static u64 header_size;

bool block_at(u8 *code, struct block *b) {
	for (u64 size = 2ul * LINE; !header_size && size <= LONGEST_HEADER; size += LINE)
		if (code - size >= code_buffer && read_header(code - size, code, b)) header_size = size;
	return header_size && read_header(code - header_size, code, b);
}

bool block_of(u8 *header, struct block *b) { return read_header(header, header + header_size, b); }

// QEMU makes up the code of x86-64's vsyscall page.
const u8 *guest_code(const struct block *b) { return b->pc < ADDRESS_LIMIT ? on_host(b->pc) : NULL; }

bool checks_landing(const struct block *b, const u8 *call) {
	static const char passes[] = "\x48\x8b\xfd"; // mov %rbp, %rdi
	struct instruction first = decode(b->body);
	const u8 *at = first.at + (first.opcode == 0xc6 ? first.size : 0); // QEMU first stores a flag of its own
	return processor->checks_landings && call == at + sizeof passes - 1 && starts_with((const char *)at, passes);
}

static long next_number(const u8 **at) {
	u64 value = 0, shift = 0;
	do value |= (u64)(**at & 0x7f) << shift % 64, shift += 7;
	while (*(*at)++ & 0x80);
	return (long)(shift < 64 && (*at)[-1] & 0x40 ? value | -1ul << shift : value);
}

// After the code comes a row of signed LEB128 numbers for each instruction. The first is a step of the guest's address, and the last
// one of where its translation ends. How many lie between depends on the guest and on QEMU, but only one choice reaches the end.
u64 pc_at(const struct block *b, const u8 *instruction) {
	enum { MOST_BETWEEN = 2 };
	for (u32 between = 0; between <= MOST_BETWEEN; between++) {
		const u8 *row = b->code + b->code_size, *end = b->code;
		u64 pc = b->pc, found = 0, i = 0;
		for (; i < b->instructions && end >= b->code && pc - b->pc <= b->size; i++) {
			pc += next_number(&row);
			for (u32 skipped = 0; skipped < between; skipped++) next_number(&row);
			end += next_number(&row);
			if (!found && end > instruction) found = pc;
		}
		if (i == b->instructions && pc - b->pc < b->size && end > b->end && end <= b->code + b->code_size) return found;
	}
	return b->pc;
}
