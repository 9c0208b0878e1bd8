// Branches on heap memory that was never written. Only some change what the program does.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>

#define APART __attribute__((noinline))

static volatile long sink;

struct Settings {
	Settings() {}
	std::optional<int> limit;
	std::optional<long> mode;
};

// GCC tests the values of these copies before their flags.
APART void apply(const Settings &from) {
	auto limit = from.limit;
	auto mode = from.mode;
	if (limit && *limit < 5) puts("low");
	if (mode == 7L) puts("seven");
	sink = sink + 1;
}

// What an optimiser makes of that, whichever does: the value is tested first, and each way has its copy of the store.
APART void value_first(const int *p) {
	asm volatile("cmpl $7, (%1); jg 1f; je 2f; cmpl $0, 4(%1); jne 3f; incq %0; jmp 3f\n"
	             "1: cmpl $0, 4(%1); jne 3f; incq %0; jmp 3f\n"
	             "2: incq %0; 3:"
	             : "+m"(sink) : "r"(p) : "cc");
}

// Compares whole words, and then discounts the bytes past the end.
APART bool same_text(const long *a, const long *b, int size) {
	unsigned long difference = *a ^ *b;
	asm goto("test %0, %0; jz %l1" : : "r"(difference) : "cc" : same);
	return difference << (64 - 8 * size) == 0;
same:
	return true;
}

APART void counts(const char *p) {
	if (p[3] == 0) sink = sink + 1;
}

APART char choose(const char *p) {
	asm goto("cmpb $0, (%0); je %l1" : : "r"(p) : "cc" : zero);
	return 'n';
zero:
	return 'y';
}

// The C library writes, and the data look like two of the fills.
APART void finds_line(const unsigned char *p) {
	for (int i = 0; i < 6; i++)
		if (p[i] == '\n') puts("line");
}

int main() {
	static char word[64];
	if (!fgets(word, sizeof word, stdin)) return 1;
	char *volatile p = (char *)malloc(32);
	std::string kind = word;
	if (kind == "optional") apply(*new Settings);
	if (kind == "value first") ((int *)p)[1] = 0, value_first((int *)p);
	if (kind == "whole words") strcpy(p, "abc"), sink = same_text((long *)p, (const long *)"abc\0\0\0\0", 3);
	if (kind == "look-alikes") snprintf(p, 32, "%s%ld", "\xbe\xbe" "AA", sink + 10), finds_line((unsigned char *)p);
	if (kind == "counts") counts(p);
	if (kind == "prints") putchar(choose(p));
}
