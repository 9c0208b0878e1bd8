// What the formats of printf and scanf say of their arguments. Each is followed as far as it is understood.
#include "check.h"
#include "conversion.h"

static u64 character_size(enum length length) { return length >= OF_LONG ? 4 : 1; }

void check_printed(struct operation op, u64 format, struct arguments args) {
	if (!format) return;
	if (is_watched(op, format)) scan_string(op, format, -1, 0);
	for (const char *c = (char *)format; *c; c++) {
		if (*c != '%') continue;
		c++;
		struct conversion conversion = read_conversion(&c);
		if (conversion.width == STAR) next_integer(&args);
		u64 precision = conversion.precision == STAR ? (int)next_integer(&args) : conversion.precision;
		enum length length = conversion.length;
		switch (*c) {
		case 's': {
			u64 s = next_integer(&args);
			// A precision counts bytes of output, and so does not say how much of a wide string is read.
			if (is_watched(op, s) && (length == OF_INT || (long)precision < 0)) string_length(op, s, precision, character_size(length));
			break;
		}
		case 'n':
			check_range(op, next_integer(&args), min(length, OF_LONG), WRITES);
			break;
		case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'b': case 'c': case 'p':
			next_integer(&args);
			break;
		case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': case 'a': case 'A':
			length == OF_LONGEST ? skip_long_double(&args) : skip_double(&args);
			break;
		case '%': case 'm':
			break;
		default: // a numbered argument, or the end
			return;
		}
	}
}

// end_of_set returns the bracket that closes a %[, or the format's end.
static const char *end_of_set(const char *c) {
	c += c[1] == '^' ? 2 : 1;
	for (c += *c == ']'; *c && *c != ']';) c++;
	return c;
}

void check_scanned(struct operation op, u64 format, struct arguments args, int assigned) {
	enum { LONG_DOUBLE = 10 }; // the rest is padding
	for (const char *c = (char *)format; assigned > 0 && *c; c++) {
		if (*c != '%' || *++c == '%') continue;
		bool stores = *c != '*';
		while (*c == '*' || *c == '\'' || *c == 'I') c++;
		u64 width = read_number(&c), size = 0;
		bool allocates = *c == 'm';
		c += allocates;
		enum length length = read_length(&c);
		switch (*c) {
		case '[':
			if (!*(c = end_of_set(c))) return;
			break;
		case 's':
			break;
		case 'c': // fewer than its width are taken at the input's end, and then nothing follows
			size = (assigned > 1 ? max(width, 1) : 1) * character_size(length);
			break;
		case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'b': case 'n':
			size = min(length, OF_LONG);
			break;
		case 'p':
			size = OF_LONG;
			break;
		case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
			size = length == OF_LONGEST ? LONG_DOUBLE : length;
			break;
		default: // a numbered argument, the end, or %a, which once meant %m
			return;
		}
		if (!stores) continue;
		u64 to = next_integer(&args);
		if (allocates || size) check_range(op, to, allocates ? OF_LONG : size, WROTE);
		else check_wrote_string(op, to, character_size(length));
		assigned -= *c != 'n';
	}
}
