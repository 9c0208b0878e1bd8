// The two passes over memory that follow every run. They use the vector
// registers, which hold nothing once a run has ended.
#pragma GCC target("avx2")
#include "../snapshot/snapshot.h"

typedef long long line __attribute__((vector_size(32)));
typedef char bytes __attribute__((vector_size(32)));
typedef unsigned short pairs __attribute__((vector_size(32)));
enum { LINE = sizeof(line), GROUP = 8 * LINE };

static inline line differences(const line *a, const line *b) { return (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]); }
static inline bool any(line bits) { return !__builtin_ia32_ptestz256(bits, bits); }

u32 blank_parts(const u8 *page) {
	u32 blank = 0;
	for (u64 at = 0; at < PAGE; at += GROUP) {
		const line *l = (line *)(page + at);
		blank |= !any(l[0] | l[1] | l[2] | l[3] | l[4] | l[5] | l[6] | l[7]) << at / GROUP;
	}
	return blank;
}

// It has no branch, which would be mispredicted.
static inline const line *saved_group(const u8 *saved, u64 is_blank) {
	static const line zeros[GROUP / LINE];
	return (const line *)((u64)saved ^ (((u64)saved ^ (u64)zeros) & -is_blank));
}

bool restore_page(u8 *page, const u8 *saved, u32 blank) {
	bool dirty = false;
	for (u64 at = 0; at < PAGE; at += GROUP, blank >>= 1) {
		line *to = (line *)(page + at);
		const line *from = saved_group(saved + at, blank & 1);
		if (!any(differences(to, from) | differences(to + 4, from + 4))) continue;
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) to[i] = from[i];
		dirty = true;
	}
	return dirty;
}

bool page_differs(const u8 *page, const u8 *saved, u32 blank) {
	for (u64 at = 0; at < PAGE; at += GROUP, blank >>= 1) {
		const line *now = (line *)(page + at), *was = saved_group(saved + at, blank & 1);
		if (any(differences(now, was) | differences(now + 4, was + 4))) return true;
	}
	return false;
}

#define counters ((u8 *)COUNTERS_BASE) // a constant is faster than the variable
#define known ((const u8 *)(shared + 1))

// The offsets of the lines that have counts. The lists are made without
// branches, which would follow the input and so be mispredicted.
static u32 groups[ABI_AFL_MAX_MAP / GROUP + 1], lines[ABI_AFL_MAX_MAP / LINE + 1];
static u32 line_count;

static void find_lines(void) {
	u32 group_count = 0, found = 0;
	for (struct strip *s = strips, *last = s + strips_to_scan(); s < last; s++) {
		u32 before = group_count;
		for (u32 at = s->offset, end = at + s->size; at < end; at += GROUP) {
			const line *l = (line *)(counters + at);
			groups[group_count] = at;
			group_count += any(l[0] | l[1] | l[2] | l[3] | l[4] | l[5] | l[6] | l[7]);
		}
		s->idle_runs &= -(u32)(group_count == before);
	}
	for (u32 i = 0; i < group_count; i++) {
		u32 at = groups[i];
#pragma GCC unroll 8
		for (int j = 0; j < 8; j++, at += LINE) {
			lines[found] = at;
			found += any(*(line *)(counters + at));
		}
	}
	line_count = found;
}

// A count's bucket is the greater of those of its two halves.
static inline line buckets(line counts) {
#define TWICE(...) {__VA_ARGS__, __VA_ARGS__}
	bytes low = TWICE(0, 1, 2, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16, 16, 16);
	bytes high = TWICE(0, 32, 64, 64, 64, 64, 64, 64, -128, -128, -128, -128, -128, -128, -128, -128);
	low = __builtin_ia32_pshufb256(low, (bytes)counts & 15);
	high = __builtin_ia32_pshufb256(high, (bytes)((pairs)counts >> 4) & 15);
	return (line)__builtin_ia32_pmaxub256(low, high);
}

static inline u64 fold(u64 a, u64 b) {
	unsigned __int128 product = (unsigned __int128)a * b;
	return (u64)(product >> 64) ^ (u64)product;
}

// The hash is the one in package edgemap.
bool scan_counters(u64 *path) {
	line unknown = {0};
	u64 hash = 0;
	find_lines();
	for (u32 i = 0; i < line_count; i++) {
		u64 at = lines[i], key = (at + 3) * ABI_PATH_KEY;
		line b = buckets(*(line *)(counters + at));
		unknown |= b & ~*(const line *)(known + at);
		hash += fold(b[0] ^ key, b[1] ^ ABI_PATH_KEY) + fold(b[2] ^ ABI_PATH_KEY, b[3] ^ ~key);
	}
	*path = hash;
	return any(unknown);
}

void clear_counters(void) {
	for (u32 i = 0; i < line_count; i++) *(line *)(counters + lines[i]) = (line){0};
}

void each_counted(keeper *visit) {
	for (u32 first = 0, last; first < line_count; first = last + 1) {
		for (last = first; last + 1 < line_count && lines[last + 1] - lines[last] <= GROUP;) last++;
		visit(counters + lines[first], lines[last] + LINE - lines[first]);
	}
}
