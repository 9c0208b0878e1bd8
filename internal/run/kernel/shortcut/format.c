// The part of printf that depends on neither locale nor floating point. It declines the rest.
#include "shortcut.h"

// Each function is compiled twice: to print, and only to count.
#define INLINE static inline __attribute__((always_inline))

struct output {
	bool prints;
	char *text;
	const char *destination;
	u64 length;
};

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
	static const u64 powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
	u32 least = bits * 1233 >> 12; // times the logarithm of 2
	return least + (n >= powers[least]);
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
	u32 unused = 64 - 8 * c->length;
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
	case 's': return c->length == OF_INT && put_string(o, c, (char *)value);
	case 'c': put_field(o, c, (char *)&value, 1); return c->length == OF_INT;
	default: return false;
	}
}

// take_stars completes a conversion from the arguments, and reports whether it is within the limits.
INLINE bool take_stars(struct conversion *c, struct arguments *args) {
	if (c->width == STAR) c->width = (int)next_integer(args);
	if (c->width < 0 && c->width >= -MAX_WIDTH) c->to_left = true, c->width = -c->width;
	if (c->precision == STAR) c->precision = (int)next_integer(args);
	if (c->precision < 0) c->precision = NO_PRECISION;
	return (u32)c->width <= MAX_WIDTH && c->precision <= MAX_WIDTH;
}

INLINE long print(struct output *o, const char *at, struct arguments *args) {
	for (;;) {
		for (const struct step *s = plan_of(at)->steps, *last = s + STEPS; s < last; at += s->plain + s->spelled, s++) {
			put(o, at, s->plain);
			if (s->kind == END) return o->length < (o->prints ? TEXT_ROOM : INT32_MAX) ? (long)o->length : DECLINED;
			if (s->kind == GO_ON) continue;
			struct conversion c = {s->to_left, s->zero_pads, s->alternate, false, "\0 +"[s->sign], s->width, s->precision, 1u << s->log_bytes};
			if (s->kind == REFUSED || (s->has_star && !take_stars(&c, args))) return DECLINED;
			if (!convert(o, &c, s->kind, next_integer(args))) return DECLINED;
		}
	}
}

long printed_length(const char *format, struct arguments *args) { return print(&(struct output){0}, format, args); }

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the output
long print_text(char text[TEXT_ROOM], const char *destination, const char *format, struct arguments *args) {
	return print(&(struct output){true, text, destination, 0}, format, args);
}
