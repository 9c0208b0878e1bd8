// Making and ending threads.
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
	new_context(t);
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

struct thread *new_thread(struct process *p, int tid) {
	struct thread *t = blank_thread(p, tid);
	copy(t->name, current->name, sizeof t->name);
	t->regs = current->regs;
	set_call_result(&t->regs, 0);
	t->blocked = current->blocked;
	t->filter = current->filter;
	t->scheduling = inherited_scheduling();
	add_thread(t);
	return t;
}

void delete_thread(struct thread *t) {
	delete_context(t);
	drop_signals(&t->pending, -1ul);
	remove_thread(t);
	DELETE(t);
}

void end_thread(struct thread *t) {
	charge_time();
	release_futexes(t);
	bereave_children(t);
	if (t->tid == t->process->pid) copy(t->process->last_name, t->name, sizeof t->name);
	t->blocked = -1ul;
	pass_on_signals(t->process, -1ul);
	delete_thread(t);
}

void end_other_threads(void) {
	for (struct thread *t = current->next, *next; t != current; t = next) {
		next = t->next;
		if (t->process == self) end_thread(t);
	}
}

void end_threads(void) {
	end_other_threads();
	undo_semaphores(self->pid);
	release_futexes(current); // which may be in a segment
	if (this_space->process_count == 1) detach_segments(0, UINT64_MAX);
	end_thread(current);
}

long sys_exit(int code) {
	check_fault_handler();
	if (self->thread_count == 1) exit_process((code & 0xff) << 8);
	end_thread(current);
	schedule();
}

long sys_gettid(void) { return current->tid; }

long sys_set_tid_address(int *address) {
	current->clear_tid = address;
	return current->tid;
}
