// Finding the block that an address belongs to.
#include "header.h"

// large_around prefers a live block, since a freed one's addresses are used again.
struct large *large_around(u64 addr) {
	struct large *found = NULL;
	if (addr < heap->large_low || addr >= heap->large_high) return NULL;
	for (struct large *l = heap->large; l < heap->large + heap->large_count; l++)
		if (addr >= l->start && addr < l->end && (!found || !l->block.freed)) found = l;
	return found;
}

struct block nearest_block(u64 addr) {
	enum { FURTHEST_UNDERFLOW = 64 << 10 };
	struct block before = {0}, after = {0};
	if (!in_arena(addr)) {
		struct large *l = large_around(addr);
		return l ? l->block : before;
	}
	for (u64 at = min(addr, heap->top) & -16; in_arena(at) && !before.addr; at -= 16)
		if (starts_small_block(at)) before = block_of(header_of(at));
	for (u64 at = (addr & -16) + 16; at < min(addr + FURTHEST_UNDERFLOW, heap->top) && !after.addr; at += 16)
		if (starts_small_block(at)) after = block_of(header_of(at));
	long past = addr - (before.addr + before.size);
	if (!before.addr || !after.addr || past < 0) return before.addr ? before : after;
	// Between two blocks, a live one is likelier to be meant, and so is an overflow.
	if (before.freed != after.freed) return before.freed ? after : before;
	return (u64)past <= 2 * (after.addr - addr) ? before : after;
}
