// The standard entry points, and how a misuse is reported.
#include "heap.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))

static bool locked;

static void lock(void) {
	while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
		sched_yield();
}

static void unlock(void) { __atomic_clear(&locked, __ATOMIC_RELEASE); }

// The first malloc can come before constructors, so the mode is read on demand.
static uint32_t mode(void) {
	static int known = -1;
	if (known < 0) {
		const char *digit = getenv("SPOTFUZZ_HEAP");
		known = digit && *digit ? *digit - '0' : ABI_HEAP_CANARY;
		if (known == ABI_HEAP_CANARY && !canary_available())
			known = ABI_HEAP_GUARDED;
	}
	return known;
}

struct abi_heap_ledger *ledger(void) {
	static struct abi_heap_ledger *mapped, spare;
	if (!mapped) {
		mapped = mmap((void *)ABI_HEAP_LEDGER_ADDR, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (mapped == MAP_FAILED)
			mapped = &spare;
	}
	return mapped;
}

void misuse(uint32_t kind, const void *addr, const void *block, size_t size, uintptr_t caller) {
	struct abi_heap_ledger *l = ledger();
	l->misuse = kind;
	l->addr = (uintptr_t)addr;
	l->block = (uintptr_t)block;
	l->size = size;
	l->caller = caller;
	unlock(); // the program's handler for SIGABRT may allocate
	abort();
}

const uint8_t *first_unlike(const uint8_t *from, size_t size, uint8_t pattern) {
	if (size == 0 || (from[0] == pattern && memcmp(from, from + 1, size - 1) == 0))
		return NULL;
	while (*from == pattern)
		from++;
	return from;
}

// An align of 0 asks for malloc's own.
static void *allocate(size_t size, size_t align, bool zero, uintptr_t caller) {
	int saved = errno;
	void *p = NULL;
	if (size <= PTRDIFF_MAX / 2 && align <= PTRDIFF_MAX / 2) {
		size_t usual = align > ALIGN ? align : ALIGN;
		lock();
		if (mode() != ABI_HEAP_CANARY)
			p = guarded_allocate(size, mode() == ABI_HEAP_TIGHT && !align ? 1 : usual);
		if (!p && canary_available())
			p = canary_allocate(size, usual, zero, caller);
		unlock();
	}
	errno = p ? saved : ENOMEM;
	return p;
}

EXPORT void free(void *p) {
	if (!p)
		return;
	int saved = errno;
	lock();
	guarded_owns(p) ? guarded_free(p) : canary_free(p);
	unlock();
	errno = saved;
}

EXPORT size_t malloc_usable_size(void *p) {
	if (!p)
		return 0;
	lock();
	size_t size = guarded_owns(p) ? guarded_size(p) : canary_size(p);
	unlock();
	return size;
}

EXPORT void *malloc(size_t size) { return allocate(size, 0, false, CALLER); }

static size_t product(size_t count, size_t size) {
	size_t total;
	return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

EXPORT void *calloc(size_t count, size_t size) { return allocate(product(count, size), 0, true, CALLER); }

// The block always moves, so that a stale pointer to it is caught.
static void *reallocate(void *old, size_t size, uintptr_t caller) {
	size_t old_size = malloc_usable_size(old);
	void *p = NULL;
	if (size || !old) {
		if (!(p = allocate(size, 0, false, caller)))
			return NULL;
		if (old)
			memcpy(p, old, old_size < size ? old_size : size);
	}
	free(old);
	return p;
}

EXPORT void *realloc(void *p, size_t size) { return reallocate(p, size, CALLER); }
EXPORT void *reallocarray(void *p, size_t count, size_t size) { return reallocate(p, product(count, size), CALLER); }

static size_t power_of_two(size_t align) {
	size_t power = 1;
	while (power < align && power <= PTRDIFF_MAX)
		power <<= 1;
	return power;
}

EXPORT void *memalign(size_t align, size_t size) { return allocate(size, power_of_two(align), false, CALLER); }
EXPORT void *aligned_alloc(size_t align, size_t size) { return allocate(size, power_of_two(align), false, CALLER); }
EXPORT void *valloc(size_t size) { return allocate(size, PAGE, false, CALLER); }
EXPORT void *pvalloc(size_t size) { return allocate(product(size / PAGE + (size % PAGE != 0), PAGE), PAGE, false, CALLER); }

EXPORT int posix_memalign(void **out, size_t align, size_t size) {
	if (align < sizeof(void *) || align != power_of_two(align))
		return EINVAL;
	void *p = allocate(size, align, false, CALLER);
	if (!p)
		return ENOMEM;
	*out = p;
	return 0;
}

// This is what glibc's pthread_atfork calls. Other C libraries lack it.
__attribute__((weak, visibility("default"))) int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);

__attribute__((constructor)) static void start(void) {
	if (__register_atfork)
		__register_atfork(lock, unlock, unlock, NULL);
}

// Damage to blocks that are never freed shows only here. A signal handler may
// have called exit from inside malloc, so the lock is not waited for.
__attribute__((destructor)) static void finish(void) {
	if (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
		return;
	canary_check_all();
	guarded_check_all();
	unlock();
}
