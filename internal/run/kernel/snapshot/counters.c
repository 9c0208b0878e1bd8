// Watches the coverage map as pages.c does the program's memory, so that the scan
// after a run reads only the pages that recent runs have counted in.
#include "snapshot.h"

// Reading a page costs about 1/200 of protecting it and opening it again.
enum { IDLE_RUNS = 384, MAX_STRIPS = ABI_AFL_MAX_MAP / PAGE + ABI_MAX_WINDOWS };

struct strip strips[MAX_STRIPS];
static u32 strip_count, open_count;
static STATE bool is_unwatched;

// Where the modules that start-up loaded have each page of the map.
static u8 *aliases[ABI_AFL_MAX_MAP / PAGE];
static bool is_ambiguous;

void note_counters(u64 start, u64 end, u64 offset) {
	for (; start < end && offset < ABI_AFL_MAX_MAP; start += PAGE, offset += PAGE) {
		is_ambiguous |= aliases[offset / PAGE] != NULL;
		aliases[offset / PAGE] = (u8 *)start;
	}
}

void counters_watch(void) {
	for (const struct abi_span *w = shared->window; counters && w < shared->window + setup.windows; w++) {
		bool is_module = !is_ambiguous && w->offset % PAGE == 0;
		for (u32 at = w->offset, end = at + w->size; at < end; at += PAGE)
			strips[strip_count++] = (struct strip){at, min(PAGE, end - at), is_module ? aliases[at / PAGE] : NULL, 0};
	}
	open_strips();
}

void open_strips(void) { open_count = strip_count; }

void counters_unwatched(void) { is_unwatched = phase == SNAPSHOT; }

u32 strips_to_scan(void) { return is_unwatched ? strip_count : open_count; }

static void exchange(u32 i, u32 j) {
	struct strip first = strips[i];
	strips[i] = strips[j];
	strips[j] = first;
}

bool counters_track(u64 addr) {
	for (u32 i = open_count; i < strip_count; i++) {
		if ((u64)strips[i].page != page_down(addr)) continue;
		need_room(!sys(mprotect, strips[i].page, PAGE, PROT_RW));
		strips[i].idle_runs = 0;
		exchange(i, open_count++);
		return true;
	}
	return false;
}

void counters_rest(void) {
	for (u32 i = open_count; i-- > 0;)
		if (strips[i].page && ++strips[i].idle_runs > IDLE_RUNS && !sys(mprotect, strips[i].page, PAGE, PROT_READ)) exchange(i, --open_count);
}

#define compare_log ((struct abi_compare_log *)COUNTERS_BASE)

void counts_save(void) {
	scan_counters(&(u64){0});
	each_counted(keep_for_runs);
	if (!is_comparing) return;
	keep(FOR_RUNS, compare_log, (u8 *)&compare_log->compares[min(compare_log->count, ABI_MAX_COMPARES)] - (u8 *)compare_log);
	keep(FOR_RUNS, compare_log->calls, min(compare_log->call_count, ABI_MAX_COMPARE_CALLS) * sizeof *compare_log->calls);
}

void mark_log(struct bytes *mark) {
	if (is_comparing) append_bytes(mark, (u8 *)compare_log, offsetof(struct abi_compare_log, compares));
}

void rewind_log(struct bytes *mark) {
	copy(compare_log, mark->data, mark->size);
	bytes_free(mark);
}

void forget_counts(void) {
	scan_counters(&(u64){0});
	clear_counters();
	if (is_comparing) zero(compare_log, offsetof(struct abi_compare_log, compares));
}
