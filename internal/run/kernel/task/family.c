// Process ids, groups and sessions.
#include "task.h"

enum { INIT = 1 };

bool is_outside(int pid) { return pid == INIT || pid == first_parent; }

struct process *find_owner(int id) {
	const struct thread *t = find_thread(id);
	return t ? t->process : find_process(id);
}

struct process *process_named(int id) {
	struct process *p = id ? find_owner(id) : self;
	if (!p && is_outside(id)) need_real_kernel();
	if (!p) fail_call(-ESRCH);
	return p;
}

int parent_id(const struct process *p) { return p->parent ? p->parent->pid : p->pid == first_pid ? first_parent : INIT; }

long sys_getpid(void) { return self->pid; }
long sys_getppid(void) { return parent_id(self); }
long sys_getpgrp(void) { return self->group; }

// The run has a session of its own, and its parent is said to lead another.
long sys_getpgid(int pid) { return pid == INIT ? perform_call() : is_outside(pid) ? pid : process_named(pid)->group; }
long sys_getsid(int pid) { return pid == INIT ? perform_call() : is_outside(pid) ? pid : process_named(pid)->session; }

long sys_setpgid(int pid, int group) {
	pid = pid ?: self->pid;
	group = group ?: pid;
	if (group < 0) return -EINVAL;
	struct process *p = find_owner(pid);
	if (p && p->pid != pid) return -EINVAL;
	if (!p || (p != self && p->parent != self)) return -ESRCH;
	if (p->session != self->session) return -EPERM;
	if (p != self && p->has_executed) return -EACCES;
	bool exists = group == pid;
	EACH_PROCESS(other) exists |= other->group == group && other->session == p->session;
	if (p->session == pid || !exists) return -EPERM;
	p->group = group;
	return 0;
}

long sys_setsid(void) {
	EACH_PROCESS(p)
		if (p->group == self->pid || p->session == self->pid) return -EPERM;
	self->group = self->session = self->pid;
	return self->pid;
}

bool holds_group(const struct process *p) { return p->parent && p->parent->group != p->group && p->parent->session == p->session; }

bool is_orphaned(int group) {
	EACH_PROCESS(p)
		if (p->group == group && !p->is_zombie && holds_group(p)) return false;
	return true;
}

void hang_up_if_orphaned(int group) {
	bool has_stopped = false;
	EACH_PROCESS(p) has_stopped |= p->group == group && p->is_stopped && !p->is_zombie;
	if (!has_stopped || !is_orphaned(group)) return;
	EACH_PROCESS(p) {
		if (p->group != group) continue;
		signal_process(p, &(siginfo_t){.si_signo = SIGHUP, .si_code = SI_KERNEL});
		signal_process(p, &(siginfo_t){.si_signo = SIGCONT, .si_code = SI_KERNEL});
	}
}
