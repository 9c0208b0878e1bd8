// The part of printf that depends on neither locale nor floating point. It declines the rest.
#include "shortcut.h"

// Each function is compiled twice: to print, and only to count.
#define INLINE static inline __attribute__((always_inline))

// A wider field takes long enough that it may be the cause of a hang.
enum { MAX_WIDTH = 4096, NO_PRECISION = -1 };

struct output {
	bool prints;
	char *text;
	const char *destination;
	u64 length;
};

struct conversion {
	bool to_left, zero_pads, alternate;
	char sign; // of a number that is not negative
	int width, precision;
	u32 bits;
};

INLINE u64 next(struct arguments *a) { return a->saved < a->saved_end ? *a->saved++ : *a->stacked++; }

INLINE void put(struct output *o, const char *from, u64 size) {
	for (u64 i = 0; o->prints && i < size && o->length + size < TEXT_ROOM; i++) o->text[o->length + i] = from[i];
	o->length += size;
}

INLINE void pad(struct output *o, char with, long size) {
	if (size <= 0) return;
	for (long i = 0; o->prints && i < size && o->length + size < TEXT_ROOM; i++) o->text[o->length + i] = with;
	o->length += size;
}

INLINE void put_field(struct output *o, const struct conversion *c, const char *from, u64 size) {
	if (!c->to_left) pad(o, ' ', c->width - (long)size);
	put(o, from, size);
	if (c->to_left) pad(o, ' ', c->width - (long)size);
}

INLINE bool put_string(struct output *o, const struct conversion *c, const volatile char *s) {
	if (!s) return false; // glibc prints "(null)", or a part of it
	u64 size = 0;
	while (size < (u64)(long)c->precision && s[size]) size++;
	if (o->prints && (char *)s < o->destination + TEXT_ROOM && (char *)s + size >= o->destination) return false;
	put_field(o, c, (char *)s, size);
	return true;
}

INLINE u32 count_digits(u64 n, u32 base) {
	if (!n) return 0;
	u32 bits = 64 - __builtin_clzl(n);
	if (base != 10) return base == 16 ? (bits + 3) / 4 : (bits + 2) / 3;
	u32 count = 1;
	for (u64 power = 10; count < 20 && n >= power; power *= 10) count++;
	return count;
}

INLINE void put_integer(struct output *o, const struct conversion *c, u64 n, u32 base, const char *prefix, u32 prefix_size, const char *digits) {
	int count = (int)count_digits(n, base), zeros = (c->precision < 0 ? 1 : c->precision) - count;
	if (zeros <= 0) zeros = base == 8 && c->alternate;
	int spare = c->width - (int)prefix_size - zeros - count;
	if (c->zero_pads && !c->to_left && c->precision < 0 && spare > 0) zeros += spare, spare = 0;
	if (!c->to_left) pad(o, ' ', spare);
	put(o, prefix, prefix_size);
	pad(o, '0', zeros);
	o->length += count;
	for (int i = 1; o->prints && i <= count && o->length < TEXT_ROOM; i++, n /= base) o->text[o->length - i] = digits[n % base];
	if (c->to_left) pad(o, ' ', spare);
}

INLINE bool convert(struct output *o, const struct conversion *c, char kind, u64 value) {
	const char *lower = "0123456789abcdef";
	u32 unused = 64 - c->bits;
	u64 n = value << unused >> unused;
	switch (kind) {
	case 'd': case 'i': {
		long v = (long)(value << unused) >> unused;
		char sign = (char)(v < 0 ? '-' : c->sign);
		put_integer(o, c, v < 0 ? -(u64)v : (u64)v, 10, &sign, !!sign, lower);
		return true;
	}
	case 'u': put_integer(o, c, n, 10, "", 0, lower); return true;
	case 'o': put_integer(o, c, n, 8, "", 0, lower); return true;
	case 'x': put_integer(o, c, n, 16, "0x", c->alternate && n ? 2 : 0, lower); return true;
	case 'X': put_integer(o, c, n, 16, "0X", c->alternate && n ? 2 : 0, "0123456789ABCDEF"); return true;
	case 's': return c->bits == 32 && put_string(o, c, (char *)value);
	case 'c': put_field(o, c, (char *)&value, 1); return c->bits == 32;
	default: return false;
	}
}

INLINE int read_number(const char **at) {
	int n = 0;
	for (; **at >= '0' && **at <= '9' && n <= MAX_WIDTH; ++*at) n = 10 * n + **at - '0';
	return n;
}

// read_conversion goes from a percent sign to the letter that ends its conversion.
INLINE const char *read_conversion(const char *at, struct conversion *c, struct arguments *args) {
	*c = (struct conversion){.precision = NO_PRECISION, .bits = 32};
	for (at++; *at <= '0'; at++) {
		if (*at == '-') c->to_left = true;
		else if (*at == '0') c->zero_pads = true;
		else if (*at == '#') c->alternate = true;
		else if (*at == '+') c->sign = '+';
		else if (*at == ' ') c->sign = (char)(c->sign ?: ' ');
		else break;
	}
	c->width = *at == '*' ? (at++, (int)next(args)) : read_number(&at);
	if (c->width < 0 && c->width >= -MAX_WIDTH) c->to_left = true, c->width = -c->width;
	if (*at == '.') c->precision = *++at == '*' ? (at++, (int)next(args)) : read_number(&at);
	if (c->precision < 0) c->precision = NO_PRECISION;
	if (*at == 'l') c->bits = 64, at += at[1] == 'l' ? 2 : 1;
	else if (*at == 'h') c->bits = at[1] == 'h' ? 8 : 16, at += at[1] == 'h' ? 2 : 1;
	else if (*at == 'z' || *at == 'j' || *at == 't') c->bits = 64, at++;
	return at;
}

INLINE long print(struct output *o, const char *format, struct arguments *args) {
	for (const char *at = format;; at++) {
		const char *plain = at;
		while (*at && *at != '%') at++;
		put(o, plain, at - plain);
		if (!*at) return o->length < (o->prints ? TEXT_ROOM : INT32_MAX) ? (long)o->length : DECLINED;
		if (at[1] == '%') {
			put(o, ++at, 1);
			continue;
		}
		struct conversion c;
		at = read_conversion(at, &c, args);
		if ((u32)c.width > MAX_WIDTH || c.precision > MAX_WIDTH || !convert(o, &c, *at, next(args))) return DECLINED;
	}
}

long printed_length(const char *format, struct arguments args) { return print(&(struct output){0}, format, &args); }

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the output
long print_text(char text[TEXT_ROOM], const char *destination, const char *format, struct arguments args) {
	return print(&(struct output){true, text, destination, 0}, format, &args);
}
