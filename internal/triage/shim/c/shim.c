// Starts the shim, and calls the function of --function.
#include "shim.h"

struct plan plan = {.magic = 0x6e616c702d6d6873};

enum { INPUT_FD = 9, CALLED = -0x5f07, MOST_ARGUMENTS = 16, FAILED = 2 };

u8 *map(word size, int protection) {
	word addr = call(MMAP, 0, (long)size, protection, MAP_ZEROS, -1);
	return addr > -(word)PAGE ? 0 : (u8 *)addr;
}

void copy(void *to, const void *from, word size) {
	for (word i = 0; i < size; i++) ((u8 *)to)[i] = ((const u8 *)from)[i];
}

void say(const char *text) {
	long size = 0;
	while (text[size]) size++;
	call(WRITE, 2, (long)text, size, 0, 0);
}

static NORETURN void quit(int status) {
	for (;;) call(EXIT_GROUP, status, 0, 0, 0, 0);
}

static u64 hex(const char **text) {
	u64 value = 0;
	for (char c; (c = *(*text)++) > ' ' && c != '-';) value = value * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
	return value;
}

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". Data may be mapped from the same page of the file as code.
static word address_in(const char *line, u64 place) {
	u64 start = hex(&line), end = hex(&line), hash = 0;
	int is_data = line[1] == 'w' && line[2] != 'x';
	line += sizeof "rwxp";
	u64 offset = hex(&line);
	for (; *line != '\n'; line++) hash = *line == '/' ? 0xcbf29ce484222325 : (hash ^ (u8)*line) * 0x100000001b3;
	return !is_data && place - hash - offset < end - start ? start + (place - hash - offset) : 0;
}

static word entry; // a static program's

// address_of returns 0 for a place that is not mapped.
static word address_of(u64 place) {
	static char line[PAGE + 128];
	if (!place || plan.is_static) return place ? entry + (word)place : 0;
	long fd = call(OPENAT, AT_CWD, (long)"/proc/self/maps", 0, 0, 0);
	word found = 0;
	char text[512];
	for (long got, size = 0; !found && (got = call(READ, fd, (long)text, sizeof text, 0, 0)) > 0;) {
		for (long i = 0; i < got && !found; i++) {
			line[size] = text[i];
			size = text[i] == '\n' ? 0 : size + (size + 1 < (long)sizeof line);
			if (!size) found = address_in(line, place);
		}
	}
	call(CLOSE, fd, 0, 0, 0, 0);
	return found;
}

static int write_code(u8 *to, const void *code, word size) {
	long start = (long)to & -PAGE, length = (long)to + (long)size - start;
	if (!size || call(MPROTECT, start, length, PROT_ALL, 0, 0)) return 0;
	copy(to, code, size);
	return 1;
}

static int divert_at(word function, word target) {
	u32 code[LONGEST_JUMP / sizeof(u32)];
	return function && write_code(code_of(function), code, write_jump(code, function, target));
}

int divert(u64 place, word target) { return divert_at(address_of(place), target); }

static word function, input, input_size;
static u8 replaced[LONGEST_JUMP];

// The input ends where an unreadable page begins.
static int read_input(void) {
	long size = call(LSEEK, INPUT_FD, 0, 2, 0, 0), room = (long)page_up(size);
	u8 *pages = size < 0 ? 0 : map(room + PAGE, PROT_RW);
	if (!pages || call(MPROTECT, (long)pages + room, PAGE, 0, 0, 0) || call(LSEEK, INPUT_FD, 0, 0, 0, 0)) return 0;
	input = (word)pages + room - size, input_size = size;
	return call(READ, INPUT_FD, (long)input, size, 0, 0) == size;
}

#define SIXTEEN(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define PARAMETER(n) word a##n
#define GIVEN(n) a##n
#define PASSED(n) all[n]

// A tracer knows by the failed close that the function has been called.
static NORETURN void call_function(word *all) {
	all[plan.data_arg - 1] = input, all[plan.size_arg - 1] = input_size;
	call(CLOSE, CALLED, 0, 0, 0, 0);
	((void (*)(SIXTEEN(PARAMETER)))function)(SIXTEEN(PASSED));
	quit(0);
}

static void take_over(SIXTEEN(PARAMETER)) {
	copy(code_of(function), replaced, sizeof replaced);
	call_function((word[]){SIXTEEN(GIVEN)});
}

static int hosted_main(void) {
	static word none[MOST_ARGUMENTS];
	call_function(none);
}

// The loader has not run the program's own code yet. Another program that inherits the shim lacks the place, and is left alone.
__attribute__((constructor)) static void prepare(void) {
	if (!(function = address_of(plan.function)) || !read_input()) return;
	for (u32 i = 0; i < sizeof plan.code; i++)
		if (code_of(function)[i] != plan.code[i]) say("the function has other code: this is another build\n"), quit(FAILED);
	copy(replaced, code_of(function), sizeof replaced);
	// The jump may end short of what is put back.
	if (plan.host_entry) divert_at(plan.host_entry, (word)enter);
	else if (write_code(code_of(function), replaced, sizeof replaced)) divert_at(function, (word)take_over);
}

// The stack has argc, the arguments, the variables and the auxiliary vector.
__attribute__((used)) word start(word *stack) {
	enum { AT_ENTRY = 9 };
	if (plan.host_entry) { // the C library starts as it does for any program
		word libc_start = address_of(plan.libc_start);
		if (libc_start) ((void (*)(int (*)(void), word, word *, word, word, word, word *))libc_start)(hosted_main, *stack, stack + 1, 0, 0, 0, stack);
		hosted_main();
	}
	word *at = stack + *stack + 2;
	while (*at++) {}
	while (*at != AT_ENTRY) at += 2;
	entry = at[1];
	if (plan.guard) replace_allocator();
	prepare();
	return entry;
}
