// Restores the memory that the program had at the saved point. All of it is
// write-protected. The first write to a page saves it and makes it hot: writable,
// and restored after every run. So the cost follows what runs write, on any kernel.
#include <linux/resource.h>

#include "../task/task.h"
#include "snapshot.h"

enum {
	MAX_HOT = 1 << 18,
	// Checking a page costs about 1/100 of learning it again, so one that has been clean for this
	// many runs is protected again. That comes sooner when there are more than the cache holds.
	IDLE_RUNS = 128,
	CACHED_PAGES = 128,
	// A run that writes page after page gets up to this many at one fault.
	MOST_AHEAD = 64,
	ALL_BLANK = 0xffff,
	// The time-out is extended by the cost of saving a page, about 10 µs, with a margin.
	LEARNING_NANOS = 20000,
	// The most shared memory that a run may have at a real fork.
	MOST_SHARED = 1 << 20,
};

static struct hot {
	u8 *page;
	u64 last_dirty;
	u32 blank; // as from blank_parts. A page that is all blank has no saved copy.
	bool is_shared, was_visited;
} hot[MAX_HOT];
static u32 hot_count;
static u64 runs;

static u8 *saved_copy(u32 index) { return (u8 *)SAVED_PAGES_BASE + index * PAGE; }
static int watching(int prot) { return prot & PROT_WRITE ? (prot & ~PROT_WRITE) | PROT_READ : prot; }

static void take_copy(u32 index) {
	hot[index].blank = blank_parts(hot[index].page);
	if (hot[index].blank != ALL_BLANK) copy(saved_copy(index), hot[index].page, PAGE);
}

static void add_hot(u8 *page) {
	hot[hot_count] = (struct hot){page, runs, 0, range_at(&saved, (u64)page, (u64)page + PAGE).kind == SAVED_SHARED, false};
	take_copy(hot_count++);
}

// size_to_open doubles while faults follow each other. The checker's heap and its shadow make two such streams.
static u64 size_to_open(u64 page) {
	static struct stream { u64 next, size; } streams[4];
	static u32 oldest;
	struct stream *s = streams;
	while (s < streams + COUNT(streams) && s->next != page) s++;
	if (s == streams + COUNT(streams)) *(s = &streams[oldest++ % COUNT(streams)]) = (struct stream){0, PAGE / 2};
	u64 end = piece_at(page, page + min(2 * s->size, MOST_AHEAD * PAGE)).end;
	for (u32 i = 0; end > page + PAGE && i < hot_count; i++)
		if ((u64)hot[i].page - page < end - page) end = (u64)hot[i].page;
	*s = (struct stream){end, end - page};
	return s->size;
}

// Only a signal's handler calls this, so it may use the vector registers.
bool pages_track(u64 addr) {
	u8 *page = (u8 *)page_down(addr);
	struct range r = piece_at(addr, addr + 1);
	if (!(r.prot & PROT_WRITE) || !(has_contents(r.kind) || r.kind == RUN_CHANGED)) return false;
	if (!is_restored) { // so the rest of the mapping is opened at once
		r = piece_at((u64)page, UINT64_MAX);
		note_opened(r.start, r.end);
		return !sys(mprotect, page, r.end - r.start, r.prot);
	}
	u64 size = size_to_open((u64)page);
	need_room(hot_count + size / PAGE <= MAX_HOT && !sys(mprotect, page, size, r.prot));
	note_opened((u64)page, (u64)page + size);
	if (size > PAGE) sys(madvise, page, size, MADV_POPULATE_WRITE);
	for (u8 *end = page + size; page < end; page += PAGE) add_hot(page);
	extend_time_out(LEARNING_NANOS + size / PAGE * LEARNING_NANOS / 8);
	return true;
}

void writable(void *start, u64 size) {
	for (u64 at = (u64)start; phase == SNAPSHOT && at < (u64)start + size; at = page_down(at) + PAGE) touch_to_write((void *)at);
}

// The kernel grows a stack only from a writable end, so the rest of it is mapped now.
static void complete_stack(struct range *stack) {
	enum { UNLIMITED_STACK = 256 << 20, GUARD = 1 << 20 };
	struct rlimit limit = {0};
	sys(getrlimit, RLIMIT_STACK, &limit);
	u64 bottom = max(stack->end - page_down(min(limit.rlim_cur, UNLIMITED_STACK)), stack[-1].end + GUARD);
	if (bottom < stack->start && !failed(sys(mmap, bottom, stack->start - bottom, PROT_READ, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1)))
		stack->start = bottom;
}

bool pages_watch(void) {
	if (failed(sys(mmap, SAVED_PAGES_BASE, MAX_HOT * PAGE, PROT_RW, MAP_ZEROS | MAP_FIXED, -1))) return false;
	EACH_RANGE(r, &saved, 0, UINT64_MAX) {
		if (r->kind == SAVED_STACK) complete_stack(r);
		if (has_contents(r->kind) && r->prot & PROT_WRITE && sys(mprotect, r->start, r->end - r->start, watching(r->prot))) return false;
	}
	return true;
}

struct ranges *hot_ranges(u64 start, u64 end) {
	static struct ranges list;
	list.count = 0;
	for (u32 i = 0; i < hot_count; i++)
		if ((u64)hot[i].page - start < end - start) set_range(&list, (struct range){(u64)hot[i].page, (u64)hot[i].page + PAGE, PROT_RW, SAVED_PLAIN});
	return &list;
}

long protect_saved(u64 start, u64 end, int prot) {
	struct ranges *open = hot_ranges(start, prot & PROT_WRITE ? end : start);
	long error = 0;
	EACH_OPEN_PART(part, start, end) {
		struct range first = range_at(open, part.start, part.end);
		if (first.kind == UNMAPPED || first.end < part.end) error = error ?: sys(mprotect, part.start, part.end - part.start, phase == SNAPSHOT ? watching(prot) : prot);
	}
	EACH_RANGE(r, open, start, end) error = error ?: sys(mprotect, r->start, r->end - r->start, prot);
	return error;
}

static void drop_hot(u32 index) {
	hot[index] = hot[--hot_count];
	if (hot[index].blank != ALL_BLANK) copy(saved_copy(index), saved_copy(hot_count), PAGE);
}

void unprotect_saved(u64 start, u64 end, int prot) {
	for (u32 i = hot_count; !(prot & PROT_WRITE) && i-- > 0;) {
		if ((u64)hot[i].page - start >= end - start) continue;
		sys(mprotect, hot[i].page, PAGE, PROT_RW);
		restore_page(hot[i].page, saved_copy(i), hot[i].blank);
		drop_hot(i);
	}
	need_room(!protect_saved(start, end, prot));
}

static void clear_page(u8 *page) {
	if (!is_zero_page(page)) zero(page, PAGE);
}

void clear_saved(struct range r) {
	if (phase != SNAPSHOT) sys(mmap, r.start, r.end - r.start, r.prot, MAP_ZEROS | MAP_FIXED, -1);
	else if (r.kind != SAVED_FILE) each_touched(r.start, r.end, clear_page);
	else for (u64 at = r.start; at < r.end; at += PAGE) clear_page((u8 *)at);
}

bool track_shared_pages(void) {
	u64 size = 0;
	if (!is_restored) return true;
	EACH_RANGE(r, &saved, 0, UINT64_MAX) {
		if (r->kind != SAVED_SHARED) continue;
		size += r->end - r->start;
		if (size > MOST_SHARED) return false;
		EACH_PIECE(p, r->start, r->end)
			if (p.prot & PROT_WRITE) writable((void *)p.start, p.end - p.start);
	}
	return true;
}

static void watch_again(struct range r) {
	if (r.end && sys(mprotect, r.start, r.end - r.start, r.prot)) quit(0); // a new worker takes over
}

// Pages that were learned together go idle together, and are protected by one call.
void pages_restore(void) {
	u64 patience = (u64)IDLE_RUNS * CACHED_PAGES / max(hot_count, CACHED_PAGES);
	struct range idle = {0};
	runs++;
	for (u32 i = hot_count; i-- > 0;) {
		u64 page = (u64)hot[i].page;
		if (restore_page(hot[i].page, saved_copy(i), hot[i].blank)) hot[i].last_dirty = runs;
		if (runs - hot[i].last_dirty <= patience) continue;
		int prot = watching(first_range(&saved, page)->prot);
		if (page + PAGE != idle.start || prot != idle.prot) {
			watch_again(idle);
			idle = (struct range){.end = page + PAGE, .prot = prot};
		}
		idle.start = page;
		drop_hot(i);
	}
	watch_again(idle);
}

u64 hot_size(void) { return hot_count * PAGE; }

static bool has_changed(u32 index) { return page_differs(hot[index].page, saved_copy(index), hot[index].blank); }
static int prot_of(const u8 *page) { return piece_at((u64)page, (u64)page + PAGE).prot; }

void each_changed_page(void (*visit)(u8 *page)) {
	for (u32 i = 0; i < hot_count; i++) {
		hot[i].was_visited = !hot[i].is_shared && (!(prot_of(hot[i].page) & PROT_READ) || has_changed(i));
		if (hot[i].was_visited) visit(hot[i].page);
	}
}

void undo_own_pages(bool only_visited) {
	for (u32 i = 0; i < hot_count; i++)
		if ((only_visited ? hot[i].was_visited : !hot[i].is_shared) && restore_page(hot[i].page, saved_copy(i), hot[i].blank)) hot[i].last_dirty = runs;
}

void pages_save(void) {
	static u8 zeros[PAGE];
	for (u32 i = hot_count; i-- > 0;) {
		u8 *page = hot[i].page;
		int prot = prot_of(page);
		if (!(prot & PROT_WRITE)) need_room(!sys(mprotect, page, PAGE, PROT_READ));
		if (has_changed(i)) {
			keep_as(AS_OLD_PAGE, page, hot[i].blank == ALL_BLANK ? zeros : saved_copy(i), PAGE);
			take_copy(i);
		}
		if (prot & PROT_WRITE) continue;
		need_room(!sys(mprotect, page, PAGE, prot));
		drop_hot(i);
	}
}

// A page that is no longer hot faults here, and so becomes hot again.
void pages_drop(void) {
	EACH_RECORD(r, depth + 1, AS_OLD_PAGE) {
		int prot = prot_of(r->place);
		if (!(prot & PROT_WRITE)) need_room(!sys(mprotect, r->place, PAGE, PROT_RW));
		copy(r->place, r->bytes, PAGE);
		if (prot & PROT_WRITE) continue;
		need_room(!sys(mprotect, r->place, PAGE, prot));
		note_opened((u64)r->place, (u64)r->place + PAGE);
	}
	for (u32 i = 0; i < hot_count; i++)
		if (has_changed(i)) take_copy(i);
}

// What one run has written, the next is likely to write too.
static void adopt_page(u8 *page) {
	if (hot_count < 4 * CACHED_PAGES && !is_zero_page(page)) add_hot(page);
}

void adopt_pages(struct range r) {
	if (!(r.prot & PROT_WRITE)) return;
	if (r.kind == SAVED_PLAIN) each_touched(r.start, r.end, adopt_page);
	need_room(!protect_saved(r.start, r.end, r.prot));
}

void forget_all_pages(void) { hot_count = 0; }

void forget_pages(u64 start, u64 end) {
	for (u32 i = hot_count; i-- > 0;)
		if ((u64)hot[i].page - start < end - start) drop_hot(i);
}
