// A program for any processor. The first byte of its input chooses what it does, and it exits with the result.
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))
#define HIDE(v) ({ __typeof__((v) + 0) volatile hidden = (v); hidden; })

// These fill many pages, so that calls, branches and their delay slots cross from one to the next.
#define STEP(n) \
	APART static uint32_t step##n(uint32_t v) { \
		for (int i = 0; i < 3; i++) v = v >> i & 1 ? v * 1##n + 1 : v % 3 ? v ^ 1##n : v + (v >> 3); \
		return v; \
	}
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define SIXTY_FOUR(f, n) EIGHT(f, n##0) EIGHT(f, n##1) EIGHT(f, n##2) EIGHT(f, n##3) EIGHT(f, n##4) EIGHT(f, n##5) EIGHT(f, n##6) EIGHT(f, n##7)
#define ALL(f) SIXTY_FOUR(f, 0) SIXTY_FOUR(f, 1) SIXTY_FOUR(f, 2) SIXTY_FOUR(f, 3)
#define LISTED(n) step##n,
ALL(STEP)
static uint32_t (*const steps[])(uint32_t) = {ALL(LISTED)};

static int compute(const uint8_t *in, size_t size) {
	uint32_t v = 1;
	char text[32];
	for (size_t i = 0; i < size; i++) v = steps[in[i]](v + i);
	return (v + snprintf(text, sizeof text, "%g", v / 7.0)) % 251;
}

APART static int one(void) { return 1; }
APART static int two(void) { return 2; }

// The page is made once, and its code is a copy of one of those, or is changed from one to the other.
static uint8_t *page;
static int run_copy(int (*function)(void)) {
	uintptr_t mode = 0;
#ifdef __arm__
	mode = (uintptr_t)function & 1;
#endif
	memcpy(page, (uint8_t *)function - mode, 16);
	__builtin___clear_cache((char *)page, (char *)page + 16);
	return ((int (*)(void))(page + mode))();
}

static sigjmp_buf recovery;
static void recover(int sig) { siglongjmp(recovery, sig); }
static void leave(int sig) { _exit(sig); }
static void mend(int sig) { mprotect(page, 4096, PROT_READ | PROT_WRITE); }
static void *in_thread(void *in) { return (void *)(intptr_t)compute(in, 4); }

static int misuse_heap(uint8_t how) {
	char *volatile block = malloc(13), text[32];
	memset(block, 'x', 13);
	switch (how) {
	case 'r': return block[13];
	case 'w': return block[13] = 0;
	case 'b': return block[-1];
	case 'u': return free(block), block[3];
	case 'd': return free(block), free(block), 0;
	case 'm': return HIDE(realloc(block, 100)), block[3];
	case 'c': return *(char *)memcpy(text, block, HIDE(14));
	case 's': return strlen(block);
	case '=': return strcmp(block, HIDE("xxxxxxxxxxxxxxx"));
	case 'n': return strncasecmp(HIDE("XXXXXXXXXXXXXXX"), block, HIDE(14));
	case 'f': return !HIDE(strchr(block, 'q'));
	case 'h': return !HIDE(memchr(block, 'q', HIDE(14)));
	case 'p': return strcspn(block, HIDE("ab"));
	case '?': return !HIDE(strstr(block, HIDE("xy")));
	case 'i': return strtol(block, NULL, 36);
	case 'C': return *(char *)memcpy(block, text, HIDE(14));
	case 'R': return read(open("/dev/zero", O_RDONLY), block, 14);
	case 'V': return readv(open("/dev/zero", O_RDONLY), (struct iovec[]){{text, 4}, {block, 14}}, 2);
	case 'W': return write(1, block, 14);
	}
	// All of this is allowed.
	block[12] = 'y';
	if (strncmp(block, HIDE("xxxxxxxxxxxxyz"), HIDE(13)) || !strcmp(block, HIDE("xxxxxxxxxxxxz")) || strspn(block, HIDE("xw")) != 12 || !strchr(block, 'y')) return 0;
	if (strnlen(block, HIDE(13)) != 13 || pread(0, block + 12, 100, 0) != 1) return 0;
	block[12] = 0;
	char *copy = strdup(block), *zeros = calloc(3, 5), *aligned = aligned_alloc(64, 64), *large = malloc(2 << 20);
	large = realloc(large, 3 << 20), copy = realloc(copy, 40);
	large[(3 << 20) - 1] = aligned[63] = copy[malloc_usable_size(copy) - 1] = 1;
	int result = strlen(block) + strspn(block, "xyz") + !strcmp(copy, block) + !strchr(block, 'q') + zeros[14] + (uintptr_t)aligned % 64;
	free(HIDE(copy)), free(HIDE(zeros)), free(HIDE(aligned)), free(HIDE(large)), free(block);
	return result;
}

static int compare(const uint8_t *in) {
	uint32_t word;
	uint64_t wide;
	memcpy(&word, in + 1, sizeof word), memcpy(&wide, in + 1, sizeof wide);
	if (HIDE(word) == 0x1badcafe) return 1;
	if (HIDE(wide) == 0x1122334455667788) return 2;
	if (HIDE((int16_t)(in[1] << 8 | in[2])) < -12345) return 3;
	if (HIDE(in[1] / 2.0) == HIDE(1234.1)) return 4;
	return !strcmp((const char *)in + 1, HIDE("open sesame"));
}

// lex runs the same blocks for all inputs of one size.
APART static int lex(const uint8_t *in, size_t size) {
	static const uint8_t next[3][256] = {{['o'] = 1}, {['k'] = 2}};
	unsigned state = 0;
	for (size_t i = 0; i < size; i++) state = next[state][in[i]];
	return state;
}

// fill_memory returns how many blocks of 16 MiB it gets, up to 40.
static int fill_memory(void) {
	int count = 0;
	while (count < 40 && HIDE(malloc(16 << 20))) count++;
	return count;
}

static const char *program;
static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = 1; }

APART int parse(const uint8_t *in, size_t size) {
	pthread_t thread;
	void *result;
	if (!size || !constructed) return 0;
	switch (*in) {
	case 'c': return *HIDE((int *)8);
	case 'a': abort();
	case 'h': for (;;) HIDE(0);
	case 'e': return HIDE(in[size]);
	case 'j': return run_copy(in[1] == '1' ? one : two) * 10 + run_copy(in[2] == '1' ? one : two);
	case 'n': return mprotect(page, 4096, PROT_READ), ((int (*)(void))page)();
	case 't': return pthread_create(&thread, NULL, in_thread, (void *)in), pthread_join(thread, &result), (intptr_t)result;
	case 'f': return fork() ? wait(NULL) > 0 : in[1] == '!' ? *HIDE((int *)8) : 0;
	case 's': return signal(SIGSEGV, recover), sigsetjmp(recovery, 1) ? 7 : *HIDE((int *)8);
	case 'i': return in = mmap(NULL, size, PROT_READ, MAP_PRIVATE, 0, 0), in[1] + in[2];
	case 'l': return signal(SIGSEGV, leave), *HIDE((int *)8);
	case 'g': return signal(SIGSEGV, mend), mprotect(page, 4096, PROT_NONE), *(volatile uint8_t *)page = 8;
	case 'r': return unshare(CLONE_NEWUSER), compute(in, size);
	case 'u': return unshare(CLONE_NEWUSER), parse(in + 1, size - 1);
	case 'L': return lex(in + 1, size - 1);
	case 'M': return fill_memory();
	case 'p': return execl(program, "again", in + 1, NULL);
	case 'm': return misuse_heap(in[1]);
	case 'k': return compare(in);
	}
	return compute(in, size);
}

APART int parse_far(int a, int b, int c, int d, int e, int f, int g, int h, size_t size, const uint8_t *in) { return parse(in, size + (a & b & c & d & e & f & g & h)); }
APART int finish(int status) { return status == 1 ? *HIDE((int *)8) : status; }

int main(int argc, char **argv) {
	static uint8_t in[256];
	program = *argv;
	if (argc > 1) return strcmp(program, "again") ? 99 : parse((uint8_t *)argv[1], strlen(argv[1]));
	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	run_copy(one);
	ssize_t size = read(0, in, sizeof in - 1);
	int status = parse_far(0, 0, 0, 0, 0, 0, 0, 0, size, in);
	return *in == 'f' && in[1] == 'x' ? finish(status) : status;
}
