// Parents and children, process groups and sessions.
#include <linux/wait.h>

#include "task.h"

enum { INIT = 1, STOPPED = 0x7f, CONTINUED = 0xffff };

static siginfo_t news_of(const struct process *p) {
	siginfo_t info = {.si_signo = SIGCHLD};
	info.si_pid = p->pid;
	info.si_uid = p->credentials.user[0];
	if (!p->is_zombie) {
		info.si_code = p->is_stopped ? CLD_STOPPED : CLD_CONTINUED;
		info.si_status = p->is_stopped ? (int)p->status >> 8 : SIGCONT;
	} else {
		info.si_code = p->status & 0x7f ? CLD_KILLED : CLD_EXITED;
		info.si_status = (int)(p->status & 0x7f ?: p->status >> 8);
	}
	return info;
}

void tell_parent(struct process *p) {
	struct process *parent = p->parent;
	bool is_wanted = false;
	announce_event();
	p->has_news = true;
	if (parent && !parent->is_frozen) {
		const struct action *action = &parent->actions[SIGCHLD];
		siginfo_t info = news_of(p);
		if (p->is_zombie) info.si_signo = p->exit_signal;
		if (info.si_signo && (p->is_zombie || !(action->flags & SA_NOCLDSTOP))) signal_process(parent, &info);
		is_wanted = (void *)action->handler != (void *)SIG_IGN && !(action->flags & SA_NOCLDWAIT);
	}
	if (p->is_zombie && !is_wanted) delete_process(p);
}

// pid is as for wait4. The result is NULL if WNOHANG finds no news.
static struct process *await_child(int pid, int options) {
	bool has_child = false;
	struct process *oldest = NULL;
	EACH_PROCESS(p) {
		bool matches = pid > 0 ? p->pid == pid : pid == -1 || p->group == (pid ? -pid : self->group);
		if (p->parent != self || !matches) continue;
		has_child = true;
		int needs = p->is_zombie ? WEXITED : p->is_stopped ? WSTOPPED : WCONTINUED;
		if (p->has_news && options & needs) oldest = p;
	}
	if (!has_child) fail_call(-ECHILD);
	if (!oldest && !(options & WNOHANG)) wait_for(NEVER, ON_EVENTS | RESTARTS);
	return oldest;
}

static void reap(struct process *p) {
	p->has_news = false;
	if (p->is_zombie) delete_process(p);
}

long sys_wait4(int pid, u32 *status, int options, struct rusage *usage) {
	if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD | __WCLONE | __WALL)) return -EINVAL;
	struct process *p = await_child(pid, options | WEXITED);
	if (!p) return 0;
	if (status) *status = p->is_zombie || p->is_stopped ? p->status : CONTINUED;
	if (usage) zero(usage, sizeof *usage);
	pid = p->pid;
	reap(p);
	return pid;
}

long sys_waitid(int type, int id, siginfo_t *out, int options, struct rusage *usage) {
	if (!(options & (WEXITED | WSTOPPED | WCONTINUED)) || type > P_PGID || id < (type == P_PID)) return -EINVAL;
	struct process *p = await_child(type == P_ALL ? -1 : type == P_PID ? id : -id, options);
	if (out) *out = p ? news_of(p) : (siginfo_t){0};
	if (usage) zero(usage, sizeof *usage);
	if (p && !(options & WNOWAIT)) reap(p);
	return 0;
}

void stop_process(int sig) {
	self->is_stopped = true;
	self->status = sig << 8 | STOPPED;
	tell_parent(self);
	schedule();
}

long sys_getpid(void) { return self->pid; }

long sys_getppid(void) {
	if (self->parent) return self->parent->pid;
	return self->pid == first_pid ? first_parent : INIT;
}

static struct process *process_or_self(int pid) {
	struct process *p = pid ? find_process(pid) : self;
	if (!p) fail_call(-ESRCH);
	return p;
}

long sys_getpgrp(void) { return self->group; }
long sys_getpgid(int pid) { return process_or_self(pid)->group; }
long sys_getsid(int pid) { return process_or_self(pid)->session; }

long sys_setpgid(int pid, int group) {
	if (group < 0) return -EINVAL;
	struct process *p = process_or_self(pid);
	if (p != self && p->parent != self) return -ESRCH;
	bool exists = !group || group == p->pid;
	EACH_PROCESS(other) exists |= other->group == group && other->session == p->session;
	if (p->session == p->pid || p->session != self->session || !exists) return -EPERM;
	p->group = group ?: p->pid;
	return 0;
}

long sys_setsid(void) {
	EACH_PROCESS(p)
		if (p->group == self->pid) return -EPERM;
	self->group = self->session = self->pid;
	return self->pid;
}
