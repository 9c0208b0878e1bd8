// The fork server. It keeps the time of each run itself, so that a run costs the
// executor one write and one read.
#include <linux/fs.h>
#include <linux/poll.h>
#include <linux/time_types.h>
#include <linux/wait.h>

#include "agent.h"
#include "thread.h"

// Children share the offsets of the files that start-up left open.
static struct { long fd, offset; } open_files[MAX_FDS];
static u32 open_file_count;

static long worker;
static int worker_pipe; // hangs up when the worker dies
static struct action child_action;
static u64 program_mask;

void reply(u32 kind, u32 value) {
	struct abi_reply message = {kind, value};
	if (sys(write, ABI_REPLY_FD, &message, sizeof message) != sizeof message) quit(0);
}

static void note_open_files(void) {
	for (int fd = 0; fd < MAX_FDS; fd++) {
		struct stat file;
		if (sys(fstat, fd, &file) || !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode))) continue;
		open_files[open_file_count].fd = fd;
		open_files[open_file_count++].offset = sys(lseek, fd, 0, SEEK_CUR);
	}
}

static void rewind_open_files(void) {
	for (u32 i = 0; i < open_file_count; i++) sys(lseek, open_files[i].fd, open_files[i].offset, SEEK_SET);
}

// Undoes in a child what made this process a server.
static void leave_server(void) {
	run_pid = sys(getpid);
	if (child_action.handler || child_action.flags) sys(rt_sigaction, SIGCHLD, &child_action, 0, sizeof(u64));
	sys(rt_sigprocmask, SIG_SETMASK, &program_mask, 0, sizeof(u64));
	if (worker) sys(close, worker_pipe);
	sys(close, ABI_COMMAND_FD);
}

// What a run leaves running becomes our child. The worker has no exit signal, so wait4 does not see it.
static void kill_orphans(void) {
	for (long found; (found = sys(wait4, -1, 0, WNOHANG)) >= 0;) {
		if (found) continue;
		char list[256];
		long fd = sys(open, "/proc/thread-self/children", O_RDONLY), got = sys(read, fd, list, sizeof list), killed = 0;
		sys(close, fd);
		for (long i = 0, pid = 0; i < got; i++) {
			if (list[i] != ' ') {
				pid = pid * 10 + list[i] - '0';
				continue;
			}
			if (pid > 0 && pid != worker && !sys(kill, pid, SIGKILL)) killed += sys(wait4, pid) == pid;
			pid = 0;
		}
		if (!killed) return;
	}
}

static void await_child(long child, u64 nanoseconds) {
	enum { SECOND = 1000000000 };
	struct __kernel_timespec limit = {nanoseconds / SECOND, nanoseconds % SECOND};
	u64 signals = signal_bit(SIGCHLD);
	int status = 0, kind = ABI_REPLY_ENDED;
	for (;;) {
		bool overdue = sys(rt_sigtimedwait, &signals, 0, &limit, sizeof signals) == -EAGAIN;
		if (sys(wait4, child, &status, WNOHANG)) break;
		if (!overdue) continue;
		sys(kill, child, SIGKILL);
		sys(wait4, child, &status);
		kind = ABI_REPLY_OVERDUE;
		break;
	}
	kill_orphans();
	reply(kind, status);
}

// Takes the page faults that would otherwise pass for slow edges. Paging in a huge mapping costs more than it is worth.
static void page_in(const struct mapping *m) {
	if (m->end - m->start <= 16 << 20)
		sys(madvise, m->start, m->end - m->start, m->prot & PROT_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

static void start_worker(struct ucontext *start, int *tid) {
	int ends[2];
	if (!start || sys(pipe, ends)) return reply(ABI_REPLY_WORKER_GONE, 0);
	// Both ends move out of the program's way.
	int ours = sys(fcntl, ends[0], F_DUPFD, MAX_FDS), theirs = sys(fcntl, ends[1], F_DUPFD, MAX_FDS);
	sys(close, ends[0]);
	sys(close, ends[1]);
	rewind_open_files();
	long child = ours < 0 || theirs < 0 ? -EMFILE : fork_with_tid(0, tid);
	if (child == 0) {
		leave_server();
		sys(prctl, PR_SET_PDEATHSIG, SIGKILL); // or its end of the pipe would hide our death
		work(start);
	}
	sys(close, theirs);
	if (failed(child)) {
		sys(close, ours);
		return reply(ABI_REPLY_WORKER_GONE, 0);
	}
	worker = child;
	worker_pipe = ours;
}

static void reap_worker(void) {
	int status = 0;
	if (!worker) return; // its death has been reported
	sys(kill, worker, SIGKILL);
	sys(wait4, worker, &status, __WALL);
	sys(close, worker_pipe);
	worker = 0;
	reply(ABI_REPLY_WORKER_GONE, status);
}

static void next_command(struct abi_command *command) {
	while (worker) {
		struct pollfd fds[] = {{ABI_COMMAND_FD, POLLIN, 0}, {worker_pipe, POLLIN, 0}};
		sys(poll, fds, COUNT(fds), -1);
		if (fds[1].revents) reap_worker();
		if (fds[0].revents) break;
	}
	if (sys(read, ABI_COMMAND_FD, command, sizeof *command) != sizeof *command) quit(0);
}

void serve(struct ucontext *start, u64 tid_limit) {
	// With every signal blocked, none of the program's handlers runs here, and a run that signals its group spares us.
	u64 all = -1ul;
	sys(rt_sigprocmask, SIG_SETMASK, &all, &program_mask, sizeof all);
	sys(rt_sigaction, SIGCHLD, &(struct action){0}, &child_action, sizeof all);
	sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	note_open_files();
	start_up_pid = sys(getpid);
	int *tid = cached_tid(tid_limit);
	reply(ABI_AGENT_HELLO, 0);
	for (;;) {
		struct abi_command command;
		next_command(&command);
		if (command.kind == ABI_COMMAND_START_WORKER) {
			start_worker(start, tid);
			continue;
		}
		if (command.kind == ABI_COMMAND_KILL_WORKER) {
			reap_worker();
			continue;
		}
		rewind_open_files();
		long child = fork_with_tid(SIGCHLD, tid);
		if (child == 0) {
			leave_server();
			sys(close, ABI_WORKER_FD);
			sys(close, ABI_REPLY_FD);
			if (command.kind == ABI_COMMAND_FORK_WARM) each_mapping(page_in);
			return;
		}
		if (failed(child)) reply(ABI_REPLY_FAILED, -child);
		else await_child(child, command.limit);
	}
}
