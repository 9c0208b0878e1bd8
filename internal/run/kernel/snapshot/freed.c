// Large blocks of saved memory that runs free. Making each page fault, and opening it again after the run, costs
// 0.1 ms a MiB. So a block stays shut from run to run, apart from the pages that runs touch, which a fault opens.
// If they touch many, it is parked instead.
#include "snapshot.h"

enum {
	LEAST_BLOCK = 512 << 10,
	// Past so many faults, a run opens ever more at each: twice as much after every few.
	MANY_FAULTS = 256,
	FEW_FAULTS = 16,
	// A block is shut afresh after this many frees, which forgets what rare inputs have touched.
	LONGEST_AGE = 1024,
	// By then its open parts are likely to stay as they are.
	SETTLED_AGE = 4,
	// A parked block is tried shut again after this many frees, since the inputs change.
	LONGEST_PARKED = 1 << 14,
};

// Costs as measured, in microseconds: of a fault, of shutting and opening a part, and of opening and of parking a MiB.
enum { FAULT_COST = 12, PART_COST = 8, OPENING_COST = 50, PARKING_COST = 1, LEAST_PARKING_COST = 50 };

// These are really PROT_NONE, whatever the program's view is. No hot page is among them.
static struct ranges shut;
static u64 faults; // in this run

static struct block {
	u64 start, end;
	u32 age, first_parts; // frees since it was shut, and how many parts were open at the first
	u32 parkings_left;
	u64 loss; // what keeping it shut has lately cost more than parking would have
} blocks[16];

struct range open_part(u64 start, u64 end) {
	struct range r = range_at(&shut, start, end);
	return r.kind == UNMAPPED ? r : r.end < end ? range_at(&shut, r.end, end) : (struct range){end, end, 0, UNMAPPED};
}

void note_opened(u64 start, u64 end) {
	if (shut.count) set_range(&shut, (struct range){start, end, 0, UNMAPPED});
}

bool open_shut(u64 addr) {
	static u64 next, size;
	struct range p = piece_at(addr, addr + 1);
	if (range_at(&shut, addr, addr + 1).kind == UNMAPPED || !p.prot || !(has_contents(p.kind) || p.kind == RUN_CHANGED)) return false;
	u64 start = page_down(addr), least = PAGE << min(faults - min(faults, MANY_FAULTS), 20ul * FEW_FAULTS) / FEW_FAULTS;
	size = start == next ? min(2 * size, GIB) : least;
	next = range_at(&shut, start, piece_at(start, start + size).end).end;
	faults++;
	note_opened(start, next);
	need_room(!protect_saved(start, next, p.prot));
	return true;
}

static struct block *block_of(u64 start, u64 end) {
	static u32 oldest;
	struct block *b = blocks;
	while (b < blocks + COUNT(blocks) && (b->start != start || b->end != end)) b++;
	if (b == blocks + COUNT(blocks)) *(b = &blocks[oldest++ % COUNT(blocks)]) = (struct block){start, end, LONGEST_AGE, 0, 0, 0};
	return b;
}

static void shut_afresh(struct block *b) {
	b->age = 0;
	sys(madvise, b->start, b->end - b->start, MADV_DODUMP);
	set_range(&shut, (struct range){b->start, b->end, PROT_NONE, RUN_HOLE});
	EACH_RANGE(r, hot_ranges(b->start, b->end), b->start, b->end) note_opened(r->start, r->end);
}

static void shut_block(struct block *b) {
	u32 parts = 0;
	b->age++;
	EACH_OPEN_PART(r, b->start, b->end) {
		need_room(!sys(mprotect, r.start, r.end - r.start, PROT_NONE));
		// A flag of its own keeps the real kernel from joining it to its neighbours, only to part them again.
		if (b->age == SETTLED_AGE) sys(madvise, r.start, r.end - r.start, MADV_DONTDUMP);
		parts++;
	}
	if (b->age == 1) b->first_parts = parts;
	if (b->age > LONGEST_AGE || parts >= 2 * b->first_parts + 2) shut_afresh(b);
	// To be parked it must all be opened once, which is worth it when that much has been lost.
	u64 mebibytes = (b->end - b->start) >> 20;
	b->loss += faults * FAULT_COST + (u64)parts * PART_COST;
	b->loss -= min(b->loss, LEAST_PARKING_COST + mebibytes * PARKING_COST);
	if (b->loss <= mebibytes * OPENING_COST) return;
	b->parkings_left = LONGEST_PARKED;
	b->loss = 0;
}

static u64 park_block(struct range r) {
	bool is_open = range_at(&shut, r.start, r.end).end == r.end && range_at(&shut, r.start, r.end).kind == UNMAPPED;
	if (!is_open) {
		note_opened(r.start, r.end);
		sys(madvise, r.start, r.end - r.start, MADV_DODUMP);
		need_room(!protect_saved(r.start, r.end, r.prot));
	}
	return park_saved(r);
}

static bool is_block(struct range r) { return phase == SNAPSHOT && r.end - r.start >= LEAST_BLOCK && (r.kind == SAVED_PLAIN || r.kind == SAVED_FILE) && !(r.prot & PROT_EXEC); }

bool free_block(struct range r) {
	enum { FEW_HOT = 16 }; // each splits the block, and each part is parked by a call of its own
	if (!is_block(r)) return false;
	struct block *b = block_of(r.start, r.end);
	if (b->parkings_left && hot_ranges(r.start, r.end)->count > FEW_HOT) b->parkings_left = 0;
	u64 parked = r.start;
	if (b->parkings_left) {
		parked = park_block(r);
		b->parkings_left--;
		b->age = LONGEST_AGE;
	}
	if (parked == r.start) shut_block(b);
	else if (parked < r.end) need_room(!protect_saved(parked, r.end, PROT_NONE));
	return true;
}

u64 empty_block(struct range r) { return is_block(r) && r.kind == SAVED_PLAIN ? park_block(r) : r.start; }

void freed_restore(void) {
	faults = 0;
	unpark_saved();
}
