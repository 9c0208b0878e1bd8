// The smaller memory calls.
#include "../task/task.h"
#include "mem.h"

u64 end_of(u64 start, u64 size, long too_far) {
	if (start % PAGE) fail_call(-EINVAL);
	if (size > ADDRESS_LIMIT || start > ADDRESS_LIMIT - page_up(size)) fail_call(too_far);
	return start + page_up(size);
}

static STATE bool has_seals;

long sys_mseal(u64 start, u64 size, u64 flags) {
	enum { MSEAL = 462 };
	long error = syscall6(MSEAL, 0, 0, (long)flags, 0, 0, 0); // an older kernel has no such call
	if (error || start % PAGE || page_up(size) < size || start + page_up(size) < start) return error ?: -EINVAL;
	list_space();
	if (!is_mapped(start, start + page_up(size))) return -ENOMEM;
	add_mark(SEALED, start, start + page_up(size), (struct view){0});
	has_seals = true;
	return 0;
}

void need_unsealed(u64 start, u64 end) {
	if (has_seals && first_mark(SEALED, start, end)) need_real_kernel();
}

// PROT_GROWSDOWN takes a change to the bottom of the stack.
static u64 bottom_of_stack(u64 addr) {
	const struct range *r = first_range(&saved, addr);
	if (!is_mapped(addr, addr + 1)) fail_call(-ENOMEM);
	if (range_at(&saved, addr, addr + 1).kind != SAVED_STACK) fail_call(-EINVAL);
	return r->start;
}

long sys_mprotect(u64 start, u64 size, int prot) {
	if (prot & PROT_GROWSDOWN && prot & PROT_GROWSUP) return -EINVAL;
	if (!size) return start % PAGE ? -EINVAL : 0;
	u64 end = end_of(start, size, -ENOMEM);
	if (prot & ~(ANY_ACCESS | PROT_GROWSDOWN | PROT_SEM)) return -EINVAL;
	need_unsealed(start, end);
	u64 stop = prot & PROT_WRITE ? unmarked_until(READ_ONLY, start, end) : end;
	if (prot & PROT_WRITE && !may_open(start, stop)) return -ENOMEM;
	if (is_space_saved && prot & PROT_GROWSDOWN) start = bottom_of_stack(start);
	if (!is_space_saved) note_mappings_changed();
	long error = is_space_saved ? protect(start, stop, prot & ANY_ACCESS) : sys(mprotect, start, stop - start, prot);
	return error ?: stop < end ? -EACCES : 0;
}

long sys_brk(u64 addr) {
	if (is_space_saved) return set_break(addr);
	u64 end = page_up(sys(brk, 0));
	bool is_allowed = addr <= end || may_map(0, page_up(addr) - end, true);
	note_mappings_changed();
	return sys(brk, is_allowed ? addr : 0);
}

// Some programs ask msync whether an address is mapped.
long sys_msync(u64 start, u64 size, int flags) {
	if (flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC) || (flags & MS_ASYNC && flags & MS_SYNC)) return -EINVAL;
	u64 end = end_of(start, size, -ENOMEM);
	if (flags & MS_INVALIDATE && first_mark(LOCKED, start, end)) return -EBUSY;
	if (!is_space_saved) return sys(msync, start, size, MS_ASYNC);
	return is_mapped(start, end) ? 0 : -ENOMEM;
}
