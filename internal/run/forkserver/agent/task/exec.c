// execve. Another program cannot run on the simulated kernel, so it runs on the real
// one, with real copies of the descriptors and the scratch folder. The thread that
// called execve stays behind to wait for it, and ends as it does.
#include <linux/sched.h>

#include "../fs/fs.h"

// The program's descriptors are first moved up here, clear of the numbers that they are to get.
enum { FIRST_MOVED_FD = 512, CANNOT_EXECUTE = 127 };

struct command {
	const char *path;
	char *const *argv, *const *envp;
};

static int real_of(struct file *f) {
	if (f->ops->make_real) f->ops->make_real(f);
	return f->ops == &real_ops ? f->real : (int)sys(open, "/dev/null", O_RDWR);
}

static void place_fds(const int *reals, u32 count) {
	int moved[FIRST_MOVED_FD];
	for (u32 fd = 0; fd < count; fd++) moved[fd] = reals[fd] < 0 ? -1 : (int)sys(fcntl, reals[fd], F_DUPFD, FIRST_MOVED_FD);
	for (u32 fd = 0; fd < FIRST_MOVED_FD; fd++) {
		if (fd < count && moved[fd] >= 0) sys(dup2, moved[fd], fd);
		else sys(close, fd);
	}
	sys(close_range, FIRST_MOVED_FD, -1, 0);
}

static NORETURN void become(const struct command *c, const char *cwd) {
	for (int sig = 1; sig < SIGNALS; sig++) set_real_action(sig, is_function(self->actions[sig].handler) ? NULL : self->actions[sig].handler, 0);
	sys(rt_sigprocmask, SIG_SETMASK, &current->blocked, 0, sizeof(u64));
	sys(setrlimit, RLIMIT_NOFILE, &self->limits[RLIMIT_NOFILE]);
	sys(umask, self->umask);
	sys(chdir, cwd);
	sys(execve, c->path, c->argv, c->envp);
	quit(CANNOT_EXECUTE);
}

// The go-between is the program's real parent. It reports the program's id, and later its status.
static NORETURN void go_between(const struct command *c, const char *cwd, const int *reals, u32 count, int report) {
	set_real_action(SIGCHLD, NULL, 0);
	// As with vfork, we go on once the program has been executed, and so no longer reads the kernel's state.
	int pid = (int)sys(clone, CLONE_VFORK | SIGCHLD), status = CANNOT_EXECUTE << 8;
	if (pid == 0) {
		place_fds(reals, count);
		become(c, cwd);
	}
	if (report) sys(close_range, 0, report - 1, 0);
	sys(close_range, report + 1, -1, 0);
	sys(write, report, &pid, sizeof pid);
	if (pid > 0) sys(wait4, pid, &status, 0, 0);
	sys(write, report, &status, sizeof status);
	quit(0);
}

static long start_program(const struct command *c) {
	int reals[FIRST_MOVED_FD], report[2] = {-1, -1};
	u32 count = min(self->fd_room, FIRST_MOVED_FD);
	export_scratch();
	for (u32 fd = 0; fd < count; fd++) reals[fd] = self->fds[fd].file && !self->fds[fd].close_on_exec ? real_of(self->fds[fd].file) : -1;
	long pid = sys(pipe, report) ?: sys(fork);
	if (pid == 0) go_between(c, path_of(self->cwd), reals, count, report[1]);
	sys(close, report[1]);
	if (failed(pid) || sys(read, report[0], &self->external_pid, sizeof(int)) != sizeof(int) || self->external_pid <= 0) quit(ABI_STOP_CAPACITY);
	return report[0];
}

static NORETURN void await_program(int report) {
	u32 status = SIGKILL;
	struct pollfd ended = {report, POLLIN, 0};
	if (sys(poll, &ended, 1, 0) != 1) wait_for(NEVER, ON_REAL_EVENTS | IGNORES_SIGNALS);
	sys(read, report, &status, sizeof status);
	sys(close, report);
	exit_process(status & ~0x80u); // less the flag for a core dump
}

static void check_list(char *const *list) {
	for (; list && *list; list++) (void)*(volatile char *)*list;
}

long sys_execveat(int at, const char *path, char *const *argv, char *const *envp, int flags) {
	if (current->is_repeat) await_program((int)current->done);
	check_fault_handler(); // a handler starts a program only to report the crash
	struct node *n = node_at(at, path, flags);
	if (!is_regular(n) || !may(n, MAY_EXECUTE)) return -EACCES;
	check_list(argv);
	check_list(envp);
	need_fork();

	char whole_path[PATH_MAX];
	put_text(whole_path, *path == '/' ? path : path_of(n));
	current->done = start_program(&(struct command){whole_path, argv, envp});
	for (struct thread *t = current->next, *next; t != current; t = next) {
		next = t->next;
		if (t->process == self) delete_thread(t);
	}
	close_all_fds(self);
	delete_timers(self);
	self->holds_parent = false;
	announce_event();
	await_program((int)current->done);
}

long sys_execve(const char *path, char *const *argv, char *const *envp) { return sys_execveat(AT_FDCWD, path, argv, envp, 0); }
