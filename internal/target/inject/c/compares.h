// Writes the log of comparisons, for a rewritten program or an emulated one.
#pragma once
#include "sys.h"

static inline u32 kind_of(u32 site) { return site >> 31 << 2 | (site >> 2 & 3); }

// Each case of a switch has a count of its own, through its constant.
static inline u8 *repeats(struct abi_compare_log *log, u32 module, u32 site, u64 constant) {
	const u64 golden = 0x9e3779b97f4a7c15;
	u64 key = ((u64)module << 32 | site) * golden + constant;
	return &log->repeats[key * golden >> (64 - ABI_COMPARE_SITE_BITS)];
}

static inline void log_compare(struct abi_compare_log *log, u32 module, u32 site, u64 a, u64 b) {
	u64 mask = UINT64_MAX >> (64 - (8 << (site & 3)));
	a &= mask, b &= mask;
	u8 *seen = repeats(log, module, site, kind_of(site) == ABI_COMPARE_CONST ? b : 0);
	if (*seen >= ABI_COMPARE_EQUAL_REPEATS) return;
	*seen += a == b ? 1 : ABI_COMPARE_EQUAL_REPEATS / ABI_COMPARE_REPEATS;
	u32 i = __atomic_fetch_add(&log->count, 1, __ATOMIC_RELAXED);
	if (i < ABI_MAX_COMPARES) log->compares[i] = (struct abi_compare){site, module, a, b};
}

static inline bool may_be_pointer(const u8 *p) { return (u64)p >= 0x10000 && (u64)p < 1ul << 47; }

// rt_sigprocmask reads its set before it rejects a bad "how", so it tests an
// address without a fault or any effect.
static inline bool ask_if_readable(u64 page) { return sys(rt_sigprocmask, -1, page, 0, 8) == -EINVAL; }

// Asking would be most of a log's time, so recent answers are kept. If a page has since been
// unmapped and a register still points into it, the run faults, which only cuts its log short.
static inline bool readable(u64 page) {
	static u64 known[256];
	u64 *slot = &known[page / PAGE % (sizeof known / sizeof *known)];
	if (*slot != page && ask_if_readable(page)) *slot = page;
	return *slot == page;
}

// peek copies from a readable address, with zeros for what lies on a page that is not.
static inline void peek(u8 *to, const u8 *from) {
	u64 next = page_down((u64)from) + PAGE, size = ABI_COMPARE_BYTES;
	if ((u64)from + size > next && !readable(next)) {
		zero(to, size);
		size = next - (u64)from;
	}
	copy(to, from, size);
}

static inline void log_pair(struct abi_compare_log *log, u32 module, u32 site, const u8 *a, const u8 *b, u64 length) {
	if (log->call_count >= ABI_MAX_COMPARE_CALLS || !may_be_pointer(a) || !may_be_pointer(b)) return;
	u8 *seen = repeats(log, module, site, 0);
	if (*seen >= (kind_of(site) == ABI_COMPARE_VECTOR ? ABI_COMPARE_REPEATS : ABI_COMPARE_CALL_REPEATS)) return;
	++*seen;
	if (!readable(page_down((u64)a)) || !readable(page_down((u64)b))) return;
	u32 i = __atomic_fetch_add(&log->call_count, 1, __ATOMIC_RELAXED);
	if (i >= ABI_MAX_COMPARE_CALLS) return;
	struct abi_compare_args *call = &log->calls[i];
	call->site = site, call->module = module, call->length = length;
	peek(call->a, a);
	peek(call->b, b);
}

// A call of getenv has only one argument, and no symbol in a stripped static program. So any word in capitals or with an underscore is logged.
static inline bool may_be_name(const u8 *text) {
	u8 word[ABI_COMPARE_BYTES];
	if (!may_be_pointer(text) || !readable(page_down((u64)text))) return false;
	peek(word, text);
	bool has_small = false, has_underscore = false;
	for (u32 i = 0; i < sizeof word; i++) {
		u8 c = word[i];
		if (!c) return i > 1 && (has_underscore || !has_small);
		if ((u8)((c | 0x20) - 'a') >= 26 && (!i || ((u8)(c - '0') >= 10 && c != '_'))) break;
		has_small |= c >= 'a';
		has_underscore |= c == '_';
	}
	return false;
}

static inline void log_call(struct abi_compare_log *log, u32 module, u32 site, const u8 *a, const u8 *b, u64 length) {
	if (log->wants_names && may_be_name(a)) log_pair(log, ~module, site, a, a, 0);
	log_pair(log, module, site, a, b, length);
}
