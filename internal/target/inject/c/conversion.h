// Reads the conversions of a format of printf's, and the parts that scanf's have too.
#pragma once
#include "sys.h"

enum { NO_PRECISION = -1, STAR = -2 };
// The length modifiers. Most of them name an integer of their own value's size.
enum length { OF_CHAR = 1, OF_SHORT = 2, OF_INT = 4, OF_LONG = 8, OF_LONGEST = 16 };

struct conversion {
	bool to_left, zero_pads, alternate, is_localised;
	char sign; // of a number that is not negative
	int width, precision;
	enum length length;
};

static inline int read_number(const char **at) {
	u64 n = 0;
	while (**at >= '0' && **at <= '9') n = min(10 * n + *(*at)++ - '0', INT32_MAX);
	return (int)n;
}

static inline int read_amount(const char **at) { return **at == '*' ? (++*at, STAR) : read_number(at); }

static inline enum length read_length(const char **at) {
	switch (*(*at)++) {
	case 'h': return **at == 'h' ? (++*at, OF_CHAR) : OF_SHORT;
	case 'l': return **at == 'l' ? (++*at, OF_LONGEST) : OF_LONG;
	case 'z': case 'j': case 't': return OF_LONG;
	case 'L': case 'q': return OF_LONGEST;
	default: return --*at, OF_INT;
	}
}

// read_conversion starts after a percent sign, and stops at the conversion's letter.
static inline struct conversion read_conversion(const char **at) {
	struct conversion c = {0};
	for (;; ++*at) {
		if (**at == '-') c.to_left = true;
		else if (**at == '0') c.zero_pads = true;
		else if (**at == '#') c.alternate = true;
		else if (**at == '+' || **at == ' ') c.sign = (char)(c.sign == '+' ? '+' : **at);
		else if (**at == '\'' || **at == 'I') c.is_localised = true;
		else break;
	}
	c.width = read_amount(at);
	c.precision = **at == '.' ? (++*at, read_amount(at)) : NO_PRECISION;
	c.length = read_length(at);
	return c;
}
