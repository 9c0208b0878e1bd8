// The probes. Where a block opens, only rbp, which points at env, and the stack pointer hold anything.
#include "guest.h"

#define timed ((struct abi_timed_log *)COUNTERS_BASE)
#define slots ((struct abi_timed_slot *)(timed + 1))
#define taken_ids ((u32 *)(slots + ABI_GUEST_EDGES + 1))

static u64 fenced_time(void) {
	__asm__ volatile("lfence");
	return read_ticks();
}

// An edge's time runs from its probe to the next.
static __attribute__((noinline)) void time_edge(u32 hash, u64 sp) {
	u64 stamp = timed->untimed ? timed->stamp : fenced_time();
	u32 edge = hash ^ own->previous;
	own->previous = hash >> 1;
	slots[min(timed->last, ABI_GUEST_EDGES)].cycles += stamp - timed->stamp;
	timed->stamp = stamp;
	timed->last = edge;
	slots[edge].lowest_sp = min(slots[edge].lowest_sp, sp);
	if (slots[edge].count++) return;
	slots[edge].first_sp = slots[edge].lowest_sp = sp;
	if (timed->taken < ABI_GUEST_EDGES) taken_ids[timed->taken++] = edge;
}

void skip_time(void) {
	if (guest->build == ABI_TIMED) timed->stamp = fenced_time();
}

// The probe's own cost is the least that it measures between two of itself.
void probes_start(void) {
	enum { ROUNDS = 16, PROBES = 64 };
	is_comparing = guest->build == ABI_CMP;
	if (guest->build == ABI_CHECKED) checks_start();
	if (guest->build != ABI_TIMED || timed->probe_cost) return;
	u64 cost = UINT64_MAX, untimed = timed->untimed;
	timed->untimed = 0;
	slots[0].count = 1; // keeps it off the list
	for (int round = 0; round < ROUNDS; round++) {
		time_edge(0, 0);
		slots[0].cycles = 0;
		for (int i = 0; i < PROBES; i++) time_edge(0, 0);
		cost = min(cost, slots[0].cycles / PROBES);
	}
	slots[0] = (struct abi_timed_slot){0};
	timed->last = ABI_GUEST_EDGES;
	timed->probe_cost = cost;
	timed->untimed = untimed;
}

// This is the size of the check and the count. A probe that does more has to stay in use.
enum { PLAIN_PROBE_SIZE = 54 };

static void emit_count(u32 hash) {
	EMIT("\x8b\x05"), emit_distance(&own->previous);     // mov previous(%rip), %eax
	EMIT("\xb9"), emit32(hash >> 1);                     // mov $half, %ecx
	EMIT("\x89\x0d"), emit_distance(&own->previous);     // mov %ecx, previous(%rip)
	EMIT("\x35"), emit32(hash);                          // xor $hash, %eax
	EMIT("\x48\xb9"), emit64(COUNTERS_BASE);             // movabs $counters, %rcx
	EMIT("\x8a\x14\x01\x80\xfa\xff\x80\xd2\0\x88\x14\x01"); // load it into %dl; cmp $255, %dl; adc $0, %dl; store it
}

static u32 hash_of(u64 place) {
	u64 mixed = place * ABI_PATH_KEY;
	return ((mixed ^ mixed >> 32) * ABI_PATH_KEY >> 32) % ABI_GUEST_EDGES;
}

static void emit_edge(u32 hash) {
	if (guest->build != ABI_TIMED) return emit_count(hash);
	EMIT("\xbf"), emit32(hash); // mov $hash, %edi
	if (processor->word_size == sizeof(u64)) EMIT("\x48");
	EMIT("\x8b\xb5"), emit32(register_offset(processor->stack)); // mov sp(%rbp), %rsi
	emit_far_call(time_edge);
}

static NORETURN void end_guest(void) {
	for (;;) call_kernel(__NR_exit_group, 0);
}

static bool has_room(const struct block *b) {
	enum { MOST_GROWTH = 64 };
	return own->next_probe + MOST_GROWTH * b->code_size < (u8 *)own + PROBE_ROOM;
}

void probe_block(const struct block *b, const struct region *r) {
	b->code[3] = 0x09; // or in place of test, to the same effect: the block is no longer new
	if (!has_room(b)) return;
	watch_system_call(b);
	speed_up_jumps(b);
	bool ends = is_exit_block(b, r);
	u32 allocator = allocator_at(b, r);
	if (!r->is_covered && !ends && !allocator && guest->build < ABI_CMP) return offer_block(b, -1);
	u8 *probe = own->next_probe;
	u32 hash = hash_of(place_of(b, r));
	emit_check();
	EMIT("\x0f\x8c"), emit_distance(b->end); // jl
	if (ends) emit_far_call(end_guest);
	if (r->is_covered && setup.ordered) emit_ordering(place_of(b, r));
	if (allocator) emit_allocator(allocator, b->pc);
	if (r->is_covered && guest->build != ABI_CMP) emit_edge(hash);
	if (guest->build == ABI_FAST) emit_marking(b, r);
	if (guest->build == ABI_CMP) emit_comparing(b, r);
	if (guest->build == ABI_CHECKED) emit_checking(b, r);
	if (r->is_covered && own->next_probe - probe == PLAIN_PROBE_SIZE) offer_block(b, (int)hash);
	EMIT("\xe9"), emit_distance(b->body);
	divert(b->code, JUMP, probe);
}
