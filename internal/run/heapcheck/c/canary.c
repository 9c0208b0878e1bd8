// The fast layout. Blocks come from the C library's malloc, so it makes no system calls
// of its own and a snapshot restores it like any other memory.
#include "heap.h"

#include <string.h>

#pragma GCC visibility push(default)
__attribute__((weak)) void *dlsym(void *, const char *);
__attribute__((weak)) void *__libc_malloc(size_t);
__attribute__((weak)) void *__libc_calloc(size_t, size_t);
__attribute__((weak)) void __libc_free(void *);
#pragma GCC visibility pop

enum {
	TRAILER = 16,
	// Only the start of a large freed block is poisoned, so that free does not
	// touch pages that the program never did.
	MAX_POISON = 1024,
	// Freed blocks wait until this many bytes have been freed after them.
	QUARANTINE = 4 << 20,
};

struct header {
	struct header *next, *prev;
	void *base;
	size_t size;
	uintptr_t caller;
	uintptr_t seal; // says that the rest is whole, and whether the block is freed
	uint8_t canary[16];
};

// Both lists are rings, oldest first.
static struct header live = {.next = &live, .prev = &live};
static struct header freed = {.next = &freed, .prev = &freed};
static size_t freed_bytes;

// glibc gives its functions second names, which is as well, since its dlsym may
// allocate. musl has none, and its calloc would call our malloc.
static void *next(const char *name) { return dlsym((void *)-1 /* RTLD_NEXT */, name); }

static void *take(size_t size, bool zero) {
	static void *(*next_malloc)(size_t);
	if (__libc_malloc)
		return zero ? __libc_calloc(1, size) : __libc_malloc(size);
	next_malloc = next_malloc ?: next("malloc");
	void *p = next_malloc(size);
	return p && zero ? memset(p, 0, size) : p;
}

static void give_back(void *p) {
	static void (*next_free)(void *);
	next_free = next_free ?: __libc_free ?: next("free");
	next_free(p);
}

static uint8_t *data(struct header *h) { return (uint8_t *)(h + 1); }
static size_t poisoned(struct header *h) { return h->size < MAX_POISON ? h->size : MAX_POISON; }

static uintptr_t seal(struct header *h, struct header *list) {
	return ((uintptr_t)h ^ (uintptr_t)list ^ h->size) * 0x9e3779b97f4a7c15;
}

static void join(struct header *h, struct header *list) {
	h->next = list;
	h->prev = list->prev;
	list->prev = h->prev->next = h;
	h->seal = seal(h, list);
}

static void leave(struct header *h) {
	h->prev->next = h->next;
	h->next->prev = h->prev;
}

static void expect(struct header *h, const uint8_t *from, size_t size, uint8_t pattern, uint32_t kind) {
	const uint8_t *damage = first_unlike(from, size, pattern);
	if (damage)
		misuse(kind, damage, data(h), h->size, h->caller);
}

static void check(struct header *h, struct header *list) {
	if (h->seal != seal(h, list))
		misuse(ABI_HEAP_UNDERFLOW, &h->seal, NULL, 0, 0);
	expect(h, data(h) + h->size, TRAILER, CANARY, ABI_HEAP_OVERFLOW);
	expect(h, h->canary, sizeof h->canary, CANARY, ABI_HEAP_UNDERFLOW);
	if (list == &freed)
		expect(h, data(h), poisoned(h), POISON, ABI_HEAP_USE_AFTER_FREE);
}

void *canary_allocate(size_t size, size_t align, bool zero, uintptr_t caller) {
	uint8_t *base = take(sizeof(struct header) + align - ALIGN + size + TRAILER, zero);
	if (!base)
		return NULL;
	struct header *h = (struct header *)round_up((uintptr_t)base + sizeof *h, align) - 1;
	h->base = base;
	h->size = size;
	h->caller = caller;
	memset(h->canary, CANARY, sizeof h->canary);
	memset(data(h) + size, CANARY, TRAILER);
	join(h, &live);
	return data(h);
}

static struct header *live_header(void *p) {
	struct header *h = (struct header *)p - 1;
	if (h->seal == seal(h, &freed))
		misuse(ABI_HEAP_DOUBLE_FREE, p, p, h->size, h->caller);
	if (h->seal != seal(h, &live))
		misuse(ABI_HEAP_INVALID_FREE, p, NULL, 0, 0);
	return h;
}

size_t canary_size(void *p) { return live_header(p)->size; }

void canary_free(void *p) {
	struct header *h = live_header(p);
	check(h, &live);
	leave(h);
	memset(p, POISON, poisoned(h));
	join(h, &freed);
	for (freed_bytes += sizeof *h + h->size; freed_bytes > QUARANTINE && freed.next != h;) {
		struct header *oldest = freed.next;
		check(oldest, &freed);
		leave(oldest);
		freed_bytes -= sizeof *h + oldest->size;
		oldest->seal = 0;
		give_back(oldest->base);
	}
}

void canary_check_all(void) {
	for (struct header *h = live.next; h != &live; h = h->next)
		check(h, &live);
	for (struct header *h = freed.next; h != &freed; h = h->next)
		check(h, &freed);
}
