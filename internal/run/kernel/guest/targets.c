// The targets that runs have seen the server's looked-up jumps take.
#include "dense.h"

enum { MAX_LISTED = 1 << 14, CHAIN_BITS = 14 };

// All runs share the list with the server. A guest can write to it, so a target is checked as it is used.
#define list ((struct target *)(GUEST_BASE + GIB / 2))

// Those whose sites have one hash are a chain. They are numbered from 1.
static struct known { struct target target; u32 next; } known[MAX_TARGETS];
static u32 known_count, chains[1 << CHAIN_BITS];

bool targets_start(void) {
	allow_more(MAX_LISTED * sizeof *list);
	translations->targets = 0;
	return !failed(sys(mmap, list, MAX_LISTED * sizeof *list, PROT_RW, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1));
}

void forget_targets(void) {
	if (known_count) zero(chains, sizeof chains);
	known_count = translations->targets = 0;
}

static u32 *chain_of(u32 site) { return &chains[site * ABI_PATH_KEY >> (64 - CHAIN_BITS)]; }

const struct target *next_target(u32 site, const struct target *last) {
	u32 number = last ? ((const struct known *)last)->next : *chain_of(site);
	while (number && known[number].target.site != site) number = known[number].next;
	return number ? &known[number].target : NULL;
}

static bool is_news(struct target t) {
	for (const struct target *old = NULL; (old = next_target(t.site, old));)
		if (old->key == t.key && old->code == t.code) return false;
	return known_count + 1 < MAX_TARGETS;
}

void list_target(struct target t) {
	u32 index = translations->targets;
	if (!near_counters || index >= MAX_LISTED || !is_news(t)) return;
	list[index] = t;
	translations->targets = index + 1;
}

void learn_targets(void) {
	for (u32 i = 0; i < min(translations->targets, MAX_LISTED); i++) {
		struct target t = list[i];
		if (!is_news(t)) continue;
		known[++known_count] = (struct known){t, *chain_of(t.site)};
		*chain_of(t.site) = known_count;
		wanted(code_buffer + t.code);
	}
	translations->targets = 0;
}
