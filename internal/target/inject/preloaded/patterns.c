// The patterns around blocks and in freed ones. They show a bad write, though only later.
#include "../allocator/header.h"

enum {
	TRAILER = 16,
	POISON = 0xdf, // chosen as CANARY is
	// Only the start of a freed block is poisoned, so that free touches no page that the program never did.
	MAX_POISON = 1024,
};

// A front lies between a header and its block.
struct front {
	u64 caller;
	u8 canary[24];
};
_Static_assert(sizeof(struct header) + sizeof(struct front) == HEADER, "it ends at the block");

static struct front *front_of(u64 data) { return (struct front *)data - 1; }
static bool is_sealed(u64 data) { return header_of(data)->seal == seal(header_of(data)); }

bool starts_small_block(u64 addr) { return addr > ARENA + ARENA_LEAD && addr < heap->top && addr % ALIGN == 0 && is_sealed(addr); }

u64 caller_of(struct block block) {
	bool has_front = block.addr && !guarded_owns((void *)block.addr) && (in_arena(block.addr) || !block.freed);
	return has_front ? front_of(block.addr)->caller : 0;
}

void mark_allocated(struct operation op, u64 data, u64 size, u64, bool, bool) {
	struct front *front = front_of(data);
	front->caller = op.caller;
	set(front->canary, CANARY, sizeof front->canary);
	mark_grown(data, 0, size);
}

void mark_grown(u64 data, u64, u64 size) { set((void *)(data + size), CANARY, TRAILER); }

void mark_freed(u64 data, u64 size, u64) {
	if (in_arena(data)) set((void *)data, POISON, min(size, MAX_POISON));
}

void expect(u64 from, u64 size, u8 pattern, u32 event, struct block block) {
	// The last word may overlap the one before it. Bytes are looked at only in a short or damaged range.
	u64 differs = size < 8 ? 1 : *(u64 *)(from + size - 8) ^ eight_of(pattern);
	for (u64 i = 0; i + 8 < size; i += 8) differs |= *(u64 *)(from + i) ^ eight_of(pattern);
	for (u64 at = from; differs && at < from + size; at++)
		if (*(u8 *)at != pattern) misused(called_from(0), event, at, block);
}

void inspect(struct operation op, u64 data) {
	if (!is_sealed(data)) misused(op, ABI_EVENT_UNDERFLOW, (u64)header_of(data), (struct block){0});
	struct block block = block_of(header_of(data));
	struct front *front = front_of(data);
	expect(data + block.size, TRAILER, CANARY, ABI_EVENT_OVERFLOW, block);
	expect((u64)front->canary, sizeof front->canary, CANARY, ABI_EVENT_UNDERFLOW, block);
	if (block.freed) expect(data, min(block.size, MAX_POISON), POISON, ABI_EVENT_USE_AFTER_FREE, block);
}

// Damage to blocks that are never freed shows only here. A signal handler may
// have called exit from inside malloc, so the lock is not waited for.
void inspect_at_exit(void) {
	if (__atomic_test_and_set(&heap->locked, __ATOMIC_ACQUIRE)) return;
	for (u64 at = ARENA + ARENA_LEAD; at < heap->top;) {
		const struct header *h = (void *)at;
		if (h->size || h->capacity) {
			inspect(called_from(0), data_of(h));
			at = data_of(h) + h->capacity;
		} else { // a gap before an aligned block
			at += ALIGN;
		}
	}
	for (const struct large *l = heap->large; l < heap->large + heap->large_count; l++)
		if (!l->block.freed) inspect(called_from(0), l->block.addr);
	inspect_guarded();
	heap_unlock();
}
