// The memory limits. During start-up the real kernel applies the fuzzer's, raised by what the
// agent maps for itself. Runs keep to it by counting, since recycled memory stays mapped.
// The limits that the program sets for itself are always kept by counting.
#include "../task/task.h"
#include "mem.h"

static bool is_unlimited;
static long headroom, charged;
static bool counts;
static u64 fuzzers_limit, size_at_start;

void allow_more(u64 size) {
	struct rlimit limit = {0};
	if (is_unlimited) return;
	sys(getrlimit, RLIMIT_AS, &limit);
	is_unlimited = limit.rlim_cur == RLIM_INFINITY;
	limit.rlim_cur = min(limit.rlim_cur + size, limit.rlim_max);
	if (!is_unlimited) sys(setrlimit, RLIMIT_AS, &limit);
	fuzzers_limit = fuzzers_limit ?: is_unlimited ? RLIM_INFINITY : limit.rlim_cur;
}

static long address_space(void) {
	char text[32] = {0};
	long fd = sys(open, "/proc/self/statm", O_RDONLY), pages = 0;
	sys(read, fd, text, sizeof text - 1);
	sys(close, fd);
	for (const char *c = text; *c >= '0'; c++) pages = pages * 10 + *c - '0';
	return pages * (long)PAGE;
}

void limit_at_start_point(void) {
	struct rlimit limit = {0};
	sys(getrlimit, RLIMIT_AS, &limit);
	counts = limit.rlim_cur != RLIM_INFINITY;
	headroom = (long)limit.rlim_cur - address_space();
	limit.rlim_cur = limit.rlim_max;
	sys(setrlimit, RLIMIT_AS, &limit);
	is_unlimited = true;
	size_at_start = count_space().all;
}

void limit_new_program(void) {
	struct rlimit limit = {0};
	if (!counts || !setup.memory_limit || sys(getrlimit, RLIMIT_AS, &limit)) return;
	limit.rlim_cur = min(address_space() + setup.memory_limit, limit.rlim_max);
	is_unlimited = sys(setrlimit, RLIMIT_AS, &limit);
}

void charge(long size) {
	charged += size;
	if (charged > shared->notes.most_mapped) shared->notes.most_mapped = charged;
}

void each_limit_variable(keeper *keep_it) { SHOW(keep_it, charged); }
void limit_restore(void) { charged = 0; }

bool is_counted(struct range p) {
	bool is_shadow = p.start >= ABI_CHECK_STATE_ADDR && p.start < ABI_CHECK_ARENA_ADDR, is_map = p.kind == SAVED_OTHER && p.prot & PROT_WRITE;
	return p.kind != UNMAPPED && p.kind != RUN_HOLE && p.kind != SAVED_STACK && !is_shadow && !is_map;
}

static struct usage usage_in(u64 start, u64 end) {
	struct usage u = {0};
	list_space();
	EACH_PIECE(p, start, end) {
		if (!is_counted(p)) continue;
		u.all += p.end - p.start;
		if (p.prot & PROT_WRITE) u.data += p.end - p.start - marked_size(SHARED, p.start, p.end);
	}
	return u;
}

// The snapshot maps the whole stack, so it counts as the size that Linux gives it at first.
struct usage count_space(void) {
	enum { FIRST_STACK = 132 << 10 };
	struct usage u = usage_in(0, ADDRESS_LIMIT);
	u.all += FIRST_STACK;
	return u;
}

// is_far_below saves counting each mapping, while the total shows that a limit is not near.
static bool is_far_below(u64 limit, u64 more) { return limit == RLIM_INFINITY || (is_space_saved && size_at_start + charged + more <= limit); }

bool may_map(u64 start, u64 size, bool is_data) {
	u64 most = self->limits[RLIMIT_AS].rlim_cur, most_data = is_data ? self->limits[RLIMIT_DATA].rlim_cur : RLIM_INFINITY;
	if (most >= fuzzers_limit) most = RLIM_INFINITY;
	bool is_free_of_own = is_far_below(most, size) && is_far_below(most_data, size);
	if (start && ((is_space_saved && counts) || !is_free_of_own)) size -= usage_in(start, start + size).all;
	if (is_space_saved && counts && size && (headroom <= charged || size > (u64)(headroom - charged))) return false;
	if (is_free_of_own) return true;
	struct usage u = count_space();
	return u.all + size <= most && u.data + size <= most_data;
}

bool may_open(u64 start, u64 end) {
	u64 most = self->limits[RLIMIT_DATA].rlim_cur;
	if (is_far_below(most, 0)) return true;
	struct usage in = usage_in(start, end);
	u64 more = in.all - in.data - min(in.all - in.data, marked_size(SHARED, start, end));
	struct usage u = count_space();
	// Linux lets it pass if a new mapping of that size would break the other limit.
	return !more || u.data + more <= most || u.all + more > self->limits[RLIMIT_AS].rlim_cur;
}

bool may_commit(u64 size) {
	enum { ALWAYS_GRANTED = 256 << 20 };
	if (size <= ALWAYS_GRANTED) return true;
	long trial = sys(mmap, 0, size, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	return !failed(trial) && !sys(munmap, trial, size);
}
