// rooted ROOT MEGABYTES COUNT QEMU OPTION... COMMAND...
//
// Becomes the command, and leaves behind a tracer that makes ROOT stand for "/"; see package rooted. The COUNT
// words from QEMU on are put before each guest program that is executed. Unless MEGABYTES is 0, a guest
// may map only so much for writing. Where ptrace is forbidden, the command runs alone.
#include "redirect.h"

static void trace(void) {
	for (int status = 0; (task = (int)sys(wait4, -1, &status, __WALL, NULL)) > 0;) {
		int signal = status >> 8 & 0xff, event = status >> 16;
		if ((status & 0xff) != 0x7f) { // it has ended
			forget_call();
		} else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
			sys(ptrace, PTRACE_LISTEN, task);
		} else {
			if (signal == SYSTEM_CALL && !sys(ptrace, PTRACE_GETREGS, task, 0, &regs)) redirect();
			sys(ptrace, PTRACE_SYSCALL, task, 0, event || signal == SYSTEM_CALL ? 0 : signal);
		}
	}
}

__attribute__((used)) static NORETURN void start(long *stack) {
	char **end = (char **)stack + 1 + *stack, **command = take_root((char **)stack + 2, end);
	leave_tracer(PTRACE_O_EXITKILL, trace);
	sys(execve, command[0], command, end + 1);
	fail("rooted: the command cannot be executed\n");
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall start");
