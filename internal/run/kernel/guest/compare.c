// Logs a guest's comparisons from their translations, which are alike for all guests and hold numbers in
// the host's byte order. One is a cmp, or else arithmetic whose result is then tested for zero.
#include "compares.h"
#include "guest.h"

#define compare_log ((struct abi_compare_log *)COUNTERS_BASE)

// A site is numbered by its block's place, and by its order there. Blocks may overlap, so the module tells them apart.
static u64 site_at(u64 place, u32 order, u32 kind, u32 log2_width) {
	return place * ABI_PATH_KEY >> 34 << 32 | kind >> 2 << 31 | (u32)((place + order) << 4 & INT32_MAX) | (kind & 3) << 2 | log2_width;
}

// A 32-bit guest compares a long number in halves. The second has one of these bits beside its site, for the half that it may be.
#define MAY_BE_LOW (1ul << 62)
#define MAY_BE_HIGH (1ul << 63)

static void compared(u64 site, u64 a, u64 b) {
	static u32 first_a, first_b;
	u32 module = site << 2 >> 34, whole = (u32)site | 3;
	if (site & MAY_BE_LOW) log_compare(compare_log, ~module, whole, (u64)first_a << 32 | (u32)a, (u64)first_b << 32 | (u32)b);
	if (site & MAY_BE_HIGH) log_compare(compare_log, -module, whole, a << 32 | first_a, b << 32 | first_b);
	log_compare(compare_log, module, site, a, b);
	first_a = a, first_b = b;
}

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
	if (is_call) own->last_call = own->after_call;
	own->after_call = end;
	own->call_site = place;
	own->was_called = is_call;
}

// What the walk over a block has seen so far.
static struct {
	u64 place;
	u32 order, constants; // the registers that have been given one
	u64 values[16];
	u64 last_helped; // the last of the guest's instructions that has called a helper
	bool has_compared;
	u32 last_kind; // of the operation that was last logged, if that could be half of a comparison
} seen;

static void note_constants(const struct instruction *i, struct operation o) {
	int given = constant_register(i);
	if (given >= 0) {
		seen.constants |= 1u << given;
		seen.values[given] = i->at + i->size - i->constant == sizeof(u64) ? *(u64 *)i->constant : i->rex & 8 ? (u64)*(int *)i->constant : *(u32 *)i->constant;
		return;
	}
	if (!i->operand || called_helper(i)) seen.constants = 0;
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
	bool may_compare = o.kind == SUB || ((o.kind == ADD || o.kind == AND) && is_constant) || (o.kind == XOR && (is_constant || !seen.has_compared));
	return may_compare ? tested_width(b, i, o) : -1;
}

// An operand is in a register, in env or a constant.
struct source { enum { UNKNOWN, IN_REGISTER, IN_ENV, CONSTANT } kind; u64 value; };

static void emit_push(struct source s) {
	if (s.kind == IN_REGISTER) return emit((u8[]){0x40 | s.value >> 3, 0x50 | (s.value & 7)}, 2);
	emit(s.kind == IN_ENV ? "\xff\xb5" : "\x40\x68", 2), emit32(s.value);
	if (s.value != (u64)(int)s.value) EMIT("\xc7\x44\x24\x04"), emit32(s.value >> 32); // movl $high, 4(%rsp)
}

static struct source in_register(int number) { return (struct source){IN_REGISTER, number}; }

static void emit_log(struct source a, struct source b, u32 kind, u32 log2_width, u64 halves) {
	emit_push(b);
	emit_push(a);
	emit_observation(site_at(seen.place, seen.order++, kind, log2_width) | halves);
}

// ARM compares the low halves only if the high ones are equal, so the log looks past the jump that skips that.
static void log_skipped(const struct instruction *jump) {
	enum { FARTHEST = 12 };
	struct source sources[16];
	for (u32 r = 0; r < COUNT(sources); r++) sources[r] = in_register((int)r);
	struct instruction i = *jump;
	for (int steps = 0; steps < FARTHEST && (i = decode(i.at + i.size)).at < relative_target(jump->at + jump->size); steps++) {
		struct operation o = operation_of(&i);
		if (o.kind == CMP) {
			struct source a = sources[o.a], b = o.b < 0 ? (struct source){CONSTANT, o.constant} : sources[o.b];
			if (a.kind && b.kind) emit_log(a, b, b.kind == CONSTANT ? ABI_COMPARE_CONST : ABI_COMPARE_VALUES, 2, MAY_BE_LOW);
			return;
		}
		if (constant_register(&i) >= 0) sources[constant_register(&i)] = (struct source){CONSTANT, *(u32 *)i.constant};
		else if (o.kind < CMP) sources[o.result].kind = UNKNOWN;
		else if (i.opcode == 0x8b && !has_memory(&i)) sources[first_register(&i)] = sources[second_register(&i)];
		else if (i.opcode == 0x8b && *i.operand >> 6 == 1 && second_register(&i) == RBP) sources[first_register(&i)] = (struct source){IN_ENV, (int8_t)i.constant[-1]};
		else if (!is_store(&i)) return;
	}
}

static void log_floats(const struct block *b, const struct instruction *call) {
	static const u8 arguments[] = {7, 6, 2}; // rdi, rsi, rdx
	u64 pc = pc_at(b, call->at);
	if (processor->link == ABI_NO_REGISTER) { // only an instruction's first helper has its operands
		if (guest_code(b) && pc != seen.last_helped) seen.order += emit_x86_floats(on_host(pc), site_at(seen.place, seen.order, ABI_COMPARE_FLOAT, 0));
		seen.last_helped = pc;
		return;
	}
	u32 code = guest_code(b) && pc + sizeof code <= b->pc + b->size ? *(const u32 *)on_host(pc) : 0, first = processor->float_argument;
	for (const struct abi_float_compare *f = processor->float_compares; f < processor->float_compares + COUNT(processor->float_compares); f++)
		if (f->mask && (code & f->mask) == f->value && *(u16 *)(call->at + call->size) != 0xe0ff) // not the look-up of the next block
			return emit_log(in_register(arguments[first]), in_register(arguments[first + 1]), ABI_COMPARE_FLOAT, code & f->wide ? 3 : 2, 0);
}

static void log_instruction(const struct block *b, const struct instruction *i) {
	struct operation o = operation_of(i);
	int width = width_compared(b, i, o);
	bool is_narrow = processor->word_size == sizeof(u32);
	if (called_helper(i)) log_floats(b, i);
	if (i->opcode >> 1 == 0x0f84 >> 1 && seen.last_kind == CMP && is_narrow) log_skipped(i), seen.last_kind = OTHER; // je, jne
	if (width >= 0) {
		if (o.b >= 0 && seen.constants >> o.a & 1) o = (struct operation){o.kind, o.result, o.b, (int)o.a, 0, o.log2_width};
		u32 kind = o.kind == AND || o.kind == TEST ? ABI_COMPARE_MASK : o.b < 0 || seen.constants >> o.b & 1 ? ABI_COMPARE_CONST : ABI_COMPARE_VALUES;
		struct source second = o.b >= 0 ? in_register(o.b) : (struct source){CONSTANT, o.constant};
		if (o.kind == ADD) second = (struct source){CONSTANT, o.b >= 0 ? -seen.values[o.b] : -second.value};
		emit_log(in_register((int)o.a), second, kind, width, is_narrow && o.kind == XOR && seen.last_kind == XOR ? MAY_BE_LOW | MAY_BE_HIGH : 0);
		seen.last_kind = o.kind;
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
