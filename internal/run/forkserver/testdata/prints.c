// A program for any processor. Each byte of its input chooses a call of the printf family. It exits with a hash of their results.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#define HIDE(v) ({ __typeof__((v) + 0) volatile hidden = (v); hidden; })

static char text[400];

__attribute__((noinline)) static int by_list(int to, const char *format, ...) {
	va_list list;
	va_start(list, format);
	va_arg(list, int);
	int length = to == 0 ? vsnprintf(text, 50, format, list) : to == 1 ? vsprintf(text, format, list) : to == 2 ? vprintf(format, list) : vfprintf(stderr, format, list);
	va_end(list);
	return length;
}

#define EVERY_WAY(format, ...) \
	switch (how % 8) { \
	case 0: return snprintf(text, HIDE(50), format, __VA_ARGS__); \
	case 1: return sprintf(text, format, __VA_ARGS__); \
	case 2: return printf(format, __VA_ARGS__); \
	case 3: return fprintf(stderr, format, __VA_ARGS__); \
	default: return by_list(how % 4, format, 0, __VA_ARGS__); \
	}

static int print(uint8_t how, int v) {
	long long wide = (long long)v * 0x123456789;
	switch (how / 8) {
	case 0: EVERY_WAY("%d|%5u|%-#9x|%hhd|%c|%%", v, v, v, v, 'a' + (v & 7))
	case 1: EVERY_WAY("%lld|%d|%llx|%ju|%i|%lld|%d|%llo|%d|%lld", wide, v, wide, (uintmax_t)wide, v, -wide, 1, wide, 2, wide)
	case 2: EVERY_WAY("%ld|%lu|%zu|%td|%lx", (long)v, (long)v, (size_t)v, (long)v, (long)wide)
	case 3: EVERY_WAY("%s|%*s|%.*s|%0*d", "one", v % 20, "two", v & 3, "three", 12, v)
	case 4: EVERY_WAY("%d|%g|%s|%p", v, v / 3.0, "after", (void *)4)
	case 5: EVERY_WAY("%s|%d", HIDE((char *)NULL), v)
	default: EVERY_WAY("%d|%s|", v, HIDE((char *)8))
	}
}

int main(void) {
	uint8_t in[256];
	uint32_t v = 1;
	printf("%d", 1), fprintf(stderr, "%d", 2);
	ssize_t size = read(0, in, sizeof in);
	if (size == 1 && *in == '?') return print(2, 3), __fpending(stdout) > 1; // a shortcut leaves the buffer as it was
	for (ssize_t i = 0; i < size; i++) {
		v = v * 0x9e3779b1 + print(in[i], (int)v);
		for (const char *c = text; *c; c++) v = v * 31 + (uint8_t)*c;
	}
	return v % 251;
}
