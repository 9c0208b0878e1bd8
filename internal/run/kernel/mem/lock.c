// mlock. No page is really locked, but the limit holds, and some calls refuse locked memory.
#include "../task/task.h"
#include "mem.h"

// A lock on this address, which is past the last, stands for MCL_FUTURE.
#define FUTURE ADDRESS_LIMIT

static u64 lock_limit(void) { return is_capable(CAP_IPC_LOCK) ? RLIM_INFINITY : self->limits[RLIMIT_MEMLOCK].rlim_cur; }

bool may_lock(u64 more) { return lock_limit() && marked_size(LOCKED, 0, FUTURE) + more <= lock_limit(); }
bool is_locked_at_once(int flags) { return flags & MAP_LOCKED || first_mark(LOCKED, FUTURE, FUTURE + 1); }

static long set_locks(u64 start, u64 end, bool locks) {
	list_space();
	EACH_PIECE(p, start, end) {
		if (!is_mapped(p.start, p.end)) return -ENOMEM;
		unmark(LOCKED, p.start, p.end);
		if (locks) add_mark(LOCKED, p.start, p.end, (struct view){0});
	}
	return 0;
}

// Locking brings the pages in, which fails where they cannot be read.
static bool can_bring_in(u64 start, u64 end) {
	EACH_PIECE(p, start, end) {
		bool is_real = p.kind == RUN_REAL || !is_space_saved;
		if (!p.prot || (is_real && p.prot & PROT_READ && first_mark(VIEW, p.start, p.end) && sys(madvise, p.start, p.end - p.start, MADV_POPULATE_READ) == -EFAULT)) return false;
	}
	return true;
}

long sys_mlock2(u64 addr, u64 size, int flags) {
	u64 start = page_down(addr), end = start + page_up(size + addr % PAGE);
	if (flags & ~MLOCK_ONFAULT) return -EINVAL;
	if (!lock_limit()) return -EPERM;
	if (!may_lock(end - start - marked_size(LOCKED, start, min(end, FUTURE)))) return -ENOMEM;
	if (end < start) return -EINVAL;
	return set_locks(start, end, true) ?: flags || can_bring_in(start, end) ? 0 : -ENOMEM;
}

long sys_mlock(u64 addr, u64 size) { return sys_mlock2(addr, size, 0); }

long sys_munlock(u64 addr, u64 size) {
	u64 start = page_down(addr), end = start + page_up(size + addr % PAGE);
	return end < start ? -EINVAL : set_locks(start, end, false);
}

long sys_munlockall(void) {
	unmark(LOCKED, 0, FUTURE + 1);
	return 0;
}

long sys_mlockall(int flags) {
	if (!(flags & (MCL_CURRENT | MCL_FUTURE)) || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) return -EINVAL;
	if (!lock_limit()) return -EPERM;
	if (flags & MCL_CURRENT && count_space().all > lock_limit()) return -ENOMEM;
	unmark(LOCKED, flags & MCL_CURRENT ? 0 : FUTURE, FUTURE + 1);
	if (flags & MCL_FUTURE) add_mark(LOCKED, FUTURE, FUTURE + 1, (struct view){0});
	EACH_PIECE(p, 0, FUTURE)
		if (flags & MCL_CURRENT && is_counted(p)) add_mark(LOCKED, p.start, p.end, (struct view){0});
	return 0;
}
