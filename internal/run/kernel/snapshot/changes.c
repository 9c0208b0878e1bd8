// Undoes a run's changes to the address space, or folds them into a saved point. Folded memory
// is saved memory like start-up's, so it costs a later run nothing unless that writes to it.
#include "snapshot.h"

// A slot is left open, since the next run is likely to want it as it is.
static void undo(const struct range *c) {
	if (c->kind == RUN_PLAIN || c->kind == RUN_COPY) wipe_recycled(c->start, c->end);
	if (c->kind == RUN_REAL) remove_real(c->start, c->end);
	EACH_BENEATH(r, c->start, c->end) {
		if (r.kind == SAVED_EMPTY || (r.kind == UNMAPPED && c->kind != RUN_REAL && is_for_guest(r.start, r.start + PAGE))) open_recycled(r.start, r.end, PROT_NONE);
		else if (has_contents(r.kind)) unprotect_saved(r.start, r.end, r.prot);
	}
}

static bool is_undone_alike(const struct range *a, const struct range *b) {
	bool are_saved = a->kind >= RUN_CHANGED && b->kind >= RUN_CHANGED;
	return a->end == b->start && (are_saved || (a->kind == RUN_REAL && b->kind == RUN_REAL));
}

void undo_changes(void) {
	for (const struct range *c = changes.at, *end = c + changes.count; c < end;) {
		struct range joined = *c++;
		while (c < end && is_undone_alike(&joined, c)) joined.end = c++->end;
		undo(&joined);
	}
	view_restore();
	freed_restore();
	free_slots();
	limit_restore();
}

void space_restore(void) {
	undo_changes();
	slots_restore();
	recycled_restore();
}

bool can_fold(void) {
	EACH_RANGE(c, &changes, 0, UINT64_MAX) {
		if (c->kind == RUN_COPY) return false;
		if (c->kind != RUN_REAL) continue;
		if (!can_save_views(c->start, c->end)) return false;
		// Once it is unmapped, the real kernel would give its addresses out again.
		if (!is_in_slot(c->start)) return false;
	}
	return !has_parked();
}

static bool is_reservation(const struct range *c) { return c->kind == RUN_FRESH && c->prot == PROT_NONE; }

static void fold_saved(const struct range *c) {
	EACH_BENEATH(r, c->start, c->end)
		if (has_contents(r.kind)) set_range(&saved, (struct range){r.start, r.end, c->prot, r.kind});
	set_range(&folded, *c);
}

static void fold_reservation(const struct range *c) {
	set_range(&saved, (struct range){c->start, c->end, PROT_NONE, SAVED_EMPTY});
	set_range(&folded, (struct range){c->start, c->end, PROT_NONE, UNMAPPED});
}

static void fold_new(const struct range *c) {
	give_up_recycled(c->start, c->end);
	set_range(&folded, (struct range){c->start, c->end, c->prot, RUN_CHANGED});
	for (struct range r = {.end = c->start}; r.end < c->end;) {
		const struct mark *m = first_mark(VIEW | SHARED, r.end, r.end + 1);
		int kind = !m ? SAVED_PLAIN : is_written_through(m) ? SAVED_SHARED : SAVED_FILE;
		r = (struct range){r.end, m ? min(m->end, c->end) : unmarked_until(VIEW | SHARED, r.end, c->end), c->prot, kind};
		set_range(&saved, r);
		adopt_pages(r);
	}
}

static void keep_for_drop(void *place, u64 size) { keep(FOR_DROP, place, size); }

void space_save(void) {
	each_view_variable(keep_for_runs);
	slots_save();
	show_ranges(keep_for_drop, &saved);
	show_ranges(keep_for_drop, &folded);
	show_ranges(keep_for_drop, &changes);
	EACH_RANGE(c, &changes, 0, UINT64_MAX) {
		if (c->kind >= RUN_CHANGED) fold_saved(c);
		else if (is_reservation(c)) fold_reservation(c);
		else fold_new(c);
	}
	view_restore();
}

void space_drop(void) {
	EACH_RANGE(c, &changes, 0, UINT64_MAX) {
		if (c->kind >= RUN_CHANGED || is_reservation(c)) continue;
		forget_pages(c->start, c->end);
		if (c->kind != RUN_REAL) take_back_recycled(c->start, c->end);
	}
}
