// Work on whole stacks, which touches canaries and is no error, and overruns that resemble it.
#define _GNU_SOURCE
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static volatile long sink, one = 1;
static char *bottom;

APART void poke(char *p, long at) { p[at] = 'x'; }
APART void mark(void **slot) { sink += *slot == bottom; }

APART void by_words(void) {
	for (void **p = __builtin_frame_address(0); (char *)p < bottom; p++) sink += *p == bottom;
}

APART void downwards(void) {
	for (void **p = (void **)bottom; p > (void **)__builtin_frame_address(0);) mark(--p);
}

APART void by_bytes(void) {
	for (volatile char *p = __builtin_frame_address(0); p < bottom; p++) sink += *p;
}

APART void from_registers(void) {
	jmp_buf registers;
	setjmp(registers);
	for (void **volatile p = (void **)registers; (char *)p < bottom; p++) mark(p);
}

APART void copy_and_restore(void) {
	static char saved[1 << 16];
	char here[16], *volatile top = here;
	memcpy(saved, top, bottom - top);
	memcpy(top, saved, bottom - top);
}

APART void leak(void) {
	static char out[256];
	char name[16] = "name";
	memcpy(out, name, 200 * one);
	sink += out[1];
}

APART long word_at(const long *p, long at) { return p[at]; }

APART void one_word_past(void) {
	long counts[3] = {0}, canary;
	__asm__("mov %%fs:0x28, %0" : "=r"(canary));
	for (long i = 0; word_at(counts, i) != canary; i++) sink++; // there may be padding first
}

APART char byte_at(const char *p, long at) { return p[at]; }

APART void many_bytes_past(void) {
	char name[24] = "";
	for (long i = 0; i < 200 * one; i++) sink += byte_at(name, i);
}

APART void nest(int depth, void (*work)(void)) {
	char buffer[40];
	poke(buffer, 0);
	depth ? nest(depth - 1, work) : work();
	sink++;
}

static ucontext_t scheduler, coroutine;
static jmp_buf back;

APART void yield(void) { swapcontext(&coroutine, &scheduler); }
APART void abandoned(void) { nest(5, yield); }
APART void leap(void) { longjmp(back, 1); }
APART void leaps(void) { nest(5, leap); }

APART void fills(void) {
	char buffer[1000];
	sink += snprintf(buffer, sizeof buffer, "%500d", 1);
	for (int i = 0; i < 1000; i++) poke(buffer, i);
}

APART void overruns(void) {
	char buffer[1000];
	for (int i = 0; i < 1010; i++) poke(buffer, i);
	if (one) exit(0); // before the protector looks
}

APART void run_on(char *stack, void (*body)(void)) {
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 16};
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, body, 0);
	if (!setjmp(back)) swapcontext(&scheduler, &coroutine);
}

int main(void) {
	static char word[64], stack[1 << 16];
	bottom = __builtin_frame_address(0);
	if (!fgets(word, sizeof word, stdin)) return 1;
	char *block = malloc(sizeof stack);
#define ON(name) if (!strcmp(word, name))
	ON("scans") nest(2, by_words), nest(2, downwards), nest(2, by_bytes);
	ON("scans from its frame") nest(2, from_registers);
	ON("copies") nest(2, copy_and_restore);
	ON("coroutines") run_on(stack, abandoned), run_on(stack, fills), run_on(block, leaps), run_on(block, fills);
	ON("coroutine overruns") run_on(stack, abandoned), run_on(stack, overruns);
	ON("leak") nest(2, by_words), nest(2, leak);
	ON("one word past") nest(2, one_word_past);
	ON("many bytes past") nest(2, many_bytes_past);
	return 0;
}
