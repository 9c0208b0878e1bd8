// The exported family of malloc, in terms of the four operations of exports.c.
#pragma once
#include "sys.h"

// An align of 0 asks for malloc's own. Each sets errno if it fails.
static void *allocate(size_t size, size_t align, bool zero, uintptr_t caller);
static void *reallocate(void *p, size_t size, uintptr_t caller);
static void release(void *p);
static size_t usable_size(void *p);

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))

static size_t product(size_t count, size_t size) {
	size_t total;
	return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

static size_t power_of_two(size_t align) {
	size_t power = 1;
	while (power < align && power <= PTRDIFF_MAX) power <<= 1;
	return power;
}

EXPORT void *malloc(size_t size) { return allocate(size, 0, false, CALLER); }
EXPORT void *calloc(size_t count, size_t size) { return allocate(product(count, size), 0, true, CALLER); }
EXPORT void *realloc(void *p, size_t size) { return reallocate(p, size, CALLER); }
EXPORT void *reallocarray(void *p, size_t count, size_t size) { return reallocate(p, product(count, size), CALLER); }
EXPORT void *memalign(size_t align, size_t size) { return allocate(size, power_of_two(align), false, CALLER); }
EXPORT void *aligned_alloc(size_t align, size_t size) { return allocate(size, power_of_two(align), false, CALLER); }
EXPORT void *valloc(size_t size) { return allocate(size, PAGE, false, CALLER); }
EXPORT size_t malloc_usable_size(void *p) { return p ? usable_size(p) : 0; }

EXPORT void free(void *p) {
	if (p) release(p);
}

EXPORT void *pvalloc(size_t size) {
	return allocate(product(size / PAGE + (size % PAGE != 0), PAGE), PAGE, false, CALLER);
}

EXPORT int posix_memalign(void **out, size_t align, size_t size) {
	if (align < sizeof(void *) || align != power_of_two(align)) return EINVAL;
	void *p = allocate(size, align, false, CALLER);
	if (!p) return ENOMEM;
	*out = p;
	return 0;
}

#pragma GCC visibility push(default)
void cfree(void *) __attribute__((alias("free"), copy(free)));
void free_sized(void *) __attribute__((alias("free"), copy(free)));
void free_aligned_sized(void *) __attribute__((alias("free"), copy(free)));

// jemalloc's own functions share their blocks with malloc and free, so they are
// replaced too. Their flags hold the alignment's logarithm, and a bit for zeros.
enum { JEMALLOC_ALIGN = 0x3f, JEMALLOC_ZERO = 0x40 };

static void *allocate_with(size_t size, int flags, uintptr_t caller) {
	return allocate(size, flags & JEMALLOC_ALIGN ? 1ul << (flags & JEMALLOC_ALIGN) : 0, flags & JEMALLOC_ZERO, caller);
}

void *mallocx(size_t size, int flags) { return allocate_with(size, flags, CALLER); }
size_t nallocx(size_t size) { return size; }
size_t sallocx(void *p) { return usable_size(p); }
size_t xallocx(void *p) { return usable_size(p); } // no block grows in place
void dallocx(void *) __attribute__((alias("free"), copy(free)));
void sdallocx(void *) __attribute__((alias("free"), copy(free)));

void *rallocx(void *old, size_t size, int flags) {
	size_t kept = min(usable_size(old), size);
	void *p = allocate_with(size, flags, CALLER);
	if (!p) return NULL;
	copy(p, old, kept);
	release(old);
	return p;
}
#pragma GCC visibility pop
