// What the C library's string and memory functions will touch. Their own code
// reads past the end by design, so they are judged at the call, by their contract.
#include "check.h"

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

// string_length is in bytes, for characters of any width.
u64 string_length(struct operation op, u64 s, u64 limit, u64 unit) {
	if (unit == 1) return scan_string(op, s, limit, 0);
	u64 n = 0;
	while (n < limit && !is_zero(op, s, s + n, unit)) n += unit;
	return n;
}

static u8 lower(u8 c) { return c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c; }

static bool is_same(u8 x, u8 y, bool any_case) { return any_case ? lower(x) == lower(y) : x == y; }

static void compare_strings(struct operation op, u64 a, u64 b, u64 limit, bool any_case) {
	for (u64 i = 0; i < limit; i++) {
		u8 x = scan_byte(op, a, a + i), y = scan_byte(op, b, b + i);
		if (!x || !is_same(x, y, any_case)) return;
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

// scan_set returns where the bytes that are inside or outside a set end.
static u64 scan_set(struct operation op, u64 s, u64 members, bool inside) {
	u64 bits[4] = {0, 0, 0, 0};
	for (u64 i = 0, n = scan_string(op, members, NO_LIMIT, 0); i < n; i++) bits[((u8 *)members)[i] / 64] |= 1ul << ((u8 *)members)[i] % 64;
	u64 at = s;
	for (u8 c; (c = scan_byte(op, s, at)) && (bits[c / 64] >> c % 64 & 1) == inside;) at++;
	return at;
}

static void search(struct operation op, u64 text, u64 word, bool any_case) {
	enum { LONGEST_TRY = 64 }; // taking this much of the word for a match keeps the search linear
	u64 size = min(scan_string(op, word, NO_LIMIT, 0), LONGEST_TRY);
	for (u64 at = text;; at++) {
		u64 i = 0;
		while (i < size && is_same(scan_byte(op, text, at + i), ((u8 *)word)[i], any_case)) i++;
		if (i == size || !*(u8 *)(at + i)) return;
	}
}

static bool is_space(u8 c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static u32 digit_value(u8 c) { return c >= '0' && c <= '9' ? c - '0' : lower(c) >= 'a' && lower(c) <= 'z' ? lower(c) - 'a' + 10 : 36; }

// scan_number reads up to the first byte that is no digit. A fraction and an exponent are left out.
static void scan_number(struct operation op, u64 s, u32 base) {
	u64 at = s;
	if (base == 1 || base > 36) return;
	while (is_space(scan_byte(op, s, at))) at++;
	at += *(u8 *)at == '+' || *(u8 *)at == '-';
	bool zero = scan_byte(op, s, at) == '0';
	if (zero && (!base || base == 16) && lower(scan_byte(op, s, at + 1)) == 'x') at += 2, base = 16;
	if (!base) base = zero ? 8 : 10;
	while (digit_value(scan_byte(op, s, at)) < base) at++;
}

// check_cut_copy judges a copy of a string that is cut to fit its room.
static void check_cut_copy(struct operation op, u64 to, u64 from, u64 room) {
	check_range(op, to, min(scan_string(op, from, NO_LIMIT, 0) + 1, room), WRITES);
}

static u64 scan_memory(struct operation op, u64 s, u64 size, u8 stop) {
	u64 n = 0;
	while (n < size && scan_byte(op, s, s + n++) != stop) {}
	return n;
}

static void check_copy(struct operation op, u64 to, u64 from, u64 size) {
	check_range(op, from, size, READS);
	check_range(op, to, size, WRITES);
}

void check_string_rule(struct operation op, u32 rule) {
	const frame *f = op.frame;
	u64 a = f->registers[RDI], b = f->registers[RSI], unit = unit_of(rule), n = size_of_all(f->registers[RDX], unit);
	u32 kind = rule & ABI_RULE_KIND;
	if (kind == ABI_RULE_MEMCPY) return check_copy(op, a, b, n);
	if (kind == ABI_RULE_STRSEP) a = *(u64 *)a;
	if (!a || (!is_watched(op, a) && !is_watched(op, b))) return;
	switch (kind) {
	case ABI_RULE_BCOPY: return check_copy(op, b, a, n);
	case ABI_RULE_MEMSET: return check_range(op, a, n, WRITES);
	case ABI_RULE_BZERO: return check_range(op, a, b, WRITES);
	case ABI_RULE_MEMCMP: return compare_memory(op, a, b, n);
	case ABI_RULE_MEMRCHR: return check_range(op, a, n, READS);
	case ABI_RULE_MEMMEM:
		check_range(op, a, b, READS);
		return check_range(op, n, f->registers[RCX], READS);
	case ABI_RULE_MEMCHR: return (void)scan_memory(op, a, n, b);
	case ABI_RULE_MEMCCPY: return check_range(op, a, scan_memory(op, b, f->registers[RCX], n), WRITES);
	case ABI_RULE_STRLEN: return (void)string_length(op, a, NO_LIMIT, unit);
	case ABI_RULE_STRNLEN: return (void)string_length(op, a, size_of_all(b, unit), unit);
	case ABI_RULE_STRCHR: return (void)scan_string(op, a, NO_LIMIT, b);
	case ABI_RULE_STRCPY: return check_range(op, a, string_length(op, b, NO_LIMIT, unit) + unit, WRITES);
	case ABI_RULE_STRNCPY:
		string_length(op, b, n, unit);
		return check_range(op, a, n, WRITES);
	case ABI_RULE_STRLCPY: return check_cut_copy(op, a, b, n);
	case ABI_RULE_STRLCAT: {
		u64 used = scan_string(op, a, n, 0);
		return check_cut_copy(op, a + used, b, n - used);
	}
	case ABI_RULE_STRCAT:
	case ABI_RULE_STRNCAT:
		a += string_length(op, a, NO_LIMIT, unit);
		return check_range(op, a, string_length(op, b, kind == ABI_RULE_STRCAT ? NO_LIMIT : n, unit) + unit, WRITES);
	case ABI_RULE_STRCMP: return compare_strings(op, a, b, NO_LIMIT, false);
	case ABI_RULE_STRNCMP: return compare_strings(op, a, b, n, false);
	case ABI_RULE_STRCASECMP: return compare_strings(op, a, b, NO_LIMIT, true);
	case ABI_RULE_STRNCASECMP: return compare_strings(op, a, b, n, true);
	case ABI_RULE_STRSTR: return search(op, a, b, false);
	case ABI_RULE_STRCASESTR: return search(op, a, b, true);
	case ABI_RULE_STRSPN: return (void)scan_set(op, a, b, true);
	case ABI_RULE_STRSEP:
	case ABI_RULE_STRCSPN: return (void)scan_set(op, a, b, false);
	case ABI_RULE_STRTOK: return (void)scan_set(op, scan_set(op, a, b, true), b, false);
	case ABI_RULE_STRTOL:
		if (is_watched(op, a)) scan_number(op, a, position_of(rule) ? (u32)n : 10);
	}
}

void check_instruction_rule(struct operation op, u32 rule) {
	enum { DIRECTION_FLAG = 1 << 10 };
	const frame *f = op.frame;
	u64 to = f->registers[RDI], from = f->registers[RSI], unit = unit_of(rule);
	u64 count = rule & (ABI_RULE_REP | ABI_RULE_REP_NE) ? f->registers[RCX] : 1, size = size_of_all(count, unit);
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
