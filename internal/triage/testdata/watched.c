// Does what a tracer could change, as its input says, and aborts if that does not go as it would with none.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define EXPECT(condition) ((condition) ? (void)0 : abort())

static char input[64];
static int *volatile null;
static volatile long word = 42;

APART void first_bug(void) { *null = 1; }
APART void second_bug(void) { *null = 2; }

static int status_of(pid_t child, int options) {
	int status;
	EXPECT(waitpid(child, &status, options) == child);
	return status;
}

static void stops_child(int signal) {
	int gate[2];
	pipe(gate);
	pid_t child = fork();
	if (!child) _exit(read(gate[0], input, 1));
	EXPECT(!setpgid(child, child)); // or its group is orphaned, and ignores SIGTSTP
	kill(child, signal);
	EXPECT(WSTOPSIG(status_of(child, WUNTRACED)) == signal);
	kill(child, SIGCONT);
	EXPECT(WIFCONTINUED(status_of(child, WCONTINUED)));
	write(gate[1], "", 1);
	EXPECT(status_of(child, 0) == 1 << 8);
}

static void traces_child(void) {
	pid_t child = fork();
	if (!child) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGUSR1) || word != 7);
	EXPECT(WIFSTOPPED(status_of(child, 0)));
	EXPECT(!ptrace(PTRACE_POKEDATA, child, &word, 7) && !ptrace(PTRACE_CONT, child, 0, 0));
	EXPECT(status_of(child, 0) == 0);
}

static void attaches_to_child(void) {
	pid_t child = fork();
	if (!child) pause();
	EXPECT(!ptrace(PTRACE_ATTACH, child, 0, 0) && WIFSTOPPED(status_of(child, 0)));
	EXPECT(ptrace(PTRACE_PEEKDATA, child, &word, 0) == word && !ptrace(PTRACE_DETACH, child, 0, 0));
	kill(child, SIGKILL);
}

// The three usual ways to look for a debugger.
static int child_can_attach(void) {
	pid_t parent = getpid(), child = fork();
	if (!child) _exit(ptrace(PTRACE_ATTACH, parent, 0, 0) || waitpid(parent, NULL, 0) < 0 || ptrace(PTRACE_DETACH, parent, 0, 0));
	return status_of(child, 0) == 0;
}

static int can_be_traced_once(void) { return !ptrace(PTRACE_TRACEME, 0, 0, 0) && ptrace(PTRACE_TRACEME, 0, 0, 0) && errno == EPERM; }

static int has_no_tracer(size_t piece) {
	static char text[8192];
	int fd = open("/proc/self/status", O_RDONLY);
	for (ssize_t size = 0, got; (got = read(fd, text + size, piece)) > 0;) size += got;
	return strstr(text, "\nTracerPid:\t0\nUid:") != NULL;
}

// A signal that is ignored interrupts only a traced process.
static void waits_past_child(void) {
	int poller = epoll_create(1);
	pid_t parent = getpid();
	if (!fork()) {
		for (;;) kill(parent, SIGWINCH), usleep(2000);
	}
	EXPECT(epoll_wait(poller, &(struct epoll_event){0}, 1, 150) == 0);
	kill(0, SIGTERM);
}

#define WHEN(name) if (!strcmp(input, name))

int main(void) {
	read(0, input, sizeof input - 1);
	WHEN("stop") stops_child(SIGSTOP);
	WHEN("terminal stop") stops_child(SIGTSTP);
	WHEN("stopped orphan") if (!fork()) raise(SIGSTOP);
	WHEN("trace") traces_child();
	WHEN("attach") attaches_to_child();
	WHEN("refuse") EXPECT(has_no_tracer(4096) && can_be_traced_once());
	WHEN("interrupted") waits_past_child();
	WHEN("regardless") has_no_tracer(4096), first_bug();
	WHEN("status") if (has_no_tracer(4096)) first_bug();
	WHEN("status by bytes") if (has_no_tracer(1)) second_bug();
	WHEN("traceme") if (can_be_traced_once()) first_bug();
	WHEN("guarded") if (child_can_attach()) second_bug();
	WHEN("late look") {
		for (int i = 0; i < 4000; i++) getppid();
		if (has_no_tracer(4096)) first_bug();
	}
	return 0;
}
