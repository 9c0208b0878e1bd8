// The accesses that touch a mark in the shadow.
#include "check.h"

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
		if (whole_word && !has_zero(*(u64 *)addr ^ eight_of(state->fill))) {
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
// It returns whether the rest of the access needs no look for fresh bytes.
static bool read_fresh(struct operation op, u64 addr, u64 start, u64 width) {
	if (!is_fresh(addr)) return catch_up(addr), false;
	u32 site = site_of(op);
	suspect(site);
	if (site == control->tally_site) control->tally += addr;
	if (site == control->stop_site) {
		control->stop_site = 0;
		describe(start, width, ABI_ACCESS_READS);
		tell(op, ABI_EVENT_FRESH_READ, addr, nearest_block(addr));
	}
	if (site == control->flip_site) *(u8 *)addr = control->flip_to >> 8 * ((addr - start) % 8);
	return site != control->flip_site && site != control->tally_site;
}

void judge_scanned(struct operation op, u64 start, u64 addr) {
	if (*shadow(addr) == ABI_SHADOW_FRESH) return (void)read_fresh(op, addr, start, addr - start + 1);
	if (*shadow(addr) != ABI_SHADOW_GAUGED) judge(op, addr, start, addr - start + 1, ABI_ACCESS_READS);
}

// A scan by aligned words cannot leave its page, so it may read past the end.
static bool is_excused(u64 start, u64 width, u32 access) {
	if (!(access & ABI_ACCESS_SCANS) || start % width) return false;
	for (u64 addr = start; addr < start + width; addr++)
		if (!(*shadow(addr) & ABI_SHADOW_POISON)) return true;
	return false;
}

void on_access(frame *f) {
	struct operation op = operation_of(f, RED_ZONE + 16);
	u64 start = f->registers[RDI], width = f->arg & ABI_ACCESS_WIDTH;
	u32 access = f->arg;
	f->registers[RDI] = (&f->arg)[1];
	if (*shadow(start) == ABI_SHADOW_GAUGED) gauge(op, start, width, access);
	bool excused = is_excused(start, width, access), settled = !(access & ABI_ACCESS_READS) || !is_watched(op, start);
	for (u64 addr = start; addr < start + width; addr++) {
		u8 *mark = shadow(addr);
		if (!*mark) continue;
		if (*mark == ABI_SHADOW_FRESH && !settled) settled = read_fresh(op, addr, start, width);
		if (*mark == ABI_SHADOW_FRESH && access & ABI_ACCESS_WRITES) *mark = 0;
		if (*mark & ABI_SHADOW_POISON && !excused) judge(op, addr, start, width, access);
	}
}
