// The memory limit. During start-up the real kernel applies it, raised by what the
// agent maps for itself. Runs keep to it by counting, since recycled memory stays mapped.
#include <linux/resource.h>

#include "mem.h"

static bool is_unlimited;
static long headroom, charged;
static bool counts;

void allow_more(u64 size) {
	struct rlimit limit = {0};
	if (is_unlimited) return;
	sys(getrlimit, RLIMIT_AS, &limit);
	is_unlimited = limit.rlim_cur == RLIM_INFINITY;
	limit.rlim_cur = min(limit.rlim_cur + size, limit.rlim_max);
	if (!is_unlimited) sys(setrlimit, RLIMIT_AS, &limit);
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
}

void charge(long size) { charged += size; }
bool within_limit(u64 more) { return !counts || (headroom > charged && more <= (u64)(headroom - charged)); }
void limit_restore(void) { charged = 0; }
