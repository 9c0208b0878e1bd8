// Uses the functions that have shortcuts, in the way that the input's first byte chooses.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libintl.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PICK(...) ({ typeof((__VA_ARGS__) + 0) all[] = {__VA_ARGS__}; all[random() % (sizeof all / sizeof *all)]; })
#define CHECK(condition) do { if (!(condition)) _exit(__LINE__); } while (0)

static int by_list(FILE *stream, char *buffer, size_t size, const char *format, ...) {
	va_list list;
	va_start(list, format);
	int length = stream ? vfprintf(stream, format, list) : vsnprintf(buffer, size, format, list);
	va_end(list);
	return length;
}

// Takes an argument after the format has taken its own, which works with glibc.
static long after_list(FILE *stream, const char *format, ...) {
	char text[64];
	va_list list;
	va_start(list, format);
	stream ? vfprintf(stream, format, list) : vsnprintf(text, sizeof text, format, list);
	long next = va_arg(list, long);
	va_end(list);
	return next;
}

// Each format has three conversions, and up to nine arguments, so that some are on the stack.
static void make_format(char *format, long *argument) {
	for (int i = 0; i < 3; i++) {
		format = stpcpy(stpcpy(format, PICK("", "text ", "%%", "\xc3\xa9")), "%");
		for (int flags = random() % 4; flags--;) format = stpcpy(format, PICK("-", "0", "#", "+", " "));
		const char *width = PICK("", "", "1", "7", "30", "700", "*"), *precision = PICK("", "", ".", ".0", ".3", ".25", ".*");
		if (*width == '*') *argument++ = PICK(0, 5, -12, 40);
		if (strchr(precision, '*')) *argument++ = PICK(0, 2, -1, 30);
		char kind = PICK('d', 'i', 'u', 'o', 'x', 'X', 's', 's', 'c', 'p');
		format = stpcpy(stpcpy(stpcpy(format, width), precision), strchr("scp", kind) ? "" : PICK("", "", "h", "hh", "l", "ll", "z", "j", "t"));
		*format++ = kind, *format = 0;
		*argument++ = kind == 's' ? (long)PICK("", "a", "a longer string", (const char *)0) : PICK(0l, 1l, -1l, 9l, 10l, 256l, LONG_MIN, LONG_MAX, (long)INT_MIN, random() << random() % 34);
	}
}

static void compare_formats(void) {
	int (*full)(char *, size_t, const char *, ...) = dlsym(RTLD_DEFAULT, "snprintf");
	for (int i = 0; i < 500; i++) {
		static char format[200], want[4096], got[4096];
		long a[9] = {0};
		make_format(format, a);
#define ALL format, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]
		size_t size = PICK(0, 1, 10, 4096);
		memset(want, 1, sizeof want), memset(got, 1, sizeof got);
		int length = full(want, size, ALL);
		CHECK(snprintf(got, size, ALL) == length && !memcmp(got, want, sizeof want));
		CHECK(by_list(NULL, got, size, ALL) == length && !memcmp(got, want, sizeof want));
		CHECK(size < sizeof got || (sprintf(got, ALL) == length && !memcmp(got, want, sizeof want)));
		CHECK(printf(ALL) == length && fprintf(stderr, ALL) == length && by_list(stdout, NULL, 0, ALL) == length);
	}
}

// Clears tables with few or many bytes in use, at any alignment.
static void compare_clears(void) {
	static char table[300 << 10];
	for (int i = 0; i < 40; i++) {
		size_t start = 1 + random() % 100, size = PICK(8192, 8193, 32408, 256 << 10) + random() % 2 * (random() % 600);
		table[start - 1] = table[start] = table[start + size - 1] = table[start + size] = 1;
		for (int n = PICK(0, 3, 20, 2000); n--;) table[start + random() % size] = 1;
		for (int n = 0; n < 300; n++) table[start + n] = table[start + size - 1 - n] = 1;
		CHECK(memset(table + start, 0, size) == table + start);
		CHECK(table[start - 1] && table[start + size] && !memchr(table + start, 1, size));
	}
}

__attribute__((noinline)) static int into_small_buffer(const char *text) {
	char small[8];
	return sprintf(small, "%s!", text);
}

int main(void) {
	char input[64] = {0};
	CHECK(read(0, input, sizeof input - 1) > 0);
	printf("%d", 1);
	char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(page, 'x', 4096);
	mprotect(page + 4096, 4096, PROT_NONE);
	switch (input[0]) {
	case 'f':
		srandom(atoi(input + 1));
		compare_formats();
		compare_clears();
		return 0;
	case 'p': // only __fpending can tell that nothing was printed
		printf("%d", 23);
		return __fpending(stdout);
	case 'z': { // zeros that may not be written, in the middle of a table
		char *table = mmap(NULL, 5 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		mprotect(table + 2 * 4096, 4096, PROT_READ);
		return !memset(table + 9, 0, 4 * 4096 + strlen(input));
	}
	case 'l': { // a constant format that outgrows one plan, used again with other arguments
#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN
		int length = 0;
		for (int i = 1; i <= 1000; i *= 10) length += printf("%d%%%d%x%*d" HUNDRED HUNDRED HUNDRED "%s%d%d%d%.*s!", i, i, i, 5, i, input, i, i, i, i, TEN) - 300;
		return length;
	}
	case 'v':
		CHECK(after_list(NULL, "%d", 1, 2l) == 2 && after_list(stdout, "%*d%s%d%d", 1, 2, "3", 4, 5, 6l) == 6);
		return 0;
	case 'b': // the stream's buffer is smaller than it is told
		setvbuf(stdout, page + 4000, _IOFBF, 4096);
		for (int i = 0; i < 50; i++) printf("%d", 1000 + i);
		return 0;
	case 's': return printf("[%s]", page);
	case '0': {
		const char *volatile none = NULL;
		return printf(none, 1) < 0;
	}
	case 'S': return printf("[%.4096s]", page) != 4098;
	case 'o': return into_small_buffer(input);
	case 'O': return snprintf(page + 4090, 100, "%s!", input);
	case 'a': { // a common way to append, which works in glibc unless it is fortified
		char *volatile same = strcpy(page, "ab");
		return sprintf(page, "%s%d", same, 1);
	}
	case 'n': {
		int count = 0;
		printf("%d%n", 1234, &count);
		return count;
	}
	case 'd': return printf("%.2f %s", 1.5, input);
	case 'k': { // a stream that is kept gets its text
		FILE *file = tmpfile();
		for (int i = 0; i < 3; i++) fprintf(file, "%d", 10 + i);
		return ftell(file);
	}
	case 'c':
		fclose(stdout);
		return printf("%d", 1) < 0;
	case 't': {
		int translated = 0;
		CHECK(setlocale(LC_ALL, "C.UTF-8") && bindtextdomain("prints", getenv("CATALOGUES")));
		for (int i = 0; i < 4; i++) {
			translated += !strcmp(dgettext("prints", "one"), "eins") + !!strcmp(dgettext("prints", "two"), "two");
			CHECK(!strcmp(dngettext("prints", "file", "files", i), i == 1 ? "file" : "files"));
		}
		return translated;
	}
	}
	return 0;
}
