// A process's own settings.
#include <linux/personality.h>
#include <linux/seccomp.h>

#include "../mem/mem.h"
#include "task.h"

void settings_start(struct settings *s) {
	s->personality = sys(personality, UINT32_MAX);
	s->has_no_new_privileges = sys(prctl, PR_GET_NO_NEW_PRIVS) == 1;
	s->huge_pages_off = sys(prctl, PR_GET_THP_DISABLE);
	s->error_policy = PR_MCE_KILL_DEFAULT;
}

void reset_for_exec(void) {
	capabilities_after_exec();
	delete_posix_timers(self);
	detach_segments(0, UINT64_MAX);
	self->settings.barriers = 0;
	self->settings.is_undumpable = false;
	self->has_executed = true;
	self->exit_signal = SIGCHLD;
}

long sys_personality(u32 persona) {
	enum { WITH_EFFECT = UNAME26 | READ_IMPLIES_EXEC | STICKY_TIMEOUTS | ADDR_LIMIT_3GB | MMAP_PAGE_ZERO };
	u32 previous = self->settings.personality;
	if (persona == UINT32_MAX) return previous;
	if ((persona ^ previous) & WITH_EFFECT || (persona & PER_MASK) == PER_LINUX32) need_real_kernel();
	self->settings.personality = persona;
	return previous;
}

long sys_umask(u32 mask) {
	u32 previous = self->umask;
	self->umask = mask & 0777;
	return previous;
}

void set_thread_name(struct thread *t, const char *name, u64 size) {
	char text[sizeof t->name] = {0};
	for (u32 i = 0; i < min(size, sizeof text - 1) && name[i]; i++) text[i] = name[i];
	copy(t->name, text, sizeof text);
}

static long set_error_policy(u64 command, u64 policy) {
	if (command == PR_MCE_KILL_CLEAR ? policy : command != PR_MCE_KILL_SET || policy > PR_MCE_KILL_DEFAULT) return -EINVAL;
	self->settings.error_policy = command == PR_MCE_KILL_CLEAR ? PR_MCE_KILL_DEFAULT : policy;
	return 0;
}

static long set_timer_slack(struct scheduling *s, u64 nanos) {
	if (!s->priority) s->timer_slack = nanos ?: s->usual_timer_slack;
	return 0;
}

static long set_seccomp(u64 mode, void *filter) {
	if (mode == SECCOMP_MODE_STRICT) return sys_seccomp(SECCOMP_SET_MODE_STRICT, 0, NULL);
	return mode == SECCOMP_MODE_FILTER ? sys_seccomp(SECCOMP_SET_MODE_FILTER, 0, filter) : -EINVAL;
}

// An option that is not here is refused as by an older kernel.
long sys_prctl(int option, u64 a, u64 b, u64 c, u64 d) {
	struct settings *s = &self->settings;
	switch (option) {
	case ABI_ATTACH_OPTION: return attach_module((const struct abi_module *)a, (u64 *)b);
	case PR_SET_NAME: return set_thread_name(current, (const char *)a, sizeof current->name), 0;
	case PR_GET_NAME: return copy((void *)a, current->name, sizeof current->name), 0;
	case PR_SET_PDEATHSIG: return a >= SIGNALS ? -EINVAL : (self->parent_death_signal = (int)a, 0);
	case PR_GET_PDEATHSIG: return *(int *)a = self->parent_death_signal, 0;
	case PR_SET_CHILD_SUBREAPER: return self->is_subreaper = a, 0;
	case PR_GET_CHILD_SUBREAPER: return *(int *)a = self->is_subreaper, 0;
	case PR_SET_DUMPABLE: return a > 1 ? -EINVAL : (s->is_undumpable = !a, 0);
	case PR_GET_DUMPABLE: return !s->is_undumpable;
	case PR_SET_NO_NEW_PRIVS: return a != 1 || b || c || d ? -EINVAL : (s->has_no_new_privileges = true, 0);
	case PR_GET_NO_NEW_PRIVS: return a || b || c || d ? -EINVAL : s->has_no_new_privileges;
	case PR_SET_THP_DISABLE: return b || c || d ? -EINVAL : (s->huge_pages_off = !!a, 0);
	case PR_GET_THP_DISABLE: return a || b || c || d ? -EINVAL : s->huge_pages_off;
	case PR_MCE_KILL: return c || d ? -EINVAL : set_error_policy(a, b);
	case PR_MCE_KILL_GET: return a || b || c || d ? -EINVAL : s->error_policy;
	case PR_SET_TIMERSLACK: return set_timer_slack(&current->scheduling, a);
	case PR_GET_TIMERSLACK: return (long)current->scheduling.timer_slack;
	case PR_GET_TID_ADDRESS: return *(int **)a = current->clear_tid, 0;
	case PR_GET_TSC: return *(int *)a = PR_TSC_ENABLE, 0;
	case PR_SET_SECCOMP: return set_seccomp(a, (void *)b);
	case PR_GET_SECCOMP: return seccomp_mode(current);
	case PR_SET_MM: return -EPERM; // its callers fall back on writing over their arguments
	// Nothing that the run sees follows from these.
	case PR_SET_VMA: case PR_TASK_PERF_EVENTS_DISABLE: case PR_TASK_PERF_EVENTS_ENABLE: return 0;
	case PR_SET_PTRACER: return sys(prctl, option, 0);
	case PR_GET_TIMING: case PR_SET_TIMING: case PR_GET_SPECULATION_CTRL: return perform_call();
	case PR_SET_TSC: case PR_SET_SPECULATION_CTRL: case PR_SET_SYSCALL_USER_DISPATCH: case PR_SET_IO_FLUSHER: case PR_GET_IO_FLUSHER: need_real_kernel();
	default: return control_capabilities(option, a, b, c | d);
	}
}
