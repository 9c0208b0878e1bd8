// The memory calls.
#include "../fs/fs.h"
#include "mem.h"

#define ADDRESS_LIMIT ((1ul << 47) - PAGE)
enum { ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC, FIXED = MAP_FIXED | MAP_FIXED_NOREPLACE };

// A request for a mapping.
struct mapping {
	u64 start, size, offset;
	int prot, flags;
};

static bool is_ours(u64 start, u64 end) { return start < AGENT_END && end > ABI_AGENT_BASE && !(is_in_slot(start) && is_in_slot(end - 1)); }

// Until the space is saved its calls are real, but must keep off the agent and tell it when code goes.
static long perform_unsaved(u64 start, u64 size) {
	if (size && is_ours(start, start + size)) return -ENOMEM;
	forget_hooks(start, start + size);
	note_mappings_changed();
	return perform_call();
}

static long map_through_kernel(struct mapping m, int real) {
	if (!is_space_saved) {
		note_mappings_changed();
		if (m.flags & MAP_FIXED) forget_hooks(m.start, m.start + m.size);
		return sys(mmap, m.start, m.size, m.prot, m.flags, real, m.offset);
	}
	return map_real(m.start, m.size, m.prot, m.flags, real, m.offset);
}

// place chooses the address of a run's mapping, and sets MAP_FIXED unless it leaves the choice to the real kernel.
static long place(struct mapping *m) {
	if (m->flags & MAP_FIXED_NOREPLACE) {
		if (!is_free(m->start, m->start + m->size)) return -EEXIST;
		if (is_in_slot(m->start) || is_in_heap(m->start) || piece_at(m->start, m->start + 1).kind == RUN_HOLE) m->flags = (m->flags & ~FIXED) | MAP_FIXED;
	}
	if (m->flags & MAP_FIXED) return 0;
	if (!within_limit(m->size)) return -ENOMEM;
	bool follows_hint = m->start && !is_in_slot(m->start) && piece_at(m->start, m->start + 1).kind == UNMAPPED;
	u64 slot = follows_hint || m->flags & (FIXED | MAP_32BIT | MAP_HUGETLB) ? 0 : take_slot(m->size);
	if (!slot) return 0;
	m->start = slot;
	m->flags |= MAP_FIXED;
	return 0;
}

// glibc maps a thread's stack and heap with no access, and opens part of each at once.
static bool is_opened_at_once(const struct mapping *m) {
	enum { THREAD_HEAP = 64 << 20 };
	bool is_heap = m->flags & MAP_NORESERVE && (m->size == THREAD_HEAP || m->size == 2ul * THREAD_HEAP);
	return m->prot == PROT_NONE && !(m->flags & FIXED) && (m->flags & MAP_STACK || is_heap);
}

static long map_anonymous(struct mapping m) {
	bool is_to_be_opened = is_opened_at_once(&m);
	long error = is_space_saved ? place(&m) : 0;
	if (error) return error;
	if (!is_space_saved || !(m.flags & MAP_FIXED) || (m.flags & MAP_TYPE) != MAP_PRIVATE) return map_through_kernel(m, -1);
	if (is_to_be_opened) {
		reserve_slot(m.start, m.start + m.size);
		return (long)m.start;
	}
	unmap(m.start, m.start + m.size);
	return map_plain(m.start, m.start + m.size, m.prot & ANY_ACCESS) ? (long)m.start : -ENOMEM;
}

// glibc loads these when it first needs them. The executor can have that done once, with the program.
static void note_libc_module(const struct node *n) {
	bool is_module = starts_with(n->name, "libnss_") || starts_with(n->name, "libgcc_s.");
	if (is_module && n->origin && text_size(n->origin->path) < sizeof shared->notes.module) put_text((char *)shared->notes.module, n->origin->path);
}

static long map_file(struct mapping m, struct file *f) {
	bool is_shared = (m.flags & MAP_TYPE) != MAP_PRIVATE, is_anywhere = !m.start && !(m.flags & FIXED);
	struct node *n = f->node;
	if (!can_read(f) || (is_shared && m.prot & PROT_WRITE && !can_write(f))) return -EACCES;
	if (f->ops == &real_ops) need_fork();
	else if (f->ops != &regular_ops) return -ENODEV;
	if (n == input_node) need_input();
	long error = is_space_saved ? place(&m) : 0;
	if (error) return error;
	// The input is copied, which is several times as fast as mapping it.
	bool writes = is_shared && can_write(f);
	if (n == input_node && !writes && !n->real && is_anywhere && is_in_slot(m.start) && n->bytes.data == input.data && n->bytes.size == size_of(n)) {
		u64 skipped = min(m.offset, n->bytes.size);
		if (map_copy(m.start, m.start + m.size, m.prot & ANY_ACCESS, (struct bytes){n->bytes.data + skipped, n->bytes.size - skipped, 0})) return (long)m.start;
	}
	if (writes && f->ops == &regular_ops) note_shared_mapping(n);
	if (is_space_saved && m.prot & PROT_EXEC && f->ops == &regular_ops) note_libc_module(n);
	long real = f->ops == &real_ops ? f->real : real_contents(n, writes);
	return failed(real) ? real : map_through_kernel(m, (int)real);
}

long sys_mmap(u64 start, u64 size, int prot, int flags, int fd, u64 offset) {
	if (offset % PAGE) return -EINVAL;
	struct file *f = flags & MAP_ANONYMOUS ? NULL : file_of(fd);
	if (!size || !(flags & (MAP_SHARED | MAP_PRIVATE)) || (flags & FIXED && start % PAGE)) return -EINVAL;
	if (size > ADDRESS_LIMIT || (flags & FIXED && (start > ADDRESS_LIMIT - size || is_ours(start, start + size)))) return -ENOMEM;
	struct mapping m = {page_down(start), page_up(size), offset, prot, flags};
	if (f && !is_zero_device(f)) return map_file(m, f);
	m.flags |= MAP_ANONYMOUS;
	m.offset = 0;
	return map_anonymous(m);
}

static void check_range(u64 start, u64 size, long too_far) {
	if (start % PAGE) fail_call(-EINVAL);
	if (size > ADDRESS_LIMIT || start > ADDRESS_LIMIT - size) fail_call(too_far);
}

long sys_munmap(u64 start, u64 size) {
	check_range(start, size, -EINVAL);
	if (!size) return -EINVAL;
	if (!is_space_saved) return perform_unsaved(start, size);
	unmap(start, start + page_up(size));
	return 0;
}

long sys_mprotect(u64 start, u64 size, int prot) {
	check_range(start, size, -ENOMEM);
	if (!is_space_saved) return perform_unsaved(start, 0);
	if (prot & ~(ANY_ACCESS | PROT_GROWSDOWN | PROT_SEM)) return -EINVAL;
	return protect(start, start + page_up(size), prot & ANY_ACCESS);
}

long sys_madvise(u64 start, u64 size, int advice) {
	enum { NEAR = 64 << 10 };
	check_range(start, size, -EINVAL);
	u64 end = start + page_up(size);
	// A run is a fork too, so these would take effect in it. Guard regions are refused as by an older kernel.
	if (advice == MADV_DONTFORK || advice == MADV_DOFORK) return 0;
	if (advice == MADV_WIPEONFORK || advice < 0 || advice > MADV_COLLAPSE || (advice > MADV_DONTNEED && advice < MADV_FREE)) return -EINVAL;
	if (!is_space_saved) return advice == MADV_FREE ? 0 : perform_call();
	// A thread that ends drops the stack below it, which nothing will read.
	if (advice == MADV_DONTNEED && current->regs.rsp - end < NEAR && size > NEAR) return 0;
	if (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED) return discard(start, end);
	if (advice != MADV_REMOVE) return is_mapped(start, end) ? 0 : -ENOMEM;
	if (piece_at(start, end).kind != RUN_REAL) need_fork();
	return perform_call();
}

static long remap_real(struct range from, u64 new_size, int flags, u64 target) {
	if (flags & MREMAP_FIXED) {
		if (is_ours(target, target + new_size)) return -EINVAL;
		need_unsaved(target, target + new_size);
		unmap(target, target + new_size);
	}
	long moved = perform_call();
	if (failed(moved)) return moved;
	if (!(flags & MREMAP_DONTUNMAP) && from.end > from.start) forget_real(from.start, from.end);
	return note_real(moved, new_size, from.prot);
}

// The real kernel nearly always moves a mapping that grows, which is what shows a stale pointer.
// Moving is a copy here, so a run that has copied this much grows its mappings in place where it can.
enum { MOVING_BUDGET = 4 << 20 };
static STATE u64 bytes_moved;

static long grow(struct range from, u64 new_size, int flags) {
	u64 size = from.end - from.start, new_end = from.start + new_size;
	bool fits = new_end <= slot_limit(from.start) && is_free(from.end, new_end);
	if (fits && (!(flags & MREMAP_MAYMOVE) || bytes_moved > MOVING_BUDGET)) return map_plain(from.end, new_end, from.prot) ? (long)from.start : -ENOMEM;
	if (!(flags & MREMAP_MAYMOVE)) return -ENOMEM;
	charge(-(long)size); // the old and the new do not count together
	long moved = map_anonymous((struct mapping){0, new_size, 0, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS});
	charge((long)size);
	if (failed(moved)) return moved;
	copy((void *)moved, (void *)from.start, size);
	bytes_moved += size;
	unmap(from.start, from.end);
	return moved;
}

long sys_mremap(u64 start, u64 size, u64 new_size, int flags, u64 target) {
	check_range(start, size, -EINVAL);
	if (!new_size || new_size > ADDRESS_LIMIT || flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP)) return -EINVAL;
	if (flags && !(flags & MREMAP_MAYMOVE)) return -EINVAL;
	if (!is_space_saved) return perform_unsaved(start, size);
	size = page_up(size);
	new_size = page_up(new_size);
	struct range from = piece_at(start, start + max(size, 1));
	if (!is_mapped(start, start + max(size, 1))) return -EFAULT;
	from.end = start + size;
	if (new_size > size && !within_limit(new_size - size)) return -ENOMEM;
	bool is_simple = flags <= MREMAP_MAYMOVE && size;
	if (is_simple && new_size <= size) {
		unmap(start + new_size, from.end);
		return (long)start;
	}
	bool is_anonymous = from.kind == RUN_PLAIN || range_at(&saved, start, start + 1).kind == SAVED_PLAIN;
	if (is_simple && is_anonymous && from.prot == PROT_RW) return grow(from, new_size, flags);
	if (from.kind != RUN_REAL) need_fork();
	return remap_real(from, new_size, flags, target);
}

long sys_brk(u64 addr) { return is_space_saved ? set_break(addr) : perform_call(); }

// Whether a page is in memory would differ from run to run, so every mapped one is said to be.
long sys_mincore(u64 start, u64 size, u8 *out) {
	check_range(start, size, -ENOMEM);
	if (!is_space_saved) return perform_call();
	if (!is_mapped(start, start + page_up(size))) return -ENOMEM;
	for (u64 i = 0; i < page_up(size) / PAGE; i++) out[i] = 1;
	return 0;
}

// Some programs ask msync whether an address is mapped.
long sys_msync(u64 start, u64 size, int flags) {
	check_range(start, size, -ENOMEM);
	if (flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC) || (flags & MS_ASYNC && flags & MS_SYNC)) return -EINVAL;
	if (!is_space_saved) return sys(msync, start, size, MS_ASYNC);
	return is_mapped(start, start + page_up(size)) ? 0 : -ENOMEM;
}

// A rewritten plug-in attaches the fuzzer's segments as it loads. Any other segment is the machine's.
static bool is_fuzzers(int id) { return id == setup.segments[0] || id == setup.segments[1]; }

long sys_shmat(int id, u64 start) {
	if (!is_fuzzers(id) || start) need_fork();
	counters_unwatched();
	return is_space_saved ? note_real(perform_call(), segment_size(id), PROT_RW) : perform_call();
}

long sys_shmctl(int id, int, void *out) {
	enum { STATUS_SIZE = 112 };
	if (is_fuzzers(id)) writable(out, STATUS_SIZE);
	else need_fork();
	return perform_call();
}
