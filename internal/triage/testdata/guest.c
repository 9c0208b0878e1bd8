// Each input chooses one way to end. A function named bug_* is where a bug is.
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
static char *volatile wild = (char *)0x30000000;
static int *volatile null;
static volatile int zero, sink;
static char input[256];
static sigjmp_buf back;

APART void bug_null(void) { *null = 0x1234; }
APART void bug_read(void) { sink = *(volatile short *)wild; }
APART void bug_copy(void) { memcpy(wild, input, sink + 100), sink++; }
APART void bug_other_copy(void) { memcpy(input, wild, sink + 100), sink--; }
APART void bug_format(void) { printf("%d %s\n", sink, wild), sink++; }
APART void bug_call(void) { ((void (*)(void))wild)(), sink++; }
APART void bug_divide(void) { sink = sink / zero + 1; }
APART void bug_other_divide(void) { sink = sink % zero + 2; }
APART void bug_assert(void) { assert(zero); }
APART void bug_trap(void) { if (!zero) __builtin_trap(); }
APART int bug_recursion(int n) { return n < 0 ? 0 : bug_recursion(n + 1) * 3 + sink; }
APART void bug_smash(void) {
	char small[16];
	memset(small, 0x30, 64 + zero);
	sink = small[zero];
}
APART void bug_other_smash(void) {
	char small[24];
	memset(small, 0x30, 72 + zero);
	sink = small[zero] + 1;
}
APART void bug_large_frame(void) {
	char large[70000], sized[zero + 100];
	snprintf(large, sizeof large, "%d", sink);
	snprintf(sized, sizeof sized, "%.10s%s", large, wild);
	sink = sized[zero];
}

APART __attribute__((noreturn)) void fatal(const char *format, ...) {
	va_list list;
	va_start(list, format);
	vfprintf(stderr, format, list);
	abort();
}
APART void bug_fatal(void) { if (!input[200] && sink != 77) fatal("one %d\n", sink); sink++; }
APART void bug_other_fatal(void) { if (!input[201] && sink != 78) fatal("two %d\n", sink); sink--; }

APART void release(void *block) { free(block), sink++; }
APART void bug_free(void) { void *block = malloc(8); release(block), release(block), sink++; }
APART void bug_exit(void) { if (!zero) exit(7); }

APART void unknown(void) {
#if defined __aarch64__
	__asm__ volatile(".inst 0x02000000");
#elif defined __thumb__
	__asm__ volatile(".inst.w 0xee000710"); // for a coprocessor
#elif defined __arm__
	__asm__ volatile(".inst 0xee000710");
#elif defined __mips16
	__asm__ volatile(".insn; .short 0xe809");
#elif defined __mips__
	__asm__ volatile(".word 0x70000010"); // a vendor's own
#else
	__asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); // AVX-512
#endif
	sink = getpid();
}
APART void misaligned(void) { sink = *(volatile int *)(input + 1 + zero); }

static void exits(int signal) { _exit(1); }
static void jumps(int signal) { siglongjmp(back, 1); }
static void *in_thread(void *unused) { return bug_null(), unused; }

APART void middle(void (*bug)(void)) { bug(), sink++; }

int main(void) {
	pthread_t thread;
	if (read(0, input, sizeof input - 1) < 0) return 1;
#define WAY(name) if (!strcmp(input, #name)) middle((void (*)(void))name);
	WAY(bug_null) WAY(bug_read) WAY(bug_copy) WAY(bug_other_copy) WAY(bug_format) WAY(bug_call) WAY(bug_divide) WAY(bug_other_divide)
	WAY(bug_assert) WAY(bug_trap) WAY(bug_smash) WAY(bug_other_smash) WAY(bug_large_frame) WAY(bug_fatal) WAY(bug_other_fatal)
	WAY(bug_free) WAY(bug_exit) WAY(unknown) WAY(misaligned)
	if (!strcmp(input, "bug_recursion")) sink = bug_recursion(0);
	if (!strcmp(input, "handler exits")) signal(SIGSEGV, exits), bug_null();
	if (!strcmp(input, "handler jumps") && !sigsetjmp(back, 1)) signal(SIGSEGV, jumps), bug_null();
	if (!strcmp(input, "thread")) pthread_create(&thread, NULL, in_thread, NULL), pthread_join(thread, NULL);
	if (!strcmp(input, "child")) fork() ? (void)wait(NULL) : bug_null();
	return 0;
}
