// Restores the memory that the program had at the start point. All of it is
// write-protected. The first write to a page saves it and makes it hot: writable,
// and restored after every run. So the cost follows what runs write, on any kernel.
#include <linux/resource.h>

#include "worker.h"

enum {
	MAX_REGIONS = 4096,
	MAX_HOT = 1 << 18,
	MAX_CHANGES = 64,
	// Checking a page costs about 1/200 of learning it again, so one that has
	// been clean for this many runs is protected again.
	IDLE_RUNS = 256,
	// The most that a run can make writable or discard. Larger ranges that it
	// unmaps stay readable, since protecting them would cost more than the run.
	MAX_CHANGED = 4 << 20,
};

static struct mapping regions[MAX_REGIONS];
static u32 region_count;

static struct hot {
	u8 *page;
	u64 last_dirty;
} hot[MAX_HOT];
static u32 hot_count, pinned_count;
static u64 runs;

// A change is a part of one region whose protection this run has set.
static struct change {
	u64 start, end;
	int prot;     // the region's
	bool applied; // to the real mapping
	u8 *contents; // if it became writable
} changes[MAX_CHANGES];
static u32 change_count;
static u8 changed_contents[MAX_CHANGED];
static u64 changed_size;

static u8 *saved_copy(u32 index) { return (u8 *)SAVED_BASE + index * PAGE; }

// first_region returns the first region that ends after addr.
static struct mapping *first_region(u64 addr) {
	u32 low = 0, high = region_count;
	while (low < high) {
		u32 middle = (low + high) / 2;
		if (regions[middle].end <= addr) low = middle + 1;
		else high = middle;
	}
	return &regions[low];
}

#define EACH_REGION(r, from, to) for (struct mapping *r = first_region(from); r < regions + region_count && r->start < (to); r++)

bool is_saved(u64 start, u64 end) {
	EACH_REGION(r, start, end) return true;
	return false;
}

static bool is_changed(u64 addr) {
	for (u32 i = 0; i < change_count; i++)
		if (changes[i].start <= addr && addr < changes[i].end) return true;
	return false;
}

bool is_saved_code(u64 addr) {
	enum { MARGIN = 16 };
	EACH_REGION(r, addr, addr + 1)
		return r->prot == (PROT_READ | PROT_EXEC) && !r->is_shared && !r->is_kernels && addr + MARGIN < r->end && !is_changed(addr);
	return false;
}

static bool is_watched(const struct mapping *r) { return r->prot & PROT_WRITE && !r->is_shared; }
static int watching(int prot) { return prot & PROT_WRITE ? (prot & ~PROT_WRITE) | PROT_READ : prot; }

bool pages_track(u64 addr) {
	u8 *page = (u8 *)page_down(addr);
	EACH_REGION(r, addr, addr + 1) {
		if (!is_watched(r) || is_changed(addr)) break;
		need_room(hot_count < MAX_HOT && !sys(mprotect, page, PAGE, r->prot));
		copy(saved_copy(hot_count), page, PAGE);
		hot[hot_count++] = (struct hot){page, runs};
		return true;
	}
	return false;
}

void writable(long addr, u64 size) {
	for (u64 at = addr; addr && at < addr + size; at = page_down(at) + PAGE) __asm__ volatile("orb $0, %0" : "+m"(*(u8 *)at));
}

static void add_region(const struct mapping *m) {
	if (region_count < MAX_REGIONS) copy(&regions[region_count++], m, sizeof *m);
}

// The kernel grows a stack only from a writable end, so the rest of it is mapped now.
static void complete_stack(struct mapping *stack) {
	enum { UNLIMITED_STACK = 256 << 20, GUARD = 1 << 20 };
	struct rlimit limit;
	sys(getrlimit, RLIMIT_STACK, &limit);
	u64 bottom = max(stack->end - page_down(min(limit.rlim_cur, UNLIMITED_STACK)), stack[-1].end + GUARD);
	if (bottom < stack->start && !failed(sys(mmap, bottom, stack->start - bottom, PROT_READ, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1)))
		stack->start = bottom;
}

static bool watch(const struct mapping *r, u64 start, u64 end) { return start >= end || !sys(mprotect, start, end - start, watching(r->prot)); }

bool pages_list(void) { return each_mapping(add_region) && region_count < MAX_REGIONS; }

bool pages_save(void) {
	if (failed(sys(mmap, SAVED_BASE, MAX_HOT * PAGE, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1))) return false;
	// The kernel writes to glibc's rseq area, beside the thread block, whenever
	// it preempts us. So those pages must never be protected, even for a moment.
	enum { BEFORE_BLOCK = 0x800, AFTER_BLOCK = 0x940 };
	u64 block = 0;
	sys(arch_prctl, ARCH_GET_FS, &block);
	u64 pinned = block ? page_down(block - BEFORE_BLOCK) : 0, pinned_end = block ? page_up(block + AFTER_BLOCK) : 0;
	EACH_REGION(r, 0, -1ul) {
		if (r->is_stack) complete_stack(r);
		if (is_watched(r) && !(watch(r, r->start, min(r->end, pinned)) && watch(r, max(r->start, pinned_end), r->end))) return false;
	}
	for (u64 at = pinned; at < pinned_end; at += PAGE) pages_track(at);
	pinned_count = hot_count;
	return true;
}

static void change(u64 start, u64 end, int prot, bool apply) {
	u64 covered = 0;
	EACH_REGION(r, start, end) {
		u64 from = max(start, r->start), to = min(end, r->end);
		need_room(change_count < MAX_CHANGES && !r->is_shared && !r->is_kernels);
		need_room(!(prot & PROT_WRITE) || to - from <= MAX_CHANGED - changed_size);
		struct change *c = &changes[change_count++];
		*c = (struct change){from, to, r->prot, apply, NULL};
		if (prot & PROT_WRITE) {
			need_room(!sys(mprotect, from, to - from, PROT_RW));
			c->contents = changed_contents + changed_size;
			copy(c->contents, (void *)from, to - from);
			changed_size += to - from;
		}
		if (apply) need_room(!sys(mprotect, from, to - from, prot));
		covered += to - from;
	}
	need_room(covered == end - start);
}

void saved_protect(u64 start, u64 end, int prot) { change(start, end, prot, true); }
void saved_unmap(u64 start, u64 end) { change(start, end, PROT_NONE, end - start <= MAX_CHANGED); }

bool is_saved_heap(u64 start, u64 end) {
	struct mapping *r = first_region(start);
	return r->start <= start && end <= r->end && is_watched(r) && !r->is_file && !is_changed(start) && end - start <= MAX_CHANGED;
}

void saved_discard(u64 start, u64 end) {
	need_room(is_saved_heap(start, end));
	zero((void *)start, end - start);
}

static void undo_change(const struct change *c) {
	u64 size = c->end - c->start;
	if (c->contents) {
		sys(mprotect, c->start, size, PROT_RW);
		copy((void *)c->start, c->contents, size);
	}
	if (!c->applied) return;
	sys(mprotect, c->start, size, watching(c->prot));
	for (u32 i = 0; i < hot_count; i++)
		if ((u64)hot[i].page - c->start < size) sys(mprotect, hot[i].page, PAGE, c->prot);
}

static void cool(u32 index) {
	u8 *page = hot[index].page;
	if (sys(mprotect, page, PAGE, watching(first_region((u64)page)->prot))) return;
	hot[index] = hot[--hot_count];
	copy(saved_copy(index), saved_copy(hot_count), PAGE);
}

void pages_restore(void) {
	while (change_count) undo_change(&changes[--change_count]);
	changed_size = 0;
	runs++;
	for (u32 i = hot_count; i-- > 0;) {
		if (restore_page(hot[i].page, saved_copy(i))) hot[i].last_dirty = runs;
		else if (runs - hot[i].last_dirty > IDLE_RUNS && i >= pinned_count) cool(i);
	}
}
