// mremap. Anonymous memory is moved by copying it, and the real kernel moves the rest.
#include "../fs/fs.h"
#include "../guest/hooks.h"
#include "mem.h"

// A run that has copied this much grows its mappings in place where their slots have room.
enum { MOVING_BUDGET = 4 << 20 };
static STATE u64 bytes_moved;

struct request {
	u64 start, size, new_size, target;
	int flags, prot;
};

static long remap_real(const struct request *r) {
	const struct mark *view = first_mark(VIEW, r->start, r->start + 1);
	int kind = piece_at(r->start, r->start + 1).kind;
	if (kind == RUN_COPY || kind == SAVED_OTHER) need_real_kernel();
	if (view && view->view.is_own_copy) need_views_to_follow(view->view.node, true);
	if (kind != RUN_REAL) need_fork();
	if (r->flags & MREMAP_FIXED) need_unsaved(r->target, r->target + r->new_size);
	long moved = sys(mremap, r->start, r->size, r->new_size, r->flags, r->target);
	if (failed(moved)) return moved;
	if (!(r->flags & MREMAP_DONTUNMAP) && r->size) forget_real(r->start, r->start + r->size);
	return note_real(moved, r->new_size, r->prot);
}

// The real kernel puts a new mapping right below another, so it can grow only into what has since been unmapped.
// Otherwise it moves, which is what shows a stale pointer.
static bool grow_in_place(const struct request *r) {
	u64 end = r->start + r->size, new_end = r->start + r->new_size;
	if (new_end > ADDRESS_LIMIT || !is_free(end, new_end)) return false;
	if (is_in_slot(r->start) && new_end > slot_reach(r->start)) {
		if (!(r->flags & MREMAP_MAYMOVE) && has_unmapped()) need_real_kernel();
		if (!(r->flags & MREMAP_MAYMOVE) || bytes_moved <= MOVING_BUDGET || new_end > slot_limit(r->start)) return false;
	}
	if (!is_in_slot(r->start) && !is_in_heap(end) && !is_for_guest(end, end + PAGE) && !is_really_free(end, new_end)) return false;
	map_plain(end, new_end, r->prot);
	return true;
}

// QEMU names a new place each time that a guest's mapping grows. Past the budget that is a real mapping, which the real kernel then moves.
static long move_anonymous(const struct request *r) {
	u64 end = r->start + r->size;
	long moved = (long)r->target;
	if (r->flags & MREMAP_FIXED && is_emulator && bytes_moved + r->size > MOVING_BUDGET / 2) moved = map_real(r->target, r->new_size, PROT_RW, MAP_ZEROS | MAP_FIXED, -1, 0);
	else if (r->flags & MREMAP_FIXED) map_plain(r->target, r->target + r->new_size, PROT_RW);
	else moved = map_anywhere(r->new_size);
	if (failed(moved)) return moved;
	if (!(r->prot & PROT_READ)) protect(r->start, end, PROT_READ);
	bytes_moved += copy_pages(r->start, end, moved);
	protect(moved, moved + r->new_size, r->prot);
	unmap(r->start, end);
	if (r->flags & MREMAP_DONTUNMAP) map_plain(r->start, end, r->prot);
	return moved;
}

// is_one_mapping reports whether the real kernel would have a single mapping for a range.
static bool is_one_mapping(u64 start, u64 end, int prot) {
	EACH_PIECE(p, start, end)
		if (p.prot != prot || !is_mapped(p.start, p.end)) return false;
	for (u32 kind = 1; kind < DORMANT; kind *= 2)
		if (marked_size(kind, start, end) % (end - start)) return false;
	return true;
}

static long remap_saved_space(const struct request *r) {
	u64 end = r->start + max(r->size, PAGE);
	if (!is_one_mapping(r->start, end, r->prot)) {
		if (r->flags & MREMAP_FIXED && r->size == r->new_size) need_real_kernel(); // newer kernels move them all
		return -EFAULT;
	}
	if (!r->size && !first_mark(SHARED, r->start, end)) return -EINVAL;
	struct range first = piece_at(r->start, end);
	bool is_large = first.kind == RUN_REAL && first.end == end && (r->size > MOVING_BUDGET || is_emulator);
	if (is_large || anonymous_until(r->start, end) != end) return remap_real(r);
	if (r->prot & PROT_WRITE && !may_commit(r->new_size - r->size)) return -ENOMEM;
	if (r->flags <= MREMAP_MAYMOVE && grow_in_place(r)) return (long)r->start;
	return r->flags & MREMAP_MAYMOVE ? move_anonymous(r) : -ENOMEM;
}

static long remap_unsaved(const struct request *r) {
	forget_hooks(r->start, r->start + r->size);
	note_mappings_changed();
	return sys(mremap, r->start, r->size, r->new_size, r->flags, r->target);
}

static bool is_valid(const struct request *r) {
	if (r->flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP) || r->start % PAGE || !r->new_size || r->new_size > ADDRESS_LIMIT) return false;
	if (r->flags <= MREMAP_MAYMOVE) return true;
	if (!(r->flags & MREMAP_MAYMOVE) || r->target % PAGE || r->target > ADDRESS_LIMIT - r->new_size) return false;
	return (r->size == r->new_size || !(r->flags & MREMAP_DONTUNMAP)) && (r->start + r->size <= r->target || r->target + r->new_size <= r->start);
}

static bool is_there(u64 start) { return is_space_saved ? is_mapped(start, start + 1) : !is_ours(start, start + 1) && !sys(msync, start, PAGE, MS_ASYNC); }

long sys_mremap(u64 start, u64 size, u64 new_size, int flags, u64 target) {
	struct request r = {start, page_up(size), page_up(new_size), target, flags, PROT_RW};
	if (!is_valid(&r)) return -EINVAL;
	if (start >= ADDRESS_LIMIT || !is_there(start)) return -EFAULT;
	if (r.size > ADDRESS_LIMIT - start) return -EINVAL;
	need_unsealed(start, start + max(r.size, 1));
	// A second mapping of shared memory would part from the first at the start point.
	if (!r.size || (flags & MREMAP_DONTUNMAP && first_mark(SHARED, start, start + 1))) need_input();
	if (flags & MREMAP_FIXED) remove_mappings(target, target + r.new_size);
	if (r.new_size < r.size) remove_mappings(start + r.new_size, start + r.size);
	r.size = min(r.size, r.new_size);
	if (r.size == r.new_size && flags <= MREMAP_MAYMOVE) return (long)start;
	if (is_space_saved) r.prot = piece_at(start, start + 1).prot;
	u64 more = flags & MREMAP_DONTUNMAP ? r.size : r.new_size - r.size;
	if (first_mark(LOCKED, start, start + 1) && !may_lock(r.new_size - r.size)) return -EAGAIN;
	if (more && !may_map(0, more, r.prot & PROT_WRITE && !first_mark(SHARED, start, start + 1))) return -ENOMEM;
	long moved = is_space_saved ? remap_saved_space(&r) : remap_unsaved(&r);
	if (!failed(moved)) move_marks(start, r.size, moved, r.new_size, flags & MREMAP_DONTUNMAP);
	return moved;
}
