// O_ASYNC: signals for files that become ready.
#include "../fs/fs.h"

static bool can_signal(const struct file *f) { return S_ISFIFO(f->ops->mode) || S_ISSOCK(f->ops->mode) || f->ops == &inotify_ops; }

long set_async(struct file *f, int fd, bool is_on) {
	if (is_on == !!(f->flags & FASYNC)) return 0;
	if (f->ops == &real_ops) need_real_kernel();
	if (!can_signal(f)) return -ENOTTY;
	if (is_on) poll_file(f); // the program now waits for it
	f->flags ^= FASYNC;
	f->owner.is_signalled = is_on;
	f->owner.fd = fd;
	return 0;
}

static bool exists(struct f_owner_ex who) {
	EACH_PROCESS(p)
		if ((who.type == F_OWNER_PGRP ? p->group : p->pid) == who.pid) return true;
	return who.type == F_OWNER_TID && find_thread(who.pid);
}

static long set_owner(struct file *f, struct f_owner_ex who) {
	if ((u32)who.type > F_OWNER_PGRP) return -EINVAL;
	bool is_known = !who.pid || exists(who) || find_process(who.pid) || find_thread(who.pid);
	if (!is_known) return -ESRCH;
	f->owner.who = who;
	return 0;
}

long control_owner(struct file *f, int command, u64 argument) {
	struct f_owner_ex who = {f->owner.who.type, exists(f->owner.who) ? f->owner.who.pid : 0};
	int number = (int)argument;
	switch (command) {
	case F_SETOWN:
		return number == INT32_MIN ? -EINVAL : set_owner(f, number < 0 ? (struct f_owner_ex){F_OWNER_PGRP, -number} : (struct f_owner_ex){F_OWNER_PID, number});
	case F_SETOWN_EX:
		return set_owner(f, *(struct f_owner_ex *)argument);
	case F_GETOWN:
		return who.type == F_OWNER_PGRP ? -who.pid : who.pid;
	case F_GETOWN_EX:
		*(struct f_owner_ex *)argument = who;
		return 0;
	case F_SETSIG:
		if ((u32)number >= SIGNALS) return -EINVAL;
		f->owner.sig = number;
		return 0;
	default:
		return f->owner.sig;
	}
}

static long send(struct f_owner_ex who, const siginfo_t *info) {
	struct thread *t = who.type == F_OWNER_TID ? find_thread(who.pid) : NULL;
	long error = t ? signal_thread(t, info) : 0;
	EACH_PROCESS(p)
		if (who.type != F_OWNER_TID && (who.type == F_OWNER_PGRP ? p->group : p->pid) == who.pid) error |= signal_process(p, info);
	return error;
}

void signal_ready(const struct file *f, int reason) {
	static const long bands[] = {
		[POLL_IN] = READABLE, [POLL_OUT] = WRITABLE | POLLWRBAND, [POLL_ERR] = POLLERR, [POLL_PRI] = POLLPRI | POLLRDBAND, [POLL_HUP] = POLLHUP | POLLERR,
	};
	// These signals have codes of their own, which a reason would be taken for.
	const u64 coded = FAULTS | signal_bit(SIGTRAP) | signal_bit(SIGCHLD) | signal_bit(SIGSYS);
	int sig = f->owner.sig;
	if (!f->owner.is_signalled || !f->owner.who.pid) return;
	siginfo_t info = {.si_signo = sig, .si_code = sig && signal_bit(sig) & coded ? SI_SIGIO : reason};
	info.si_band = bands[reason];
	info.si_fd = f->owner.fd;
	if (!sig || send(f->owner.who, &info)) send(f->owner.who, &(siginfo_t){.si_signo = SIGIO, .si_code = SI_KERNEL});
}
