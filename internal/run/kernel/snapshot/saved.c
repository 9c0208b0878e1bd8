// The mappings that the program has at the start point.
#include <linux/auxvec.h>
#include <linux/sysinfo.h>

#include "snapshot.h"

struct ranges saved;
bool is_space_saved;
// During start-up, the list is only what was last read.
static bool is_current, has_swap;

static void add_saved(const struct range *r) { set_range(&saved, *r); }

static bool list_saved(bool in_detail) {
	saved.count = 0;
	is_current = true;
	return each_mapping(add_saved, in_detail);
}

void note_mappings_changed(void) { is_current = false; }

void forget_saved(void) {
	is_space_saved = is_current = false;
	saved.count = 0;
	unmark(ALL_MARKS, 0, UINT64_MAX);
	limit_new_program();
	depth = 0;
	forget_all_pages();
	forget_parked();
	forget_changes();
	undo_changes(); // with none left, this only resets the view
	give_up_recycled(0, UINT64_MAX);
	note_opened(0, UINT64_MAX);
	open_strips();
}

void list_space(void) {
	if (is_space_saved || is_current) return;
	forget_changes();
	list_saved(false);
}

bool memory_at_start_point(void) {
	struct sysinfo info = {0};
	sys(sysinfo, &info);
	has_swap = info.totalswap;
	is_space_saved = true;
	if (!list_saved(true)) return false;
	limit_at_start_point();
	slots_at_start_point();
	return true;
}

void leave_start_point(void) { is_space_saved = false; }

bool return_to_start_point(bool has_mapped) {
	is_space_saved = true;
	if (has_mapped && !list_saved(true)) return false;
	slots_at_start_point();
	return true;
}

bool is_lasting_code(u64 addr) {
	enum { MARGIN = 16 }; // for the longest instruction
	if (phase != STARTING && !is_space_saved) return false;
	list_space();
	struct range r = piece_at(addr, addr + MARGIN);
	return r.kind == SAVED_FILE && r.prot == (PROT_READ | PROT_EXEC) && r.end == addr + MARGIN;
}

bool is_left_free(u64 addr) {
	enum { STACK_ROOM = 64 << 20 };
	u64 heap = sys(brk, 0), stack = auxiliary(AT_RANDOM);
	return addr - heap > HEAP_SIZE && stack - addr > STACK_ROOM && (addr < ABI_AGENT_BASE || addr >= AGENT_END);
}

void each_resident(u64 start, u64 end, void (*visit)(u8 *page)) {
	static u64 flags[4096];
	for (u64 size; start < end; start += size) {
		size = min(end - start, sizeof flags * PAGE);
		u64 words = (size / PAGE + sizeof(u64) - 1) / sizeof(u64);
		flags[words - 1] = 0;
		if (sys(mincore, start, size, flags)) continue;
		for (u64 word = 0; word < words; word++)
			for (u64 bits = flags[word] & 0x0101010101010101; bits; bits &= bits - 1)
				visit((u8 *)start + (word * sizeof(u64) + __builtin_ctzl(bits) / 8) * PAGE);
	}
}

// A page that is not in memory may be in swap.
void each_touched(u64 start, u64 end, void (*visit)(u8 *page)) {
	enum { FEW_PAGES = 16 };
	if (!has_swap && end - start > FEW_PAGES * PAGE) return each_resident(start, end, visit);
	for (; start < end; start += PAGE) visit((u8 *)start);
}

static long distance_to_copy;
static u64 copied;

static void copy_page(u8 *page) {
	if (is_zero_page(page)) return;
	copy(page + distance_to_copy, page, PAGE);
	copied += PAGE;
}

u64 copy_pages(u64 start, u64 end, u64 to) {
	distance_to_copy = (long)(to - start);
	copied = 0;
	each_touched(start, end, copy_page);
	return copied;
}

void unshare_saved(void) {
	EACH_RANGE(r, &saved, 0, UINT64_MAX) {
		if (r->kind != SAVED_SHARED) continue;
		u64 size = r->end - r->start;
		long other = sys(mmap, 0, size, r->prot, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);
		if (failed(other)) quit(ABI_STOP_CAPACITY);
		distance_to_copy = other - (long)r->start;
		each_resident(r->start, r->end, copy_page);
		sys(mremap, other, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, r->start);
	}
}
