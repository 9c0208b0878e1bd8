// One process's hold on another: pidfds, its memory, and ptrace.
#include <linux/ptrace.h>

#include "../fs/fs.h"
#include "../snapshot/snapshot.h"

// A pidfd's value is the id, which no other process will have.
static u32 poll_pidfd(struct file *f) {
	const struct process *p = find_process((int)f->value);
	return !p ? READABLE | POLLHUP : p->is_zombie ? READABLE : 0;
}

// What these answer has changed from one kernel to the next.
static long control_pidfd(struct file *, u32 request, void *) {
	enum { PIDFS_IOCTL_MAGIC = 0xff };
	if ((request >> 8 & 0xff) == PIDFS_IOCTL_MAGIC) need_real_kernel();
	return -ENOTTY;
}

static const struct file_ops pidfd_ops = {.poll = poll_pidfd, .ioctl = control_pidfd, .mode = ANONYMOUS_MODE, .name = "anon_inode:[pidfd]"};

long open_pidfd(int pid, int flags) {
	struct file *f = new_file(&pidfd_ops, O_RDWR | flags);
	f->value = pid;
	return add_fd(f, 0, true);
}

int pid_in(const struct file *f) { return f && f->ops == &pidfd_ops ? (int)f->value : 0; }

void tell_pidfds(int pid) {
	EACH_FILE(f)
		if (pid_in(f) == pid) file_changed(f);
}

long sys_pidfd_open(int pid, u32 flags) {
	enum { OF_A_THREAD = O_EXCL };
	if (flags & ~(O_NONBLOCK | OF_A_THREAD) || pid <= 0) return -EINVAL;
	if (process_named(pid)->pid != pid || flags & OF_A_THREAD) need_real_kernel();
	return open_pidfd(pid, (int)flags);
}

static struct process *process_behind(int fd) {
	const struct file *f = file_of(fd);
	if (!pid_in(f)) fail_call(-EBADF);
	return process_named(pid_in(f));
}

long sys_pidfd_send_signal(int fd, int sig, const siginfo_t *given, u32 flags) {
	enum { SCOPES = 7 };
	if (flags & ~SCOPES || flags & (flags - 1)) return -EINVAL;
	const struct file *f = file_of(fd);
	if (flags) need_real_kernel();
	// A process's folder in /proc will do too.
	int pid = f->node && f->node->parent && f->node->parent->kind == PROC ? (int)parse_number(f->node->name) : 0;
	if (pid <= 0) pid = process_behind(fd)->pid;
	if (given && given->si_signo != sig) return -EINVAL;
	return given ? sys_rt_sigqueueinfo(pid, sig, given) : sys_kill(pid, sig);
}

long sys_pidfd_getfd(int fd, u32 theirs, u32 flags) {
	if (flags) return -EINVAL;
	const struct process *p = process_behind(fd);
	if (!may_inspect(p)) return -EPERM;
	if (p->is_zombie) return -ESRCH;
	struct file *f = theirs < p->fd_room ? p->fds[theirs].file : NULL;
	if (!f) return -EBADF;
	f->references++;
	return add_fd(f, 0, true);
}

// Unwinders read their own memory in this way, so that a bad pointer is no fault.
long sys_process_vm_readv(int pid, const struct iovec *local, u64 local_count, const struct iovec *remote, u64 remote_count, u64 flags) {
	if (flags || local_count > UIO_MAXIOV) return -EINVAL;
	if (!local_count || !remote_count) return 0;
	const struct process *p = process_named(pid ?: -1);
	if (p->is_zombie || !may_inspect(p)) need_real_kernel();
	if (p->space->stowed.size) need_fork();
	for (u64 i = 0; i < local_count; i++) writable(local[i].iov_base, local[i].iov_len);
	long size = sys(process_vm_readv, p->space->host->real_pid, local, local_count, remote, remote_count, 0);
	if (size == -EPERM) need_real_kernel(); // Yama goes by the real processes' descent
	return size;
}

// Some programs ask to be traced, to find out whether a debugger already does. That has
// no other effect until a signal comes, which is when the run goes to the real kernel.
long sys_ptrace(long request, int id) {
	if (request == PTRACE_TRACEME) return self->is_traced ? -EPERM : (self->is_traced = true, 0);
	const struct process *p = process_named(id ?: -1);
	bool attaches = request == PTRACE_ATTACH || request == PTRACE_SEIZE;
	if (attaches ? p != self : p->is_traced && p->parent == self) need_real_kernel();
	return attaches ? -EPERM : -ESRCH;
}
