// The fork server. It keeps the time of each run itself, so that a run costs the
// executor one write and one read.
#include <linux/poll.h>
#include <linux/wait.h>

#include "../mem/mem.h"
#include "thread.h"

// The most by which a fork's time-out is extended: for a hundred programs loaded under QEMU. The executor waits ten seconds.
#define MOST_EXTENSION (6 * SECOND)

static long worker;
static int worker_pipe; // hangs up when the worker dies
static struct action child_action;
static u64 program_mask;

void reply(u32 kind, u32 value) {
	struct abi_reply message = {kind, value};
	if (sys(write, ABI_REPLY_FD, &message, sizeof message) != sizeof message) quit(0);
}

static void give_signals_back(void) {
	if (child_action.handler || child_action.flags) sys(rt_sigaction, SIGCHLD, &child_action, 0, sizeof(u64));
	sys(rt_sigprocmask, SIG_SETMASK, &program_mask, 0, sizeof(u64));
}

// Undoes in a child what made this process a server.
static void leave_server(void) {
	give_signals_back();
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
	u64 signals = signal_bit(SIGCHLD), granted = 0;
	int status = 0, kind = ABI_REPLY_ENDED;
	for (;;) {
		struct __kernel_timespec limit = {nanoseconds / SECOND, nanoseconds % SECOND};
		bool overdue = sys(rt_sigtimedwait, &signals, 0, &limit, sizeof signals) == -EAGAIN;
		if (sys(wait4, child, &status, WNOHANG)) break;
		if (!overdue) continue;
		nanoseconds = min(shared->progress.began, MOST_EXTENSION) - granted; // from extend_time_out
		granted += nanoseconds;
		if ((long)nanoseconds > 0) continue;
		sys(kill, child, SIGKILL);
		sys(wait4, child, &status);
		kind = ABI_REPLY_OVERDUE;
		break;
	}
	kill_orphans();
	reply(kind, status);
}

// start_worker returns true in the worker.
static bool start_worker(void) {
	int ends[2];
	long child = sys(pipe, ends);
	if (!failed(child)) {
		child = fork_with_tid(0, NULL);
		sys(close, ends[child ? 1 : 0]);
		if (failed(child)) sys(close, ends[0]);
	}
	if (child == 0) {
		leave_server();
		sys(prctl, PR_SET_PDEATHSIG, SIGKILL); // or its end of the pipe would hide our death
	} else if (failed(child)) {
		reply(ABI_REPLY_WORKER_GONE, 0);
	} else {
		worker = child;
		worker_pipe = ends[0];
	}
	return child == 0;
}

static void reap_worker(void) {
	int status = 0;
	if (!worker) return; // its death has been reported
	sys(kill, worker, SIGKILL);
	sys(wait4, worker, &status, __WALL);
	sys(close, worker_pipe);
	worker = 0;
	kill_orphans(); // its residents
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

u32 serve(void) {
	if (has_threads()) { // only a process that is not simulated can
		reply(ABI_THREADS_HELLO, 0);
		quit(0);
	}
	// With every signal blocked, none of the program's handlers runs here, and a run that signals its group spares us.
	u64 all = -1ul;
	sys(rt_sigprocmask, SIG_SETMASK, &all, &program_mask, sizeof all);
	sys(rt_sigaction, SIGCHLD, &(struct action){0}, &child_action, sizeof all);
	sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	// A simulated run keeps start-up's ids.
	int *tid = is_simulated ? NULL : cached_tid(GLIBC_TID_LIMIT);
	reply(ABI_AGENT_HELLO, 0);
	for (;;) {
		struct abi_command command;
		next_command(&command);
		if (is_simulated) hook_noted_sites();
		if (command.kind == ABI_COMMAND_START_WORKER) {
			if (start_worker()) return command.kind;
			continue;
		}
		if (command.kind == ABI_COMMAND_TRANSLATE) {
			give_signals_back();
			return command.kind;
		}
		if (command.kind == ABI_COMMAND_KILL_WORKER) {
			reap_worker();
			continue;
		}
		if (is_simulated) warm_server(command.kind == ABI_COMMAND_FORK);
		shared->progress.began = 0;
		long child = fork_with_tid(SIGCHLD, tid);
		if (child == 0) {
			leave_server();
			sys(close, ABI_WORKER_FD);
			if (!is_simulated || !shared->socket.tls) sys(close, ABI_REPLY_FD);
			return command.kind;
		}
		if (failed(child)) reply(ABI_REPLY_FAILED, -child);
		else await_child(child, command.limit);
	}
}
