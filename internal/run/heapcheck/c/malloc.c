// The standard entry points, and how a misuse is reported.
#include "heap.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "family.h"
#include "redirect.h"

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

static void *allocate(size_t size, size_t align, bool zero, uintptr_t caller) {
	int saved = errno;
	void *p = NULL;
	redirect_glibc();
	if (size <= PTRDIFF_MAX / 2 && align <= PTRDIFF_MAX / 2) {
		size_t usual = align > ALIGN ? align : ALIGN;
		lock();
		if (mode() != ABI_HEAP_CANARY)
			p = guarded_allocate(size, mode() == ABI_HEAP_TIGHT && !align ? 1 : usual);
		if (!p)
			p = canary_allocate(size, usual, zero, caller);
		unlock();
	}
	errno = p ? saved : ENOMEM;
	return p;
}

static void release(void *p) {
	int saved = errno;
	lock();
	guarded_owns(p) ? guarded_free(p) : canary_free(p);
	unlock();
	errno = saved;
}

static size_t usable_size(void *p) {
	lock();
	size_t size = guarded_owns(p) ? guarded_size(p) : canary_size(p);
	unlock();
	return size;
}

// The block always moves, so that a stale pointer to it is caught.
static void *reallocate(void *old, size_t size, uintptr_t caller) {
	size_t old_size = old ? usable_size(old) : 0;
	void *p = NULL;
	if (size || !old) {
		if (!(p = allocate(size, 0, false, caller)))
			return NULL;
		if (old)
			memcpy(p, old, old_size < size ? old_size : size);
	}
	if (old)
		release(old);
	return p;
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
