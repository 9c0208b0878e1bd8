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

// next_function returns the one that the original would have called.
static void *next_function(const char *name) { return dlsym ? original_of(dlsym((void *)-1 /* RTLD_NEXT */, name)) : NULL; }

// successor is for a pointer that is not ours: that of another allocator, or a bad one.
static void *successor(const char *name, void *p) {
	attach();
	if (heap_owns(p)) return NULL;
	void *next = next_function(name);
	if (!next) fail(unframed, ABI_EVENT_INVALID_FREE, (u64)p, (struct block){0});
	return next;
}

// allocate_unchecked serves once the arena is full, where the original would go on.
static void *allocate_unchecked(size_t size, size_t align, bool zero) {
	enum { USUAL_ALIGN = 16 };
	if (align <= USUAL_ALIGN && !zero) {
		void *(*next)(size_t) = next_function("malloc");
		return next ? next(size) : NULL;
	}
	void *(*next)(size_t, size_t) = next_function(align <= USUAL_ALIGN ? "calloc" : "memalign");
	void *p = next ? next(align <= USUAL_ALIGN ? 1 : align, size) : NULL;
	if (p && zero && align > USUAL_ALIGN) set(p, 0, size);
	return p;
}

static void *allocate(size_t size, size_t align, bool zero, uintptr_t) {
	attach();
	redirect_glibc();
	return or_no_memory(heap_allocate(unframed, size, align, zero ? ZEROED : 0) ?: allocate_unchecked(size, align, zero));
}

static void *reallocate(void *p, size_t size, uintptr_t) {
	if (!p) return allocate(size, 0, false, 0);
	void *(*next)(void *, size_t) = successor("realloc", p);
	if (next) return next(p, size);
	void *moved = heap_reallocate(unframed, p, size);
	if (!moved && size && (moved = allocate_unchecked(size, 0, false))) {
		copy(moved, p, min(size, heap_size(unframed, p)));
		heap_free(unframed, p);
	}
	return size ? or_no_memory(moved) : moved;
}

static void release(void *p) {
	void (*next)(void *) = successor("free", p);
	next ? next(p) : heap_free(unframed, p);
}

static size_t usable_size(void *p) {
	size_t (*next)(void *) = successor("malloc_usable_size", p);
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
