// The program's view of its address space during a run: what start-up left, under the run's changes.
#include "mem.h"

enum { MAX_COPIES = 64 };

static struct ranges changes;
// A slot that is still open as the last run left it, though the program has no access to it yet.
static struct range reserved;

// What the run's copies of files were made from. Dropping their pages brings it back.
static struct file_copy {
	u64 start;
	struct bytes contents;
} copies[MAX_COPIES];
static u32 copy_count;

struct range piece_at(u64 start, u64 end) {
	struct range r = range_at(&changes, start, end);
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

#define EACH_BENEATH(r, from, to) for (struct range r = {0, (from), 0, 0}; r.end < (to) && (r = range_at(&saved, r.end, to), true);)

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

bool map_plain(u64 start, u64 end, int prot) {
	EACH_BENEATH(r, start, end) {
		bool recycles = r.kind == SAVED_EMPTY || (r.kind == UNMAPPED && (is_in_slot(r.start) || is_in_heap(r.start)));
		if (!recycles && !has_contents(r.kind)) {
			if (failed(map_real(r.start, r.end - r.start, prot, MAP_ZEROS | MAP_FIXED, -1, 0))) return false;
			continue;
		}
		if (!(recycles ? map_recycled(r.start, r.end, prot) : zero_saved(r, PROT_NONE, prot))) return false;
		charge((long)(r.end - r.start));
	}
	return true;
}

void reserve_slot(u64 start, u64 end) {
	close_reserved();
	note(start, end, PROT_NONE, RUN_FRESH);
	charge((long)(end - start));
	reserved = (struct range){start, end, PROT_NONE, RUN_FRESH};
}

static bool fill_copy(const struct file_copy *c, u64 start, u64 end, int prot) {
	u64 offset = start - c->start, size = min(end - start, c->contents.size - min(c->contents.size, offset));
	if (!open_recycled(start, start + page_up(size), PROT_RW)) return false;
	copy((void *)start, c->contents.data + offset, size);
	return open_recycled(start, start + page_up(size), prot) && open_recycled(start + page_up(size), end, PROT_NONE);
}

bool map_copy(u64 start, u64 end, int prot, struct bytes contents) {
	u32 index = 0;
	while (index < copy_count && copies[index].start != start) index++;
	if (index == MAX_COPIES) return false;
	copies[index] = (struct file_copy){start, contents};
	copy_count = max(copy_count, index + 1);
	u64 filled = min(end, start + page_up(contents.size));
	note(start, filled, prot, RUN_COPY);
	note(filled, end, PROT_NONE, RUN_FRESH);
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
	if (failed(mapped)) return mapped;
	EACH_PIECE(p, (u64)mapped, mapped + size)
		if (!is_vacant(p.kind)) charge(-(long)(p.end - p.start));
	return note_real(mapped, size, prot);
}

static void note_vacant(u64 start, u64 end) {
	EACH_BENEATH(r, start, end) note(r.start, r.end, PROT_NONE, r.kind == UNMAPPED ? UNMAPPED : RUN_HOLE);
	note_slot_freed(start);
	charge(-(long)(end - start));
}

// Saved addresses stay reserved, so that the real kernel does not give them out.
static void remove_real(u64 start, u64 end) {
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
	if (p.kind == SAVED_EMPTY || p.kind == RUN_FRESH) return map_recycled(p.start, p.end, prot) ? 0 : -ENOMEM;
	if (is_recycled(p.kind)) {
		note(p.start, p.end, prot, p.kind);
		return open_recycled(p.start, p.end, prot) ? 0 : -ENOMEM;
	}
	if (p.kind == SAVED_OTHER) need_fork();
	return change_saved(p.start, p.end, prot);
}

long protect(u64 start, u64 end, int prot) {
	EACH_PIECE(p, start, end) {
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
	EACH_PIECE(p, start, end) {
		if (p.kind == RUN_REAL) sys(madvise, p.start, p.end - p.start, MADV_DONTNEED);
		if (is_saved_contents(p.kind)) discard_saved(p);
		if (p.kind != RUN_PLAIN && p.kind != RUN_COPY) continue;
		wipe_recycled(p.start, p.end);
		need_room(open_recycled(p.start, p.end, p.prot));
		for (const struct file_copy *c = copies; p.kind == RUN_COPY && c < copies + copy_count; c++)
			if (slot_limit(c->start) == slot_limit(p.start)) need_room(fill_copy(c, p.start, p.end, p.prot));
	}
	return is_mapped(start, end) ? 0 : -ENOMEM;
}

// A slot is left open, since the next run is likely to want it as it is.
static void undo(const struct range *c) {
	if (c->kind == RUN_PLAIN || c->kind == RUN_COPY) wipe_recycled(c->start, c->end);
	if (c->kind == RUN_REAL) remove_real(c->start, c->end);
	EACH_BENEATH(r, c->start, c->end) {
		if (r.kind == SAVED_EMPTY) open_recycled(r.start, r.end, PROT_NONE);
		else if (has_contents(r.kind)) unprotect_saved(r.start, r.end, r.prot);
	}
}

static bool is_undone_alike(const struct range *a, const struct range *b) {
	bool are_saved = a->kind >= RUN_CHANGED && b->kind >= RUN_CHANGED;
	return a->end == b->start && (are_saved || (a->kind == RUN_REAL && b->kind == RUN_REAL));
}

void space_restore(void) {
	for (const struct range *c = changes.at, *end = c + changes.count; c < end;) {
		struct range joined = *c++;
		while (c < end && is_undone_alike(&joined, c)) joined.end = c++->end;
		undo(&joined);
	}
	changes.count = copy_count = 0;
	reserved = (struct range){0};
	slots_restore();
	recycled_restore();
	limit_restore();
}
