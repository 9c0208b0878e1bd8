// clone, which makes threads and processes.
#include <linux/sched.h>

#include "../guest/hooks.h"
#include "../io/io.h"
#include "../order/order.h"
#include "../snapshot/snapshot.h"

enum {
	NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWTIME,
	// Here the threads of a process share all of these, and processes none.
	SHARED_BY_THREADS = CLONE_FS | CLONE_FILES | CLONE_SIGHAND,
};

// A forked child begins in its parent's call, with nothing done. It writes its id to its own copy of the memory.
static void leave_in_call(struct thread *child, const struct clone_args *a) {
	set_call_result(&child->regs, (long)call_number(&current->regs));
	child->in_call = child->is_repeat = true;
	child->subject = a->flags & CLONE_CHILD_SETTID ? (void *)a->child_tid : NULL;
}

static long begin_child(void) {
	obey_fork_marks();
	if (is_readable(current->subject)) *(int *)current->subject = current->tid;
	return 0;
}

// The parent of a vfork waits until the child executes or ends.
static long finish_clone(void) {
	if (!current->done) return begin_child();
	const struct process *child = find_process((int)current->done);
	if (child && child->holds_parent) wait_for(NEVER, ON_EVENTS | IGNORES_SIGNALS);
	return (long)current->done;
}

static bool has_both(u64 flags, u64 a, u64 b) { return flags & a && flags & b; }

// RLIMIT_NPROC counts all of a user's tasks. Those outside the run are allowed for in the limit that the sandbox sets.
static bool is_at_limit(void) {
	u64 limit = self->limits[RLIMIT_NPROC].rlim_cur;
	bool is_exempt = !self->credentials.user[REAL_ID] || is_capable(CAP_SYS_RESOURCE) || is_capable(CAP_SYS_ADMIN);
	return thread_count >= MAX_THREADS || (thread_count >= limit && !is_exempt);
}

// The sandbox keeps CAP_SYS_ADMIN from the program, which could get it only by a new user namespace.
static bool is_denied_namespace(u64 flags) { return flags & NAMESPACES && !(flags & CLONE_NEWUSER) && !is_capable(CAP_SYS_ADMIN); }

static long check_clone(const struct clone_args *a) {
	u64 flags = a->flags;
	if (has_both(flags, CLONE_FS, CLONE_NEWNS | CLONE_NEWUSER) || has_both(flags, CLONE_PIDFD, CLONE_DETACHED)) return -EINVAL;
	if (flags & CLONE_THREAD && !(flags & CLONE_SIGHAND)) return -EINVAL;
	if (flags & CLONE_SIGHAND && !(flags & CLONE_VM)) return -EINVAL;
	if (has_both(flags, CLONE_PIDFD, CLONE_PARENT_SETTID) && a->pidfd == a->parent_tid) return -EINVAL;
	bool is_usual = (flags & SHARED_BY_THREADS) == (flags & CLONE_THREAD ? SHARED_BY_THREADS : 0) && !has_both(flags, CLONE_THREAD, CLONE_PIDFD | CLONE_VFORK);
	if (is_usual && !(flags & CLONE_THREAD) && is_denied_namespace(flags)) return -EPERM;
	if (!is_usual || flags & (NAMESPACES | CLONE_INTO_CGROUP) || a->set_tid_size) need_real_kernel();
	if (is_at_limit()) return -EAGAIN;
	if (!(flags & CLONE_PIDFD)) return 0;
	need_free_fds(1);
	need_writable((void *)a->pidfd, sizeof(int)); // it is too late to fail once there is a child
	return 0;
}

static struct process *new_child(const struct clone_args *a) {
	check_fault_handler(); // a handler starts a process only to report the crash
	note_fork();
	struct process *p = new_process();
	if (!p) fail_call(-EAGAIN);
	p->settings = self->settings;
	limit_cpu_time(p);
	p->holds_parent = a->flags & CLONE_VFORK;
	p->exit_signal = (int)a->exit_signal;
	p->parent_thread = current->tid;
	if (a->flags & CLONE_PARENT) p->parent = self->parent, p->parent_thread = self->parent_thread, p->exit_signal = self->exit_signal;
	for (int sig = 1; sig < SIGNALS && a->flags & CLONE_CLEAR_SIGHAND; sig++)
		p->actions[sig] = (struct action){.handler = is_function(p->actions[sig].handler) ? NULL : p->actions[sig].handler};
	return p;
}

// The stack is given by its top.
static long clone(const struct clone_args *a) {
	long error = check_clone(a);
	if (error) return error;
	u64 flags = a->flags;
	bool is_thread = flags & CLONE_THREAD && !makes_helper, is_ordered = setup.ordered && is_thread;
	if (is_ordered) before_thread();
	struct process *p = flags & CLONE_THREAD ? self : new_child(a);
	struct thread *t = new_thread(p, p == self ? new_id() : p->pid);
	int tid = t->tid;
	if (is_ordered) number_thread(t);
	if (is_thread) shared->notes.has_threads = true;
	if (a->stack) set_stack_pointer(&t->regs, a->stack);
	if (flags & CLONE_SETTLS) set_thread_pointer(t, a->tls);
	if (flags & CLONE_CHILD_CLEARTID) t->clear_tid = (int *)a->child_tid;
	if (!(flags & CLONE_VM) || flags & CLONE_VFORK) t->signal_stack = current->signal_stack;
	if (flags & CLONE_VM) {
		if (flags & CLONE_CHILD_SETTID && a->child_tid) *(int *)a->child_tid = tid;
	} else if (!fork_space(p)) {
		delete_thread(t);
		delete_process(p);
		return -EAGAIN;
	} else {
		leave_in_call(t, a);
	}
	if (flags & CLONE_PARENT_SETTID && a->parent_tid) *(int *)a->parent_tid = tid;
	if (flags & CLONE_PIDFD) *(int *)a->pidfd = (int)open_pidfd(tid, 0);
	current->done = tid;
	return flags & CLONE_VFORK ? finish_clone() : tid;
}

long sys_clone(u32 flags, u64 stack, u64 parent_tid, u64 child_tid, u64 tls) {
	if (current->is_repeat) return finish_clone();
	return clone(&(struct clone_args){flags & ~CSIGNAL, parent_tid, child_tid, parent_tid, flags & CSIGNAL, stack, .tls = tls});
}

long sys_clone3(const struct clone_args *given, u64 size) {
	enum { DEEPEST_NAMESPACE = 32 };
	struct clone_args a;
	if (current->is_repeat) return finish_clone();
	if (size < CLONE_ARGS_SIZE_VER0) return -EINVAL;
	if (!fetch_extensible(&a, sizeof a, given, size)) return -E2BIG;
	u64 known = (UINT32_MAX & ~(CSIGNAL | CLONE_DETACHED)) | CLONE_NEWTIME | CLONE_CLEAR_SIGHAND | CLONE_INTO_CGROUP;
	if (a.set_tid_size > DEEPEST_NAMESPACE || !a.set_tid != !a.set_tid_size || a.exit_signal >= SIGNALS || a.flags & ~known) return -EINVAL;
	if (has_both(a.flags, CLONE_SIGHAND, CLONE_CLEAR_SIGHAND) || (a.flags & (CLONE_THREAD | CLONE_PARENT) && a.exit_signal) || !a.stack != !a.stack_size) return -EINVAL;
	a.stack += a.stack_size;
	return clone(&a);
}

long sys_fork(void) { return sys_clone(SIGCHLD, 0, 0, 0, 0); }
long sys_vfork(void) { return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0); }

// A process with one thread shares nothing that it could give up.
long sys_unshare(u64 flags) {
	enum { OF_A_PROCESS = CLONE_THREAD | CLONE_SIGHAND | CLONE_VM };
	if (flags & ~(u64)(NAMESPACES | SHARED_BY_THREADS | OF_A_PROCESS | CLONE_SYSVSEM) || (flags & OF_A_PROCESS && self->thread_count > 1)) return -EINVAL;
	if (is_denied_namespace(flags)) return -EPERM;
	if (flags & NAMESPACES || (flags && (self->thread_count > 1 || this_space->process_count > 1))) need_real_kernel();
	if (flags & CLONE_SYSVSEM) undo_semaphores(self->pid);
	return 0;
}
