// What the C library's string and memory functions will touch. Their own code
// reads past the end by design, so they are judged at the call, by their contract.
#include "check.h"

enum { READS = ABI_ACCESS_READS, WRITES = ABI_ACCESS_WRITES };
static const u64 NO_LIMIT = -1;

// is_plain_word reports whether eight bytes have no mark, and lie in one page.
static bool is_plain_word(u64 addr) { return addr % PAGE <= PAGE - 8 && !*(u64 *)shadow(addr); }

// scan_string returns the length up to a NUL or stop.
u64 scan_string(struct operation op, u64 s, u64 limit, u8 stop) {
	for (u64 n = 0; n < limit; n++) {
		while (n + 8 < limit && is_plain_word(s + n) && !has_zero(*(u64 *)(s + n)) && !has_zero(*(u64 *)(s + n) ^ eight_of(stop))) n += 8;
		u8 c = scan_byte(op, s, s + n);
		if (!c || c == stop) return n;
	}
	return limit;
}

static bool is_zero(struct operation op, u64 start, u64 addr, u64 unit) {
	u8 bits = 0;
	for (u64 i = 0; i < unit; i++) bits |= scan_byte(op, start, addr + i);
	return !bits;
}

// length is in bytes, for characters of any width.
static u64 length(struct operation op, u64 s, u64 limit, u64 unit) {
	if (unit == 1) return scan_string(op, s, limit, 0);
	u64 n = 0;
	while (n < limit && !is_zero(op, s, s + n, unit)) n += unit;
	return n;
}

static u8 lower(u8 c) { return c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c; }

static void compare_strings(struct operation op, u64 a, u64 b, u64 limit, bool any_case) {
	for (u64 i = 0; i < limit; i++) {
		u8 x = scan_byte(op, a, a + i), y = scan_byte(op, b, b + i);
		if (!x || (any_case ? lower(x) != lower(y) : x != y)) return;
	}
}

static bool is_unmarked(u64 addr, u64 size) {
	const u8 *marks = shadow(addr);
	u64 any = 0;
	for (; size >= 8; size -= 8, marks += 8) any |= *(u64 *)marks;
	return !(any | (*(u64 *)marks & ((1ul << 8 * size) - 1)));
}

// Memcmp reads a vector's worth whatever it holds, and need go no further than a difference.
static void compare_memory(struct operation op, u64 a, u64 b, u64 size) {
	enum { VECTOR = 32, SHORT = 128 };
	if (size <= SHORT && is_unmarked(a, size) && is_unmarked(b, size)) return;
	check_range(op, a, min(size, VECTOR), READS);
	check_range(op, b, min(size, VECTOR), READS);
	for (u64 i = 0; i < size; i++) {
		bool unmarked_word = i + 8 <= size && !(*(u64 *)shadow(a + i) | *(u64 *)shadow(b + i));
		if (unmarked_word && *(u64 *)(a + i) == *(u64 *)(b + i)) i += 7;
		else if (scan_byte(op, a, a + i) != scan_byte(op, b, b + i)) return;
	}
}

static void scan_set(struct operation op, u64 s, u64 members, bool inside) {
	u64 bits[4] = {0, 0, 0, 0};
	for (u64 i = 0, n = scan_string(op, members, NO_LIMIT, 0); i < n; i++) bits[((u8 *)members)[i] / 64] |= 1ul << ((u8 *)members)[i] % 64;
	u8 c;
	for (u64 i = 0; (c = scan_byte(op, s, s + i)) && (bits[c / 64] >> c % 64 & 1) == inside;) i++;
}

static void search(struct operation op, u64 text, u64 word) {
	enum { LONGEST_TRY = 64 }; // taking this much of the word for a match keeps the search linear
	u64 size = min(scan_string(op, word, NO_LIMIT, 0), LONGEST_TRY);
	for (u64 at = text;; at++) {
		u64 i = 0;
		while (i < size && scan_byte(op, text, at + i) == ((u8 *)word)[i]) i++;
		if (i == size || !*(u8 *)(at + i)) return;
	}
}

static u64 product(u64 a, u64 b) {
	u64 p;
	return __builtin_mul_overflow(a, b, &p) ? NO_LIMIT : p;
}

static void check_copy(struct operation op, u64 to, u64 from, u64 size) {
	check_range(op, from, size, READS);
	check_range(op, to, size, WRITES);
}

void check_string_rule(struct operation op, u32 rule) {
	const frame *f = op.frame;
	u64 a = f->registers[RDI], b = f->registers[RSI], unit = 1 << (rule >> ABI_RULE_UNIT_SHIFT & 3), n = product(f->registers[RDX], unit);
	u32 kind = rule & ABI_RULE_KIND;
	if (kind == ABI_RULE_MEMCPY) return check_copy(op, a, b, n);
	if (!is_watched(op, a) && !is_watched(op, b)) return;
	switch (kind) {
	case ABI_RULE_BCOPY: return check_copy(op, b, a, n);
	case ABI_RULE_MEMSET: return check_range(op, a, n, WRITES);
	case ABI_RULE_BZERO: return check_range(op, a, b, WRITES);
	case ABI_RULE_MEMCMP: return compare_memory(op, a, b, n);
	case ABI_RULE_MEMRCHR: return check_range(op, a, n, READS);
	case ABI_RULE_MEMMEM:
		check_range(op, a, b, READS);
		return check_range(op, n, f->registers[RCX], READS);
	case ABI_RULE_MEMCHR:
		for (u64 i = 0; i < n && scan_byte(op, a, a + i) != (u8)b;) i++;
		return;
	case ABI_RULE_STRLEN: return (void)length(op, a, NO_LIMIT, unit);
	case ABI_RULE_STRNLEN: return (void)length(op, a, product(b, unit), unit);
	case ABI_RULE_STRCHR: return (void)scan_string(op, a, NO_LIMIT, b);
	case ABI_RULE_STRCPY: return check_range(op, a, length(op, b, NO_LIMIT, unit) + unit, WRITES);
	case ABI_RULE_STRNCPY:
		length(op, b, n, unit);
		return check_range(op, a, n, WRITES);
	case ABI_RULE_STRCAT:
	case ABI_RULE_STRNCAT:
		a += length(op, a, NO_LIMIT, unit);
		return check_range(op, a, length(op, b, kind == ABI_RULE_STRCAT ? NO_LIMIT : n, unit) + unit, WRITES);
	case ABI_RULE_STRCMP: return compare_strings(op, a, b, NO_LIMIT, false);
	case ABI_RULE_STRNCMP: return compare_strings(op, a, b, n, false);
	case ABI_RULE_STRCASECMP: return compare_strings(op, a, b, NO_LIMIT, true);
	case ABI_RULE_STRNCASECMP: return compare_strings(op, a, b, n, true);
	case ABI_RULE_STRSTR: return search(op, a, b);
	case ABI_RULE_STRSPN: return scan_set(op, a, b, true);
	case ABI_RULE_STRCSPN: return scan_set(op, a, b, false);
	}
}

void check_instruction_rule(struct operation op, u32 rule) {
	enum { DIRECTION_FLAG = 1 << 10 };
	const frame *f = op.frame;
	u64 to = f->registers[RDI], from = f->registers[RSI], unit = 1 << (rule >> ABI_RULE_UNIT_SHIFT & 3);
	u64 count = rule & (ABI_RULE_REP | ABI_RULE_REP_NE) ? f->registers[RCX] : 1, size = product(count, unit);
	u64 back = f->flags & DIRECTION_FLAG ? size - unit : 0;
	u32 kind = rule & ABI_RULE_KIND;
	if (kind == ABI_RULE_MOVS || kind == ABI_RULE_LODS) check_range(op, from - back, size, READS);
	if (kind == ABI_RULE_MOVS || kind == ABI_RULE_STOS) check_range(op, to - back, size, WRITES);
	if ((kind != ABI_RULE_CMPS && kind != ABI_RULE_SCAS) || unit > 1 || back) return;
	// Older compilers make strcmp, memcmp and strlen of these.
	for (u64 i = 0; i < count; i++) {
		u8 other = kind == ABI_RULE_CMPS ? scan_byte(op, from, from + i) : f->registers[RAX];
		if ((scan_byte(op, to, to + i) == other) == !!(rule & ABI_RULE_REP_NE)) return;
	}
}
