// The functions of input and output: what they read of the program's memory is
// judged before the call, and what they wrote after it.
#include "check.h"

// The integer arguments that remain: some in registers, and the rest on the stack.
struct arguments {
	const u64 *saved, *stacked;
	u32 saved_left, vectors_left;
};

static u64 next_argument(struct arguments *a) {
	if (!a->saved_left) return *a->stacked++;
	a->saved_left--;
	return *a->saved++;
}

#define BIT(c) (1ul << ((c) - ' '))

static bool is_flag_or_width(u8 c) {
	return c >= ' ' && c <= '9' && BIT(c) & (BIT('-') | BIT('+') | BIT(' ') | BIT('#') | BIT('\'') | BIT('*') | 0x3fful * BIT('0'));
}

static bool is_length(u8 c) { return c == 'l' || c == 'h' || c == 'z' || c == 'j' || c == 't' || c == 'q'; }

// check_format follows a format as far as it understands it, and scans each %s.
static void check_format(struct operation op, u64 format, struct arguments *args) {
	if (!format) return;
	if (is_watched(op, format)) scan_string(op, format, -1, 0);
	for (const u8 *c = (u8 *)format; *c; c++) {
		if (*c != '%') continue;
		for (c++; is_flag_or_width(*c); c++)
			if (*c == '*') next_argument(args);
		u64 precision = -1;
		if (*c == '.' && *++c == '*') precision = (int)next_argument(args), c++;
		else if (c[-1] == '.')
			for (precision = 0; *c >= '0' && *c <= '9'; c++) precision = 10 * precision + *c - '0';
		const u8 *modifier = c;
		while (is_length(*c)) c++;
		switch (*c) {
		case 's': {
			u64 s = next_argument(args);
			if (c == modifier && is_watched(op, s)) scan_string(op, s, precision, 0);
			break;
		}
		case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'c': case 'p': case 'n':
			next_argument(args);
			break;
		case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': case 'a': case 'A':
			args->vectors_left ? (void)args->vectors_left-- : (void)args->stacked++;
			break;
		case '%': case 'm':
			break;
		default: // a numbered argument, a long double, or the end
			return;
		}
	}
}

static void check_printf(struct operation op, u32 rule) {
	enum { INTEGERS = 6, VECTORS = 8 };
	u32 after = rule >> ABI_RULE_ARG_SHIFT & 7;
	const u64 *r = op.frame->registers, registers[INTEGERS] = {r[RDI], r[RSI], r[RDX], r[RCX], r[R8], r[R9]};
	struct arguments args = {registers + after, (u64 *)op.stack + !!(rule & ABI_RULE_TAIL), INTEGERS - after, VECTORS};
	if (rule & ABI_RULE_LIST) {
		const struct { u32 integers_at, vectors_at; u64 *stacked; u8 *saved; } *list = (void *)registers[after];
		args = (struct arguments){(u64 *)(list->saved + list->integers_at), list->stacked, INTEGERS - list->integers_at / 8,
		                          VECTORS - (list->vectors_at - 8 * INTEGERS) / 16};
	}
	check_format(op, registers[after - 1], &args);
}

static struct pending *pending_of(struct operation op) { return &state->pending[op.stack * 0x9e3779b97f4a7c15 >> 58]; }

// A buffer may be smaller than the size that comes with it, and yet hold the data.
static void remember(struct operation op, u64 buffer, u64 size) {
	volatile struct pending *p = pending_of(op);
	p->stack = 0;
	p->buffer = buffer, p->size = size;
	p->stack = op.stack;
}

static void check_filled(struct operation op, u32 kind) {
	volatile struct pending *p = pending_of(op);
	u64 buffer = p->buffer, size = p->size, result = op.frame->registers[RAX], filled = 0;
	if (p->stack != op.stack || !is_watched(op, buffer)) return; // another thread has taken the place
	if (kind == ABI_RULE_READ) filled = (long)result < 0 ? 0 : min(result, size);
	else if (kind == ABI_RULE_FREAD) filled = result * size;
	else if (kind != ABI_RULE_FGETS) filled = (int)result < 0 ? 0 : min((u32)result + 1ul, size);
	else if (result)
		while (((u8 *)buffer)[filled++]) {}
	check_range(op, buffer, filled, ABI_ACCESS_WRITES | ABI_RULE_AFTER);
}

void check_io_rule(struct operation op, u32 rule) {
	u64 a = argument(op.frame, 0), b = argument(op.frame, 1), c = argument(op.frame, 2);
	u32 kind = rule & ABI_RULE_KIND;
	if (rule & ABI_RULE_AFTER) return check_filled(op, kind);
	switch (kind) {
	case ABI_RULE_WRITE: return check_range(op, b, c, ABI_ACCESS_READS);
	case ABI_RULE_FWRITE: return check_range(op, a, b * c, ABI_ACCESS_READS);
	case ABI_RULE_READ: return remember(op, b, c);
	case ABI_RULE_FREAD: return remember(op, a, rule >> ABI_RULE_ARG_SHIFT & 7 ? c : b); // __fread_chk has one more argument
	case ABI_RULE_FGETS: return remember(op, a, 0);
	case ABI_RULE_SPRINTF: remember(op, a, -1); break;
	case ABI_RULE_SNPRINTF: remember(op, a, b); break;
	}
	check_printf(op, rule);
}
