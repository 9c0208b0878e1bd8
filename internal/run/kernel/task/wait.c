// How a parent hears of its children, and who takes them over.
#include <linux/wait.h>

#include "../io/io.h"

enum { STOPPED = 0x7f, DUMPED = 0x80, CONTINUED = 0xffff, ANY_CHILD = __WNOTHREAD | __WCLONE | __WALL };

// No core is written, but a parent is told that one was, as under the default core_pattern.
static bool has_dumped_core(const struct process *p) {
	int sig = (int)p->status & 0x7f;
	bool asks_for_one = sig && signal_bit(sig) & (CRASHES | signal_bit(SIGQUIT) | signal_bit(SIGXCPU) | signal_bit(SIGXFSZ));
	return p->is_zombie && asks_for_one && p->limits[RLIMIT_CORE].rlim_cur >= PAGE && !p->settings.is_undumpable;
}

static siginfo_t news_of(const struct process *p) {
	siginfo_t info = {.si_signo = SIGCHLD};
	info.si_pid = p->pid;
	info.si_uid = p->credentials.user[REAL_ID];
	if (!p->is_zombie) {
		info.si_code = p->is_stopped ? CLD_STOPPED : CLD_CONTINUED;
		info.si_status = p->is_stopped ? (int)p->status >> 8 : SIGCONT;
	} else {
		info.si_code = has_dumped_core(p) ? CLD_DUMPED : p->status & 0x7f ? CLD_KILLED : CLD_EXITED;
		info.si_status = (int)(p->status & 0x7f ?: p->status >> 8);
	}
	return info;
}

void tell_parent(struct process *p) {
	struct process *parent = p->parent;
	bool is_wanted = false;
	announce_event();
	if (p->is_zombie) tell_pidfds(p->pid);
	p->has_news = true;
	if (parent && !parent->is_frozen) {
		const struct action *action = &parent->actions[SIGCHLD];
		siginfo_t info = news_of(p);
		if (p->is_zombie) info.si_signo = p->exit_signal;
		bool is_ignored = info.si_signo == SIGCHLD && (void *)action->handler == (void *)SIG_IGN;
		if (info.si_signo && info.si_signo < SIGNALS && !is_ignored && (p->is_zombie || !(action->flags & SA_NOCLDSTOP))) signal_process(parent, &info);
		is_wanted = info.si_signo != SIGCHLD || !(is_ignored || action->flags & SA_NOCLDWAIT);
	}
	if (p->is_zombie && !is_wanted) delete_process(p);
}

void stop_process(int sig) {
	self->is_stopped = true;
	self->status = sig << 8 | STOPPED;
	tell_parent(self);
	schedule();
}

void bereave_children(const struct thread *t) {
	int heir = 0;
	EACH_PROCESS(p) {
		if (p->parent != t->process || p->parent_thread != t->tid) continue;
		EACH_THREAD(other)
			if (!heir && other != t && other->process == t->process) heir = other->tid;
		p->parent_thread = heir;
		if (p->parent_death_signal && !p->is_frozen) signal_process(p, &(siginfo_t){.si_signo = p->parent_death_signal, .si_code = SI_USER});
	}
}

void orphan_children(struct process *parent) {
	struct process *heir = parent->parent;
	while (heir && (!heir->is_subreaper || heir->is_zombie)) heir = heir->parent;
	for (struct process *p = processes, *next; p; p = next) {
		next = p->next;
		if (p->parent != parent) continue;
		p->parent = heir;
		p->parent_thread = heir ? heir->pid : 0;
		p->exit_signal = SIGCHLD;
		p->is_traced = false;
		if (p->group != parent->group && p->session == parent->session) hang_up_if_orphaned(p->group);
		if (p->is_zombie) tell_parent(p);
	}
	if (holds_group(parent)) hang_up_if_orphaned(parent->group);
}

static bool is_meant(const struct process *p, int type, int id, int options) {
	if (p->parent != self || (options & __WNOTHREAD && p->parent_thread != current->tid)) return false;
	if (!(options & __WALL) && (p->exit_signal != SIGCHLD) != !!(options & __WCLONE)) return false;
	return type == P_ALL || (type == P_PGID ? p->group == (id ?: self->group) : p->pid == id);
}

// The result is NULL if WNOHANG finds no news.
static struct process *await_child(int type, int id, int options) {
	bool has_child = false;
	struct process *oldest = NULL;
	EACH_PROCESS(p) {
		if (!is_meant(p, type, id, options)) continue;
		has_child |= !p->is_zombie || options & WEXITED;
		int needs = p->is_zombie ? WEXITED : p->is_stopped ? WSTOPPED : WCONTINUED;
		if (p->has_news && options & needs) oldest = p;
	}
	if (!has_child) fail_call(-ECHILD);
	if (!oldest && !(options & WNOHANG)) wait_for(NEVER, ON_EVENTS | RESTARTS);
	return oldest;
}

// A bad pointer does not keep a child from being reaped.
static void reap(struct process *p, int options, struct rusage *out) {
	u64 nanos = p->cpu_nanos + p->children_nanos;
	if (!(options & WNOWAIT)) {
		p->has_news = false;
		if (p->is_zombie) self->children_nanos += nanos, delete_process(p);
	}
	if (out) *out = usage_of(nanos);
}

long sys_wait4(int pid, u32 *out, int options, struct rusage *usage) {
	if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | ANY_CHILD)) return -EINVAL;
	if (pid == INT32_MIN) return -ESRCH;
	struct process *p = await_child(pid > 0 ? P_PID : pid == -1 ? P_ALL : P_PGID, pid > 0 ? pid : -pid, options | WEXITED);
	if (!p) return 0;
	u32 status = p->is_zombie || p->is_stopped ? p->status | has_dumped_core(p) * DUMPED : CONTINUED;
	pid = p->pid;
	reap(p, options, usage);
	if (out) *out = status;
	return pid;
}

long sys_waitid(u32 type, int id, siginfo_t *out, int options, struct rusage *usage) {
	enum { EVENTS = WEXITED | WSTOPPED | WCONTINUED };
	if (options & ~(EVENTS | WNOHANG | WNOWAIT | ANY_CHILD) || !(options & EVENTS) || type > P_PIDFD || (type != P_ALL && id < (type == P_PID))) return -EINVAL;
	const struct file *f = type == P_PIDFD ? file_of(id) : NULL;
	if (f && !pid_in(f)) return -EBADF;
	struct process *p = await_child((int)type, f ? pid_in(f) : id, options | (f && f->flags & O_NONBLOCK ? WNOHANG : 0));
	if (!p && !(options & WNOHANG)) return -EAGAIN;
	siginfo_t info = p ? news_of(p) : (siginfo_t){0};
	if (p) reap(p, options, usage);
	if (out) copy(out, &info, offsetof(siginfo_t, si_status) + sizeof info.si_status);
	return 0;
}
