// The anonymous memory of runs. It stays mapped when the program is done with it,
// and is zeroed by hand, so that the next run that wants the same needs no system call and no fault.
#include <linux/resource.h>

#include "mem.h"

enum {
	// Asking which pages are resident costs as much as checking this many.
	FEW_PAGES = 8,
	// Pages that one run has used slow down the later runs that do not, so they are let go when they outnumber those in use.
	SPARE_PAGES = 64,
	MOST_KEPT = 16384,
	// Everything is let go after this many runs, which bounds what rare inputs leave behind.
	RUNS_KEPT = 1 << 14,
	KEPT_ANSWERS = 61,
};

static struct ranges mapped; // with their real protections
static u64 clean_count, dirty_count;

bool open_recycled(u64 start, u64 end, int prot) {
	for (struct range r = {.end = start}; r.end < end;) {
		r = range_at(&mapped, r.end, end);
		u64 size = r.end - r.start;
		if (r.prot == prot) continue;
		if (failed(r.kind == UNMAPPED ? sys(mmap, r.start, size, prot, MAP_ZEROS | MAP_FIXED, -1) : sys(mprotect, r.start, size, prot))) return false;
		if (r.kind == UNMAPPED && phase == SNAPSHOT) sys(madvise, r.start, size, MADV_NOHUGEPAGE);
		set_range(&mapped, (struct range){r.start, r.end, prot, RUN_PLAIN});
	}
	return true;
}

void give_up_recycled(u64 start, u64 end) { set_range(&mapped, (struct range){start, end, 0, UNMAPPED}); }

void take_back_recycled(u64 start, u64 end) {
	need_room(!sys(mprotect, start, end - start, PROT_RW));
	set_range(&mapped, (struct range){start, end, PROT_RW, RUN_PLAIN});
}

// What a point has saved there is closed already, and must keep its contents.
bool close_recycled(u64 start, u64 end) {
	if (!folded.count) return open_recycled(start, end, PROT_NONE);
	EACH_BENEATH(r, start, end)
		if (!has_contents(r.kind) && !open_recycled(r.start, r.end, PROT_NONE)) return false;
	return true;
}

// The vector registers hold the program's values here.
bool is_zero_page(const u8 *page) {
	for (const u64 *w = (const u64 *)page; w < (const u64 *)(page + PAGE); w += 16) {
		u64 bits = 0;
#pragma GCC unroll 16
		for (int i = 0; i < 16; i++) bits |= w[i];
		if (bits) return false;
	}
	return true;
}

static void wipe_page(u8 *page) {
	if (dirty_count > MOST_KEPT) return;
	if (is_zero_page(page)) {
		clean_count++;
		return;
	}
	zero(page, PAGE);
	dirty_count++;
}

// Asking which pages are resident takes over a microsecond. The answer holds until the process takes a page fault.
static struct answer {
	u64 start, end, count;
	long faults;
	u8 *pages[SPARE_PAGES];
} answers[KEPT_ANSWERS], *answer;

static void note_and_wipe(u8 *page) {
	if (answer->count < COUNT(answer->pages)) answer->pages[answer->count] = page;
	answer->count++;
	wipe_page(page);
}

static void wipe_resident(u64 start, u64 end) {
	struct rusage usage = {0};
	sys(getrusage, RUSAGE_THREAD, &usage);
	long faults = usage.ru_minflt + usage.ru_majflt;
	answer = &answers[(start * ABI_PATH_KEY >> 32) % KEPT_ANSWERS];
	if (answer->start == start && answer->end == end && answer->faults == faults && answer->count <= COUNT(answer->pages)) {
		for (u64 i = 0; i < answer->count; i++) wipe_page(answer->pages[i]);
		return;
	}
	answer->start = start;
	answer->end = end;
	answer->faults = faults;
	answer->count = 0;
	each_resident(start, end, note_and_wipe);
}

static void drop_pages(u64 start, u64 end) {
	sys(madvise, start, end - start, MADV_DONTNEED);
	for (u32 i = 0; i < KEPT_ANSWERS; i++) answers[i].end = 0;
}

void wipe_recycled(u64 start, u64 end) {
	clean_count = dirty_count = 0;
	bool by_hand = phase == SNAPSHOT && open_recycled(start, end, PROT_RW);
	if (by_hand && end - start > FEW_PAGES * PAGE) wipe_resident(start, end);
	else for (u64 at = start; by_hand && at < end; at += PAGE) wipe_page((u8 *)at);
	if (!by_hand || dirty_count > MOST_KEPT || clean_count > SPARE_PAGES + 2 * dirty_count) drop_pages(start, end);
}

void recycled_restore(void) {
	static u64 runs;
	if (++runs % RUNS_KEPT) return;
	EACH_RANGE(r, &mapped, 0, UINT64_MAX) drop_pages(r->start, r->end);
}
