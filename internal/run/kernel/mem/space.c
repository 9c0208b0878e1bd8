// The program's view of its address space during a run: the saved point's, under the run's changes.
#include "../snapshot/snapshot.h"

enum { MAX_COPIES = 64 };

struct ranges changes, folded;
// A slot that is still open as the last run left it, though the program has no access to it yet.
static struct range reserved;
static bool has_made_room;

// What the run's copies of files were made from. Dropping their pages brings it back.
static struct file_copy {
	u64 start;
	struct bytes contents;
} copies[MAX_COPIES];
static u32 copy_count;

struct range piece_at(u64 start, u64 end) {
	struct range r = range_at(&changes, start, end);
	if (r.kind == UNMAPPED && folded.count) r = range_at(&folded, start, r.end);
	return r.kind == UNMAPPED ? range_at(&saved, start, r.end) : r;
}

static bool is_vacant(int kind) { return kind == UNMAPPED || kind == RUN_HOLE; }

bool is_mapped(u64 start, u64 end) {
	EACH_PIECE(p, start, end)
		if (is_vacant(p.kind)) return false;
	return true;
}

bool is_free(u64 start, u64 end) {
	EACH_PIECE(p, start, end)
		if (!is_vacant(p.kind)) return false;
	return true;
}

bool is_really_free(u64 start, u64 end) {
	EACH_BENEATH(r, start, end) {
		if (r.kind != UNMAPPED) continue;
		if (is_ours(r.start, r.end) || failed(sys(mmap, r.start, r.end - r.start, PROT_NONE, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1))) return false;
		sys(munmap, r.start, r.end - r.start);
	}
	return true;
}

u64 anonymous_until(u64 start, u64 end) {
	EACH_PIECE(p, start, unmarked_until(VIEW | SHARED, start, end)) {
		if (p.kind == SAVED_FILE || p.kind == SAVED_SHARED || p.kind == SAVED_OTHER) return p.start;
		if (p.kind != RUN_CHANGED) continue;
		EACH_BENEATH(r, p.start, p.end)
			if (r.kind == SAVED_FILE || r.kind == SAVED_SHARED) return r.start;
	}
	return unmarked_until(VIEW | SHARED, start, end);
}

bool has_unmapped(void) { return has_made_room; }
void forget_changes(void) { changes.count = folded.count = 0; }

static void note(u64 start, u64 end, int prot, int kind) { set_range(&changes, (struct range){start, end, prot, kind}); }

static long change_saved(u64 start, u64 end, int prot) {
	note(start, end, prot, RUN_CHANGED);
	return protect_saved(start, end, prot);
}

// zero_saved leaves saved memory with zeros in it, under a protection.
static bool zero_saved(struct range r, int prot_now, int prot) {
	if (prot_now != PROT_RW && change_saved(r.start, r.end, PROT_RW)) return false;
	clear_saved((struct range){r.start, r.end, PROT_RW, r.kind});
	return prot == PROT_RW || !change_saved(r.start, r.end, prot);
}

static bool map_recycled(u64 start, u64 end, int prot) {
	if (!open_recycled(start, end, prot)) return false;
	note(start, end, prot, prot & PROT_WRITE ? RUN_PLAIN : RUN_FRESH);
	return true;
}

static void close_reserved(void) {
	EACH_PIECE(p, reserved.start, reserved.end)
		if (p.kind == RUN_FRESH) open_recycled(p.start, p.end, p.prot);
	reserved = (struct range){0};
}

// The gaps between slots are mappings too, so the real kernel's limit on those is met sooner here.
void map_plain(u64 start, u64 end, int prot) {
	EACH_BENEATH(r, start, end) {
		bool recycles = r.kind == SAVED_EMPTY || (r.kind == UNMAPPED && (is_in_slot(r.start) || is_in_heap(r.start) || is_for_guest(r.start, r.end)));
		if (!recycles && !has_contents(r.kind)) {
			if (failed(map_real(r.start, r.end - r.start, prot, MAP_ZEROS | MAP_FIXED, -1, 0))) need_real_kernel();
			continue;
		}
		if (r.kind == SAVED_SHARED) need_fork(); // a child must not see it
		if (!(recycles ? map_recycled(r.start, r.end, prot) : zero_saved(r, PROT_NONE, prot))) need_real_kernel();
		charge((long)(r.end - r.start));
	}
}

// A point may have saved an earlier mapping in the slot.
static bool has_saved(u64 start, u64 end) {
	struct range r = range_at(&saved, start, end);
	return r.kind != UNMAPPED || r.end < end;
}

void reserve_slot(u64 start, u64 end) {
	close_reserved();
	if (has_saved(start, end)) return map_plain(start, end, PROT_NONE);
	note(start, end, PROT_NONE, RUN_FRESH);
	charge((long)(end - start));
	reserved = (struct range){start, end, PROT_NONE, RUN_FRESH};
}

static bool fill_copy(const struct file_copy *c, u64 start, u64 end, int prot) {
	u64 offset = start - c->start, size = min(end - start, c->contents.size - min(c->contents.size, offset));
	if (!open_recycled(start, end, PROT_RW)) return false;
	copy((void *)start, c->contents.data + offset, size);
	return open_recycled(start, end, prot);
}

bool map_copy(u64 start, u64 end, int prot, struct bytes contents) {
	u32 index = 0;
	while (index < copy_count && copies[index].start != start) index++;
	struct range beneath = range_at(&saved, start, end);
	if (index == MAX_COPIES || beneath.end < end || (beneath.kind != UNMAPPED && beneath.kind != SAVED_EMPTY)) return false;
	copies[index] = (struct file_copy){start, contents};
	copy_count = max(copy_count, index + 1);
	note(start, end, prot, RUN_COPY);
	charge((long)(end - start));
	need_room(fill_copy(&copies[index], start, end, prot));
	return true;
}

long note_real(long start, u64 size, int prot) {
	if (failed(start)) return start;
	give_up_recycled(start, start + page_up(size));
	note(start, start + page_up(size), prot, RUN_REAL);
	charge((long)page_up(size));
	return start;
}

void need_unsaved(u64 start, u64 end) {
	EACH_BENEATH(r, start, end)
		if (r.kind != UNMAPPED && r.kind != SAVED_EMPTY) need_fork();
}

long map_real(u64 start, u64 size, int prot, int flags, int real, u64 offset) {
	if (flags & MAP_FIXED) need_unsaved(start, start + size);
	long mapped = sys(mmap, start, size, prot, flags, real, offset);
	if (mapped == -ENOMEM && !(flags & MAP_HUGETLB) && size < HEAP_SIZE && may_commit(size)) need_real_kernel(); // there are too many
	if (failed(mapped)) return mapped;
	EACH_PIECE(p, (u64)mapped, mapped + size)
		if (!is_vacant(p.kind)) charge(-(long)(p.end - p.start));
	return note_real(mapped, size, prot);
}

static void note_vacant(u64 start, u64 end) {
	EACH_BENEATH(r, start, end) note(r.start, r.end, PROT_NONE, r.kind == UNMAPPED ? UNMAPPED : RUN_HOLE);
	note_slot_freed(start);
	has_made_room = true;
	charge(-(long)(end - start));
}

// Saved addresses stay reserved, so that the real kernel does not give them out.
void remove_real(u64 start, u64 end) {
	EACH_BENEATH(r, start, end) {
		if (r.kind == UNMAPPED) sys(munmap, r.start, r.end - r.start);
		else sys(mmap, r.start, r.end - r.start, PROT_NONE, MAP_ZEROS | MAP_FIXED, -1);
	}
}

void forget_real(u64 start, u64 end) {
	EACH_BENEATH(r, start, end)
		if (r.kind != UNMAPPED) sys(mmap, r.start, r.end - r.start, PROT_NONE, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1);
	note_vacant(start, end);
}

static bool is_recycled(int kind) { return kind == RUN_FRESH || kind == RUN_PLAIN || kind == RUN_COPY; }

static bool is_saved_contents(int kind) { return has_contents(kind) || kind == RUN_CHANGED; }

void unmap(u64 start, u64 end) {
	EACH_PIECE(p, start, end) {
		if (is_vacant(p.kind)) continue;
		if (free_block(p)) {
			note_vacant(p.start, p.end);
			continue;
		}
		// A library's segments go in one call.
		while (is_saved_contents(p.kind) && p.end < end && is_saved_contents(piece_at(p.end, end).kind)) p.end = piece_at(p.end, end).end;
		if (p.kind == RUN_PLAIN || p.kind == RUN_COPY) wipe_recycled(p.start, p.end);
		if (is_recycled(p.kind)) open_recycled(p.start, p.end, PROT_NONE);
		else if (p.kind == RUN_REAL) remove_real(p.start, p.end);
		else if (is_saved_contents(p.kind)) protect_saved(p.start, p.end, PROT_NONE);
		note_vacant(p.start, p.end);
	}
}

static long protect_piece(struct range p, int prot) {
	if (p.kind == RUN_REAL) {
		long error = sys(mprotect, p.start, p.end - p.start, prot);
		if (!error) note(p.start, p.end, prot, RUN_REAL);
		return error;
	}
	// Whether so much may be made writable depends on flags that are not kept. What is shared with the fuzzer's other runs must not be.
	if (prot & PROT_WRITE && (p.kind == SAVED_OTHER || !may_commit(p.end - p.start))) need_real_kernel();
	if (p.kind == SAVED_OTHER) need_fork();
	bool is_done;
	if (p.kind == SAVED_EMPTY || p.kind == RUN_FRESH) {
		is_done = map_recycled(p.start, p.end, prot);
	} else if (is_recycled(p.kind)) {
		note(p.start, p.end, prot, p.kind);
		is_done = open_recycled(p.start, p.end, prot);
	} else if (p.kind == SAVED_OTHER) {
		is_done = !sys(mprotect, p.start, p.end - p.start, prot);
		note(p.start, p.end, prot, SAVED_OTHER);
	} else {
		is_done = !change_saved(p.start, p.end, prot);
	}
	if (!is_done) need_real_kernel();
	return 0;
}

long protect(u64 start, u64 end, int prot) {
	EACH_PIECE(p, start, end) {
		bool may_be_dormant = marks && prot && (p.kind == RUN_FRESH || p.kind == SAVED_EMPTY);
		if (may_be_dormant) wake_dormant(p.start, p.end), p = piece_at(p.start, p.end);
		long error = is_vacant(p.kind) ? -ENOMEM : p.prot == prot ? 0 : protect_piece(p, prot);
		if (error) return error;
	}
	close_reserved();
	return 0;
}

static void discard_saved(struct range p) {
	EACH_BENEATH(r, p.start, p.end) {
		if (r.kind == SAVED_PLAIN || r.kind == SAVED_STACK) need_room(zero_saved(r, p.prot, p.prot));
		if (r.kind != SAVED_FILE || !((r.prot | p.prot) & PROT_WRITE)) continue;
		need_fork();
		sys(madvise, r.start, r.end - r.start, MADV_DONTNEED);
	}
}

long discard(u64 start, u64 end) {
	unmark(DORMANT, start, end);
	EACH_PIECE(p, start, end) {
		if (p.kind == RUN_REAL) sys(madvise, p.start, p.end - p.start, MADV_DONTNEED);
		u64 emptied = empty_block(p);
		if (emptied > p.start && !map_recycled(p.start, emptied, p.prot)) need_real_kernel();
		if (is_saved_contents(p.kind)) discard_saved((struct range){emptied, p.end, p.prot, p.kind});
		if (p.kind != RUN_PLAIN && p.kind != RUN_COPY) continue;
		wipe_recycled(p.start, p.end);
		need_room(open_recycled(p.start, p.end, p.prot));
		for (const struct file_copy *c = copies; p.kind == RUN_COPY && c < copies + copy_count; c++)
			if (slot_limit(c->start) == slot_limit(p.start)) need_room(fill_copy(c, p.start, p.end, p.prot));
	}
	return is_mapped(start, end) ? 0 : -ENOMEM;
}

void each_view_variable(keeper *keep_it) {
	close_reserved();
	SHOW(keep_it, has_made_room);
	each_slot_variable(keep_it);
	each_limit_variable(keep_it);
}

void each_change_variable(keeper *keep_it) {
	show_ranges(keep_it, &changes);
	SHOW(keep_it, copy_count);
	keep_it(copies, copy_count * sizeof *copies);
}

void view_restore(void) {
	changes.count = copy_count = 0;
	reserved = (struct range){0};
	has_made_room = false;
}
