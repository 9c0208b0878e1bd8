// Moves saved memory out of the way until the run ends. Between addresses that are alike in their low 21 bits
// the real kernel moves whole page tables, at a hundredth of the cost of protecting each page.
#include "snapshot.h"

#define PARKING_BASE (AGENT_END - 128 * GIB)
enum { TABLE_SPAN = 2 << 20 };

static struct parked {
	struct range range;
	u64 place;
} parked[256];
static u32 parked_count;
static u64 space_used;

static bool move(u64 from, u64 to, u64 size) { return !failed(sys(mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to)); }

// One call moves one real mapping, and a hot page is one.
u64 park_saved(struct range r) {
	u64 place = PARKING_BASE + space_used + r.start % TABLE_SPAN, at = r.start;
	if (r.end - r.start > AGENT_END - place) return at;
	struct ranges *hot = hot_ranges(r.start, r.end);
	while (at < r.end && parked_count < COUNT(parked)) {
		struct parked part = {{at, range_at(hot, at, r.end).end, r.prot, r.kind}, place + at - r.start};
		if (!move(at, part.place, part.range.end - at)) break;
		parked[parked_count++] = part;
		at = part.range.end;
	}
	if (at == r.start) return at;
	space_used = (place + at - r.start + TABLE_SPAN - 1 - PARKING_BASE) & -(u64)TABLE_SPAN;
	set_range(&saved, (struct range){r.start, at, PROT_NONE, SAVED_EMPTY});
	need_room(!failed(sys(mmap, r.start, at - r.start, PROT_NONE, MAP_ZEROS | MAP_FIXED, -1)));
	return at;
}

bool has_parked(void) { return parked_count; }

void forget_parked(void) { parked_count = space_used = 0; }

void unpark_saved(void) {
	for (const struct parked *p = parked; p < parked + parked_count; p++) {
		give_up_recycled(p->range.start, p->range.end);
		if (!move(p->place, p->range.start, p->range.end - p->range.start)) quit(0); // a new worker takes over
		set_range(&saved, p->range);
	}
	forget_parked();
}
