// What is true of some of a process's addresses beside their protection. Few have any mark, so they are a list.
#include "../task/task.h"
#include "mem.h"

STATE struct mark *marks;

static void add_copy(const struct mark *model, u64 start, u64 end, long distance, const struct space *space) {
	struct mark *m = NEW(struct mark);
	*m = (struct mark){marks, space, start + distance, end + distance, model->kinds, model->view};
	m->view.offset += start - model->start;
	marks = m;
}

void add_mark(u32 kinds, u64 start, u64 end, struct view view) {
	if (start < end) add_copy(&(struct mark){.start = start, .kinds = kinds, .view = view}, start, end, 0, this_space);
}

static bool meets(const struct mark *m, u32 kinds, u64 start, u64 end) { return m->start < end && start < m->end && m->kinds & kinds && m->space == this_space; }

// It also drops the marks of spaces that have ended.
void unmark(u32 kinds, u64 start, u64 end) {
	struct mark *cut = NULL;
	for (struct mark **link = &marks, *m; start < end && (m = *link);) {
		if (!meets(m, kinds, start, end) && m->space->process_count) {
			link = &m->next;
			continue;
		}
		*link = m->next;
		m->next = cut;
		cut = m;
	}
	for (struct mark *m; (m = cut);) {
		if (m->space == this_space && m->start < start) add_copy(m, m->start, start, 0, this_space);
		if (m->space == this_space && m->end > end) add_copy(m, end, m->end, 0, this_space);
		cut = m->next;
		DELETE(m);
	}
}

const struct mark *first_mark(u32 kinds, u64 start, u64 end) {
	const struct mark *first = NULL;
	for (const struct mark *m = marks; m && start < end; m = m->next)
		if (meets(m, kinds, start, end) && (!first || m->start < first->start)) first = m;
	return first;
}

u64 unmarked_until(u32 kinds, u64 start, u64 end) {
	const struct mark *m = first_mark(kinds, start, end);
	return m ? max(start, m->start) : end;
}

u64 marked_size(u32 kinds, u64 start, u64 end) {
	u64 size = 0;
	for (const struct mark *m = marks; m; m = m->next)
		if (meets(m, kinds, start, end)) size += min(end, m->end) - max(start, m->start);
	return size;
}

void move_marks(u64 start, u64 size, u64 target, u64 new_size, bool stays) {
	// They wait above every address meanwhile, since the two ranges may be the same.
	const u64 aside = 1ul << 48, end = start + min(max(size, PAGE), new_size);
	for (const struct mark *m = marks; m; m = m->next)
		if (meets(m, ALL_MARKS, start, end)) add_copy(m, max(start, m->start), m->end >= end ? start + new_size : m->end, (long)(aside + target - start), this_space);
	unmark(stays ? LOCKED : ALL_MARKS, start, start + size);
	unmark(ALL_MARKS, target, target + new_size);
	for (struct mark *m = marks; m; m = m->next)
		if (m->start >= aside) m->start -= aside, m->end -= aside;
}

void pass_marks(const struct space *child) {
	unmark(0, 0, 1); // those of ended spaces, which would pile up in a program that forks often
	for (const struct mark *m = marks; m; m = m->next)
		if (m->space == this_space && !(m->kinds & LOCKED)) add_copy(m, m->start, m->end, 0, child);
}

const struct mark *lasting_marks(void) {
	struct mark *list = NULL;
	for (const struct mark *m = marks; m; m = m->next) {
		if (m->space != this_space) continue;
		struct mark *kept = allocate_cached(sizeof *kept);
		*kept = *m;
		kept->next = list, list = kept;
	}
	return list;
}

void adopt_marks(const struct mark *list, const struct space *space) {
	for (const struct mark *m = list; m; m = m->next) add_copy(m, m->start, m->end, 0, space);
}

void obey_fork_marks(void) {
	for (const struct mark *m; (m = first_mark(NOT_FORKED, 0, ADDRESS_LIMIT));) remove_mappings(m->start, m->end);
	for (const struct mark *m = marks; m; m = m->next)
		if (meets(m, WIPED_ON_FORK, 0, ADDRESS_LIMIT)) is_space_saved ? discard(m->start, m->end) : sys(madvise, m->start, m->end - m->start, MADV_DONTNEED);
}
