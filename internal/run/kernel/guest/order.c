// Switches a guest's threads. It has no breakpoints: under an order, each covered block opens with a call of at_block.
// Passes count from the usual start point, and the log says how many came before.
#include "../order/order.h"
#include "guest.h"

enum { MAX_SWITCHES = 256, SEEN_SLOTS = 2 * (ABI_MAX_PASSES + 1) };

static struct abi_halt switches[MAX_SWITCHES];
static u32 switch_count;
// Unless it is 0, so many of each thread's passes of each block are logged.
static u32 watched_passes;
static struct seen { u64 place; u32 thread, passes; } seen[SEEN_SLOTS], early[SEEN_SLOTS];

void take_guest_halts(void) {
	if (watched_passes) zero(seen, sizeof seen);
	shared->passes.count = switch_count = watched_passes = 0;
	for (struct extra e = {0}; next_extra("order", &e);) {
		for (const struct abi_halt *h = (const void *)e.data; (const u8 *)(h + 1) <= e.data + e.size; h++) {
			if (!h->thread) watched_passes = h->pass;
			else if (switch_count < COUNT(switches)) switches[switch_count++] = *h;
		}
	}
}

static struct seen *find(struct seen *table, u64 place, u32 thread) {
	u32 slot = ((place + thread) * ABI_PATH_KEY >> 32) % SEEN_SLOTS;
	while (table[slot].passes && (table[slot].place != place || table[slot].thread != thread)) slot = (slot + 1) % SEEN_SLOTS;
	return &table[slot];
}

static void count_early(u64 place, u32 thread) {
	static u32 used;
	struct seen *s = find(early, place, thread);
	if (!s->passes && used == ABI_MAX_PASSES) return;
	used += !s->passes;
	*s = (struct seen){place, thread, s->passes + 1};
}

static void log_pass(u64 place, u32 thread) {
	u64 count = shared->passes.count; // which the guest can spoil
	if (count >= ABI_MAX_PASSES || thread > ABI_MAX_WATCHED_THREADS) return;
	struct seen *s = find(seen, place, thread);
	if (s->passes == watched_passes) return;
	*s = (struct seen){place, thread, s->passes + 1};
	shared->passes.list[count] = (struct abi_pass){.thread = thread, .number = s->passes, .values = {place, find(early, place, thread)->passes}};
	shared->passes.count = count + 1;
}

// An edge from one thread's block to another's would make each order seem to reach new code.
static void keep_edges_apart(u32 thread) {
	static STATE u32 last, previous[ABI_MAX_WATCHED_THREADS];
	if (thread == last) return;
	previous[last % COUNT(previous)] = own->previous;
	own->previous = previous[(last = thread) % COUNT(previous)];
}

static void at_block(u64 place) {
	u32 thread = current->number;
	if (thread && phase == STARTING) count_early(place, thread);
	if (!thread || !has_needed_input || !is_simulated) return;
	for (struct abi_halt *h = switches; h < switches + switch_count; h++) {
		if (h->addr != place || h->thread != thread || !h->pass || --h->pass) continue;
		u8 *env = own->env;
		call_kernel(CALL_GIVE_WAY, h->next);
		own->env = env; // this thread goes on without entering again
	}
	if (watched_passes) log_pass(place, thread);
	keep_edges_apart(thread);
}

void emit_ordering(u64 place) {
	EMIT("\x48\xbf"), emit64(place); // movabs $place, %rdi
	emit_far_call(at_block);
}
