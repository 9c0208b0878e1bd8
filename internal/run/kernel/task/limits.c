// Resource limits. Each is enforced where its resource is given out.
#include "../snapshot/snapshot.h"
#include "task.h"

void limits_start(struct process *first) {
	for (int i = 0; i < RLIM_NLIMITS; i++) sys(getrlimit, i, &first->limits[i]);
	// The agent keeps real descriptors open for the files that it remembers.
	struct rlimit files = {first->limits[RLIMIT_NOFILE].rlim_max, first->limits[RLIMIT_NOFILE].rlim_max};
	sys(setrlimit, RLIMIT_NOFILE, &files);
}

// The real kernel grows the stack, and a snapshot does not take that back.
static void limit_stack(const struct process *p, u64 size) {
	struct rlimit real = {0};
	if (p->space != this_space) need_real_kernel();
	if (is_restored && self->pid == first_pid) need_fork();
	if (is_restored) need_brief_host();
	sys(getrlimit, RLIMIT_STACK, &real);
	real.rlim_cur = size;
	sys(setrlimit, RLIMIT_STACK, &real);
}

static long set_limit(struct process *p, u32 which, struct rlimit limit) {
	enum { MOST_FILES = 1 << 20 }; // the default of fs.nr_open
	if (limit.rlim_cur > limit.rlim_max) return -EINVAL;
	if (limit.rlim_max > p->limits[which].rlim_max && (!is_capable(CAP_SYS_RESOURCE) || (which == RLIMIT_NOFILE && limit.rlim_max > MOST_FILES))) return -EPERM;
	if (which == RLIMIT_STACK && limit.rlim_cur != p->limits[which].rlim_cur) limit_stack(p, limit.rlim_cur);
	p->limits[which] = limit;
	if (which == RLIMIT_CPU) limit_cpu_time(p);
	return 0;
}

long sys_prlimit64(int pid, u32 which, const struct rlimit *new, struct rlimit *old) {
	struct rlimit wanted = new ? FETCH(new) : (struct rlimit){0};
	struct process *p = process_named(pid);
	if (p != self && !has_same_ids(p) && !is_capable(CAP_SYS_RESOURCE)) return -EPERM;
	if (which >= RLIM_NLIMITS) return -EINVAL;
	struct rlimit previous = p->limits[which];
	long error = new ? set_limit(p, which, wanted) : 0;
	if (old && !error) *old = previous;
	return error;
}

long sys_getrlimit(u32 which, struct rlimit *out) { return sys_prlimit64(0, which, NULL, out) ?: out ? 0 : -EFAULT; }
long sys_setrlimit(u32 which, const struct rlimit *new) { return new ? sys_prlimit64(0, which, new, NULL) : -EFAULT; }
