// mmap and munmap.
#include "../fs/fs.h"
#include "../guest/hooks.h"
#include "mem.h"

enum { FIXED = MAP_FIXED | MAP_FIXED_NOREPLACE };

// A request for a mapping.
struct mapping {
	u64 start, size, offset;
	int prot, flags;
};

static bool is_shared(const struct mapping *m) { return (m->flags & MAP_TYPE) != MAP_PRIVATE; }

static long map_through_kernel(struct mapping m, int real) {
	m.flags &= ~MAP_LOCKED;
	if (is_space_saved) return map_real(m.start, m.size, m.prot, m.flags, real, m.offset);
	note_mappings_changed();
	if (m.flags & MAP_FIXED) forget_hooks(m.start, m.start + m.size);
	return sys(mmap, m.start, m.size, m.prot, m.flags, real, m.offset);
}

// is_kept_free reports whether a range is free for the program, though the real kernel has something there.
static bool is_kept_free(const struct mapping *m) {
	u64 end = m->start + m->size;
	if (end > ADDRESS_LIMIT || !is_free(m->start, end)) return false;
	if (is_in_slot(m->start)) return m->flags & FIXED || end <= slot_reach(m->start);
	bool is_plain = m->flags & MAP_ANONYMOUS && !is_shared(m);
	return is_in_heap(m->start) || is_for_guest(m->start, m->start + PAGE) || (piece_at(m->start, end).kind == RUN_HOLE && (is_plain || m->flags & FIXED));
}

// place chooses the address of a run's mapping, and sets MAP_FIXED unless it leaves the choice to the real kernel.
static void place(struct mapping *m) {
	if (!is_space_saved || (m->flags & FIXED) == MAP_FIXED) return;
	if (m->start && is_kept_free(m)) {
		m->flags = (m->flags & ~FIXED) | MAP_FIXED;
		return;
	}
	bool follows_hint = m->start && !is_in_slot(m->start) && piece_at(m->start, m->start + 1).kind == UNMAPPED;
	u64 slot = follows_hint || m->flags & (FIXED | MAP_32BIT | MAP_HUGETLB) ? 0 : take_slot(m->size);
	if (!slot) return;
	m->start = slot;
	m->flags |= MAP_FIXED;
}

// glibc maps a thread's stack and heap with no access, and opens part of each at once.
static bool is_opened_at_once(const struct mapping *m) {
	enum { THREAD_HEAP = 64 << 20 };
	bool is_heap = m->flags & MAP_NORESERVE && (m->size == THREAD_HEAP || m->size == 2ul * THREAD_HEAP);
	return m->prot == PROT_NONE && !m->start && !(m->flags & FIXED) && (m->flags & MAP_STACK || is_heap);
}

static long map_anonymous(struct mapping m) {
	bool is_to_be_opened = is_opened_at_once(&m);
	place(&m);
	if (!is_space_saved || (m.flags & FIXED) != MAP_FIXED || is_shared(&m) || m.flags & MAP_HUGETLB) return map_through_kernel(m, -1);
	if (is_to_be_opened) {
		reserve_slot(m.start, m.start + m.size);
		return (long)m.start;
	}
	if (m.prot & PROT_WRITE && !(m.flags & MAP_NORESERVE) && !may_commit(m.size)) return -ENOMEM;
	unmap(m.start, m.start + m.size);
	map_plain(m.start, m.start + m.size, m.prot & ANY_ACCESS);
	return (long)m.start;
}

long map_anywhere(u64 size) { return map_anonymous((struct mapping){0, size, 0, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS}); }

// glibc loads these when it first needs them. The executor can have that done once, with the program.
static void note_libc_module(const struct node *n) {
	bool is_module = starts_with(n->name, "libnss_") || starts_with(n->name, "libgcc_s.") || (is_emulator && n->parent && same_text(n->parent->name, "gconv"));
	if (is_module && n->origin && text_size(n->origin->path) < sizeof shared->notes.module) put_text((char *)shared->notes.module, n->origin->path);
}

// QEMU chooses each address of a 32-bit guest itself, within one reservation.
static bool is_reserved(const struct mapping *m) {
	struct range r = range_at(&saved, m->start, m->start + m->size);
	return is_emulator && m->flags & MAP_FIXED && r.kind == SAVED_EMPTY && r.end == m->start + m->size;
}

// The input is copied, which is several times as fast as mapping it. A copy cannot raise SIGBUS past its end.
static bool copy_input(const struct mapping *m, const struct node *n) {
	bool is_whole = !n->real && (u64)n->bytes.data - (u64)shared->inputs < sizeof shared->inputs && n->bytes.size == (u64)n->stat.st_size && m->offset + m->size <= page_up(n->bytes.size);
	if (is_whole && is_reserved(m)) unmap(m->start, m->start + m->size);
	return is_whole && (is_in_slot(m->start) || is_reserved(m)) && map_copy(m->start, m->start + m->size, m->prot & ANY_ACCESS, (struct bytes){n->bytes.data + m->offset, n->bytes.size - m->offset, 0});
}

static long map_regular(struct mapping m, struct file *f, struct view *view) {
	struct node *n = f->node;
	bool is_anywhere = !m.start && !(m.flags & FIXED), moves = can_write(f) && (is_shared(&m) || n->is_ours);
	need_contents(n, false);
	if (phase == STARTING && setup.start != ABI_START_AT_POINT && n->kind != REAL && (moves || n->is_ours)) {
		n->mapped_at = n->mapped_at ?: note_turning_point();
		view->turning_point = n->mapped_at;
	}
	place(&m);
	// The loader's mappings are many, and nothing writes to a library that is in use.
	view->node = n->kind == REAL || m.flags & MAP_DENYWRITE ? NULL : n;
	n->was_mapped |= view->node != NULL;
	view->is_parted = true;
	if (n->is_input && is_space_saved && !moves && (is_anywhere || is_reserved(&m)) && copy_input(&m, n)) return (long)m.start;
	if (is_space_saved && (m.prot & PROT_EXEC || is_emulator)) note_libc_module(n); // QEMU only reads its guest's code
	long real = real_contents(n, moves);
	view->is_parted = real != n->real;
	if (view->is_parted && (n->base || is_cached(n))) view->lasting_fd = (int)real;
	if (moves && is_shared(&m) && !view->is_parted) watch_writes(n);
	return failed(real) ? real : map_through_kernel(m, (int)real);
}

static bool may_write_through(const struct file *f) { return can_write(f) && !(f->node && f->node->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)); }

static long check_file(const struct mapping *m, const struct file *f) {
	enum {
		LEGACY = MAP_TYPE | MAP_FIXED | MAP_ANONYMOUS | MAP_DENYWRITE | MAP_EXECUTABLE | MAP_GROWSDOWN | MAP_LOCKED | MAP_NORESERVE | MAP_POPULATE |
			MAP_NONBLOCK | MAP_STACK | MAP_HUGETLB | MAP_32BIT | 0x80 /* MAP_ABOVE4G */ | MAP_HUGE_2MB | MAP_HUGE_1GB | MAP_UNINITIALIZED,
	};
	if (f->ops == &regular_ops && m->offset > INT64_MAX - m->size) return -EOVERFLOW;
	if ((m->flags & MAP_TYPE) == MAP_SHARED_VALIDATE && m->flags & ~LEGACY) return -EOPNOTSUPP;
	if (!can_read(f) || (is_shared(m) && m->prot & PROT_WRITE && !can_write(f))) return -EACCES;
	if (f->ops != &regular_ops && f->ops != &real_ops && !is_zero_device(f)) return -ENODEV;
	if (m->flags & MAP_GROWSDOWN) return -EINVAL;
	return is_shared(m) && m->prot & PROT_WRITE && !may_write_through(f) ? -EPERM : 0;
}

static long check_request(const struct mapping *m, const struct file *f) {
	int type = m->flags & MAP_TYPE;
	u64 end = m->start + m->size;
	if (m->flags & FIXED && is_ours(m->start, end)) need_real_kernel();
	if (m->flags & MAP_FIXED_NOREPLACE && is_space_saved && !is_free(m->start, end)) return -EEXIST;
	if (m->flags & MAP_FIXED) need_unsealed(m->start, end);
	if (m->flags & MAP_LOCKED && !may_lock(0)) return -EPERM;
	if (is_locked_at_once(m->flags) && !may_lock(m->size)) return -EAGAIN;
	if (type != MAP_PRIVATE && type != MAP_SHARED && !(f && type == MAP_SHARED_VALIDATE)) return -EINVAL;
	long error = f ? check_file(m, f) : 0;
	if (error) return error;
	if (m->flags & MAP_GROWSDOWN && type == MAP_PRIVATE) need_real_kernel();
	return may_map(m->flags & MAP_FIXED ? m->start : 0, m->size, m->prot & PROT_WRITE && !is_shared(m)) ? 0 : -ENOMEM;
}

static long map(struct mapping m, struct file *f, struct view *view) {
	if (f && f->ops == &regular_ops) return map_regular(m, f, view);
	if (f && f->ops == &real_ops) {
		need_fork();
		place(&m);
		return map_through_kernel(m, f->real);
	}
	if (f) m.flags = (m.flags & ~MAP_TYPE) | MAP_ANONYMOUS | (is_shared(&m) && can_write(f) ? MAP_SHARED : MAP_PRIVATE);
	m.offset = 0;
	return map_anonymous(m);
}

long map_memory(u64 start, u64 size, int prot, int flags, struct file *f, u64 offset) {
	if (!size || (f && flags & MAP_HUGETLB)) return -EINVAL;
	if (size > ADDRESS_LIMIT || (flags & FIXED && start > ADDRESS_LIMIT - page_up(size))) return -ENOMEM;
	if (flags & FIXED && start % PAGE) return -EINVAL;
	struct mapping m = {page_down(start), page_up(size), offset, prot, flags};
	struct view view = {.offset = offset};
	long mapped = check_request(&m, f) ?: map(m, f, &view);
	if (failed(mapped)) return mapped;
	u32 kinds = (f && !is_zero_device(f) ? VIEW : 0) | (is_shared(&m) ? SHARED : 0) | (f && is_shared(&m) && !may_write_through(f) ? READ_ONLY : 0);
	if (flags & MAP_FIXED) unmark(ALL_MARKS, mapped, mapped + m.size);
	// The libraries of a saved point are known for files without a mark.
	if (kinds && !((phase == STARTING || is_loading) && flags & MAP_DENYWRITE)) add_mark(kinds, mapped, mapped + m.size, view);
	if (is_locked_at_once(flags)) add_mark(LOCKED, mapped, mapped + m.size, (struct view){0});
	return mapped;
}

long sys_mmap(u64 start, u64 size, int prot, int flags, int fd, u64 offset) {
	return offset % PAGE ? -EINVAL : map_memory(start, size, prot, flags, flags & MAP_ANONYMOUS ? NULL : file_of(fd), offset);
}

void remove_mappings(u64 start, u64 end) {
	if (is_ours(start, end)) need_real_kernel();
	need_unsealed(start, end);
	unmark(ALL_MARKS, start, end);
	if (is_space_saved) return unmap(start, end);
	forget_hooks(start, end);
	note_mappings_changed();
	sys(munmap, start, end - start);
}

long sys_munmap(u64 start, u64 size) {
	u64 end = end_of(start, size, -EINVAL);
	if (!size) return -EINVAL;
	remove_mappings(start, end);
	detach_segments(start, end);
	return 0;
}
