// Guard pages that have contents. Each swap would have to open them, to copy or wipe them, and shut them again.
// So at the first they become dormant: their contents move to a mark, and come back only if the program opens them.
#include "mem.h"

// A guard is a page or two. Anything much larger is better left to the swap, which skips its empty pages.
enum { LARGEST_GUARD = 16 * PAGE };

static const struct range *next_guard(u64 start) {
	EACH_RANGE(c, &changes, start, UINT64_MAX)
		if (c->kind == RUN_PLAIN && c->prot == PROT_NONE && c->end - c->start <= LARGEST_GUARD) return c;
	return NULL;
}

static bool is_blank(struct range r) {
	while (r.start < r.end && is_zero_page((u8 *)r.start)) r.start += PAGE;
	return r.start == r.end;
}

// The mark's offset is the address of the copy.
static void put_to_sleep(struct range r) {
	struct bytes kept = {0};
	need_room(open_recycled(r.start, r.end, PROT_RW));
	if (!is_blank(r)) {
		need_room(bytes_reserve(&kept, r.end - r.start));
		copy(kept.data, (void *)r.start, r.end - r.start);
		zero((void *)r.start, r.end - r.start);
		add_mark(DORMANT, r.start, r.end, (struct view){.offset = (u64)kept.data});
	}
	need_room(open_recycled(r.start, r.end, PROT_NONE));
	set_range(&changes, (struct range){r.start, r.end, PROT_NONE, RUN_FRESH});
}

void make_guards_dormant(void) {
	for (const struct range *guard = next_guard(0); guard;) {
		struct range r = *guard;
		put_to_sleep(r);
		guard = next_guard(r.end);
	}
}

void wake_dormant(u64 start, u64 end) {
	for (const struct mark *m; (m = first_mark(DORMANT, start, end));) {
		u64 from = max(start, m->start), to = min(end, m->end);
		const u8 *kept = (u8 *)m->view.offset + (from - m->start);
		unmark(DORMANT, from, to);
		need_room(!protect(from, to, PROT_RW));
		copy((void *)from, kept, to - from);
	}
}
