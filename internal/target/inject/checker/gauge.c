// The gauged build is the checked one with a mark on all that may be used. Each access then comes to
// the runtime, which notes how far its site has gone. The checked build itself pays nothing for this.
#include "../allocator/header.h"

void gauge_range(u64 addr, u64 size) {
	enum { LONGEST = 16 << 20 }; // marking that much takes milliseconds
	if (state->usable) mark(addr, ABI_SHADOW_GAUGED, min(size, LONGEST));
}

void gauge_block(u64 data, u64 size) {
	const struct abi_extent focus = control->log.focus;
	u64 from = min((u64)focus.low, size), to = min((u64)focus.high, size);
	if (!focus.site) gauge_range(data, size);
	else if (size == (u64)focus.size && from < to) gauge_range(data + from, to - from);
}

// small_block_at goes back through the shadow to a block's start. For a long way, it remembers the answer.
static struct block small_block_at(u64 addr) {
	enum { STRETCH = 256 };
	u32 *known = &control->log.blocks[addr / STRETCH % (sizeof control->log.blocks / sizeof *known)];
	u64 data = ARENA + *known;
	if (!starts_small_block(data) || addr - data >= header_of(data)->size) {
		for (data = addr & -ALIGN; !starts_small_block(data); data -= ALIGN)
			if (!in_arena(data)) return (struct block){0};
		if (addr - data > STRETCH) *known = data - ARENA;
	}
	return block_of(header_of(data));
}

static void note(u64 site, long size, long low, long high) {
	enum { MOST_TRIES = 16 };
	struct abi_extent_log *log = &control->log;
	for (u32 i = site_at(site ^ (u64)size << 32) / 2, tries = 0; tries < MOST_TRIES; i++, tries++) {
		struct abi_extent *e = &log->slots[i % ABI_EXTENT_SLOTS];
		if (e->site == site && e->size == size) {
			if (low < e->low) e->low = low;
			if (high > e->high) e->high = high;
			return;
		}
		if (e->site) continue;
		u64 count = __atomic_fetch_add(&log->count, 1, __ATOMIC_RELAXED);
		if (count < ABI_MAX_EXTENTS) log->taken[count] = i, *e = (struct abi_extent){site, size, low, high};
		return;
	}
}

// A place on the stack is counted from the stack pointer, and a variable from 0. A call's two buffers are two sites.
void gauge(struct operation op, u64 start, u64 size, u32 access) {
	if (control->log.focus.site && control->log.focus.site >> 2 != site_of(op)) return;
	struct large *l = large_around(start);
	struct block b = in_arena(start) ? small_block_at(start) : l ? l->block : (struct block){0};
	bool in_frame = !b.addr && on_stack(op, start);
	if (b.addr && size > b.addr + b.size - start) return; // it is about to be judged
	u64 offset = start - (in_frame ? op.stack : b.addr);
	note((u64)site_of(op) << 2 | in_frame << 1 | !!(access & WRITES), b.size, offset, offset + size);
}
