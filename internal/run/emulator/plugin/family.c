// A run's other processes. The fault of any of them is the run's crash.
#include "plugin.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// What the first process leaves behind, as a daemon does, may go on computing for so many pauses.
enum { PAUSE_MICROS = 500, MOST_PAUSES = 1000 };

static int *fault; // shared by all processes

void family_start(void) {
	prctl(PR_SET_CHILD_SUBREAPER, 1); // what a run leaves running becomes the server's child
	fault = mmap(NULL, sizeof *fault, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (fault == MAP_FAILED)
		_exit(1);
}

static void note_end(const siginfo_t *info) {
	int sig = info->si_status;
	bool is_fault = sig == SIGSEGV || sig == SIGBUS || sig == SIGFPE || sig == SIGILL || sig == SIGABRT || sig == SIGTRAP || sig == SIGSYS;
	if (is_fault && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
		*fault = sig;
}

// The program may not ask for the status, so we look first, and leave the child for it to reap.
void family_before_wait(int pid, int options) {
	siginfo_t info = {0};
	idtype_t type = pid > 0 ? P_PID : pid == -1 ? P_ALL : P_PGID;
	if (!waitid(type, pid < 0 ? -pid : pid, &info, WEXITED | WNOWAIT | (options & (WNOHANG | WSTOPPED | WCONTINUED))))
		note_end(&info);
}

static bool is_computing(int pid) {
	char text[128];
	snprintf(text, sizeof text, "/proc/%d/stat", pid);
	FILE *stat = fopen(text, "re");
	const char *name_end = stat && fgets(text, sizeof text, stat) ? strrchr(text, ')') : NULL;
	if (stat)
		fclose(stat);
	return name_end && name_end[1] && name_end[2] != 'S' && name_end[2] != 'T';
}

static bool kill_child(int pid) { return kill(pid, SIGKILL) == 0; }

// any_child applies a test to every child.
static bool any_child(bool (*test)(int pid)) {
	bool passed = false;
	FILE *children = fopen("/proc/thread-self/children", "re");
	for (int child; children && fscanf(children, "%d", &child) == 1;)
		passed |= test(child);
	if (children)
		fclose(children);
	return passed;
}

// reap takes the children that have ended, and reports whether any are left.
static bool reap(void) {
	for (;;) {
		siginfo_t info = {0};
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG))
			return false;
		if (!info.si_pid)
			return true;
		note_end(&info);
	}
}

int family_end(int status) {
	for (int pauses = 0; WIFEXITED(status) && reap() && !*fault && pauses < MOST_PAUSES && any_child(is_computing); pauses++)
		usleep(PAUSE_MICROS);
	while (reap() && any_child(kill_child))
		usleep(PAUSE_MICROS);
	if (*fault && WIFEXITED(status))
		status = *fault;
	*fault = 0;
	return status;
}
