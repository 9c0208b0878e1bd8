// Scheduling policies and priorities. They are checked and remembered, and change nothing.
#include <linux/ioprio.h>
#include <linux/sched.h>

#include "task.h"

enum { LEAST_NICE = -20, MOST_NICE = 19, MOST_PRIORITY = 99, KEEP_POLICY = -1 };

// The kernel's struct sched_attr, and the size of its first version.
struct attributes {
	u32 size, policy;
	u64 flags;
	int nice;
	u32 priority;
	u64 runtime, deadline, period;
	u32 least_use, most_use;
};
enum { FIRST_SIZE = offsetof(struct attributes, least_use) };

static STATE struct attributes at_start;
// What a zombie, or a process outside the run, is said to have.
static STATE struct scheduling others;

void scheduling_start(struct scheduling *s) {
	sys(sched_getattr, 0, &at_start, sizeof at_start, 0);
	u64 slack = sys(prctl, PR_GET_TIMERSLACK);
	*s = others = (struct scheduling){
		(int)at_start.policy, (int)at_start.priority, 20 - (int)sys(getpriority, PRIO_PROCESS, 0), (int)sys(ioprio_get, IOPRIO_WHO_PROCESS, 0),
		false, slack, slack, affinity_start(),
	};
}

static bool is_real_time(int policy) { return policy == SCHED_FIFO || policy == SCHED_RR; }

struct scheduling inherited_scheduling(void) {
	struct scheduling s = current->scheduling;
	if (s.resets_on_fork && (is_real_time(s.policy) || s.nice < 0)) s.nice = 0;
	if (s.resets_on_fork && is_real_time(s.policy)) s.policy = SCHED_NORMAL, s.priority = 0;
	s.resets_on_fork = false;
	s.usual_timer_slack = s.timer_slack;
	return s;
}

struct scheduling *scheduling_of(int id) {
	struct thread *t = id ? find_thread(id) : current;
	if (t) return &t->scheduling;
	if (!find_process(id) && !is_outside(id)) fail_call(-ESRCH);
	return &others;
}

bool may_schedule(int id) {
	const struct thread *t = id ? find_thread(id) : current;
	if (!t) return false;
	const u32 *user = t->process->credentials.user;
	return effective_user() == user[REAL_ID] || effective_user() == user[EFFECTIVE_ID] || is_capable(CAP_SYS_NICE);
}

static int clamped(int nice) { return nice < LEAST_NICE ? LEAST_NICE : nice > MOST_NICE ? MOST_NICE : nice; }
static bool is_within_limit(int nice) { return (u64)(20 - nice) <= self->limits[RLIMIT_NICE].rlim_cur; }

static bool needs_privilege(const struct scheduling *old, const struct scheduling *new) {
	u64 limit = self->limits[RLIMIT_RTPRIO].rlim_cur;
	if (new->nice < old->nice && !is_within_limit(new->nice)) return true;
	if (is_real_time(new->policy) && ((new->policy != old->policy && !limit) || (new->priority > old->priority && (u64) new->priority > limit))) return true;
	if (old->policy == SCHED_IDLE && new->policy != SCHED_IDLE && !is_within_limit(old->nice)) return true;
	return old->resets_on_fork && !new->resets_on_fork;
}

static long set_policy(int id, int policy, u32 priority, int nice, bool resets_on_fork) {
	struct scheduling *s = scheduling_of(id), new = *s;
	if (policy != KEEP_POLICY) new.policy = policy, new.resets_on_fork = resets_on_fork;
	bool is_fair = new.policy == SCHED_NORMAL || new.policy == SCHED_BATCH;
	if (priority > MOST_PRIORITY || (is_real_time(new.policy) ? !priority : priority || !(is_fair || new.policy == SCHED_IDLE))) return -EINVAL;
	new.priority = (int)priority;
	if (is_fair) new.nice = nice;
	if (!may_schedule(id) || (needs_privilege(s, &new) && !is_capable(CAP_SYS_NICE))) return -EPERM;
	new.timer_slack = is_real_time(new.policy) ? 0 : new.timer_slack ?: new.usual_timer_slack;
	*s = new;
	return 0;
}

static long set_parameter(int id, int policy, const u32 *given, bool resets_on_fork) {
	if (!given || id < 0) return -EINVAL;
	u32 priority = FETCH(given);
	return set_policy(id, policy, priority, scheduling_of(id)->nice, resets_on_fork);
}

long sys_sched_setparam(int id, const u32 *priority) { return set_parameter(id, KEEP_POLICY, priority, false); }

long sys_sched_setscheduler(int id, int policy, const u32 *priority) {
	return policy < 0 ? -EINVAL : set_parameter(id, policy & ~SCHED_RESET_ON_FORK, priority, policy & SCHED_RESET_ON_FORK);
}

long sys_sched_getparam(int id, int *priority) {
	if (!priority || id < 0) return -EINVAL;
	*priority = scheduling_of(id)->priority;
	return 0;
}

long sys_sched_getscheduler(int id) {
	if (id < 0) return -EINVAL;
	const struct scheduling *s = scheduling_of(id);
	return s->policy | (s->resets_on_fork ? SCHED_RESET_ON_FORK : 0);
}

long sys_sched_setattr(int id, struct attributes *given, u32 flags) {
	struct attributes a;
	if (!given || id < 0 || flags) return -EINVAL;
	u32 size = given->size ?: FIRST_SIZE;
	if (size < FIRST_SIZE || !fetch_extensible(&a, sizeof a, given, size)) return given->size = sizeof a, -E2BIG;
	if ((int)a.policy < 0) return -EINVAL;
	scheduling_of(id);
	if (a.flags & ~(u64)SCHED_FLAG_ALL) return -EINVAL;
	// What these do depends on the machine, and on the kernel's version.
	if (a.policy == SCHED_DEADLINE || a.flags & (SCHED_FLAG_UTIL_CLAMP | SCHED_FLAG_KEEP_PARAMS) || (a.runtime && a.runtime != at_start.runtime)) need_real_kernel();
	return set_policy(id, a.flags & SCHED_FLAG_KEEP_POLICY ? KEEP_POLICY : (int)a.policy, a.priority, clamped(a.nice), a.flags & SCHED_FLAG_RESET_ON_FORK);
}

long sys_sched_getattr(int id, struct attributes *out, u32 size, u32 flags) {
	if (!out || id < 0 || size < FIRST_SIZE || size > PAGE || flags) return -EINVAL;
	const struct scheduling *s = scheduling_of(id);
	struct attributes a = at_start;
	a.size = min(size, sizeof a);
	a.policy = s->policy;
	a.priority = s->priority;
	a.flags = s->resets_on_fork ? SCHED_FLAG_RESET_ON_FORK : 0;
	a.nice = s->nice;
	if (is_real_time(s->policy)) a.runtime = a.nice = 0;
	zero(out, size);
	copy(out, &a, a.size);
	return 0;
}

long sys_sched_rr_get_interval(int id, struct __kernel_timespec *out) {
	enum { ROUND_ROBIN_NANOS = 100000000 }; // the default of kernel.sched_rr_timeslice_ms
	if (id < 0) return -EINVAL;
	int policy = scheduling_of(id)->policy;
	*out = timespec_of(policy == SCHED_RR ? ROUND_ROBIN_NANOS : policy == SCHED_FIFO ? 0 : at_start.runtime);
	return 0;
}

long sys_sched_get_priority_max(void) { return perform_call(); }
long sys_sched_get_priority_min(void) { return perform_call(); }

static bool is_meant(const struct thread *t, u32 which, int who) {
	if (which == PRIO_PROCESS) return t->tid == (who ?: current->tid);
	if (which == PRIO_PGRP) return t->process->group == (who ?: self->group);
	if (which != PRIO_USER) fail_call(-EINVAL);
	return t->process->credentials.user[REAL_ID] == ((u32)who ?: self->credentials.user[REAL_ID]);
}

// The kernel returns 20 less the nice value, so that it is never negative.
long sys_getpriority(u32 which, int who) {
	if (which == PRIO_PROCESS) return 20 - scheduling_of(who)->nice;
	u64 best = 0;
	EACH_THREAD(t)
		if (is_meant(t, which, who)) best = max(best, 20 - t->scheduling.nice);
	return (long)best ?: -ESRCH;
}

long sys_setpriority(u32 which, int who, int nice) {
	long result = which == PRIO_PROCESS && is_outside(who) ? -EPERM : -ESRCH;
	nice = clamped(nice);
	EACH_THREAD(t) {
		if (!is_meant(t, which, who)) continue;
		bool is_refused = nice < t->scheduling.nice && !is_within_limit(nice) && !is_capable(CAP_SYS_NICE);
		long error = !may_schedule(t->tid) ? -EPERM : is_refused ? -EACCES : 0;
		if (!error) t->scheduling.nice = nice;
		if (error || result == -ESRCH) result = error;
	}
	return result;
}

static struct scheduling *io_scheduling_of(int which, int who) {
	if (which == IOPRIO_WHO_PGRP || which == IOPRIO_WHO_USER) need_real_kernel();
	if (which != IOPRIO_WHO_PROCESS) fail_call(-EINVAL);
	return scheduling_of(who);
}

long sys_ioprio_get(int which, int who) { return io_scheduling_of(which, who)->io_priority; }

long sys_ioprio_set(int which, int who, int priority) {
	u32 class = IOPRIO_PRIO_CLASS(priority);
	if (class == IOPRIO_CLASS_RT && !is_capable(CAP_SYS_ADMIN) && !is_capable(CAP_SYS_NICE)) return -EPERM;
	if (class > IOPRIO_CLASS_IDLE || (class == IOPRIO_CLASS_NONE && priority % IOPRIO_NR_LEVELS)) return -EINVAL;
	struct scheduling *s = io_scheduling_of(which, who);
	if (!may_schedule(who)) return -EPERM;
	s->io_priority = (u16)priority;
	return 0;
}
