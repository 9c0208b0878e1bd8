// The allocator as a library, which a dynamic checked build needs before any
// other. It names no C library, so that it loads with glibc and musl alike.
#include "../check.h"
#include "family.h"
#include "redirect.h"

#pragma GCC visibility push(default)
int *__errno_location(void);
__attribute__((weak)) void *dlsym(void *, const char *);
__attribute__((weak)) int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
#pragma GCC visibility pop

static const struct operation unframed;

// The first malloc can come before the constructor.
static void attach(void) {
	static bool attached;
	if (!attached) attach_state(), attached = true;
}

static void *or_no_memory(void *p) {
	if (!p) *__errno_location() = ENOMEM;
	return p;
}

// successor returns the function that the original would have called. It is for a
// pointer that is not ours: that of an allocator with functions of its own, or a bad one.
static void *successor(const char *name, const char *glibc_name, void *p) {
	attach();
	if (heap_owns(p)) return NULL;
	void *const rtld_next = (void *)-1, *next = dlsym ? dlsym(rtld_next, name) : NULL;
	if (is_replacement(next)) next = glibc_name ? dlsym(rtld_next, glibc_name) : NULL;
	if (!next) fail(unframed, ABI_EVENT_INVALID_FREE, (u64)p, (struct block){0});
	return next;
}

static void *allocate(size_t size, size_t align, bool zero, uintptr_t) {
	attach();
	redirect_glibc();
	return or_no_memory(heap_allocate(unframed, size, align, zero ? ZEROED : 0));
}

static void *reallocate(void *p, size_t size, uintptr_t) {
	if (!p) return allocate(size, 0, false, 0);
	void *(*next)(void *, size_t) = successor("realloc", "__libc_realloc", p);
	if (next) return next(p, size);
	p = heap_reallocate(unframed, p, size);
	return size ? or_no_memory(p) : p;
}

static void release(void *p) {
	void (*next)(void *) = successor("free", "__libc_free", p);
	next ? next(p) : heap_free(unframed, p);
}

static size_t usable_size(void *p) {
	size_t (*next)(void *) = successor("malloc_usable_size", NULL, p);
	return next ? next(p) : heap_size(unframed, p);
}

// A signal handler may have called exit from inside malloc, so the lock is not taken.
__attribute__((destructor)) static void finish(void) {
	if (!state->lent.addr) return;
	struct block now = nearest_block(state->lent.addr);
	if (now.serial == state->lent.serial && !now.freed) heap_size(unframed, (void *)now.addr);
}

// The library is initialised first, since another's constructor may call checked code.
__attribute__((constructor)) static void start(void) {
	attach();
	if (__register_atfork) __register_atfork(heap_lock, heap_unlock, heap_unlock, NULL);
}
