// Interprets a list of calls, as package calllist describes it.
#include "driver.h"

// A library may store more through a variable's address than it has room for, which must not spoil the next.
static union variable { word value; u64 room[4]; } variables[MAX_NAMES];
static void *callees[MAX_STEPS];
static const char *texts;
static u32 rounds;
static int has_run; // the last step

static u8 *address_of(const struct place *p) {
	word *variable = &variables[p->name - 1].value;
	return !p->size ? (u8 *)variable : *variable ? (u8 *)*variable + p->offset : 0;
}

typedef u16 __attribute__((aligned(1))) loose16;
typedef u32 __attribute__((aligned(1))) loose32;
typedef u64 __attribute__((aligned(1))) loose64;

static u32 size_of(const struct place *p) { return !p->size || p->size == WORD_FIELD ? sizeof(word) : p->size; }

static u64 load(const struct place *p) {
	const u8 *at = address_of(p);
	u32 size = size_of(p);
	return !at ? 0 : size == 1 ? *at : size == 2 ? *(loose16 *)at : size == 4 ? *(loose32 *)at : *(loose64 *)at;
}

static void store(const struct place *p, u64 value) {
	u8 *at = p->name ? address_of(p) : 0;
	if (!at) return;
	switch (size_of(p)) {
	case 1: *at = value; break;
	case 2: *(loose16 *)at = value; break;
	case 4: *(loose32 *)at = value; break;
	default: *(loose64 *)at = value;
	}
}

// A 32-bit ARM may have no instruction for it, and no library that has.
static u32 modulo(u32 n, u32 count) {
	for (int shift = 31; shift >= 0; shift--)
		if (n >> shift >= count) n -= count << shift;
	return n;
}

static int is_ready(const struct value *v) {
	switch (v->kind) {
	case VARIABLE: return v->flags & OR_ZERO || load(&v->place);
	case ADDRESS: return !!address_of(&v->place);
	case INDEX: return (int)load(&v->place) > 0;
	case NEW: return !v->place.name || load(&v->place) - 1 < MAX_NEW;
	default: return 1;
	}
}

static int evaluate(const struct value *v, u64 *out) {
	word value;
	switch (v->kind) {
	case NUMBER: case FLOAT32: case FLOAT64: return *out = (u64)v->high << 32 | v->low, 1;
	case VARIABLE: return *out = load(&v->place), 1;
	case LITERAL: value = (word)texts + v->low; break;
	case STD_TEXT: return *out = std_string(texts + v->low, LIBC(strlen, texts + v->low), v->flags & OLD_STRING), !!*out;
	case ADDRESS: value = (word)address_of(&v->place); break;
	case INDEX: value = modulo(v->low, load(&v->place)); break;
	case NEW: return *out = (word)new_block(v->place.name ? load(&v->place) : v->low), !!*out;
	case SYMBOL: value = (word)dlsym(0, texts + v->low); break;
	case RETURNS ... ESCAPE: value = callback(v); break;
	default: if (!input_as(v, &value)) return 0;
	}
	return *out = value, 1;
}

static int call(const struct step *s, u64 *result) {
	struct arguments a;
	a.count = a.float_count = a.taken = 0;
	for (const struct value *v = s->args; v < s->args + s->count; v++) {
		u64 value;
		if (!evaluate(v, &value)) return 0;
		if (v->kind == FLOAT32 || v->kind == FLOAT64) add_float(&a, value, v->kind == FLOAT64);
		else if (v->flags & WIDE) add_wide(&a, value);
		else add_word(&a, value);
	}
	void *callee = s->action == VIRTUAL ? (*(void ***)a.words[s->cast == TO_STRUCT])[s->function] : callees[s->number];
	if (!callee) return 0;
	word value = invoke(s->cast == TO_STRUCT ? with_result(callee, &a) : callee, &a);
	*result = s->cast == TO_CHAR ? (u8)value : s->cast == TO_INT ? (u64)(int)value : s->cast == TO_DOUBLE ? 0 : value;
	return 1;
}

// perform reports whether a step was done, and not skipped.
static int perform(const struct step *s, u64 *result) {
	if (s->action == DESCRIBE) leave(describe(s->count ? load(&s->args->place) : 0, has_run));
	if (s->action == STAND_IN) return evaluate(s->args, &stand_in_call) && evaluate(s->args + 1, &stand_in_result);
	for (u32 i = 0; i < s->count; i++)
		if (!is_ready(&s->args[i])) return 0;
	if (s->to.name && !address_of(&s->to)) return 0;
	if (s->action == COPY ? !evaluate(s->args, result) : !call(s, result)) return 0;
	store(&s->to, *result);
	return 1;
}

static const struct step *body_of(const struct step *s) { return (const struct step *)(s->args + s->count); }
static const struct step *after(const struct step *s) { return (const struct step *)((const u8 *)s + s->size); }

static int passes(const struct step *s, int result) { return s->test & (result < (int)s->than ? LESS : result == (int)s->than ? EQUAL : GREATER); }

static void run_steps(const struct step *s, const struct step *end) {
	for (u64 result = 0; s < end;) {
		has_run = perform(s, &result);
		int enters = has_run && s->block && passes(s, (int)result) && (s->block == IF || rounds++ < MAX_ROUNDS);
		if (enters) run_steps(body_of(s), after(s));
		if (!enters || s->block == IF) s = after(s);
	}
}

// The code starts with the size of its little-endian words, which the texts follow.
void run_code(u32 *code) {
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	for (u32 i = 0; i == 0 || i < *code / sizeof(u32); i++) {
		const volatile u8 *b = (u8 *)&code[i];
		code[i] = b[0] | b[1] << 8 | b[2] << 16 | (u32)b[3] << 24;
	}
#endif
	const struct step *first = (struct step *)(code + 1), *end = (struct step *)((u8 *)code + *code);
	texts = (const char *)end;
	for (const struct step *s = first; s < end; s = body_of(s))
		if (s->action == CALL) callees[s->number] = dlsym(0, texts + s->function);
		else if (s->action == BUILT_IN) callees[s->number] = built_in(texts + s->function);
	run_steps(first, end);
}
