// Where a run's mappings and heap go. Each mapping has a slot to itself and
// takes at most half of it, so what lies past either end faults.
#include "../guest/hooks.h"
#include "../snapshot/snapshot.h"

enum { SMALL_SLOTS = 32768, LARGE_SLOTS = 1024 };

static const struct size_class { u64 base, spacing, count, first; } classes[] = {
	{SMALL_SLOTS_BASE, 2 << 20, SMALL_SLOTS, 0},
	// Larger mappings are left to the real kernel, which knows which it would refuse.
	{LARGE_SLOTS_BASE, 512 << 20, LARGE_SLOTS, SMALL_SLOTS},
};
static u64 lowest_free[COUNT(classes)], most_taken[COUNT(classes)];
static u32 sizes_taken[SMALL_SLOTS + LARGE_SLOTS];

static u64 lowest_break, start_break, current_break, heap_base;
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

// QEMU 7 chooses a 64-bit guest's addresses itself, far below any that the real kernel gives out. A large mapping is quicker to make than to wipe.
bool is_for_guest(u64 start, u64 end) {
	enum { LARGEST = 16 << 20 };
	return is_emulator && start >= 4 * GIB && end <= 1024 * GIB && end - start <= LARGEST;
}

bool is_ours(u64 start, u64 end) { return start < AGENT_END && end > ABI_AGENT_BASE && !(is_in_slot(start) && class_at(start) == class_at(end - 1)); }

u64 slot_reach(u64 addr) {
	const struct size_class *c = class_at(addr);
	u64 index = (addr - c->base) / c->spacing;
	return c->base + index * c->spacing + sizes_taken[c->first + index];
}

u64 slot_limit(u64 addr) {
	const struct size_class *c = class_at(addr);
	return c ? addr - (addr - c->base) % c->spacing + c->spacing / 2 : 0;
}

u64 take_slot(u64 size) {
	for (u64 i = 0; i < COUNT(classes); i++) {
		const struct size_class *c = &classes[i];
		for (; size <= c->spacing / 2 && lowest_free[i] < c->count; lowest_free[i]++) {
			u64 start = c->base + lowest_free[i] * c->spacing;
			if (!is_free(start, start + c->spacing)) continue;
			sizes_taken[c->first + lowest_free[i]] = size;
			most_taken[i] = max(most_taken[i], lowest_free[i] + 1);
			return close_recycled(start + size, start + c->spacing) ? start : 0;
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
	const struct range *heap = first_range(&saved, start_break - 1);
	lowest_break = heap->kind == SAVED_PLAIN ? min(heap->start, start_break) : start_break;
}

long set_break(u64 addr) {
	u64 old_end = page_up(current_break), end = page_up(addr);
	if (addr < lowest_break || addr >= ADDRESS_LIMIT) return (long)current_break;
	if (end > old_end) {
		if (!may_map(0, end - old_end, true) || !is_free(old_end, end + PAGE) || !may_commit(end - old_end)) return (long)current_break;
		if (end > heap_base + HEAP_SIZE - PAGE) need_real_kernel();
		map_plain(old_end, end, PROT_RW);
	}
	if (end < old_end) remove_mappings(end, old_end);
	heap_peak = max(heap_peak, max(end, heap_base) - heap_base);
	current_break = addr;
	return (long)addr;
}

void each_slot_variable(keeper *keep_it) {
	for (u64 i = 0; i < COUNT(classes); i++) keep_it(&sizes_taken[classes[i].first], most_taken[i] * sizeof *sizes_taken);
	SHOW(keep_it, lowest_free);
	SHOW(keep_it, most_taken);
	SHOW(keep_it, current_break);
}

void slots_save(void) {
	KEEP(FOR_RUNS, heap_peak);
	keep_as(FOR_DROP, &heap_peak, &heap_floor, sizeof heap_peak); // a drop is no run, and must not lower the floor
}

static void close_vacant(u64 start, u64 end) {
	EACH_PIECE(p, start, end)
		if (p.kind == UNMAPPED) need_room(close_recycled(p.start, p.end));
}

void close_unused(void) {
	u64 heap_end = max(page_up(current_break), heap_base);
	for (u64 i = 0; i < COUNT(classes); i++) close_vacant(classes[i].base, classes[i].base + most_taken[i] * classes[i].spacing);
	close_vacant(heap_end, heap_base + HEAP_SIZE);
	heap_peak = max(heap_peak, heap_end - heap_base);
}

void free_slots(void) {
	for (u64 i = 0; i < COUNT(classes); i++) lowest_free[i] = most_taken[i] = 0;
	current_break = start_break;
}

void slots_restore(void) {
	heap_floor = min(heap_floor, heap_peak);
	close_recycled(heap_base + heap_floor, heap_base + HEAP_SIZE);
	heap_peak = 0;
}
