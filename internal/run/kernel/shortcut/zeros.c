// memset, for a block so large that most of it has never been touched, as when a damaged header has claimed megabytes.
#include "../snapshot/snapshot.h"
#include "shortcut.h"

enum {
	// An input that clears more is left slow. Otherwise it would be queued as quick, and hold up each stage that takes the full path.
	MOST_SKIPPED = 16 << 20,
	// Bytes a nanosecond, which is several times what page faults allow.
	TOP_SPEED = 8,
};

static void zero_page(u8 *page) { zero(page, PAGE); }

// is_fresh_memory reports whether the run itself has mapped all of a range, so that a page which it has not touched is zeros.
static bool is_fresh_memory(u64 start, u64 end) {
	EACH_PIECE(p, start, end)
		if ((p.kind != RUN_PLAIN && p.kind != RUN_REAL) || (p.prot & PROT_RW) != PROT_RW) return false;
	return anonymous_until(start, end) == end;
}

void *clear_large(void *to, int byte, u64 size) {
	typeof(clear_large) *set = real_memset;
	u64 from = (u64)to;
	if (!may_take_shortcut() || !is_space_saved || from > ADDRESS_LIMIT || size > ADDRESS_LIMIT - from) return set(to, byte, size);
	u64 start = page_up(from), end = page_down(from + size);
	struct range first = piece_at(start, end);
	if (first.kind == SAVED_PLAIN) start = first.end; // a block at the top of the heap begins in what start-up left
	if (!is_fresh_memory(start, end)) return set(to, byte, size);
	if (size > MOST_SKIPPED) return expect_to_take(size / TOP_SPEED), set(to, byte, size);
	set(to, 0, start - from);
	each_touched(start, end, zero_page);
	set((void *)end, 0, from + size - end);
	return to;
}
