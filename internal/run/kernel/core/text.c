// The few string functions that the agent needs, having no libc.
#include "core.h"

u64 text_size(const char *text) {
	u64 size = 0;
	while (text[size]) size++;
	return size;
}

bool same_text(const char *a, const char *b) {
	while (*a && *a == *b) a++, b++;
	return *a == *b;
}

bool starts_with(const char *text, const char *prefix) {
	while (*prefix && *text == *prefix) text++, prefix++;
	return !*prefix;
}

char *put_text(char *to, const char *text) {
	while (*text) *to++ = *text++;
	*to = '\0';
	return to;
}

char *put_number(char *to, u64 number) {
	if (number >= 10) to = put_number(to, number / 10);
	*to++ = (char)('0' + number % 10);
	*to = '\0';
	return to;
}

long parse_number(const char *text) {
	long number = 0;
	if (!*text) return -1;
	for (; *text; text++) {
		if (*text < '0' || *text > '9' || number > INT32_MAX) return -1;
		number = number * 10 + *text - '0';
	}
	return number;
}

bool same_bytes(const void *a, const void *b, u64 size) {
	u64 at = 0;
	while (at + sizeof(u64) <= size && *(const u64 *)(a + at) == *(const u64 *)(b + at)) at += sizeof(u64);
	while (at < size && ((const u8 *)a)[at] == ((const u8 *)b)[at]) at++;
	return at == size;
}
