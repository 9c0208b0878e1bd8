// One memory error, or none, for each word on stdin. None crashes by itself.
#define _GNU_SOURCE
#include <emmintrin.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline, noclone))

static volatile long sink, size = 19;

APART void *xmalloc(size_t n) {
	void *p = malloc(n);
	if (!p) abort();
	return p;
}

APART void xfree(void *p) {
	free(p);
	sink++;
}

APART char *make(void) {
	char *p = xmalloc(size);
	memset(p, 'a', size);
	return p;
}

APART void drop(char **p) {
	xfree(*p);
	sink++;
}

APART void drop_again(char **p) {
	xfree(*p);
	sink--;
}

APART void peek(const char *p, long at) { sink = p[at]; }
APART void poke(char *p, long at) { p[at] = 'x'; }
APART void peek_vector(const char *p) { sink = _mm_cvtsi128_si32(_mm_sad_epu8(_mm_loadu_si128((void *)p), _mm_setzero_si128())); }
APART void poke_vector(char *p) { _mm_storeu_si128((void *)p, _mm_setzero_si128()); }

// The flags are live across the load, whose address is made after they are set.
APART void peek_between(const char *p, long at) {
	char above;
	__asm__ volatile("cmp $5, %2; bswap %1; bswap %1; movb (%1,%2), %%cl; seta %0" : "=q"(above), "+r"(p) : "r"(at) : "rcx", "cc");
	if (!above) abort();
}

APART void in_frame(void (*touch)(char *, long)) {
	char buffer[24] = "";
	for (int i = 0; i < 48; i++) touch(buffer, i);
	if (size) exit(0); // before the protector looks
}

APART void decide(const char *p) {
	if (p[7] & 1) puts("odd");
}

APART void match(const int *p) {
	if (p[1] == 0x1234) puts("equal");
}

APART void *in_thread(void *p) { return poke(p, size), NULL; }

static jmp_buf back;

APART void leave(int depth) {
	char buffer[40];
	poke(buffer, 0);
	depth ? leave(depth - 1) : longjmp(back, 1);
	sink++;
}

APART void reuse_stack(void) {
	char buffer[1000];
	for (int i = 0; i < 1000; i++) poke(buffer, i);
}

// A pool, whose blocks lie side by side.
struct pool { char bytes[4096]; size_t used; } pool;
APART void *pool_take(struct pool *p, size_t n) { return p->bytes + (p->used += n) - n; }
APART void pool_give(struct pool *p, void *block) { sink += block == p; }

APART void all_sound(void) {
	for (size_t n = 1; n < 300000; n += n / 3 + 1) {
		char *a = malloc(n), *b = calloc(n, 1), *c = aligned_alloc(64, (n + 63) & -64);
		memcpy(c, a, n); // what was never written may be copied
		memset(a, 'a', n - 1), a[n - 1] = 0;
		sink += strlen(strcpy(b, a)) + !strchr(a, 'b') + strcmp(a, b) + memcmp(a, b, n) + strspn(a, "a") + !strstr(a, "ab");
		sink += snprintf(c, n, "%s %.*s", a, 1, b) + !memchr(a, 0, -1ul >> 2) + strnlen(a, n + 99) + b[malloc_usable_size(b) - 1] * 0;
		free(realloc(a, n / 2 + 1)), free(b), free(c);
	}
	char *grown = NULL;
	for (int n = 1; n < 3000; n++) (grown = realloc(grown, n))[n - 1] = n;
	for (int n = 1; n < 3000; n++)
		if (grown[n - 1] != (char)n) abort();
	if (!setjmp(back)) leave(5);
	reuse_stack();
}

int main(void) {
	static char word[64], text[64];
	char *early = xmalloc(size);
	if (!fgets(word, sizeof word, stdin)) return 1;
	char *p = make(), *q;
	pthread_t thread;
#define ON(name) if (!strcmp(word, name))
	ON("read past") peek(p, size);
	ON("write past") poke(p, size);
	ON("read before") peek(p, -1);
	ON("write before") poke(p, -1);
	ON("read far past") peek(p, 3000);
	ON("read to the next") q = make(), peek(p, 90);
	ON("vector read") peek_vector(p + 4);
	ON("vector write") poke_vector(p + 4);
	ON("live flags") peek_between(p, size - 1), peek_between(p, size);
	ON("large block") poke(xmalloc(1 << 20), 1 << 20);
	ON("late block") {
		for (int i = 0; i < 100; i++) q = calloc(60000, 1), peek(q, 59999);
		poke(q, 60000);
	}
	ON("after free") drop(&p), peek(p, 3);
	ON("after realloc") sink = (long)realloc(p, size + 1), poke(p, 3);
	ON("double free") drop(&p), drop_again(&p);
	ON("other double free") drop_again(&p), drop(&p);
	ON("inner free") q = p + 4, drop(&q);
	ON("memcpy") memcpy(text, p, size + 1), sink = text[0];
	ON("memset") memset(p, 0, size + 1), peek(p, 0);
	ON("strlen") sink = strlen(p);
	ON("strcpy") memset(text, 'a', size), strcpy(p, text), peek(p, 0);
	ON("printf") printf("%d %s.\n", 1, p);
	ON("sprintf") sink = sprintf(p, "%019ld", sink);
	ON("frame read") in_frame((void *)peek);
	ON("frame write") in_frame(poke);
	ON("uninitialised") decide(early);
	ON("uninitialised word") match((int *)early);
	ON("thread") pthread_create(&thread, NULL, in_thread, p), pthread_join(thread, NULL);
	ON("pool") q = pool_take(&pool, size), pool_take(&pool, size), poke(q, size);
	ON("pool after free") q = pool_take(&pool, size), pool_give(&pool, q), peek(q, 0);
	ON("sound") all_sound(), q = pool_take(&pool, size), poke(q, size - 1), pool_give(&pool, q);
	return 0;
}
