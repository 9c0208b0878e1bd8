// The memory that a run asks for. The heap and small mappings come from arenas,
// whose pages stay resident from run to run, since zeroing a page costs a
// fiftieth of faulting it in. What lies past an arena's end still faults.
#include <linux/resource.h>

#include "worker.h"

enum {
	SLOTS = 64,
	SLOT_SIZE = 1 << 20, // larger mappings are often barely touched, so zeroing them would be a loss
	SLOT_SPACING = 2 * SLOT_SIZE,
	HEAP_SIZE = 1 << 30,
	HEAP_RESIDENT = 4 << 20,
	MAX_MAPPINGS = 256,
};

struct arena {
	u64 base, size;
	u64 used;  // by this run
	u64 open;  // accessible
	u64 stale; // not known to be zero
	bool read_only;
	bool spoiled; // the run has changed its mapping
};

static struct arena heap, slots[SLOTS];
static u32 slots_touched;
static u64 start_brk, current_brk;
static u64 heap_peak, heap_floor; // of this run; the least peak of all runs, which stays open

static struct range { u64 start, end; } mappings[MAX_MAPPINGS]; // the kernel's
static u32 mapping_count;

static u64 headroom, released; // under the memory limit

static bool reserve(u64 start, u64 size, int placement) { return !failed(sys(mmap, start, size, PROT_NONE, MAP_ZEROS | placement, -1)); }

static void set_open(struct arena *a, u64 size) {
	if (size > a->open || a->read_only) need_room(!sys(mprotect, a->base, size, PROT_RW));
	if (size < a->open) sys(mprotect, a->base + size, a->open - size, PROT_NONE);
	a->open = size;
	a->read_only = false;
}

// resize leaves at least floor bytes open.
static void resize(struct arena *a, u64 size, u64 floor) {
	if (!a->spoiled) set_open(a, max(size, floor));
	else if (size > a->used) need_room(!sys(mprotect, a->base + a->used, size - a->used, PROT_RW));
	else reserve(a->base + size, a->used - size, MAP_FIXED);
	u64 dirty = min(size, a->stale);
	if (dirty > a->used) zero((void *)(a->base + a->used), dirty - a->used);
	a->stale = max(a->stale, max(size, a->open));
	a->used = size;
}

static void recycle(struct arena *a) {
	if (a->spoiled) {
		reserve(a->base, a->size, MAP_FIXED);
		*a = (struct arena){.base = a->base, .size = a->size};
	}
	a->used = 0;
}

static struct arena *arena_of(u64 addr) {
	if (addr - heap.base < heap.size) return &heap;
	return addr - SLOTS_BASE < SLOTS * SLOT_SPACING ? &slots[(addr - SLOTS_BASE) / SLOT_SPACING] : NULL;
}

static u64 address_space(void) {
	char text[32] = {0};
	long fd = sys(open, "/proc/self/statm", O_RDONLY), pages = 0;
	sys(read, fd, text, sizeof text - 1);
	sys(close, fd);
	for (char *c = text; *c >= '0'; c++) pages = pages * 10 + *c - '0';
	return pages * PAGE;
}

bool mappings_save(void) {
	// Our reservations would count against the limit, so we keep to it ourselves.
	struct rlimit limit;
	sys(getrlimit, RLIMIT_AS, &limit);
	headroom = limit.rlim_cur == RLIM_INFINITY ? -1ul : limit.rlim_cur - min(limit.rlim_cur, address_space());
	limit.rlim_cur = limit.rlim_max;
	sys(setrlimit, RLIMIT_AS, &limit);

	start_brk = current_brk = sys(brk, 0);
	heap.base = page_up(start_brk);
	for (u32 i = 0; i < SLOTS; i++) slots[i] = (struct arena){.base = SLOTS_BASE + i * SLOT_SPACING, .size = SLOT_SPACING};
	heap_floor = HEAP_RESIDENT;
	for (heap.size = HEAP_SIZE; heap.size >= PAGE && !reserve(heap.base, heap.size, MAP_FIXED_NOREPLACE);) heap.size /= 2;
	heap.size = page_down(heap.size);
	return reserve(SLOTS_BASE, SLOTS * SLOT_SPACING, MAP_FIXED_NOREPLACE);
}

void mappings_restore(void) {
	for (; mapping_count; mapping_count--) {
		struct range *m = &mappings[mapping_count - 1];
		sys(munmap, m->start, m->end - m->start);
	}
	while (slots_touched) recycle(&slots[--slots_touched]);
	recycle(&heap);
	heap_floor = min(heap_floor, heap_peak);
	set_open(&heap, heap_floor);
	if (heap.stale > HEAP_RESIDENT) {
		sys(madvise, heap.base + HEAP_RESIDENT, heap.stale - HEAP_RESIDENT, MADV_DONTNEED);
		heap.stale = HEAP_RESIDENT;
	}
	current_brk = start_brk;
	heap_peak = released = 0;
}

static bool within_limit(u64 more) {
	if (headroom == -1ul) return true;
	u64 used = heap.used;
	for (u32 i = 0; i < slots_touched; i++) used += slots[i].used;
	for (u32 i = 0; i < mapping_count; i++) used += mappings[i].end - mappings[i].start;
	return more <= headroom + released && used + more <= headroom + released;
}

static long set_brk(u64 addr) {
	if (addr < start_brk && !is_saved(addr, addr + 1)) return current_brk;
	u64 size = max(page_up(addr), heap.base) - heap.base;
	if (size > heap.used && !within_limit(size - heap.used)) return current_brk;
	if (size > heap.size) {
		// malloc comes here when mmap has refused, and the kernel would refuse again.
		long trial = sys(mmap, 0, size - heap.used, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		if (!failed(trial)) sys(munmap, trial, size - heap.used);
		need_room(failed(trial));
		return current_brk;
	}
	u64 regained = min(page_up(addr), heap.base); // after a trim below the start point's heap
	if (regained > page_up(current_brk)) zero((void *)page_up(current_brk), regained - page_up(current_brk));
	resize(&heap, size, min(heap_floor, heap.open));
	heap_peak = max(heap_peak, size);
	return current_brk = addr;
}

static void forget(u64 start, u64 end) {
	for (u32 i = mapping_count; i-- > 0;) {
		struct range m = mappings[i];
		if (m.end <= start || end <= m.start) continue;
		mappings[i] = mappings[--mapping_count];
		if (m.start < start) mappings[mapping_count++] = (struct range){m.start, start};
		if (end < m.end) mappings[mapping_count++] = (struct range){end, m.end};
	}
}

static long remember(long start, u64 size) {
	if (failed(start) || arena_of(start)) return start;
	forget(start, start + page_up(size));
	mappings[mapping_count++] = (struct range){start, start + page_up(size)};
	return start;
}

// prepare checks that the kernel may change a range, and returns the arena that it lies in, if any.
static struct arena *prepare(const struct call *c, u64 start, u64 size) {
	need_room(mapping_count + 4 <= MAX_MAPPINGS);
	struct arena *a = arena_of(start);
	u64 end = start + size;
	if (a && end <= a->base + a->size) {
		a->spoiled = true;
		return a;
	}
	bool overlaps_ours = (start < heap.base + heap.size && heap.base < end) || (start < ABI_AGENT_BASE + (1ul << 40) && ABI_AGENT_BASE < end);
	if (overlaps_ours || is_saved(start, end)) unsupported(c);
	return NULL;
}

static struct arena *take_slot(u64 size) {
	for (u32 i = 0; i < SLOTS && size && size <= SLOT_SIZE; i++) {
		if (slots[i].used) continue;
		slots_touched = max(slots_touched, i + 1);
		recycle(&slots[i]);
		resize(&slots[i], page_up(size), 0);
		return &slots[i];
	}
	return NULL;
}

long map_memory(const struct call *c, long fd) {
	u64 addr = c->arg[0], size = c->arg[1];
	int prot = c->arg[2], flags = c->arg[3];
	if (!(flags & MAP_FIXED) && !within_limit(size)) return -ENOMEM;
	if (!addr && prot == PROT_RW && (flags & ~(MAP_NORESERVE | MAP_POPULATE | MAP_STACK)) == (MAP_PRIVATE | MAP_ANONYMOUS)) {
		struct arena *slot = take_slot(size);
		if (slot) return slot->base;
	}
	if (flags & MAP_GROWSDOWN) unsupported(c);
	if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) prepare(c, addr, size);
	need_room(mapping_count + 4 <= MAX_MAPPINGS);
	return remember(sys(mmap, addr, size, prot, flags, fd, c->arg[5]), size);
}

// map_copy maps a file that only we hold. Its pages past the end fault, as the kernel's do.
long map_copy(const struct call *c, const u8 *data, u64 size) {
	u64 length = c->arg[1], offset = c->arg[5];
	int prot = c->arg[2], flags = c->arg[3];
	if (!length || offset % PAGE) return -EINVAL;
	if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) || offset >= size || length > SLOT_SIZE) unsupported(c);
	if (prot != PROT_READ && (prot != PROT_RW || flags & MAP_SHARED)) unsupported(c);
	if (!within_limit(length)) return -ENOMEM;
	size = min(size - offset, page_up(length));
	struct arena *slot = take_slot(size);
	need_room(slot);
	copy((void *)slot->base, data + offset, size);
	slot->used = page_up(length);
	if (prot == PROT_READ) slot->read_only = !sys(mprotect, slot->base, slot->open, prot);
	return slot->base;
}

static long unmap(const struct call *c, u64 start, u64 size) {
	struct arena *a = arena_of(start);
	if (a && a != &heap && start == a->base && size == a->used) {
		resize(a, 0, 0);
		return 0;
	}
	if (is_saved(start, start + size)) {
		saved_unmap(start, start + size);
		released += size;
		return 0;
	}
	if (prepare(c, start, size)) return reserve(start, size, MAP_FIXED) ? 0 : -ENOMEM;
	forget(start, start + size);
	return sys(munmap, start, size);
}

static long remap(const struct call *c) {
	u64 start = c->arg[0], size = page_up(c->arg[1]), wanted = page_up(c->arg[2]);
	int flags = c->arg[3];
	struct arena *a = arena_of(start);
	if (wanted > size && !within_limit(wanted - size)) return -ENOMEM;
	if (!a && !is_saved(start, start + max(size, 1))) {
		prepare(c, start, size);
		if (flags & MREMAP_DONTUNMAP || (flags & MREMAP_FIXED && prepare(c, c->arg[4], wanted))) unsupported(c);
		long moved = perform(c);
		if (!failed(moved)) forget(start, start + size);
		return remember(moved, wanted);
	}
	// What realloc does, to a whole slot or to memory from start-up.
	bool plain = a ? a != &heap && start == a->base && size == a->open && !a->spoiled && !a->read_only : is_saved_heap(start, start + size);
	if (!plain || flags != MREMAP_MAYMOVE || !size || !wanted) unsupported(c);
	if (a && wanted <= SLOT_SIZE) {
		resize(a, wanted, 0);
		return start;
	}
	released += size;
	long moved = map_memory(&(struct call){{0, wanted, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS}, __NR_mmap}, -1);
	released -= size;
	if (failed(moved)) return moved;
	copy((void *)moved, (void *)start, min(size, wanted));
	unmap(c, start, size);
	return moved;
}

long memory_call(const struct call *c) {
	u64 start = c->arg[0], size = page_up(c->arg[1]);
	switch (c->nr) {
	case __NR_brk:
		return set_brk(start);
	case __NR_shmat: // by a rewritten plug-in
		if (c->arg[1]) unsupported(c);
		prepare(c, 0, 0);
		return remember(perform(c), segment_size(c->arg[0]));
	case __NR_mremap: case __NR_munmap: case __NR_mprotect: case __NR_madvise:
		break;
	default:
		return process_call(c);
	}
	if (start % PAGE) return -EINVAL;
	if (c->nr == __NR_mremap) return remap(c);
	if (!size || start + size < start) unsupported(c);
	if (c->nr == __NR_munmap) return unmap(c, start, size);
	if (c->nr == __NR_madvise && c->arg[2] != MADV_DONTNEED) {
		if (c->arg[2] > MADV_FREE && c->arg[2] != MADV_HUGEPAGE && c->arg[2] != MADV_NOHUGEPAGE && c->arg[2] != MADV_DONTDUMP) unsupported(c);
		return 0; // only advice
	}
	if (!is_saved(start, start + size)) {
		prepare(c, start, size);
		return perform(c);
	}
	if (c->nr == __NR_mprotect) saved_protect(start, start + size, c->arg[2]);
	else saved_discard(start, start + size);
	return 0;
}
