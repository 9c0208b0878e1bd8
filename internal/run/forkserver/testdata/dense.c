// A program for any processor, whose input is a list of steps. It exits with a hash of their results.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))
#define HIDE(v) ({ __typeof__((v) + 0) volatile hidden = (v); hidden; })

APART static uint32_t leaf(uint32_t v) { return v & 4 ? v * 3 : v >> 1; }

// Each has its own place for leaf to return to.
#define STEP(n) \
	APART static uint32_t step##n(uint32_t v) { \
		for (int i = 0; i < n % 5; i++) v = (int8_t)v < n ? leaf(v) + n : v % 3 ? v ^ n : v + (v >> 3); \
		return v + 1; \
	}
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4)
#define LISTED(n) step##n,
ALL(STEP)
static uint32_t (*const steps[])(uint32_t) = {ALL(LISTED)};

APART static int one(void) { return 1; }
APART static int two(void) { return 2; }

static uint8_t *code, *data;
static int (*made)(void);

static void make(int (*function)(void)) {
	uintptr_t mode = 0;
#ifdef __arm__
	mode = (uintptr_t)function & 1;
#endif
	memcpy(code, (uint8_t *)function - mode, 16);
	__builtin___clear_cache((char *)code, (char *)code + 16);
	made = (int (*)(void))(code + mode);
}

static volatile int has_rung;
static void ring(int sig) { has_rung = 1; }
static void mend(int sig) { mprotect(data, 4096, PROT_READ | PROT_WRITE); }

// The fault comes in the middle of a block, which must go on with all that it has computed.
APART static uint32_t touch(uint32_t v, volatile uint8_t *at) {
	uint32_t before = v * 7 + 1;
	*at = before;
	return *at + before;
}

// Each step leaves a mark, which all later moves must keep.
static int grow(void) {
	enum { STEP = 256 << 10, STEPS = 24 };
	uint8_t *block = mmap(NULL, STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int wrong = 0;
	for (int i = 1; i < STEPS; i++) {
		block[i * STEP - 1] = i;
		block = mremap(block, i * STEP, (i + 1) * STEP, MREMAP_MAYMOVE);
		wrong |= block[(i + 1) * STEP - 1];
	}
	for (int i = 1; i < STEPS; i++) wrong |= block[i * STEP - 1] - i;
	return wrong ? 1 : 77;
}

APART static uint32_t take(uint8_t step, uint32_t v) {
	char text[32];
	switch (step) {
	case 'm': return v + made();
	case '2': return make(two), v;
	case 'u': return munmap(code, 4096), v;
	case 't': return touch(v, data);
	case 'p': return signal(SIGSEGV, mend), mprotect(data, 4096, PROT_NONE), v;
	case 'z': return data = (uint8_t *)8, v;
	case 'f': return v + snprintf(text, sizeof text, "%g", v / 7.0) + text[1];
	case 'l': for (int i = 0; i < 1000; i++) v = leaf(v + i); return v;
	case 'a': return signal(SIGALRM, ring), setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL), v;
	case 'g': _exit(grow());
	case 'r': return has_rung = 1, v;
	case 'w': while (!has_rung) {} return v;
	}
	return steps[step % 32](v + step);
}

int main(void) {
	static uint8_t in[256];
	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	data = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	make(one);
	uint32_t v = made();
	for (ssize_t i = 0, size = read(0, in, sizeof in); i < size; i++) v = take(in[i], v);
	return v % 251;
}
