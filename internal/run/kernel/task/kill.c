// The calls that send signals.
#include "task.h"

siginfo_t sent_by_self(int sig, int code) {
	siginfo_t info = {.si_signo = sig, .si_code = code};
	info.si_pid = self->pid;
	info.si_uid = self->credentials.user[REAL_ID];
	return info;
}

void raise_signal(int sig) {
	siginfo_t info = sent_by_self(sig, SI_USER);
	signal_thread(current, &info);
}

static bool may_signal(const struct process *p, const siginfo_t *info) {
	const u32 *ours = self->credentials.user, *theirs = p->credentials.user;
	for (int i = REAL_ID; i <= EFFECTIVE_ID; i++)
		if (ours[i] == theirs[REAL_ID] || ours[i] == theirs[SAVED_ID]) return true;
	return p == self || is_capable(CAP_KILL) || (info->si_signo == SIGCONT && p->session == self->session);
}

// send signals a thread, or if that is NULL its process.
static long send(struct process *p, struct thread *t, const siginfo_t *info) {
	if (!p) return -ESRCH;
	if ((u32)info->si_signo >= SIGNALS) return -EINVAL;
	if (!may_signal(p, info)) return -EPERM;
	if (!info->si_signo) return 0;
	return t ? signal_thread(t, info) : signal_process(p, info);
}

// The processes outside the run exist, but take no signals.
static long send_to_process(int id, const siginfo_t *info) {
	if (is_outside(id)) return (u32)info->si_signo >= SIGNALS ? -EINVAL : info->si_signo ? -EPERM : 0;
	return send(find_owner(id), NULL, info);
}

static long send_to_thread(int pid, int tid, const siginfo_t *info) {
	if (tid <= 0) return -EINVAL;
	struct process *p = find_owner(tid);
	struct thread *t = find_thread(tid);
	if (!p || (pid && p->pid != pid)) return -ESRCH;
	return t || p->is_zombie || p->is_frozen ? send(p, t, info) : 0;
}

long sys_kill(int pid, int sig) {
	siginfo_t info = sent_by_self(sig, SI_USER);
	if (pid > 0) return send_to_process(pid, &info);
	long result = -ESRCH;
	EACH_PROCESS(p) {
		if (pid == -1 ? p == self : p->group != (pid ? -(long)pid : self->group)) continue;
		long error = send(p, NULL, &info);
		if (result) result = pid == -1 && error == -EPERM ? 0 : error;
	}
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

// The kernel keeps only the part of a siginfo that has fields.
static siginfo_t given_by_self(int sig, const siginfo_t *given) {
	enum { KEPT_SIZE = 48 };
	siginfo_t info = {0};
	copy(&info, given, KEPT_SIZE);
	info.si_signo = sig;
	return info;
}

// A thread may pose as the kernel, or as kill, only to itself.
static bool is_forged(const siginfo_t *info, int id) { return (info->si_code >= 0 || info->si_code == SI_TKILL) && id != current->tid; }

long sys_rt_sigqueueinfo(int pid, int sig, const siginfo_t *given) {
	siginfo_t info = given_by_self(sig, given);
	return is_forged(&info, pid) ? -EPERM : send_to_process(pid, &info);
}

long sys_rt_tgsigqueueinfo(int pid, int tid, int sig, const siginfo_t *given) {
	siginfo_t info = given_by_self(sig, given);
	if (pid <= 0 || tid <= 0) return -EINVAL;
	return is_forged(&info, tid) ? -EPERM : send_to_thread(pid, tid, &info);
}
