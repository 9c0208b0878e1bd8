// Counts calls by their sites, against a run's faults or for its list.
#include <linux/auxvec.h>

#include "../guest/hooks.h"
#include "../snapshot/snapshot.h"
#include "faults.h"

STATE bool is_watching, is_listing;
static STATE u32 watched_calls, fault_count;
static STATE struct fault faults[ABI_MAX_FAILURES], *stopping;

struct loads loads;
static u32 lasting_loads; // how many of them every run has

// A table of counts by key. It has room for the largest programs' sites and contexts, and then counts no new ones.
enum { COUNT_BITS = 13 };
static struct counts {
	u32 used;
	struct count { u32 key, count; } slots[1 << COUNT_BITS];
} at_start_point;
static STATE struct counts *listed;

static u32 *count_of(struct counts *c, u64 key, bool adds) {
	u32 tag = (u32)(key >> 16) | 1;
	for (u64 i = key >> (64 - COUNT_BITS);; i++) {
		struct count *slot = &c->slots[i % COUNT(c->slots)];
		if (!slot->key && (!adds || c->used >= COUNT(c->slots) * 3 / 4)) return NULL;
		if (!slot->key) slot->key = tag, c->used++;
		if (slot->key == tag) return &slot->count;
	}
}

static u32 count_up(struct counts *c, u64 key) {
	u32 *count = count_of(c, key, true);
	return count ? ++*count : 0;
}

// count_at_site counts a call for anywhere too.
static u32 count_at_site(struct counts *c, const struct attempt *a) {
	u32 anywhere = count_up(c, key_of(a->call, NULL, NULL, 0));
	return a->site.file ? count_up(c, key_of(a->call, a->site.file, NULL, a->site.addr)) : anywhere;
}

static void list(const struct attempt *a) {
	u32 occurrence = count_at_site(listed, a);
	u32 turn = count_up(listed, mix(mix(key_of(a->call, a->site.file, NULL, a->site.addr), a->context), a->situation));
	u64 at = shared->failable.count;
	if (!occurrence || !turn || turn & (turn - 1) || a->site.role == LOADER || at >= COUNT(shared->failable.calls)) return;
	struct abi_failable_call *p = &shared->failable.calls[at];
	*p = (struct abi_failable_call){.addr = a->site.addr, .context = a->context, .occurrence = occurrence, .situation = a->situation, .call = a->call, .turn = 32 - __builtin_clz(turn)};
	put_text((char *)p->module, a->site.file ?: "");
	shared->failable.count = at + 1;
}

bool is_watched(u32 call) { return call && watched_calls >> call & 1 && self->may_fail; }

const struct abi_failure_rule *judge(struct attempt *a) {
	const struct abi_failure_rule *rule = NULL;
	if (a->site.role == OURS) return NULL;
	is_state_untouched = false;
	if (phase == STARTING) count_at_site(&at_start_point, a);
	if (is_listing) list(a);
	for (struct fault *f = faults; f < faults + fault_count; f++)
		if (count_call_for(f, a->call, &a->site) && !rule) rule = rule_for(failures, f, a->situation), a->stops = f == stopping;
	return rule;
}

void faults_at_entry(void) {
	static STATE bool has_entered;
	if (!setup.has_faults || has_entered) return;
	self->may_fail = !failures->main, has_entered = true;
	if (phase == STARTING) is_watching = true, watched_calls = UINT32_MAX;
}

void faults_when_loaded(void) {
	if (!setup.has_faults || loads.count) return;
	loads.headers = auxiliary(AT_PHDR), loads.header_count = auxiliary(AT_PHNUM), loads.runtimes = (const char *)failures->runtimes;
	list_loaded(&loads);
	lasting_loads = loads.count;
	hook_allocators();
}

void faults_at_start_point(void) { is_watching = false, watched_calls = 0; }

void begin_faults(void) {
	loads.count = min(loads.count, lasting_loads);
	if (depth) return;
	if (is_emulator) faults_at_entry();
	for (struct extra e = {0}; next_extra("fault", &e);) {
		struct fault *f = &faults[fault_count];
		is_watching = true, is_state_untouched = false;
		if (same_text(e.name, ABI_LIST_CALLS)) {
			copy(listed = NEW(struct counts), &at_start_point, sizeof *listed);
			is_listing = true, watched_calls = UINT32_MAX;
		} else if (same_text(e.name, ABI_STOP_AT_NEXT)) {
			stopping = is_emulator ? f : NULL;
		} else if (fault_count < COUNT(faults) && parse_fault(failures, e.name, f)) {
			const u32 *before = count_of(&at_start_point, f->key, false);
			f->seen = before ? *before : 0;
			fault_count++, watched_calls |= 1u << f->call;
		}
	}
}
