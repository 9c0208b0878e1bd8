// Where a run's mappings and heap go. Each mapping has a slot to itself and
// takes at most half of it, so what lies past either end faults.
#include "mem.h"

static const struct size_class { u64 base, spacing, count; } classes[] = {
	{SMALL_SLOTS_BASE, 2 << 20, 32768},
	// Larger mappings are left to the real kernel, which knows which it would refuse.
	{LARGE_SLOTS_BASE, 512 << 20, 1024},
};
static u64 lowest_free[COUNT(classes)];

static u64 start_break, current_break, heap_base;
// The heap stays open as far as every run has grown it, which saves each run two system calls.
static u64 heap_peak, heap_floor;
enum { MOST_LEFT_OPEN = 4 << 20 };

static const struct size_class *class_at(u64 addr) {
	for (const struct size_class *c = classes; c < classes + COUNT(classes); c++)
		if (addr - c->base < c->spacing * c->count) return c;
	return NULL;
}

bool is_in_slot(u64 addr) { return class_at(addr); }
bool is_in_heap(u64 addr) { return addr - heap_base < HEAP_SIZE; }

u64 slot_limit(u64 addr) {
	const struct size_class *c = class_at(addr);
	return c ? addr - (addr - c->base) % c->spacing + c->spacing / 2 : 0;
}

u64 take_slot(u64 size) {
	for (u64 i = 0; i < COUNT(classes); i++) {
		const struct size_class *c = &classes[i];
		for (; size <= c->spacing / 2 && lowest_free[i] < c->count; lowest_free[i]++) {
			u64 start = c->base + lowest_free[i] * c->spacing;
			if (is_free(start, start + c->spacing)) return open_recycled(start + size, start + c->spacing, PROT_NONE) ? start : 0;
		}
	}
	return 0;
}

void note_slot_freed(u64 addr) {
	const struct size_class *c = class_at(addr);
	if (c) lowest_free[c - classes] = min(lowest_free[c - classes], (addr - c->base) / c->spacing);
}

void slots_at_start_point(void) {
	start_break = current_break = sys(brk, 0);
	heap_base = page_up(start_break);
	heap_floor = MOST_LEFT_OPEN;
}

long set_break(u64 addr) {
	u64 old_end = page_up(current_break), end = page_up(addr);
	bool is_in_saved_heap = addr < start_break && range_at(&saved, addr, start_break).end == start_break && range_at(&saved, addr, start_break).kind == SAVED_PLAIN;
	if (addr < start_break ? !is_in_saved_heap : addr - start_break > HEAP_SIZE - PAGE) return (long)current_break;
	if (end > old_end && (!within_limit(end - old_end) || !is_free(old_end, end + PAGE) || !map_plain(old_end, end, PROT_RW))) return (long)current_break;
	if (end < old_end) unmap(end, old_end);
	heap_peak = max(heap_peak, max(end, heap_base) - heap_base);
	current_break = addr;
	return (long)addr;
}

void slots_restore(void) {
	for (u64 i = 0; i < COUNT(classes); i++) lowest_free[i] = 0;
	heap_floor = min(heap_floor, heap_peak);
	open_recycled(heap_base + heap_floor, heap_base + HEAP_SIZE, PROT_NONE);
	current_break = start_break;
	heap_peak = 0;
}
