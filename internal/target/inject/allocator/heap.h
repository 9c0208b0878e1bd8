// The checking allocator. It is compiled in two ways, each with a marks.h of its own that says
// how forbidden bytes are marked. The checked build (../checker) marks them in its shadow, which
// every load and store tests. The library for an unchanged program (../preloaded) fills them with
// patterns, which are tested at free and at exit, and can place blocks between guard pages.
#pragma once
#include "sys.h"

#pragma GCC visibility push(hidden)

enum {
	ALIGN = 16,
	// This much of the arena is mapped during start-up, and serves most runs. It starts
	// with ARENA_LEAD bytes that hold no block, for far underflows.
	FIRST_ARENA = 4 << 20,
	ARENA_LEAD = 64 << 10,
	SIZE_CLASSES = 88,
	MAX_LARGE = 256,
	LARGE_REDZONE = 2048,
	// CANARY follows each block, to show writes by code that is not checked. It is
	// not text, zero or a small number, and eight of it are no valid pointer.
	CANARY = 0xcb,
};

// A block as a report names it.
struct block {
	u64 addr, size;
	u32 serial;
	bool freed;
};

// A large block is a mapping of its own.
struct large {
	u64 start, end;
	struct block block;
};

struct allocator {
	bool locked;
	u32 serial;
	u64 top, mapped; // of the arena
	// Lists of small blocks, by their offsets in the arena.
	u32 oldest_freed, newest_freed, reusable[SIZE_CLASSES];
	u64 quarantined;
	u64 large_low, large_high;
	u32 large_count, large_reused;
	struct large large[MAX_LARGE];
};

// An operation is who is asking, as far as the build needs that for a report.
struct operation;

static inline u64 round_up(u64 n, u64 to) { return (n + to - 1) & -to; }
static inline u64 eight_of(u8 byte) { return byte * 0x0101010101010101ul; }

static inline bool map_at(u64 addr, u64 size) { return (u64)sys(mmap, addr, size, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1) == addr; }

// set is memset. The string instruction takes longer to start than a short loop takes.
static inline void set(void *to, u8 byte, u64 size) {
	if (size > 256) {
		__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
	} else if (size >= 8) {
		for (u64 i = 0; i + 8 < size; i += 8) *(u64 *)(to + i) = eight_of(byte);
		*(u64 *)(to + size - 8) = eight_of(byte);
	} else {
		for (u64 i = 0; i < size; i++) ((u8 *)to)[i] = byte;
	}
}

// heap.c
enum { ZEROED = 1, OWN = 2 }; // OWN marks the blocks of --allocator
// start_arena reports whether the arena could be mapped at an address.
bool start_arena(u64 addr);
// An align of 0 asks for malloc's own.
void *heap_allocate(struct operation op, u64 size, u64 align, u32 flags);
void *heap_reallocate(struct operation op, void *old, u64 size);
void heap_free(struct operation op, void *p);
u64 heap_size(struct operation op, void *p);
// heap_owns reports whether free has to be ours for a pointer, even a bad one.
bool heap_owns(const void *p);
bool heap_is_own_block(u64 addr);
void heap_lock(void);
void heap_unlock(void);

// blocks.c
struct large *large_around(u64 addr);
struct block nearest_block(u64 addr);

// fail.c
NORETURN void fail(struct operation op, u32 event, u64 addr, struct block block);
// misused is fail for what the allocator itself has found. It lets go of the lock.
NORETURN void misused(struct operation op, u32 event, u64 addr, struct block block);

// Each build has its own tell, which writes the report for the tracer.
void tell(struct operation op, u32 event, u64 addr, struct block block);

#pragma GCC visibility pop
