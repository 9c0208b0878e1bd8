// Placing blocks. Small ones lie side by side in the arena, so that a run
// dirties few pages. Large ones are mappings, as glibc's are.
// The preloaded library may give each block pages of its own instead.
#include "header.h"

enum {
	REDZONE = 32, // the least, after a block
	ARENA_STEP = 1 << 20,
	// Realloc moves a block, to expose stale pointers. After this many moves it
	// leaves room to grow in place, or growing by small steps would be quadratic.
	EAGER_MOVES = 16,
};

static u32 offset_of(const struct header *h) { return (u64)h - ARENA; }
static struct header *header_at(u32 offset) { return (struct header *)(ARENA + offset); }

void heap_lock(void) {
	while (__atomic_test_and_set(&heap->locked, __ATOMIC_ACQUIRE)) sys(sched_yield);
}

void heap_unlock(void) { __atomic_clear(&heap->locked, __ATOMIC_RELEASE); }

static bool grow_arena(u64 end) {
	u64 start = heap->mapped, size = round_up(end - start, ARENA_STEP);
	if (!in_arena(start + size) || !map_at(start, size)) return false;
	heap->mapped += size;
	return true;
}

bool start_arena(u64 addr) {
	heap->mapped = addr, heap->top = addr + ARENA_LEAD;
	return grow_arena(addr + FIRST_ARENA);
}

// size_class rounds a capacity up: to 16 bytes at first, then to four sizes for each doubling.
static u32 size_class(u64 *capacity) {
	if (*capacity <= 512) return (*capacity = round_up(*capacity, ALIGN)) / ALIGN;
	u32 shift = 61 - __builtin_clzl(*capacity - 1);
	*capacity = round_up(*capacity, 1ul << shift);
	return min(4 * shift + (*capacity >> shift), SIZE_CLASSES - 1);
}

static struct header *take_small(u64 room, u64 align) {
	u64 capacity = room + REDZONE + min(room / 8, LARGE_REDZONE);
	u32 *reusable = &heap->reusable[size_class(&capacity)];
	struct header *h = header_at(*reusable);
	if (*reusable && h->seal == seal(h) && h->capacity >= capacity && !(data_of(h) & (align - 1))) {
		*reusable = h->next;
		return h;
	}
	u64 data = round_up(heap->top + HEADER, align);
	if (data + capacity > heap->mapped && !grow_arena(data + capacity)) return NULL;
	mark_placed(heap->top, data);
	heap->top = data + capacity;
	h = header_of(data);
	h->capacity = capacity;
	return h;
}

// vacant_large keeps the entries of the last few freed blocks, to name a double free.
static struct large *vacant_large(void) {
	enum { REMEMBERED = 16 };
	for (u32 i = 0; i < heap->large_count && heap->large_count >= REMEMBERED; i++) {
		struct large *l = &heap->large[heap->large_reused++ % heap->large_count];
		if (l->block.freed) return l;
	}
	return heap->large_count < MAX_LARGE ? &heap->large[heap->large_count] : NULL;
}

static struct header *take_large(struct large *l, u64 room, u64 align) {
	u64 length = page_up(LARGE_REDZONE + align + room + LARGE_REDZONE);
	long start = sys(mmap, 0, length, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (failed(start)) return NULL;
	u64 data = round_up(start + LARGE_REDZONE, align);
	l->start = start, l->end = start + length;
	l->block = (struct block){.addr = data};
	if (l == heap->large + heap->large_count) heap->large_count++;
	heap->large_low = heap->large_high ? min(heap->large_low, l->start) : l->start;
	heap->large_high = max(heap->large_high, l->end);
	header_of(data)->capacity = l->end - data;
	return header_of(data);
}

// set_size ends a block whose marks are right up to size.
static void set_size(struct header *h, u64 size) {
	u64 data = data_of(h);
	h->size = size;
	h->seal = seal(h);
	*(u64 *)(data + size) = eight_of(CANARY);
	if (!in_arena(data)) large_around(data)->block = block_of(h);
}

// allocate leaves room for the block to grow to room bytes.
static struct header *allocate(struct operation op, u64 size, u64 room, u64 align, u32 flags) {
	if (room >> 46 || align >> 30) return NULL;
	u64 top = heap->top;
	struct large *large = room >= LARGE ? vacant_large() : NULL;
	struct header *h = large ? take_large(large, room, align) : take_small(room, align);
	if (!h) return NULL;
	u64 data = data_of(h);
	bool used_before = !large && data < top;
	if (flags & ZEROED && used_before) set((void *)data, 0, size);
	mark_allocated(op, data, size, h->capacity, flags & ZEROED, used_before);
	h->serial = ++heap->serial, h->moves = 0, h->freed = false, h->own = flags & OWN;
	set_size(h, size);
	watch(op, ABI_EVENT_ALLOCATED, block_of(h));
	return h;
}

void *heap_allocate(struct operation op, u64 size, u64 align, u32 flags) {
	u64 power = ALIGN;
	while (power < align && !(power >> 62)) power *= 2;
	heap_lock();
	void *guarded = guarded_allocate(size, align);
	struct header *h = guarded ? NULL : allocate(op, size, size, power, flags);
	heap_unlock();
	return h ? (void *)data_of(h) : guarded;
}

bool heap_owns(const void *p) {
	if (in_arena((u64)p) || guarded_owns(p)) return true;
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
	} else if (*(u64 *)(addr + h->size) != eight_of(CANARY)) {
		event = ABI_EVENT_OVERFLOW, addr += h->size + __builtin_ctzl(*(u64 *)(addr + h->size) ^ eight_of(CANARY)) / 8;
	}
	if (event != ABI_EVENT_NONE) misused(op, event, addr, block);
	inspect(op, addr);
	return h;
}

static void quarantine(struct operation op, struct header *h) {
	h->next = 0;
	*(heap->oldest_freed ? &header_at(heap->newest_freed)->next : &heap->oldest_freed) = offset_of(h);
	heap->newest_freed = offset_of(h);
	for (heap->quarantined += HEADER + h->capacity; heap->quarantined > QUARANTINE && heap->oldest_freed != offset_of(h);) {
		struct header *oldest = header_at(heap->oldest_freed);
		leave_quarantine(op, data_of(oldest), data_of(header_at(oldest->next)));
		if (oldest->seal != seal(oldest)) { // overwritten by unchecked code, so the rest of the list is lost
			heap->oldest_freed = offset_of(h), heap->quarantined = HEADER + h->capacity;
			break;
		}
		u64 capacity = oldest->capacity;
		heap->oldest_freed = oldest->next;
		// It left the cache long ago, and is soon to be used again.
		__builtin_prefetch(header_at(oldest->next));
		heap->quarantined -= HEADER + capacity;
		u32 *reusable = &heap->reusable[size_class(&capacity)];
		oldest->next = *reusable;
		*reusable = offset_of(oldest);
	}
}

static void release(struct operation op, struct header *h) {
	u64 data = data_of(h);
	h->freed = true;
	watch(op, ABI_EVENT_FREED, block_of(h));
	mark_freed(data, h->size, h->capacity);
	if (in_arena(data)) return quarantine(op, h);
	struct large *l = large_around(data);
	l->block.freed = true;
	sys(munmap, l->start, l->end - l->start);
}

void heap_free(struct operation op, void *p) {
	heap_lock();
	guarded_owns(p) ? guarded_free(op, p) : release(op, live_header(op, (u64)p));
	heap_unlock();
}

u64 heap_size(struct operation op, void *p) { return guarded_owns(p) ? guarded_size(op, p) : live_header(op, (u64)p)->size; }

static struct header *move(struct operation op, struct header *old, u64 size) {
	u64 from = data_of(old), kept = min(size, old->size);
	struct header *h = allocate(op, size, old->moves < EAGER_MOVES ? size : size + size / 2, ALIGN, 0);
	if (!h) return NULL;
	h->moves = min(old->moves + 1, EAGER_MOVES);
	copy((void *)data_of(h), (void *)from, kept);
	mark_copied(data_of(h), from, kept);
	release(op, old);
	return h;
}

static void *move_guarded(struct operation op, void *p, u64 size) {
	u64 kept = min(size, guarded_size(op, p));
	void *moved = size ? heap_allocate(op, size, 0, 0) : NULL;
	if (size && !moved) return NULL;
	copy(moved, p, kept);
	heap_free(op, p);
	return moved;
}

void *heap_reallocate(struct operation op, void *p, u64 size) {
	if (!p) return heap_allocate(op, size, 0, 0);
	if (guarded_owns(p)) return move_guarded(op, p, size);
	heap_lock();
	struct header *h = live_header(op, (u64)p);
	if (size == 0) {
		release(op, h);
		h = NULL;
	} else if (h->moves == EAGER_MOVES && size >= h->size && size <= h->capacity - REDZONE) {
		mark_grown((u64)p, h->size, size);
		set_size(h, size);
		watch(op, ABI_EVENT_ALLOCATED, block_of(h));
	} else {
		h = size >> 46 ? NULL : move(op, h, size);
	}
	heap_unlock();
	return h ? (void *)data_of(h) : NULL;
}
