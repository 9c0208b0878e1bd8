// Sorted lists of address ranges.
#include "mem.h"

struct range *first_range(struct ranges *all, u64 addr) {
	u32 low = 0, high = all->count;
	while (low < high) {
		u32 middle = (low + high) / 2;
		if (all->at[middle].end <= addr) low = middle + 1;
		else high = middle;
	}
	return &all->at[low];
}

struct range range_at(struct ranges *all, u64 start, u64 end) {
	const struct range *r = first_range(all, start);
	if (r == all->at + all->count) return (struct range){start, end, 0, UNMAPPED};
	if (r->start > start) return (struct range){start, min(end, r->start), 0, UNMAPPED};
	return (struct range){start, min(end, r->end), r->prot, r->kind};
}

static bool is_alike(const struct range *a, const struct range *b) { return a->prot == b->prot && a->kind == b->kind; }

void set_range(struct ranges *all, struct range r) {
	if (r.start >= r.end) return;
	// From first up to last are the ranges that it overlaps or touches. At most three take their place.
	struct range *end = all->at + all->count, *first = first_range(all, r.start ? r.start - 1 : 0), *last = first, parts[3];
	while (last < end && last->start <= r.end) last++;
	long count = 0;
	if (first < last && first->start < r.start) {
		if (is_alike(first, &r)) r.start = first->start;
		else parts[count++] = (struct range){first->start, r.start, first->prot, first->kind};
	}
	bool has_tail = first < last && last[-1].end > r.end;
	if (has_tail && is_alike(&last[-1], &r)) {
		r.end = last[-1].end;
		has_tail = false;
	}
	if (r.kind != UNMAPPED) parts[count++] = r;
	if (has_tail) parts[count++] = (struct range){r.end, last[-1].end, last[-1].prot, last[-1].kind};

	long growth = count - (last - first);
	need_room(all->count + growth <= MAX_RANGES);
	if (growth > 0)
		for (struct range *from = end - 1; from >= last; from--) from[growth] = *from;
	if (growth < 0)
		for (struct range *from = last; from < end; from++) from[growth] = *from;
	for (long i = 0; i < count; i++) first[i] = parts[i];
	all->count += growth;
}
