// Steps from a frame to its caller's, by the unwind tables of x86-64 code. It knows the rules that compilers and the rewriter
// write for ordinary functions, and fails at any other.
#pragma once
#include "sys.h"

// The includer defines peek, which reads 1, 2, 4 or 8 bytes of the program's memory.
static u64 peek(u64 addr, u32 size);

struct frame { u64 pc, sp, bp; };

static inline u64 next_fixed(u64 *at, u32 size) { return peek((*at += size) - size, size); }

static inline u64 next_leb(u64 *at, bool is_signed) {
	u64 value = 0, shift = 0, byte;
	do value |= ((byte = next_fixed(at, 1)) & 0x7f) << shift, shift += 7;
	while (byte & 0x80 && shift < 63);
	return is_signed && byte & 0x40 ? value | -1ul << shift : value;
}

// pointer_size takes a DW_EH_PE encoding.
static inline u32 pointer_size(u64 encoding) { return (encoding & 7) == 3 ? 4 : 8; }

// The registers, as DWARF numbers them.
enum { DWARF_BP = 6, DWARF_SP = 7, DWARF_RETURN = 16, DWARF_NONE };

// A row finds the caller's stack pointer, and says how far from that rbp and the return address are saved. 0 is nowhere.
struct row { u64 base, offset, bp, ret; };

struct rows {
	struct row now, first, kept[4];
	u64 kept_count, pc, factor;
};

static inline void set_saved(struct rows *r, u64 reg, u64 offset) {
	if (reg == DWARF_BP) r->now.bp = offset;
	if (reg == DWARF_RETURN) r->now.ret = offset;
}

// apply_rule follows the instruction at *at, and reports whether it knows that.
static inline bool apply_rule(struct rows *r, u64 *at) {
	enum { NOP, ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, UNDEFINED = 7, UNCHANGED, IN_REGISTER, REMEMBER, RECALL, BASE_AND_OFFSET, BASE, OFFSET };
	enum { SAVE_SIGNED = 0x11, BASE_AND_SIGNED, ARGUMENTS = 0x2e };
	enum { ADVANCE = 0x40, SAVE = 0x80, RESTORE = 0xc0, KIND = 0xc0 };
	u64 op = next_fixed(at, 1), low = op & ~KIND;
	switch (op & KIND ?: op) {
	case NOP: break;
	case ADVANCE: r->pc += low; break;
	case ADVANCE_1: case ADVANCE_2: case ADVANCE_4: r->pc += next_fixed(at, 1 << (op - ADVANCE_1)); break;
	case SAVE: set_saved(r, low, next_leb(at, false) * r->factor); break;
	case RESTORE: set_saved(r, low, low == DWARF_BP ? r->first.bp : r->first.ret); break;
	case SAVE_SIGNED: low = next_leb(at, false), set_saved(r, low, next_leb(at, true) * r->factor); break;
	case UNDEFINED: case UNCHANGED: set_saved(r, next_leb(at, false), 0); break;
	case IN_REGISTER: set_saved(r, next_leb(at, false), 0), next_leb(at, false); break;
	case REMEMBER: r->kept[r->kept_count++ % COUNT(r->kept)] = r->now; break;
	case RECALL: r->now = r->kept[--r->kept_count % COUNT(r->kept)]; break;
	case BASE_AND_OFFSET: r->now.base = next_leb(at, false); // fall through
	case OFFSET: r->now.offset = next_leb(at, false); break;
	case BASE_AND_SIGNED: r->now.base = next_leb(at, false), r->now.offset = next_leb(at, true) * r->factor; break;
	case BASE: r->now.base = next_leb(at, false); break;
	case ARGUMENTS: next_leb(at, false); break;
	default: return false;
	}
	return true;
}

static inline bool apply_rules(struct rows *r, u64 at, u64 end, u64 pc) {
	while (at < end && r->pc <= pc)
		if (!apply_rule(r, &at)) return false;
	return true;
}

// read_common applies a CIE, and returns the size of its functions' addresses, or 0.
static inline u32 read_common(struct rows *r, u64 at) {
	u64 end = at + 4 + peek(at, 4), letters = at + 9;
	if (peek(letters, 1) != 'z') return 0;
	for (at = letters; next_fixed(&at, 1);) {}
	if (next_leb(&at, false) != 1) return 0;
	r->factor = next_leb(&at, true);
	at++;
	u64 extra = next_leb(&at, false), rules = at + extra;
	u32 size = 8;
	for (u64 letter; (letter = peek(++letters, 1));) {
		if (letter == 'S') return 0; // a signal's frame
		u64 encoding = next_fixed(&at, 1);
		if (letter == 'P') at += pointer_size(encoding);
		if (letter == 'R') size = pointer_size(encoding);
	}
	return apply_rules(r, rules, end, UINT64_MAX) ? size : 0;
}

// find_row takes a file's PT_GNU_EH_FRAME, which every linker writes as a sorted table of pairs of 32-bit offsets.
static inline bool find_row(u64 header, u64 pc, struct row *row) {
	enum { USUAL_FORM = 0x3b031b01 };
	if (!header || peek(header, 4) != USUAL_FORM) return false;
	u64 entry = header + 12, count = peek(header + 8, 4);
	if (!count) return false;
	for (u64 half; (half = count / 2); count -= half)
		if (header + (int)peek(entry + 8 * half, 4) <= pc) entry += 8 * half;
	u64 start = header + (int)peek(entry, 4), at = header + (int)peek(entry + 4, 4), end = at + 4 + peek(at, 4);
	struct rows r = {.now.base = DWARF_NONE};
	u32 size = read_common(&r, at + 4 - peek(at + 4, 4));
	at += 8 + size;
	if (!size || pc - start >= next_fixed(&at, size)) return false;
	u64 extra = next_leb(&at, false);
	r.first = r.now, r.pc = start;
	bool is_known = apply_rules(&r, at + extra, end, pc);
	*row = r.now;
	return is_known;
}

// step_out takes a frame whose pc is a return address, or follows a system call.
static inline bool step_out(struct frame *f, u64 header) {
	enum { LARGEST_FRAME = 1 << 20 };
	struct row row;
	if (!find_row(header, f->pc - 1, &row) || !row.ret || (row.base != DWARF_SP && row.base != DWARF_BP)) return false;
	u64 sp = (row.base == DWARF_SP ? f->sp : f->bp) + row.offset;
	if (sp - f->sp - 1 >= LARGEST_FRAME) return false;
	*f = (struct frame){peek(sp + row.ret, 8), sp, row.bp ? peek(sp + row.bp, 8) : f->bp};
	return true;
}
