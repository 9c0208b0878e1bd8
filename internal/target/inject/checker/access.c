// Judging the accesses that touch a mark in the shadow.
#include "check.h"

// A stack is taken to reach this far above the stack pointer, as Linux's does by default.
enum { STACK_REACH = 8 << 20 };

static bool on_stack(struct operation op, u64 addr) { return addr - (stack_pointer(op) - RED_ZONE) < STACK_REACH; }

bool is_watched(struct operation op, u64 addr) {
	return in_arena(addr) || on_stack(op, addr) || (addr >= state->large_low && addr < state->large_high);
}

static u64 canary(void) {
	u64 value;
	__asm__("mov %%fs:0x28, %0" : "=r"(value));
	return value;
}

// forbids says what touching a byte would be. A mark may be another address's.
static u32 forbids(struct operation op, u64 addr, u32 access) {
	switch (*shadow(addr)) {
	case ABI_SHADOW_HEADER:
	case ABI_SHADOW_REDZONE:
		return in_arena(addr) ? ABI_EVENT_OVERFLOW : ABI_EVENT_NONE;
	case ABI_SHADOW_FREED:
		return in_arena(addr) ? ABI_EVENT_USE_AFTER_FREE : ABI_EVENT_NONE;
	case ABI_SHADOW_LARGE: {
		struct large *l = large_around(addr);
		return l && !l->block.freed && addr - l->block.addr >= l->block.size ? ABI_EVENT_OVERFLOW : ABI_EVENT_NONE;
	}
	case ABI_SHADOW_CANARY: // once a call has returned, its writes have changed the slot
		return on_stack(op, addr) && (access & ABI_RULE_AFTER || *(u64 *)(addr & -8) == canary()) ? ABI_EVENT_FRAME_OVERRUN : ABI_EVENT_NONE;
	}
	return ABI_EVENT_NONE;
}

static void describe(u64 start, u64 width, u32 access) {
	control->report.start = start, control->report.width = width;
	control->report.access = access & (ABI_ACCESS_READS | ABI_ACCESS_WRITES);
}

static void judge(struct operation op, u64 addr, u64 start, u64 width, u32 access) {
	u32 event = forbids(op, addr, access);
	if (event == ABI_EVENT_NONE) return;
	struct block block = {0};
	// An access that runs out of a block belongs to it, however near the next one is.
	if (event != ABI_EVENT_FRAME_OVERRUN) block = nearest_block(addr > start ? addr - 1 : addr);
	if (event == ABI_EVENT_OVERFLOW && addr < block.addr) event = ABI_EVENT_UNDERFLOW;
	describe(start, width, access);
	fail(op, event, addr, block);
}

// Code that is not checked writes without clearing the mark, so a byte is fresh
// only if it still holds the fill. So must its neighbour, or one byte of data in 256 would pass.
static bool is_fresh(u64 addr) {
	const u8 *byte = (u8 *)addr;
	bool next_written = addr % PAGE != PAGE - 1 && *shadow(addr + 1) == ABI_SHADOW_FRESH && byte[1] != state->fill;
	return byte[0] == state->fill && !next_written;
}

// catch_up clears the marks of what unchecked code has written from addr on.
static void catch_up(u64 addr) {
	u64 end = page_down(addr) + PAGE;
	*shadow(addr++) = 0;
	while (addr < end && *shadow(addr) == ABI_SHADOW_FRESH) {
		bool whole_word = addr + 8 <= end && *(u64 *)shadow(addr) == eight_of(ABI_SHADOW_FRESH);
		u64 differences = whole_word ? *(u64 *)addr ^ eight_of(state->fill) : 0;
		if (!((differences - eight_of(1)) & ~differences & eight_of(0x80))) { // no byte holds the fill
			*(u64 *)shadow(addr) = 0;
			addr += 8;
		} else if (is_fresh(addr)) {
			break;
		} else {
			*shadow(addr++) = 0;
		}
	}
}

// A read of fresh bytes is no error, since programs copy padding. It is noted, and
// triage then finds out whether the value decides anything.
static void read_fresh(struct operation op, u64 addr, u64 start, u64 width) {
	if (!is_fresh(addr)) return catch_up(addr);
	u32 site = site_of(op.frame);
	u8 *noted = &control->noted[site >> (32 - ABI_CHECK_NOTED_BITS)];
	if (!*noted) {
		*noted = 1;
		control->fresh[__atomic_fetch_add(&control->fresh_count, 1, __ATOMIC_RELAXED) % ABI_CHECK_MAX_FRESH] = site;
	}
	if (site == control->stop_site) {
		control->stop_site = 0;
		describe(start, width, ABI_ACCESS_READS);
		tell(op, ABI_EVENT_FRESH_READ, addr, nearest_block(addr));
	}
	if (site == control->flip_site) *(u8 *)addr = control->flip_to;
}

void judge_scanned(struct operation op, u64 start, u64 addr) {
	if (*shadow(addr) == ABI_SHADOW_FRESH) return read_fresh(op, addr, start, addr - start + 1);
	judge(op, addr, start, addr - start + 1, ABI_ACCESS_READS);
}

// A scan by aligned words cannot leave its page, so it may read past the end.
static bool is_excused(u64 start, u64 width, u32 access) {
	if (!(access & ABI_ACCESS_SCANS) || start % width) return false;
	for (u64 addr = start; addr < start + width; addr++)
		if (!(*shadow(addr) & ABI_SHADOW_POISON)) return true;
	return false;
}

void on_access(frame *f) {
	struct operation op = {f, RED_ZONE + 16};
	u64 start = f->registers[RDI], width = f->arg & ABI_ACCESS_WIDTH;
	u32 access = f->arg;
	f->registers[RDI] = (&f->arg)[1];
	bool excused = is_excused(start, width, access);
	for (u64 addr = start; addr < start + width; addr++) {
		u8 *mark = shadow(addr);
		if (*mark == ABI_SHADOW_FRESH && access & ABI_ACCESS_READS && is_watched(op, addr)) read_fresh(op, addr, start, width);
		if (*mark == ABI_SHADOW_FRESH && access & ABI_ACCESS_WRITES) *mark = 0;
		if (*mark & ABI_SHADOW_POISON && !excused) judge(op, addr, start, width, access);
	}
}

void check_range(struct operation op, u64 start, u64 size, u32 access) {
	u64 stride = HEADER, reach = size;
	if (!size || !is_watched(op, start)) return;
	if (in_arena(start)) {
		reach = min(size, max(state->mapped, start + 1) - start);
	} else if (on_stack(op, start) && !large_around(start)) {
		stride = 8, reach = min(size, STACK_REACH);
	} else {
		struct large *l = large_around(start);
		u64 end = l ? l->block.addr + l->block.size : 0;
		if (l) judge(op, start, start, size, access);
		if (l && size > end - start) judge(op, end, start, size, access);
		return;
	}
	// No run of poison is shorter than the stride.
	for (u64 clean = 0, at = 0;; clean = at, at = min(at + stride, reach - 1)) {
		if (*shadow(start + at) & ABI_SHADOW_POISON)
			for (u64 i = clean; i <= at; i++) judge(op, start + i, start, size, access);
		if (at == reach - 1) return;
	}
}

// forget_frames clears the canaries' marks up or down the stack, until there has
// been none for a long way.
void forget_frames(u64 from, long direction) {
	enum { LONGEST_GAP = 64 << 10 };
	for (u64 at = from & -8, gap = 0; gap < LONGEST_GAP; at += 8 * direction, gap += 8)
		if (*(u64 *)shadow(at) == eight_of(ABI_SHADOW_CANARY)) *(u64 *)shadow(at) = 0, gap = 0;
}
