// The checked build's heap. The guest's own allocator does the work: it is asked for room for a poisoned zone on each
// side of a block, and is given a freed one only much later. Poison thus lies only in what it takes to be in use.
#include "guest.h"

enum {
	ZONE = 32,
	LARGEST = 1 << 30,       // a larger block is left as it is
	LARGEST_KEPT = 1 << 20,  // a larger one is freed at once, and most allocators then unmap it
	MOST_KEPT = 32 << 20,
	LONGEST_CHECKED = 64 << 20, // a wild size must not take seconds
};
enum poison { BEFORE = 1, START, FREED_START, FREED, AFTER };

// This is the zone before a block. A 64-bit guest's addresses may share a shadow, so it has the block's own.
struct zone { u64 addr, size, allocated, freed; };

// Like the shadow, this is put back with the program's memory.
static struct heap {
	union {
		struct { u16 awaited_count, has_transfer; };
		u32 either;
	};
	u32 resolved_count;
	struct transfer { const struct thread *thread; u64 addr, size; bool writes; } transfer; // a system call's bad access
	// A call whose return is awaited, in one thread.
	struct call {
		const u8 *env;
		const struct abi_hook *hook;
		u64 returns_to, sp, size;
		u64 old; // the block that realloc was given
		bool is_move;
	} awaited[64];
	struct { u64 pc; struct abi_hook hook; } resolved[64];
	u64 kept_size, first_kept, last_kept;
	u64 kept[1 << 14];
	u64 lowest, highest;
} *heap;

u8 *shadow;
u32 *awaited_count;

void heap_start(void) {
	u64 size = page_up(sizeof *heap) + 4 * GIB + LONGEST_CHECKED;
	allow_more(size);
	note_mappings_changed();
	long mapped = sys(mmap, 0, size, PROT_RW, MAP_ZEROS, -1);
	if (failed(mapped)) quit(1);
	heap = (struct heap *)mapped;
	heap->lowest = UINT64_MAX;
	awaited_count = &heap->either;
	shadow = (u8 *)mapped + page_up(sizeof *heap);
}

static void poison(u64 addr, u64 size, u8 kind) {
	for (u64 i = 0; i < size; i++) shadow[(u32)(addr + i)] = kind;
}

static struct zone *zone_before(u64 addr) { return (struct zone *)on_host(addr - ZONE); }

// zone_of returns NULL unless a block of ours starts at an address.
static struct zone *zone_of(u64 addr) {
	u8 mark = shadow[(u32)(addr - 1)];
	return (mark == START || mark == FREED_START) && addr >= heap->lowest && addr <= heap->highest && zone_before(addr)->addr == addr ? zone_before(addr) : NULL;
}

u64 checked_size(u64 addr) { return zone_of(addr) ? zone_before(addr)->size : 0; }

static NORETURN void report(u8 *env, u64 pc, const struct zone *z, struct abi_check_report r) {
	if (z) r.block = z->addr, r.size = z->size;
	shared->guest_fault.allocated = z ? z->allocated : 0;
	shared->guest_fault.freed = z ? z->freed : 0;
	abort_guest(env, pc, r);
}

bool may_be_heap(u64 addr) { return addr >= heap->lowest - ZONE && addr <= heap->highest + ZONE; }

// owner_of finds the block whose poison lies at an address.
static const struct zone *owner_of(u64 addr) {
	if (!may_be_heap(addr)) return NULL;
	u64 at = addr;
	while (shadow[(u32)at] == BEFORE) at++;
	while (at > heap->lowest && shadow[(u32)at] != START && shadow[(u32)at] != FREED_START) at--;
	if (at == heap->lowest) at--;
	const struct zone *z = is_readable(on_host(at + 1 - ZONE)) && is_readable(on_host(at)) ? zone_of(at + 1) : NULL;
	return z && addr < z->addr + z->size + ZONE ? z : NULL;
}

// first_poison returns 0 if there is none.
static u64 first_poison(u64 addr, u64 size) {
	const u8 *marks = shadow + (u32)addr;
	u64 good = 0, checked = may_be_heap(addr) ? min(size, LONGEST_CHECKED) : 0;
	while (good + sizeof(u64) <= checked && !*(const u64 *)(marks + good)) good += sizeof(u64);
	while (good < checked && !marks[good]) good++;
	return good < checked ? addr + good : 0;
}

void check_access(u8 *env, u64 pc, u64 addr, u64 size, bool writes) {
	u64 bad = first_poison(addr, size);
	const struct zone *z = owner_of(bad);
	if (!z) return;
	u32 event = z->freed ? ABI_EVENT_USE_AFTER_FREE : bad < z->addr ? ABI_EVENT_UNDERFLOW : ABI_EVENT_OVERFLOW;
	report(env, pc, z, (struct abi_check_report){.event = event, .addr = bad, .start = addr, .width = size, .access = writes ? ABI_ACCESS_WRITES : ABI_ACCESS_READS});
}

// The call has been served inside the kernel, where the guest's state is not at hand.
void check_later(u64 addr, u64 size, bool writes) {
	if (heap->has_transfer || !owner_of(first_poison(addr, size))) return;
	heap->has_transfer = true;
	heap->transfer = (struct transfer){current, addr, size, writes};
}

static u64 give(u64 room, u64 size, u64 caller) {
	u64 addr = room + ZONE;
	*zone_before(addr) = (struct zone){addr, size, caller, 0};
	poison(room, ZONE - 1, BEFORE);
	poison(addr - 1, 1, START);
	poison(addr + size, ZONE, AFTER);
	heap->lowest = min(heap->lowest, addr);
	heap->highest = max(heap->highest, addr + size);
	return addr;
}

// take_back returns what the allocator is to free.
static u64 take_back(const struct zone *z) {
	poison(z->addr - ZONE, ZONE, 0);
	poison(z->addr + z->size, ZONE, 0);
	if (z->freed) poison(z->addr, z->size, 0);
	return z->addr - ZONE;
}

// Only a call of free can give a block back, so the list has room to spare for those that realloc adds.
static void keep_freed(struct zone *z, u64 caller) {
	z->freed = caller;
	poison(z->addr - 1, 1, FREED_START);
	poison(z->addr, z->size, FREED);
	heap->kept[heap->last_kept++ % COUNT(heap->kept)] = z->addr;
	heap->kept_size += z->size;
}

static bool is_crowded(void) { return heap->kept_size > MOST_KEPT || heap->last_kept - heap->first_kept >= COUNT(heap->kept) / 2; }

static u64 release_oldest(void) {
	const struct zone *z = zone_before(heap->kept[heap->first_kept++ % COUNT(heap->kept)]);
	heap->kept_size -= z->size;
	return take_back(z);
}

// live_zone checks the pointer that is given to free or realloc. It returns NULL for one that is not ours.
static struct zone *live_zone(u8 *env, u64 pc) {
	u64 addr = get_argument(env, 0);
	struct zone *z = zone_of(addr);
	if (z && z->freed) report(env, pc, z, (struct abi_check_report){.event = ABI_EVENT_DOUBLE_FREE, .addr = addr});
	return z;
}

static struct call *awaited_in(const u8 *env) {
	for (struct call *c = heap->awaited; c < heap->awaited + heap->awaited_count; c++)
		if (c->env == env) return c;
	return NULL;
}

bool is_moving_block(const u8 *env) { return heap && awaited_in(env) && awaited_in(env)->is_move; }

// One function of an allocator may call another, which is then left alone.
static bool await(const u8 *env, const struct abi_hook *hook, u64 size, u64 old) {
	if (awaited_in(env) || heap->awaited_count == COUNT(heap->awaited) || size > LARGEST) return false;
	heap->awaited[heap->awaited_count++] = (struct call){env, hook, get_return(env), get_register(env, processor->stack), size, old, false};
	return true;
}

// A block that is moved gets a new one from malloc, so that the old one stays poisoned.
static bool at_realloc(u8 *env, const struct abi_hook *hook, u64 pc) {
	const struct zone *z = live_zone(env, pc);
	u64 size = get_argument(env, 1);
	if (!z && get_argument(env, 0)) return false;
	if (z && size && z->size <= LARGEST_KEPT && !is_crowded() && await(env, hook, size, z->addr)) {
		awaited_in(env)->is_move = true;
		u64 malloc = pc + (hook[ABI_HOOK_MALLOC - ABI_HOOK_REALLOC].place - hook->place);
		set_argument(env, 0, size + 2ul * ZONE);
		set_register(env, processor->callee, malloc);
		set_pc(env, malloc);
		return true;
	}
	// A block of ours cannot become one that is not, so the allocator is made to refuse that.
	if (z && size > LARGEST) return set_argument(env, 0, 0), set_argument(env, 1, -1ul), false;
	if (z) set_argument(env, 0, take_back(z));
	if ((size || !z) && await(env, hook, size, z ? z->addr : 0)) set_argument(env, 1, size + 2ul * ZONE);
	return false;
}

static void at_free(u8 *env, u64 pc) {
	struct zone *z = live_zone(env, pc);
	if (z && z->size > LARGEST_KEPT) return set_argument(env, 0, take_back(z));
	if (!z) return;
	keep_freed(z, get_return(env));
	set_argument(env, 0, is_crowded() ? release_oldest() : 0);
}

bool at_function(u8 *env, const struct abi_hook *hook, u64 pc) {
	u64 a = get_argument(env, 0), b = get_argument(env, 1), size;
	if (hook->is_indirect || hook->kind == ABI_HOOK_ALIGNS) return await(env, hook, 0, 0), false;
	switch (hook->kind) {
	case ABI_HOOK_MALLOC:
		if (await(env, hook, a, 0)) set_argument(env, 0, a + 2ul * ZONE);
		break;
	case ABI_HOOK_CALLOC:
		if (!__builtin_mul_overflow(a, b, &size) && await(env, hook, size, 0)) set_argument(env, 0, 1), set_argument(env, 1, size + 2ul * ZONE);
		break;
	case ABI_HOOK_REALLOC: return at_realloc(env, hook, pc);
	case ABI_HOOK_FREE: at_free(env, pc); break;
	case ABI_HOOK_SIZE:
		if (zone_of(a) && await(env, hook, zone_of(a)->size, 0)) set_argument(env, 0, a - ZONE);
		break;
	default: check_function(env, hook, pc);
	}
	return false;
}

static void note_resolved(u64 pc, const struct abi_hook *hook) {
	if (processor->link != ABI_NO_REGISTER) pc &= ~1ul;
	if (resolved_hook(pc) || heap->resolved_count == COUNT(heap->resolved)) return;
	heap->resolved[heap->resolved_count].pc = pc;
	heap->resolved[heap->resolved_count++].hook = (struct abi_hook){.kind = hook->kind, .limit = hook->limit};
}

void at_return(u8 *env, u64 pc) {
	if (heap->has_transfer && heap->transfer.thread == current) {
		heap->has_transfer = false;
		check_access(env, pc, heap->transfer.addr, heap->transfer.size, heap->transfer.writes);
	}
	struct call *awaited = awaited_in(env);
	if (!awaited || pc != awaited->returns_to || get_register(env, processor->stack) < awaited->sp) return;
	struct call c = *awaited;
	*awaited = heap->awaited[--heap->awaited_count];
	u64 result = get_register(env, processor->result);
	if (c.hook->is_indirect) return note_resolved(result, c.hook);
	if (c.hook->kind == ABI_HOOK_SIZE) return set_register(env, processor->result, c.size);
	if (!result && c.old) give(c.old - ZONE, zone_before(c.old)->size, zone_before(c.old)->allocated);
	if (!result || c.hook->kind == ABI_HOOK_ALIGNS) return;
	result = give(result, c.size, c.returns_to);
	set_register(env, processor->result, result);
	if (!c.is_move) return;
	copy(on_host(result), on_host(c.old), min(c.size, zone_before(c.old)->size));
	keep_freed(zone_before(c.old), c.returns_to);
}

const struct abi_hook *resolved_hook(u64 pc) {
	for (u32 i = 0; i < heap->resolved_count; i++)
		if (heap->resolved[i].pc == pc) return &heap->resolved[i].hook;
	return NULL;
}
