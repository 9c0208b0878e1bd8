// Decodes the host's instructions in translated code.
#include "guest.h"

static bool is_within(u32 opcode, u32 first, u32 last) { return opcode >= first && opcode <= last; }

static bool has_operand(u32 op) {
	if (op < 0x40) return (op & 7) < 4;
	if (op > 0xff) return op != 0x0f77 && !is_within(op, 0x0f80, 0x0f8f) && !is_within(op, 0x0fc8, 0x0fcf);
	return op == 0x63 || op == 0x69 || op == 0x6b || is_within(op, 0x80, 0x8f) || op == 0xc0 || op == 0xc1 || op == 0xc6 || op == 0xc7 ||
		is_within(op, 0xd0, 0xd3) || op == 0xf6 || op == 0xf7 || op >= 0xfe;
}

static u32 operand_size(const u8 *operand) {
	u32 mode = *operand >> 6, base = *operand & 7, size = 1;
	if (mode == 3) return size;
	if (base == 4) base = operand[size++] & 7;
	return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static u32 constant_size(const struct instruction *i) {
	u32 op = i->opcode, full = i->has_size_prefix ? 2 : 4;
	if (op < 0x40) return (op & 7) == 4 ? 1 : (op & 7) == 5 ? full : 0;
	if (op == 0xf6 || op == 0xf7) return *i->operand & 0x38 ? 0 : op == 0xf6 ? 1 : full;
	if (is_within(op, 0xb8, 0xbf)) return i->rex & 8 ? 8 : full;
	if (op == 0x68 || op == 0x69 || op == 0x81 || op == 0xa9 || op == 0xc7) return full;
	if (op == CALL || op == JUMP || is_within(op, 0x0f80, 0x0f8f)) return 4;
	return op == 0x6a || op == 0x6b || is_within(op, 0x70, 0x80) || op == 0x83 || op == 0xa8 || is_within(op, 0xb0, 0xb7) || op == 0xc0 || op == 0xc1 ||
		op == 0xc6 || op == 0xeb || op >> 8 == 0x0f3a || is_within(op, 0x0f70, 0x0f73) || op == 0x0fa4 || op == 0x0fac || op == 0x0fba ||
		op == 0x0fc2 || is_within(op, 0x0fc4, 0x0fc6);
}

// A VEX or EVEX prefix holds, some of them inverted, the bits of a REX, another prefix and the opcode's escape.
static u8 *decode_vector(struct instruction *i, u8 *at) {
	static const u8 prefixes[] = {0, 0x66, 0xf3, 0xf2};
	static const u16 escapes[] = {0, 0x0f, 0x0f38, 0x0f3a};
	bool is_short = *at == 0xc5, is_evex = *at == 0x62;
	u8 last = at[is_short ? 1 : 2], *opcode = at + (is_short ? 2 : is_evex ? 4 : 3);
	i->rex = is_short ? ~last >> 5 & 4 : (~at[1] >> 5 & 7) | (last >> 4 & 8);
	i->vector_prefix = prefixes[last & 3];
	i->vector_size = 16 << (is_evex ? at[3] >> 5 & 3 : last >> 2 & 1);
	i->opcode = escapes[is_short ? 1 : at[1] & 3] << 8 | *opcode;
	return opcode + 1;
}

struct instruction decode(u8 *at) {
	struct instruction i = {.at = at};
	for (;; at++) {
		if (*at == 0x66) i.has_size_prefix = true;
		else if (*at == 0x67) i.has_address_prefix = true;
		else if (*at == 0x65) i.has_segment = true;
		else if (*at != 0xf0 && *at != 0xf2 && *at != 0xf3) break;
	}
	if (*at == 0xc4 || *at == 0xc5 || *at == 0x62) {
		at = decode_vector(&i, at);
	} else {
		if ((*at & 0xf0) == 0x40) i.rex = *at++;
		i.opcode = *at++;
		if (i.opcode == 0x0f) i.opcode = i.opcode << 8 | *at++;
		if (i.opcode == 0x0f38 || i.opcode == 0x0f3a) i.opcode = i.opcode << 8 | *at++;
	}
	if (has_operand(i.opcode)) i.operand = at, at += operand_size(at);
	i.constant = at;
	i.size = at + constant_size(&i) - i.at;
	return i;
}

// A helper that is out of reach is called through a constant after the block.
void *called_helper(const struct instruction *i) {
	u8 *end = i->at + i->size;
	if (i->opcode == CALL) return relative_target(end);
	return i->opcode == 0xff && *i->operand == 0x15 ? *(void **)relative_target(end) : NULL;
}

u8 *jump_target(const struct instruction *i) {
	u8 *end = i->at + i->size;
	if (i->opcode == 0xeb || i->opcode >> 4 == 7) return end + (int8_t)end[-1];
	return i->opcode == JUMP || i->opcode >> 4 == 0x0f8 ? relative_target(end) : NULL;
}

bool passes_env(const struct instruction *i) { return i->opcode == 0x89 ? first_register(i) == RBP : i->opcode == 0x8b && !has_memory(i) && second_register(i) == RBP; }

u32 second_register(const struct instruction *i) {
	u32 mode = *i->operand >> 6, base = *i->operand & 7;
	if (mode != 3 && base == RSP) base = i->operand[1] & 7;
	return mode == 0 && base == RBP ? NO_BASE : base | (i->rex & 1) << 3;
}
