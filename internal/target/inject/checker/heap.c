// The allocator. Small blocks lie side by side in the arena, so that a run
// dirties few pages. Large ones are mappings, as glibc's are.
#include "header.h"

enum {
	ALIGN = 16,
	LARGE = 128 << 10, // glibc's threshold too
	LARGE_REDZONE = 2048,
	ARENA_STEP = 1 << 20,
	// A freed block is not used again until this much has been freed after it.
	// More would make each run that churns memory dirty more pages.
	QUARANTINE = 1 << 20,
	// Only the start of a block is filled and marked fresh, so that a large
	// buffer costs no pages that the program leaves alone.
	MAX_FRESH = 32 << 10,
	MAX_FRESH_LARGE = 4 << 10,
	MAX_FRESH_LATE = 256, // beyond FIRST_ARENA
	// Realloc moves a block, to expose stale pointers. After this many moves it
	// leaves room to grow in place, or growing by small steps would be quadratic.
	EAGER_MOVES = 16,
	// Threads make serial numbers differ a little from run to run.
	SERIAL_DRIFT = 64,
};

// TRAILER follows each block, to show writes by code that is not checked.
static const u64 TRAILER = 0xcbcbcbcbcbcbcbcb;

static u64 round_up(u64 n, u64 to) { return (n + to - 1) & -to; }
static u32 seal(const struct header *h) { return ((u64)h ^ h->size ^ h->capacity << 24) * 0x9e3779b97f4a7c15 >> 32; }
static u32 offset_of(const struct header *h) { return (u64)h - ABI_CHECK_ARENA_ADDR; }
static struct header *header_at(u32 offset) { return (struct header *)(ABI_CHECK_ARENA_ADDR + offset); }

void heap_lock(void) {
	while (__atomic_test_and_set(&state->locked, __ATOMIC_ACQUIRE)) sys(sched_yield);
}

void heap_unlock(void) { __atomic_clear(&state->locked, __ATOMIC_RELEASE); }

bool grow_arena(u64 end) {
	u64 start = state->mapped, size = round_up(end - start, ARENA_STEP);
	if (!in_arena(start + size) || (u64)sys(mmap, start, size, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1) != start) return false;
	state->mapped += size;
	return true;
}

// size_class rounds a capacity up: to 16 bytes at first, then to four sizes for each doubling.
static u32 size_class(u64 *capacity) {
	if (*capacity <= 512) return (*capacity = round_up(*capacity, ALIGN)) / ALIGN;
	u32 shift = 61 - __builtin_clzl(*capacity - 1);
	*capacity = round_up(*capacity, 1ul << shift);
	return min(4 * shift + (*capacity >> shift), SIZE_CLASSES - 1);
}

// mark sets the shadow of a range, which may straddle a multiple of 4 GiB.
static void mark(u64 addr, u8 value, u64 size) {
	u64 first = min(size, (1ul << 32) - (u32)addr);
	set(shadow(addr), value, first);
	if (first < size) set(shadow(0), value, size - first);
}

static struct header *take_small(u64 room, u64 align) {
	u64 capacity = room + HEADER + min(room / 8, LARGE_REDZONE);
	u32 *reusable = &state->reusable[size_class(&capacity)];
	struct header *h = header_at(*reusable);
	if (*reusable && h->seal == seal(h) && h->capacity >= capacity && !(data_of(h) & (align - 1))) {
		*reusable = h->next;
		return h;
	}
	u64 data = round_up(state->top + HEADER, align);
	if (data + capacity > state->mapped && !grow_arena(data + capacity)) return NULL;
	set(shadow(state->top), ABI_SHADOW_REDZONE, data - state->top);
	state->top = data + capacity;
	h = header_of(data);
	h->capacity = capacity;
	*shadow((u64)h) = ABI_SHADOW_HEADER;
	return h;
}

// vacant_large keeps the entries of the last few freed blocks, to name a double free.
static struct large *vacant_large(void) {
	enum { REMEMBERED = 16 };
	for (u32 i = 0; i < state->large_count && state->large_count >= REMEMBERED; i++) {
		struct large *l = &state->large[state->large_reused++ % state->large_count];
		if (l->block.freed) return l;
	}
	return state->large_count < MAX_LARGE ? &state->large[state->large_count] : NULL;
}

static struct header *take_large(struct large *l, u64 room, u64 align) {
	u64 length = page_up(LARGE_REDZONE + align + room + LARGE_REDZONE);
	long start = sys(mmap, 0, length, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (failed(start)) return NULL;
	u64 data = round_up(start + LARGE_REDZONE, align);
	l->start = start, l->end = start + length;
	l->block = (struct block){.addr = data};
	if (l == state->large + state->large_count) state->large_count++;
	state->large_low = state->large_high ? min(state->large_low, l->start) : l->start;
	state->large_high = max(state->large_high, l->end);
	mark(data - LARGE_REDZONE, ABI_SHADOW_LARGE, LARGE_REDZONE);
	header_of(data)->capacity = l->end - data;
	return header_of(data);
}

// set_size ends a block whose shadow is right up to size.
static void set_size(struct header *h, u64 size) {
	u64 data = data_of(h);
	h->size = size;
	h->seal = seal(h);
	*(u64 *)(data + size) = TRAILER;
	if (!in_arena(data)) large_around(data)->block = block_of(h);
}

static void watch(struct operation op, u32 event, const struct header *h) {
	u32 wanted = control->watch_serial;
	if (wanted && h->size == control->watch_size && h->serial - wanted + SERIAL_DRIFT <= 2 * SERIAL_DRIFT) tell(op, event, data_of(h), block_of(h));
}

// allocate leaves room for the block to grow to room bytes.
static struct header *allocate(struct operation op, u64 size, u64 room, u64 align, u32 flags) {
	if (room >> 46 || align >> 30) return NULL;
	u64 top = state->top, poisoned = ABI_CHECK_ARENA_ADDR + FIRST_ARENA;
	struct large *large = room >= LARGE ? vacant_large() : NULL;
	struct header *h = large ? take_large(large, room, align) : take_small(room, align);
	if (!h) return NULL;
	u64 data = data_of(h), fresh = min(size, large ? MAX_FRESH_LARGE : data >= poisoned ? MAX_FRESH_LATE : MAX_FRESH);
	bool used_before = !large && data < top;
	if (flags & ZEROED) fresh = 0;
	if (flags & ZEROED && used_before) set((void *)data, 0, size);
	if (used_before || (!large && data < poisoned)) set(shadow(data + fresh), 0, size - fresh);
	set((void *)data, state->fill, fresh);
	mark(data, ABI_SHADOW_FRESH, fresh);
	mark(data + size, large ? ABI_SHADOW_LARGE : ABI_SHADOW_REDZONE, h->capacity - size);
	h->serial = ++state->serial, h->moves = 0, h->freed = false, h->own = flags & OWN;
	set_size(h, size);
	watch(op, ABI_EVENT_ALLOCATED, h);
	return h;
}

void *heap_allocate(struct operation op, u64 size, u64 align, u32 flags) {
	u64 power = ALIGN;
	while (power < align && !(power >> 62)) power *= 2;
	heap_lock();
	struct header *h = allocate(op, size, size, power, flags);
	heap_unlock();
	return h ? (void *)data_of(h) : NULL;
}

bool heap_owns(const void *p) {
	if (in_arena((u64)p)) return true;
	struct large *l = large_around((u64)p);
	return l && (!l->block.freed || l->block.addr == (u64)p);
}

bool heap_is_own_block(u64 addr) {
	struct large *l = large_around(addr);
	return (starts_small_block(addr) || (l && l->block.addr == addr && !l->block.freed)) && header_of(addr)->own;
}

// live_header ends the run unless addr is a whole block that is in use.
static struct header *live_header(struct operation op, u64 addr) {
	struct header *h = header_of(addr);
	struct block block = starts_small_block(addr) ? block_of(h) : nearest_block(addr);
	u32 event = ABI_EVENT_NONE;
	if (block.addr != addr) {
		event = ABI_EVENT_INVALID_FREE;
	} else if ((in_arena(addr) || !block.freed) && h->seal != seal(h)) {
		event = ABI_EVENT_UNDERFLOW, addr--;
	} else if (block.freed) {
		event = ABI_EVENT_DOUBLE_FREE;
	} else if (*(u64 *)(addr + h->size) != TRAILER) {
		event = ABI_EVENT_OVERFLOW, addr += h->size + __builtin_ctzl(*(u64 *)(addr + h->size) ^ TRAILER) / 8;
	}
	if (event == ABI_EVENT_NONE) return h;
	control->report.access = 0;
	heap_unlock(); // a child's end need not be its parent's
	fail(op, event, addr, block);
}

static void quarantine(struct header *h) {
	set(shadow(data_of(h)), ABI_SHADOW_FREED, h->size);
	h->next = 0;
	*(state->oldest_freed ? &header_at(state->newest_freed)->next : &state->oldest_freed) = offset_of(h);
	state->newest_freed = offset_of(h);
	for (state->quarantined += HEADER + h->capacity; state->quarantined > QUARANTINE && state->oldest_freed != offset_of(h);) {
		struct header *oldest = header_at(state->oldest_freed);
		if (oldest->seal != seal(oldest)) { // overwritten by unchecked code, so the rest of the list is lost
			state->oldest_freed = offset_of(h), state->quarantined = HEADER + h->capacity;
			break;
		}
		u64 capacity = oldest->capacity;
		state->oldest_freed = oldest->next;
		// It left the cache long ago, and is soon to be used again.
		__builtin_prefetch(header_at(oldest->next)), __builtin_prefetch(shadow(data_of(header_at(oldest->next))));
		state->quarantined -= HEADER + capacity;
		u32 *reusable = &state->reusable[size_class(&capacity)];
		oldest->next = *reusable;
		*reusable = offset_of(oldest);
	}
}

static void release(struct operation op, struct header *h) {
	u64 data = data_of(h);
	h->freed = true;
	watch(op, ABI_EVENT_FREED, h);
	if (in_arena(data)) return quarantine(h);
	struct large *l = large_around(data);
	l->block.freed = true;
	mark(data - LARGE_REDZONE, 0, LARGE_REDZONE + PAGE);
	mark(data + h->size, 0, h->capacity - h->size);
	sys(munmap, l->start, l->end - l->start);
}

void heap_free(struct operation op, void *p) {
	heap_lock();
	release(op, live_header(op, (u64)p));
	heap_unlock();
}

u64 heap_size(struct operation op, void *p) { return live_header(op, (u64)p)->size; }

static struct header *move(struct operation op, struct header *old, u64 size) {
	u64 from = data_of(old), kept = min(size, old->size);
	struct header *h = allocate(op, size, old->moves < EAGER_MOVES ? size : size + size / 2, ALIGN, 0);
	if (!h) return NULL;
	h->moves = min(old->moves + 1, EAGER_MOVES);
	copy((void *)data_of(h), (void *)from, kept);
	if (in_arena(from) && in_arena(data_of(h))) copy(shadow(data_of(h)), shadow(from), min(kept, MAX_FRESH));
	release(op, old);
	return h;
}

void *heap_reallocate(struct operation op, void *p, u64 size) {
	if (!p) return heap_allocate(op, size, 0, 0);
	heap_lock();
	struct header *h = live_header(op, (u64)p);
	if (size == 0) {
		release(op, h);
		h = NULL;
	} else if (h->moves == EAGER_MOVES && size >= h->size && size <= h->capacity - HEADER) {
		mark((u64)p + h->size, 0, size - h->size);
		set_size(h, size);
		watch(op, ABI_EVENT_ALLOCATED, h);
	} else {
		h = size >> 46 ? NULL : move(op, h, size);
	}
	heap_unlock();
	return h ? (void *)data_of(h) : NULL;
}
