// What the host's instructions compute, as far as comparisons need it.
#include "guest.h"

struct operation operation_of(const struct instruction *i) {
	struct operation none = {.kind = OTHER};
	if (!i->operand || i->vector_size || i->has_size_prefix) return none;
	u32 op = i->opcode, first = first_register(i), second = second_register(i), width = i->rex & 8 ? 3 : 2;
	bool has_index = (*i->operand & 7) == RSP && ((i->operand[1] >> 3 & 7) != RSP || i->rex & 2);
	if (op == 0x8d && *i->operand >> 6 && !has_index) // lea
		return (struct operation){ADD, first, second, -1, *i->operand >> 6 == 1 ? (int8_t)i->constant[-1] : *(int *)(i->constant - 4), width};
	if (has_memory(i)) return none;
	if (op < 0x40 && (op & 7) == 3) return (struct operation){op >> 3, first, first, (int)second, 0, width};
	if (op == 0x83 && (first & 7) == CMP && *i->constant == 1) return (struct operation){TEST, second, second, (int)second, 0, width}; // below 1 is zero
	if (op == 0x81 || op == 0x83) return (struct operation){first & 7, second, second, -1, op == 0x83 ? (int8_t)*i->constant : *(int *)i->constant, width};
	if (op == 0x84 || op == 0x85) return (struct operation){TEST, first, first, (int)second, 0, op == 0x84 ? 0 : width};
	if (op == 0xf7 && !(first & 7)) return (struct operation){TEST, second, second, -1, *(int *)i->constant, width};
	return none;
}

int moved_width(const struct instruction *i) {
	u32 op = i->opcode;
	return op == 0x8b ? 2 + (i->rex >> 3 & 1) : op == 0x63 ? 2 : op == 0x0fb6 || op == 0x0fbe ? 0 : op == 0x0fb7 || op == 0x0fbf ? 1 : -1;
}

bool is_store(const struct instruction *i) { return i->opcode == 0x88 || i->opcode == 0x89 || (i->opcode >> 1 == 0xc6 >> 1 && has_memory(i)); }

int constant_register(const struct instruction *i) {
	if (i->opcode >> 3 == 0xb8 >> 3) return (int)((i->opcode & 7) | (i->rex & 1) << 3);
	return i->opcode == 0xc7 && !has_memory(i) ? (int)second_register(i) : -1;
}

// Where a cmp comes first, as it does for ARM's carry, that one is logged.
int tested_width(const struct block *b, const struct instruction *from, struct operation made) {
	enum { FARTHEST = 24 };
	u32 holders = 1u << made.result, width = made.log2_width, steps = 0;
	bool is_whole = false; // AArch64's zero flag is made of both halves
	for (struct instruction i = decode(from->at + from->size); holders && i.at < b->end && steps++ < FARTHEST; i = decode(i.at + i.size)) {
		if (constant_register(&i) >= 0) holders &= ~(1u << constant_register(&i));
		if (constant_register(&i) >= 0 || is_store(&i)) continue;
		if (!i.operand || called_helper(&i)) break;
		struct operation o = operation_of(&i);
		bool reads = !has_memory(&i) && holders >> second_register(&i) & 1;
		if (moved_width(&i) >= 0) {
			holders = reads ? holders | 1u << first_register(&i) : holders & ~(1u << first_register(&i));
			if (reads) width = min(width, moved_width(&i));
		} else if (o.kind == TEST && reads) {
			return o.b != (int)o.a ? -1 : (int)(is_whole ? made.log2_width : min(width, o.log2_width));
		} else if (o.kind == OR && o.b >= 0) {
			holders |= (u32)reads << o.result;
		} else if (i.opcode == 0xc1 && reads && *i.constant == 32) {
			is_whole = true;
		} else if (reads || o.kind == CMP || (o.kind != OTHER && holders >> o.result & 1)) {
			break;
		}
	}
	return -1;
}
