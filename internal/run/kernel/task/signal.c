// Queueing signals, and deciding what a thread does with them.
#include "task.h"

enum { MAX_QUEUED = 4096 };
#define HARMLESS (signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT))
#define STOPPING (signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU))

struct queued_signal {
	struct queued_signal *next;
	siginfo_t info;
};

static STATE u32 queued_count;

bool is_ignored(const struct process *p, int sig) {
	const void *handler = p->actions[sig].handler;
	return handler == (void *)SIG_IGN || (!handler && signal_bit(sig) & HARMLESS);
}

static long enqueue(const struct process *p, struct pending *pending, const siginfo_t *info) {
	int sig = info->si_signo;
	is_busy = true;
	announce_event(); // for sigwait and signalfd
	if (sig < SIGRTMIN && pending->set & signal_bit(sig)) return 0;
	// A timer has room set aside for its signal, and kill cannot fail for want of any.
	if (sig >= SIGRTMIN && info->si_code != SI_TIMER && queued_count >= min(MAX_QUEUED, p->limits[RLIMIT_SIGPENDING].rlim_cur)) {
		if (info->si_code != SI_USER) return -EAGAIN;
		if (pending->set & signal_bit(sig)) return 0;
	}
	struct queued_signal **last = &pending->first;
	while (*last) last = &(*last)->next;
	*last = NEW(struct queued_signal);
	(*last)->info = *info;
	pending->set |= signal_bit(sig);
	queued_count++;
	return 0;
}

static bool dequeue(struct pending *pending, int sig, siginfo_t *out) {
	if (!(pending->set & signal_bit(sig))) return false;
	struct queued_signal **link = &pending->first;
	while ((*link)->info.si_signo != sig) link = &(*link)->next;
	struct queued_signal *first = *link, *other = first->next;
	*out = first->info;
	*link = first->next;
	DELETE(first);
	queued_count--;
	while (other && other->info.si_signo != sig) other = other->next;
	if (!other) pending->set &= ~signal_bit(sig);
	return true;
}

void drop_signals(struct pending *pending, u64 set) {
	siginfo_t info;
	while (pending->set & set) dequeue(pending, __builtin_ctzl(pending->set & set) + 1, &info);
}

void drop_all_signals(struct process *p, u64 set) {
	drop_signals(&p->pending, set);
	EACH_THREAD(t)
		if (t->process == p) drop_signals(&t->pending, set);
}

bool has_timer_signal(const struct pending *pending, int id) {
	const struct queued_signal *s = pending->first;
	while (s && (s->info.si_code != SI_TIMER || s->info.si_tid != id)) s = s->next;
	return s;
}

// prepare does what a signal does as soon as it is sent, and reports whether it is to be queued.
static bool prepare(struct thread *t, int sig) {
	struct process *p = t->process;
	if (p->is_traced && p->parent && sig != SIGKILL) need_real_kernel(); // its parent is to see it stop
	if (signal_bit(sig) & STOPPING) drop_all_signals(p, signal_bit(SIGCONT));
	if (sig == SIGCONT) drop_all_signals(p, STOPPING);
	if (p->is_stopped && sig == SIGCONT) {
		p->is_stopped = false;
		tell_parent(p);
	}
	return t->blocked & signal_bit(sig) || !is_ignored(p, sig);
}

// A process that another kills does nothing more, not even finish a call that it waits in.
static void rouse(struct thread *t, int sig) {
	struct process *p = t->process;
	t->is_waiting = false;
	t->is_chosen = true;
	if (p == self || p->actions[sig].handler || signal_bit(sig) & (HARMLESS | STOPPING) || (p->is_stopped && sig != SIGKILL)) return;
	p->fatal_signal = p->fatal_signal ?: sig;
	p->is_stopped = p->has_news = false;
}

long signal_thread(struct thread *t, const siginfo_t *info) {
	if (!prepare(t, info->si_signo)) return 0;
	long error = enqueue(t->process, &t->pending, info);
	if (!error && !(t->blocked & signal_bit(info->si_signo))) rouse(t, info->si_signo);
	return error;
}

// As on Linux, the first thread that does not block a signal is chosen for it.
void pass_on_signals(struct process *p, u64 set) {
	set &= p->pending.set;
	if (!set) return;
	EACH_THREAD(t) {
		if (t->process != p || !(set & ~t->blocked)) continue;
		rouse(t, __builtin_ctzl(set & ~t->blocked) + 1);
		set &= t->blocked;
	}
}

long signal_process(struct process *p, const siginfo_t *info) {
	if (p->is_frozen) need_frozen();
	if (!p->thread_count) return 0;
	struct thread *first = first_thread;
	while (first->process != p) first = first->next;
	if (!prepare(first, info->si_signo)) return 0;
	long error = enqueue(p, &p->pending, info);
	pass_on_signals(p, signal_bit(info->si_signo));
	return error;
}

u64 pending_signals(void) { return current->pending.set | self->pending.set; }

// A thread's own signals come before its process's, and those that a fault could raise before the rest.
static int first_of(u64 wanted, u64 shared_set) {
	u64 set = current->pending.set & wanted ?: shared_set & wanted;
	return __builtin_ffsl((long)(set & CRASHES & ~signal_bit(SIGABRT) ?: set));
}

bool take_signal(u64 wanted, siginfo_t *out) {
	int sig = first_of(wanted, self->pending.set);
	if (!sig) return false;
	if (!dequeue(&current->pending, sig, out)) dequeue(&self->pending, sig, out);
	if (out->si_code == SI_TIMER) note_timer_signal(out);
	return true;
}

// A signal that does not call a handler takes effect here, and leaves a waiting call as it is.
int due_signal(void) {
	for (int sig; (sig = first_of(~current->blocked, current->is_chosen ? self->pending.set : 0));) {
		siginfo_t info;
		if (is_function(self->actions[sig].handler)) return sig;
		take_signal(signal_bit(sig), &info);
		if (is_ignored(self, sig)) continue;
		if (!(signal_bit(sig) & STOPPING)) exit_process(sig);
		// No shell could continue an orphaned group, so only SIGSTOP stops one.
		if (sig == SIGSTOP || !is_orphaned(self->group)) stop_process(sig);
	}
	current->is_chosen = false;
	return 0;
}

static void restore_mask(void) {
	if (current->has_saved_mask) set_blocked(current->saved_mask);
	current->has_saved_mask = false;
}

void deliver_signals(void) {
	if (!is_busy) return;
	// A temporary mask lets a signal through only if that is why the call ended.
	if (call_result(&current->regs) != -EINTR) restore_mask();
	for (int sig; (sig = due_signal());) {
		siginfo_t info;
		take_signal(signal_bit(sig), &info);
		call_handler(&info, NULL);
	}
	restore_mask();
}

void deliver_fault(const siginfo_t *info, const struct ucontext *context) {
	int sig = info->si_signo;
	if (!is_function(self->actions[sig].handler) || current->blocked & signal_bit(sig)) exit_process(sig);
	call_handler(info, context);
	proceed();
}
