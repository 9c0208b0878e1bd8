// Mappings of files. One follows its file only while both are the same memfd, which is not so
//   - for a host's file and for the input, which are moved to one only if the program may write to them;
//   - for start-up's in a run, since the snapshot puts the mapping and the file back each in its own way.
// A run that could tell starts again from before the mapping was made, or goes to the real kernel.
#include "../fs/fs.h"
#include "mem.h"

#define EACH_VIEW(m) \
	for (struct mark *m = marks; m; m = m->next) \
		if (m->kinds & VIEW && m->view.node && m->space->process_count)

// A mapping of start-up's that no run can do without making for itself.
static const struct mark *entangled;

static NORETURN void need_remade(const struct view *v) {
	if (v->turning_point) stop_run(ABI_STOP_NEEDS_PARENT, v->turning_point);
	need_real_kernel();
}

void need_views_to_follow(const struct node *n, bool changes) {
	EACH_VIEW(m)
		if (m->view.node == n && (m->view.is_own_copy || (changes && m->view.is_parted))) need_remade(&m->view);
}

bool has_writing_view(const struct node *n) {
	EACH_VIEW(m)
		if (m->view.node == n && is_written_through(m)) return true;
	return false;
}

static bool has_twin(const struct mark *m) {
	EACH_VIEW(other) {
		bool overlaps = other->view.offset < m->view.offset + (m->end - m->start) && m->view.offset < other->view.offset + (other->end - other->start);
		if (other != m && other->space == m->space && other->view.node == m->view.node && overlaps) return true;
	}
	return false;
}

static bool passes_end(const struct mark *m, u64 file_size) { return m->view.offset + (m->end - m->start) > page_up(file_size); }

bool can_save_views(u64 start, u64 end) {
	for (const struct mark *m; (m = first_mark(SHARED, start, end)); start = m->end) {
		if (!is_written_through(m) || !(m->kinds & VIEW)) continue;
		if (!m->view.node || m->view.is_parted || has_twin(m) || passes_end(m, size_of(m->view.node))) return false;
	}
	return true;
}

void views_at_start_point(void) {
	EACH_VIEW(m) {
		if (m->space != this_space) {
			m->view.node = NULL; // its process is left behind
			continue;
		}
		m->view.is_parted = true;
		EACH_RANGE(r, &saved, m->start, m->end) m->view.is_own_copy |= r->kind == SAVED_SHARED;
		bool is_earlier = !entangled || m->view.turning_point < entangled->view.turning_point;
		if (m->view.is_own_copy && is_earlier && (passes_end(m, m->view.node->stat.st_size) || has_twin(m))) entangled = m;
	}
}

void need_separate_views(void) {
	if (entangled) need_remade(&entangled->view);
}
