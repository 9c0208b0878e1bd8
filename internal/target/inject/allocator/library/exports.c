// The allocator as a library, which is preloaded or which a dynamic checked build needs before
// any other. It names no C library, so that it loads with glibc and musl alike.
#include "family.h"
#include "marks.h"
#include "redirect.h"

#pragma GCC visibility push(default)
int *__errno_location(void);
__attribute__((weak)) void *dlsym(void *, const char *);
__attribute__((weak)) int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
#pragma GCC visibility pop

// served_unchecked is set once the arena has been full.
static bool served_unchecked;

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
	void *next = served_unchecked || has_other_allocator() ? next_function(name) : NULL;
	if (!next) fail(called_from(0), ABI_EVENT_INVALID_FREE, (u64)p, (struct block){0});
	return next;
}

// allocate_unchecked serves once the arena is full, where the original would go on.
static void *allocate_unchecked(size_t size, size_t align, bool zero) {
	void *p = NULL;
	if (align <= ALIGN && !zero) {
		void *(*next)(size_t) = next_function("malloc");
		if (next) p = next(size);
	} else {
		void *(*next)(size_t, size_t) = next_function(align <= ALIGN ? "calloc" : "memalign");
		if (next) p = next(align <= ALIGN ? 1 : align, size);
		if (p && zero && align > ALIGN) set(p, 0, size);
	}
	if (p) served_unchecked = true;
	return p;
}

static void *allocate(size_t size, size_t align, bool zero, uintptr_t caller) {
	attach();
	redirect_glibc();
	return or_no_memory(heap_allocate(called_from(caller), size, align, zero ? ZEROED : 0) ?: allocate_unchecked(size, align, zero));
}

static void *reallocate(void *p, size_t size, uintptr_t caller) {
	if (!p) return allocate(size, 0, false, caller);
	void *(*next)(void *, size_t) = successor("realloc", p);
	if (next) return next(p, size);
	void *moved = heap_reallocate(called_from(caller), p, size);
	if (!moved && size && (moved = allocate_unchecked(size, 0, false))) {
		copy(moved, p, min(size, heap_size(called_from(0), p)));
		heap_free(called_from(0), p);
	}
	return size ? or_no_memory(moved) : moved;
}

static void release(void *p) {
	void (*next)(void *) = successor("free", p);
	next ? next(p) : heap_free(called_from(0), p);
}

static size_t usable_size(void *p) {
	size_t (*next)(void *) = successor("malloc_usable_size", p);
	return next ? next(p) : heap_size(called_from(0), p);
}

__attribute__((destructor)) static void finish(void) { inspect_at_exit(); }

// The checked build's library is initialised first, since another's constructor may call checked code.
__attribute__((constructor)) static void start(void) {
	attach();
	if (__register_atfork) __register_atfork(heap_lock, heap_unlock, heap_unlock, NULL);
}
