// How the allocator marks memory in the checked build: in the shadow.
#pragma once
#include "check.h"

#define ARENA ABI_CHECK_ARENA_ADDR

enum {
	LARGE = 128 << 10, // glibc's threshold too
	// A freed block is not used again until this much has been freed after it.
	// More would make each run that churns memory dirty more pages.
	QUARANTINE = 1 << 20,
	// Only the start of a block is filled and marked fresh, so that a large
	// buffer costs no pages that the program leaves alone.
	MAX_FRESH = 32 << 10,
	MAX_FRESH_LARGE = 4 << 10,
	MAX_FRESH_LATE = 256, // beyond FIRST_ARENA
	// Threads make serial numbers differ a little from run to run.
	SERIAL_DRIFT = 64,
};

// Addresses that are a multiple of 4 GiB apart share their shadow.
static inline bool shares_with_arena(u64 addr) { return (u32)(addr - ARENA) < heap->top - ARENA; }

// mark sets the shadow of a range, which may straddle a multiple of 4 GiB. A large block
// goes without the marks that would replace those of small ones, whose free would then seem invalid.
static inline void mark(u64 addr, u8 value, u64 size) {
	if (!in_arena(addr) && (shares_with_arena(addr) || shares_with_arena(addr + size))) return;
	u64 first = min(size, (1ul << 32) - (u32)addr);
	set(shadow(addr), value, first);
	if (first < size) set(shadow(0), value, size - first);
}

static inline bool starts_small_block(u64 addr) { return in_arena(addr) && *shadow(addr - HEADER) == ABI_SHADOW_HEADER; }

// mark_placed is for a new place in the arena, with all that lies between it and the last.
static inline void mark_placed(u64 from, u64 data) {
	set(shadow(from), ABI_SHADOW_REDZONE, data - from);
	*shadow(data - HEADER) = ABI_SHADOW_HEADER;
}

static inline void mark_allocated(struct operation, u64 data, u64 size, u64 capacity, bool zeroed, bool used_before) {
	bool large = !in_arena(data), poisoned = !large && data < ARENA + FIRST_ARENA;
	u64 fresh = zeroed ? 0 : min(size, large ? MAX_FRESH_LARGE : poisoned ? MAX_FRESH : MAX_FRESH_LATE);
	if (large) mark(data - LARGE_REDZONE, ABI_SHADOW_LARGE, LARGE_REDZONE);
	if (used_before || poisoned) set(shadow(data + fresh), 0, size - fresh);
	set((void *)data, state->fill, fresh);
	mark(data, ABI_SHADOW_FRESH, fresh);
	if (state->usable) gauge_block(data, size);
	mark(data + size, large ? ABI_SHADOW_LARGE : ABI_SHADOW_REDZONE, capacity - size);
}

static inline void mark_grown(u64 data, u64 old_size, u64 size) { mark(data + old_size, state->usable, size - old_size); }

static inline void mark_copied(u64 to, u64 from, u64 size) {
	if (in_arena(from) && in_arena(to) && !state->usable) copy(shadow(to), shadow(from), min(size, MAX_FRESH));
}

// mark_freed clears a large block's marks, since its addresses go back to the kernel.
static inline void mark_freed(u64 data, u64 size, u64 capacity) {
	if (in_arena(data)) return set(shadow(data), ABI_SHADOW_FREED, size);
	mark(data - LARGE_REDZONE, 0, LARGE_REDZONE + PAGE);
	mark(data + size, 0, capacity - size);
}

// The shadow is tested at each access, so a block needs no later look.
static inline void inspect(struct operation, u64) {}

// leave_quarantine fetches the next block's shadow, which left the cache long ago.
static inline void leave_quarantine(struct operation, u64, u64 next) { __builtin_prefetch(shadow(next)); }

// watch gives the tracer the stacks of the block that it has asked about.
static inline void watch(struct operation op, u32 event, struct block b) {
	u32 wanted = control->watch_serial;
	if (wanted && b.size == control->watch_size && b.serial - wanted + SERIAL_DRIFT <= 2 * SERIAL_DRIFT) tell(op, event, b.addr, b);
}

static inline void forget_access(void) { control->report.access = 0; }
static inline bool explains_errors(void) { return !control->magic; }

// No block has guard pages.
static inline bool guarded_owns(const void *) { return false; }
static inline void *guarded_allocate(u64, u64) { return NULL; }
static inline u64 guarded_size(struct operation, void *) { return 0; }
static inline void guarded_free(struct operation, void *) {}

// The rest is for the library. It has no frame, and other allocators may serve parts of the program.
static inline struct operation called_from(u64) { return (struct operation){0}; }
static inline bool has_other_allocator(void) { return true; }

// inspect_at_exit looks at the one block that the C library may have overrun by itself. A signal
// handler may have called exit from inside malloc, so the lock is not taken.
static inline void inspect_at_exit(void) {
	if (!state->lent.addr) return;
	struct block now = nearest_block(state->lent.addr);
	if (now.serial == state->lent.serial && !now.freed) heap_size(called_from(0), (void *)now.addr);
}
