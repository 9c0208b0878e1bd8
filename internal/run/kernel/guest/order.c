// Switches a guest's threads. It has no breakpoints: under an order, each covered block opens with a call of at_block.
// Passes count from the usual start point, since only this kernel ever keeps a guest's order.
#include "../order/order.h"
#include "guest.h"

enum { MAX_SWITCHES = 256, SEEN_SLOTS = 2 * (ABI_MAX_PASSES + 1) };

static struct abi_halt switches[MAX_SWITCHES];
static u32 switch_count;
// Unless it is 0, so many of each thread's passes of each block are logged.
static u32 watched_passes;
static struct seen { u64 place; u32 thread, passes; } seen[SEEN_SLOTS];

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

static void log_pass(u64 place, u32 thread) {
	u64 count = shared->passes.count; // which the guest can spoil
	if (count >= ABI_MAX_PASSES || thread > ABI_MAX_WATCHED_THREADS) return;
	u32 slot = ((place + thread) * ABI_PATH_KEY >> 32) % SEEN_SLOTS;
	while (seen[slot].passes && (seen[slot].place != place || seen[slot].thread != thread)) slot = (slot + 1) % SEEN_SLOTS;
	if (seen[slot].passes == watched_passes) return;
	seen[slot] = (struct seen){place, thread, seen[slot].passes + 1};
	shared->passes.list[count] = (struct abi_pass){.thread = thread, .number = seen[slot].passes, .values = {place}};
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
