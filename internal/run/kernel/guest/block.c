// Reads QEMU's description of a translated block.
#include "guest.h"

// A TranslationBlock opens in one of these ways. QEMU 7 has the first for a guest with 32-bit addresses.
struct narrow_header {
	u32 pc, segment, flags, options, tracing;
	u16 size, instructions;
	u8 *code;
};
struct wide_header {
	u64 pc, segment;
	u32 flags, options;
	struct { u16 size, instructions; } counts[2]; // in QEMU 7 the first is the state of tracing, which is 0
	u8 *code;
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
	if (n->code == code) *b = (struct block){.pc = n->pc, .size = n->size, .mode = (u64)n->segment << 32 | n->flags, .options = n->options};
	else if (w->code == code) *b = (struct block){.pc = w->pc, .size = w->counts[0].size ?: w->counts[1].size, .mode = w->segment << 32 ^ w->segment >> 32 << 40 ^ w->flags, .options = w->options};
	else return false;
	b->header = header;
	b->code = code;
	b->body = code + CHECK_SIZE;
	b->end = relative_target(b->body);
	return has_check(code);
}

static u64 header_size;

bool block_at(u8 *code, struct block *b) {
	for (u64 size = 2 * LINE; !header_size && size <= LONGEST_HEADER; size += LINE)
		if (code - size >= code_buffer && read_header(code - size, code, b)) header_size = size;
	return header_size && read_header(code - header_size, code, b);
}

bool block_of(u8 *header, struct block *b) { return read_header(header, header + header_size, b); }

// QEMU makes up the code of x86-64's vsyscall page.
const u8 *guest_code(const struct block *b) { return b->pc < ADDRESS_LIMIT ? on_host(b->pc) : NULL; }
