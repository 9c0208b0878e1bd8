// Logs a guest's comparisons from their translations, which are alike for all guests and hold numbers in
// the host's byte order. One is a cmp, or else arithmetic whose result is then tested for zero.
#include "compares.h"
#include "guest.h"

#define compare_log ((struct abi_compare_log *)COUNTERS_BASE)

// A site is numbered by its block's place, and by its order there. Blocks may overlap, so the module tells them apart.
static u64 site_at(u64 place, u32 order, u32 kind, u32 log2_width) { return place * ABI_PATH_KEY >> 32 << 32 | (u32)((place + order) << 4 & INT32_MAX) | kind << 2 | log2_width; }

static void compared(u64 site, u64 a, u64 b) { log_compare(compare_log, site >> 32, site, a, b); }

static const u8 *pointer(const u8 *env, u32 argument) {
	u64 addr = get_argument(env, argument);
	return may_be_pointer((u8 *)addr) ? on_host(addr) : NULL;
}

// A call is a way out of a block that leaves that block's end as the return address. A function that ends by
// jumping to a library makes one too. end is 0 for a block that is not covered.
static void at_block(const u8 *env, u64 pc, u64 end, u64 place) {
	bool is_call = own->after_call && pc != own->after_call && get_return(env) == own->after_call;
	if (is_call || (!end && own->after_call && !own->was_called)) {
		u64 site = site_at(own->call_site, 0, ABI_COMPARE_CALL, 0);
		log_call(compare_log, site >> 32, site, pointer(env, 0), pointer(env, 1), get_argument(env, 2));
	}
	own->after_call = end;
	own->call_site = place;
	own->was_called = is_call;
}

enum { ADD = 0, OR = 1, AND = 4, SUB = 5, XOR = 6, CMP = 7, TEST, OTHER };

// An operation on a register, and on another or a constant.
struct operation {
	u32 kind, result, a;
	int b; // -1 for the constant
	long constant;
	u32 log2_width;
};

static struct operation operation_of(const struct instruction *i) {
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

// moved_width returns how much of a register an instruction moves to another, or -1.
static int moved_width(const struct instruction *i) {
	u32 op = i->opcode;
	return op == 0x8b ? 2 + (i->rex >> 3 & 1) : op == 0x63 ? 2 : op == 0x0fb6 || op == 0x0fbe ? 0 : op == 0x0fb7 || op == 0x0fbf ? 1 : -1;
}

static bool is_store(const struct instruction *i) { return i->opcode == 0x88 || i->opcode == 0x89 || (i->opcode >> 1 == 0xc6 >> 1 && has_memory(i)); }

// tested_width follows a result through moves and ors to a test for zero, and returns the width that is tested, or -1.
// Where a cmp comes first, as it does for ARM's carry, that one is logged.
static int tested_width(const struct block *b, const struct instruction *from, struct operation made) {
	enum { FARTHEST = 24 };
	u32 holders = 1u << made.result, width = made.log2_width, steps = 0;
	bool is_whole = false; // AArch64's zero flag is made of both halves
	for (struct instruction i = decode(from->at + from->size); holders && i.at < b->end && steps++ < FARTHEST; i = decode(i.at + i.size)) {
		if (!i.operand && i.opcode >> 3 == 0xb8 >> 3) holders &= ~(1u << ((i.opcode & 7) | (i.rex & 1) << 3));
		else if (!i.operand || called_helper(&i)) break;
		if (!i.operand || is_store(&i)) continue;
		struct operation o = operation_of(&i);
		bool reads = !has_memory(&i) && holders >> second_register(&i) & 1;
		if (moved_width(&i) >= 0) {
			holders = reads ? holders | 1u << first_register(&i) : holders & ~(1u << first_register(&i));
			if (reads) width = min(width, moved_width(&i));
		} else if (o.kind == TEST && reads) {
			return o.b != (int)o.a ? -1 : (int)(is_whole ? made.log2_width : min(width, o.log2_width));
		} else if (o.kind == CMP) {
			break;
		} else if (o.kind == OR && o.b >= 0) {
			holders |= (u32)reads << o.result;
		} else if (i.opcode == 0xc1 && reads && *i.constant == 32) {
			is_whole = true;
		} else if (reads || (o.kind != OTHER && holders >> o.result & 1)) {
			break;
		}
	}
	return -1;
}

// What the walk over a block has seen so far.
static struct {
	u64 place;
	u32 order, constants; // the registers that have been given one
	bool has_compared;
} seen;

static void note_constants(const struct instruction *i, struct operation o) {
	if (!i->operand && i->opcode >> 3 == 0xb8 >> 3) seen.constants |= 1u << ((i->opcode & 7) | (i->rex & 1) << 3);
	else if (!i->operand || called_helper(i)) seen.constants = 0;
	else if (i->opcode == 0xc7 && !has_memory(i)) seen.constants |= 1u << second_register(i);
	else if (moved_width(i) >= 0) seen.constants &= ~(1u << first_register(i));
	else if (o.kind == OTHER && !is_store(i)) seen.constants &= ~(1u << first_register(i) | 1u << second_register(i));
	else if (o.kind < CMP) seen.constants &= ~(1u << o.result);
}

// width_compared returns -1 unless an operation is a comparison of the guest's.
static int width_compared(const struct block *b, const struct instruction *i, struct operation o) {
	struct instruction next = decode(i->at + i->size);
	bool is_constant = o.b < 0 || seen.constants >> o.b & 1, leaves_body = next.opcode >> 4 == 0x0f8 && relative_target(next.at + next.size) > b->end;
	if (o.kind == OTHER || o.b == (int)o.a || leaves_body) return -1; // as a check of alignment does
	if (o.kind == CMP || o.kind == TEST) return (int)o.log2_width;
	bool may_compare = o.kind == SUB || (o.kind == ADD && o.b < 0) || (o.kind == AND && is_constant) || (o.kind == XOR && (is_constant || !seen.has_compared));
	return may_compare ? tested_width(b, i, o) : -1;
}

static void emit_push(u32 number) { emit((u8[]){0x40 | number >> 3, 0x50 | (number & 7)}, 2); }

static void log_instruction(const struct block *b, const struct instruction *i) {
	struct operation o = operation_of(i);
	int width = width_compared(b, i, o);
	if (width >= 0) {
		if (o.b >= 0 && seen.constants >> o.a & 1) o = (struct operation){o.kind, o.result, o.b, (int)o.a, 0, o.log2_width};
		u32 kind = o.kind == AND || o.kind == TEST ? ABI_COMPARE_MASK : o.b < 0 || seen.constants >> o.b & 1 ? ABI_COMPARE_CONST : ABI_COMPARE_VALUES;
		if (o.b >= 0) emit_push(o.b);
		else EMIT("\x68"), emit32(o.kind == ADD ? -o.constant : o.constant);
		emit_push(o.a);
		emit_observation(site_at(seen.place, seen.order++, kind, width));
	}
	seen.has_compared |= o.kind == CMP;
	note_constants(i, operation_of(i));
}

void emit_comparing(const struct block *b, const struct region *r) {
	observe = compared;
	zero(&seen, sizeof seen);
	seen.place = place_of(b, r);
	EMIT("\x48\x89\xef");                                              // mov %rbp, %rdi
	EMIT("\x48\xbe"), emit64(b->pc);                                   // movabs $pc, %rsi
	EMIT("\x48\xba"), emit64(r->is_covered ? b->pc + b->size : 0);     // movabs $end, %rdx
	EMIT("\x48\xb9"), emit64(seen.place + b->size);                    // movabs $place, %rcx
	emit_far_call(at_block);
	if (r->is_covered) copy_body(b, log_instruction);
}
