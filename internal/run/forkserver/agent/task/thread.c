// Making and ending threads, and clone, which also makes processes.
#include <linux/futex.h>
#include <linux/sched.h>

#include "../mem/mem.h"
#include "task.h"

static STATE int last_id;

int new_id(void) { return ++last_id; }

struct thread *find_thread(int tid) {
	EACH_THREAD(t)
		if (t->tid == tid) return t;
	return NULL;
}

static struct thread *blank_thread(struct process *p, int tid) {
	struct thread *t = NEW(struct thread);
	t->vectors = allocate(VECTORS_SIZE);
	t->process = p;
	t->tid = tid;
	t->signal_stack.ss_flags = SIGNAL_STACK_OFF;
	return t;
}

void threads_start(struct process *first) {
	last_id = first->pid;
	current = blank_thread(first, first->pid);
	add_thread(current);
	keep_context(current);
}

static struct thread *new_thread(struct process *p, int tid) {
	struct thread *t = blank_thread(p, tid);
	save_context();
	copy(t->vectors, current->vectors, VECTORS_SIZE);
	copy(t->name, current->name, sizeof t->name);
	t->regs = current->regs;
	t->regs.rax = 0;
	t->fs_base = current->fs_base;
	t->blocked = current->blocked;
	add_thread(t);
	return t;
}

void delete_thread(struct thread *t) {
	drop_context(t);
	drop_signals(&t->pending, -1ul);
	remove_thread(t);
	release(t->vectors, VECTORS_SIZE);
	DELETE(t);
}

long sys_exit(int code) {
	check_fault_handler();
	if (self->thread_count == 1) exit_process((code & 0xff) << 8);
	release_robust_futexes(current);
	if (current->clear_tid) {
		*current->clear_tid = 0;
		wake_futex((u32 *)current->clear_tid, 1, FUTEX_BITSET_MATCH_ANY, false);
	}
	delete_thread(current);
	schedule();
}

// wait_for_vfork is the parent's side of a vfork, until the child executes or ends.
static long wait_for_vfork(void) {
	const struct process *child = find_process((int)current->done);
	if (child && child->holds_parent) wait_for(NEVER, ON_EVENTS | IGNORES_SIGNALS);
	return (long)current->done;
}

// A forked child writes its id to its own copy of the memory.
static NORETURN void start_in_new_host(u64 flags, int *child_tid) {
	obey_fork_marks();
	if (flags & CLONE_CHILD_SETTID) *child_tid = current->tid;
	on_kernel_stack(proceed);
}

static long check_clone(u64 flags) {
	enum { NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET };
	if (flags & CLONE_THREAD && !(flags & CLONE_SIGHAND)) return -EINVAL;
	if (flags & CLONE_SIGHAND && !(flags & CLONE_VM)) return -EINVAL;
	if (flags & CLONE_PIDFD) return -EINVAL;
	if (flags & NAMESPACES) return -EPERM;
	return thread_count < MAX_THREADS ? 0 : -EAGAIN;
}

long sys_clone(u64 flags, u64 stack, int *parent_tid, int *child_tid, u64 tls) {
	if (current->is_repeat) return wait_for_vfork();
	long error = check_clone(flags);
	if (error) return error;
	struct process *p = self;
	if (!(flags & CLONE_THREAD)) {
		check_fault_handler(); // a handler starts a process only to report the crash
		note_fork();
		if (!(flags & CLONE_VM)) track_shared_pages();
		p = new_process();
		if (!p) return -EAGAIN;
		p->exit_signal = (int)(flags & CSIGNAL);
		p->holds_parent = flags & CLONE_VFORK;
	}
	struct thread *t = new_thread(p, p == self ? new_id() : p->pid);
	int tid = t->tid;
	if (stack) t->regs.rsp = stack;
	if (flags & CLONE_SETTLS) t->fs_base = tls;
	if (flags & CLONE_CHILD_CLEARTID) t->clear_tid = child_tid;
	if (!(flags & CLONE_VM) || flags & CLONE_VFORK) t->signal_stack = current->signal_stack;
	if (flags & CLONE_VM) {
		if (flags & CLONE_CHILD_SETTID) *child_tid = tid;
	} else if (!fork_host(p)) {
		delete_thread(t);
		delete_process(p);
		return -EAGAIN;
	} else if (current == t) {
		start_in_new_host(flags, child_tid);
	} else {
		pass_marks(p->host);
	}
	if (flags & CLONE_PARENT_SETTID) *parent_tid = tid;
	current->done = tid;
	if (flags & CLONE_VFORK) return wait_for_vfork();
	return tid;
}

long sys_fork(void) { return sys_clone(SIGCHLD, 0, NULL, NULL, 0); }
long sys_vfork(void) { return sys_clone(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, NULL, NULL, 0); }

long sys_gettid(void) { return current->tid; }

long sys_set_tid_address(int *address) {
	current->clear_tid = address;
	return current->tid;
}
