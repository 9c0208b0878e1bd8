// A fork does not inherit the page tables of a file that its parent has only read, so each would fault the
// same code in again. A few forks note what they touched, and the server makes later ones inherit that.
#include "mem.h"

// A fault maps this much around it. Inheriting as much costs about a tenth of the fault.
enum { WINDOW = 64 << 10, WINDOW_PAGES = WINDOW / PAGE };

static bool is_teaching;

static bool is_constant_file(const struct range *r) { return r->kind == SAVED_FILE && r->prot & PROT_READ && !(r->prot & PROT_WRITE); }

static void note_touched(long page_map, const struct range *r) {
	enum { PRESENT_BIT = 63 };
	struct abi_touched *t = &shared->touched;
	for (u64 start = r->start, end; start < r->end && t->count < COUNT(t->pages); start = end) {
		u64 entries_read[WINDOW_PAGES] = {0};
		end = min(r->end, (start & -(u64)WINDOW) + WINDOW);
		sys(pread64, page_map, entries_read, (end - start) / PAGE * sizeof(u64), start / PAGE * sizeof(u64));
		u32 i = 0;
		while (i < WINDOW_PAGES && !(entries_read[i] >> PRESENT_BIT)) i++;
		if (i < WINDOW_PAGES) t->pages[t->count++] = start + i * PAGE;
	}
}

void teach_server(void) {
	long page_map = is_teaching && is_space_saved ? sys(open, "/proc/self/pagemap", O_RDONLY) : -1;
	if (failed(page_map)) return;
	EACH_RANGE(r, &saved, 0, UINT64_MAX)
		if (is_constant_file(r)) note_touched(page_map, r);
}

// One private page makes the kernel copy the whole mapping's tables. A page that is in memory cannot be past the file's end.
static void make_inherited(const struct range *r, u64 page) {
	if (sys(mprotect, r->start, r->end - r->start, r->prot | PROT_WRITE)) return;
	sys(madvise, page, PAGE, MADV_POPULATE_WRITE);
	sys(mprotect, r->start, r->end - r->start, r->prot);
}

static void warm_mapping(const struct range *r) {
	const struct abi_touched *t = &shared->touched;
	bool is_first = true;
	for (const u64 *page = t->pages; is_constant_file(r) && page < t->pages + min(t->count, COUNT(t->pages)); page++) {
		if (*page - r->start >= r->end - r->start) continue;
		if (is_first) make_inherited(r, page_down(*page));
		is_first = false;
		sys(madvise, page_down(*page), PAGE, MADV_POPULATE_READ);
	}
}

void warm_server(bool may_teach) {
	static u32 forks;
	if (is_teaching && shared->touched.count) each_mapping(warm_mapping, false);
	if (is_teaching && forks == 1) {
		struct range text = {ABI_AGENT_BASE, ABI_AGENT_BASE + page_up(setup.agent_text), PROT_READ | PROT_EXEC, SAVED_FILE};
		make_inherited(&text, text.start);
		sys(madvise, text.start, text.end - text.start, MADV_POPULATE_READ);
	}
	// The first seed often reaches little.
	is_teaching = may_teach && (forks == 0 || forks == 8 || forks == 64 || forks == 512);
	forks += may_teach;
	if (is_teaching) shared->touched.count = 0;
}
