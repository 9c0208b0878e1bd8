// How the allocator marks memory in an unchanged program: by patterns in the memory itself.
#pragma once
#include "../allocator/heap.h"

#pragma GCC visibility push(hidden)

enum {
	HEADER = 64, // it ends in a struct front
	// A freed block is not used again until this much has been freed after it.
	QUARANTINE = 4 << 20,
	// A large block skips the quarantine, so only one that would fill it is large.
	LARGE = QUARANTINE,
};

// An operation has the address that malloc returns to.
struct operation { u64 caller; };

extern struct allocator the_heap;
extern u64 the_arena;
#define heap (&the_heap)
#define ARENA the_arena

static inline bool in_arena(u64 addr) { return addr - ARENA < ABI_CHECK_ARENA_SIZE; }

// patterns.c
bool starts_small_block(u64 addr);
void mark_allocated(struct operation op, u64 data, u64 size, u64 capacity, bool zeroed, bool used_before);
void mark_grown(u64 data, u64 old_size, u64 size);
void mark_freed(u64 data, u64 size, u64 capacity);
// inspect ends the run if a block's patterns are damaged.
void inspect(struct operation op, u64 data);
void inspect_at_exit(void);
// expect ends the run unless a range holds a pattern.
void expect(u64 from, u64 size, u8 pattern, u32 event, struct block block);
u64 caller_of(struct block block);

// leave_quarantine also fetches the next block's start, which left the cache long ago.
static inline void leave_quarantine(struct operation op, u64 data, u64 next) {
	for (u64 at = next; at < next + 256; at += 64) __builtin_prefetch((void *)at);
	inspect(op, data);
}

// Only a shadow has more to mark, and only a checked build talks to its tracer.
static inline void mark_placed(u64, u64) {}
static inline void mark_copied(u64, u64, u64) {}
static inline void watch(struct operation, u32, struct block) {}
static inline void forget_access(void) {}
static inline bool explains_errors(void) { return true; }

// guarded.c. Its memory comes zeroed. It allocates nothing unless the mode asks for guard pages.
bool guarded_owns(const void *p);
void *guarded_allocate(u64 size, u64 align);
u64 guarded_size(struct operation op, void *p);
void guarded_free(struct operation op, void *p);
void inspect_guarded(void);

// state.c
extern struct abi_heap_ledger *ledger;
void attach_state(void);
bool has_other_allocator(void);

static inline struct operation called_from(u64 caller) { return (struct operation){caller}; }

#pragma GCC visibility pop
