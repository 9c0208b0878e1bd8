// The checking allocator. It is preloaded, and replaces malloc and its family.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"

#pragma GCC visibility push(hidden)

enum {
	PAGE = 4096,
	ALIGN = 16,
	// Neither pattern is text, zero or a small number, and eight bytes of
	// either are no valid pointer.
	CANARY = 0xcb,
	POISON = 0xdf,
};

static inline uintptr_t round_up(uintptr_t n, uintptr_t to) { return (n + to - 1) & -to; }

// malloc.c
struct abi_heap_ledger *ledger(void);
_Noreturn void misuse(uint32_t kind, const void *addr, const void *block, size_t size, uintptr_t caller);
const uint8_t *first_unlike(const uint8_t *from, size_t size, uint8_t pattern);

// Each layout has the same four operations. All are called with the lock held.

// canary.c
void *canary_allocate(size_t size, size_t align, bool zero, uintptr_t caller);
size_t canary_size(void *p);
void canary_free(void *p);
void canary_check_all(void);

// guarded.c. Memory comes zeroed; an align of 1 makes the block end with its page.
bool guarded_owns(const void *p);
void *guarded_allocate(size_t size, size_t align);
size_t guarded_size(void *p);
void guarded_free(void *p);
void guarded_check_all(void);

#pragma GCC visibility pop
