// Each letter of input is a bug of its own, and most end in a helper that another ends in too.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static char input[64];
static volatile int sink, level = 3;

APART __attribute__((noreturn)) void fatal(const char *format, ...) {
	va_list list;
	va_start(list, format);
	vfprintf(stderr, format, list);
	abort();
}

APART void die(void) { __builtin_trap(); }
APART void die_politely(const char *why) { fputs(why, stderr), die(), sink++; }

APART void require(int condition, const char *what) {
	if (!condition) fputs(what, stderr), abort();
}

APART void say(int severity, const char *format, ...) {
	va_list list;
	va_start(list, format);
	vfprintf(stderr, format, list);
	va_end(list);
	if (severity > 2) abort();
}

static inline __attribute__((always_inline)) void inlined(const char *why) { fprintf(stderr, "%s: %s\n", why, input), abort(); }

APART void parse(const char *text) {
	if (!text) return;
	if (text[0] == 'a') fatal("bad name in %s\n", text);
	sink++;
	if (text[0] == 'b') fatal("bad size in %s\n", text);
	sink++;
	if (text[0] == 'c') die_politely("one\n");
	sink++;
	if (text[0] == 'd') die_politely("two\n");
	sink++;
	require(text[0] != 'e', "no e\n");
	require(text[0] != 'f', "no f\n");
	if (text[0] == 'g') say(level, "g in %s\n", text);
	sink++;
	if (text[0] == 'h') say(level, "h in %s\n", text);
	sink++;
	if (text[0] == 'i') inlined("first");
	sink++;
	if (text[0] == 'j') inlined("second");
	sink++;
	if (text[0] == 'k') abort();
	sink++;
}

int main(void) {
	read(0, input, sizeof input - 1);
	require(level, "no level\n"), say(level - 3, "");
	// Two ways to the same bugs.
	if (input[1]) parse(input), sink++;
	else sink--, parse(input);
	if (input[0] == 'l') fatal("at last\n");
	return 0;
}
