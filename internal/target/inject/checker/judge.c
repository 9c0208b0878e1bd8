// Judging whether memory may be touched.
#include "check.h"

// forbids says what touching a byte would be. A mark may be another address's.
static u32 forbids(u64 addr) {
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
	}
	return ABI_EVENT_NONE;
}

void describe(u64 start, u64 width, u32 access) {
	control->report.start = start, control->report.width = width;
	control->report.access = access & (ABI_ACCESS_READS | ABI_ACCESS_WRITES);
}

static bool is_spared(struct operation op, u32 event) {
	for (u32 i = 0; op.stack && i < ABI_CHECK_MAX_SPARED && control->spared[i]; i++)
		if (control->spared[i] == site_of(op) + event) return true;
	return false;
}

void judge(struct operation op, u64 addr, u64 start, u64 width, u32 access) {
	if (is_canary(addr)) return judge_canary(op, addr, start, width, access);
	u32 event = forbids(addr);
	if (event == ABI_EVENT_NONE) return;
	// An access that runs out of a block belongs to it, however near the next one is.
	struct block block = nearest_block(addr > start ? addr - 1 : addr);
	if (event == ABI_EVENT_OVERFLOW && addr < block.addr) event = ABI_EVENT_UNDERFLOW;
	if (!(access & ABI_ACCESS_WRITES) && is_spared(op, event)) return;
	describe(start, width, access);
	fail(op, event, addr, block);
}

void check_range(struct operation op, u64 start, u64 size, u32 access) {
	u64 stride = HEADER, reach = size;
	if (size && state->usable && *shadow(start) == ABI_SHADOW_GAUGED) gauge(op, start, size, access);
	if (!size || !is_watched(op, start)) return;
	if (state->copies_stacks && access == WRITES && restores_stack(start, size)) return;
	if (in_arena(start)) {
		reach = min(size, max(heap->mapped, start + 1) - start);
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
