// Sending signals, and deciding what a thread does with them.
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

static long enqueue(struct pending *pending, const siginfo_t *info) {
	int sig = info->si_signo;
	is_busy = true;
	announce_event(); // for sigwait and signalfd
	if (sig < SIGRTMIN && pending->set & signal_bit(sig)) return 0;
	if (sig >= SIGRTMIN && queued_count >= MAX_QUEUED) return -EAGAIN;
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

static void resume_process(struct process *p, int sig) {
	if (!p->is_stopped || (sig != SIGCONT && sig != SIGKILL)) return;
	p->is_stopped = false;
	if (sig == SIGCONT) tell_parent(p);
}

long signal_thread(struct thread *t, const siginfo_t *info) {
	int sig = info->si_signo;
	resume_process(t->process, sig);
	bool is_blocked = t->blocked & signal_bit(sig);
	if (!is_blocked && is_ignored(t->process, sig)) return 0;
	if (!is_blocked) t->is_waiting = false;
	return enqueue(&t->pending, info);
}

// As on Linux, the first thread that does not block the signal gets it.
long signal_process(struct process *p, const siginfo_t *info) {
	if (p->is_zombie) return 0;
	if (p->is_frozen) need_frozen();
	if (p->external_pid) return sys(kill, p->external_pid, info->si_signo);
	EACH_THREAD(t)
		if (t->process == p && !(t->blocked & signal_bit(info->si_signo))) return signal_thread(t, info);
	resume_process(p, info->si_signo);
	return enqueue(&p->pending, info);
}

static siginfo_t sent_by_self(int sig, int code) {
	if ((u32)sig >= SIGNALS) fail_call(-EINVAL);
	siginfo_t info = {.si_signo = sig, .si_code = code};
	info.si_pid = self->pid;
	info.si_uid = self->credentials.user[0];
	return info;
}

void raise_signal(int sig) {
	siginfo_t info = sent_by_self(sig, SI_USER);
	signal_thread(current, &info);
}

u64 pending_signals(void) { return current->pending.set | self->pending.set; }

bool take_signal(u64 wanted, siginfo_t *out) {
	u64 set = pending_signals() & wanted;
	if (!set) return false;
	int sig = __builtin_ctzl(set) + 1;
	if (!dequeue(&current->pending, sig, out)) dequeue(&self->pending, sig, out);
	if (out->si_code == SI_TIMER) out->si_overrun = timer_overrun(out->si_tid);
	return true;
}

// A signal that does not call a handler takes effect here, and leaves a waiting call as it is.
int due_signal(void) {
	for (u64 due; (due = pending_signals() & ~current->blocked);) {
		int sig = __builtin_ctzl(due) + 1;
		siginfo_t info;
		if (is_function(self->actions[sig].handler)) return sig;
		take_signal(signal_bit(sig), &info);
		if (is_ignored(self, sig)) continue;
		if (signal_bit(sig) & STOPPING) stop_process(sig);
		exit_process(sig);
	}
	return 0;
}

static void restore_mask(void) {
	if (current->has_saved_mask) current->blocked = current->saved_mask;
	current->has_saved_mask = false;
}

void deliver_signals(void) {
	if (!is_busy) return;
	// A temporary mask lets a signal through only if that is why the call ended.
	if ((long)current->regs.rax != -EINTR) restore_mask();
	for (int sig; (sig = due_signal());) {
		siginfo_t info;
		take_signal(signal_bit(sig), &info);
		call_handler(&info, NULL);
	}
	restore_mask();
}

void deliver_fault(const siginfo_t *info, const struct sigcontext *machine) {
	int sig = info->si_signo;
	if (!is_function(self->actions[sig].handler) || current->blocked & signal_bit(sig)) exit_process(sig);
	call_handler(info, machine);
	proceed();
}

static long send_to_process(struct process *p, const siginfo_t *info) {
	if (!p) return -ESRCH;
	return info->si_signo ? signal_process(p, info) : 0;
}

static long send_to_thread(int pid, int tid, const siginfo_t *info) {
	if (tid <= 0) return -EINVAL;
	struct thread *t = find_thread(tid);
	if (!t || (pid && t->process->pid != pid)) return -ESRCH;
	return info->si_signo ? signal_thread(t, info) : 0;
}

// The processes outside the run exist, but take no signals.
long sys_kill(int pid, int sig) {
	siginfo_t info = sent_by_self(sig, SI_USER);
	if (pid == 1 || pid == first_parent) return sig ? -EPERM : 0;
	if (pid > 0) return send_to_process(find_process(pid), &info);
	long result = -ESRCH;
	EACH_PROCESS(p)
		if (pid == -1 ? p != self : p->group == (pid ? -pid : self->group)) result = send_to_process(p, &info);
	return result;
}

long sys_tkill(int tid, int sig) {
	siginfo_t info = sent_by_self(sig, SI_TKILL);
	return send_to_thread(0, tid, &info);
}

long sys_tgkill(int pid, int tid, int sig) {
	siginfo_t info = sent_by_self(sig, SI_TKILL);
	return pid > 0 ? send_to_thread(pid, tid, &info) : -EINVAL;
}

static siginfo_t given_by_self(int sig, const siginfo_t *given) {
	if ((u32)sig >= SIGNALS) fail_call(-EINVAL);
	siginfo_t info = *given;
	info.si_signo = sig;
	return info;
}

long sys_rt_sigqueueinfo(int pid, int sig, const siginfo_t *given) {
	siginfo_t info = given_by_self(sig, given);
	return send_to_process(find_process(pid), &info);
}

long sys_rt_tgsigqueueinfo(int pid, int tid, int sig, const siginfo_t *given) {
	siginfo_t info = given_by_self(sig, given);
	return pid > 0 ? send_to_thread(pid, tid, &info) : -EINVAL;
}
