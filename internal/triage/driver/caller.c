// Runs a program until it reaches a function, and gives that function the bytes of a file.
// The program ends when the function returns. With -g, gdb takes over at the call.
// With -u the breakpoint is the processor's, for a program that checks its code or unpacks it.
//
//	cc -pthread -o caller caller.c
//	./caller [-u] [-g] MODULE ADDRESS DATA_ARG SIZE_ARG FILE COMMAND... [-- GDB'S OPTIONS...]
//
// MODULE is the program or one of its libraries, and ADDRESS is as objdump -d shows it.
#define _GNU_SOURCE
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

typedef unsigned long long word;

enum { FAILED = 2, PAGE = 4096 };
static const word input_end = 0x1e0000000000; // far from where the kernel maps anything

static char module[PATH_MAX], *input, **command;
static word offset, size;
static int data_arg, size_arg, debugs, is_unseen;
static pid_t first, called;

static void poke(pid_t task, word at, const void *bytes, size_t count) {
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/mem", task);
	int fd = open(path, O_WRONLY);
	if (pwrite(fd, bytes, count, (off_t)at) != (ssize_t)count) err(FAILED, "writing to the program");
	close(fd);
}

// find returns where the function is, or 0 until its code is mapped.
static word find(pid_t task) {
	char line[PATH_MAX + 128], rights[5];
	snprintf(line, sizeof line, "/proc/%d/maps", task);
	FILE *maps = fopen(line, "r");
	word origin = 0, found = 0, start, end;
	for (int name = 0; maps && fgets(line, sizeof line, maps);) {
		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%llx-%llx %4s %*s %*s %*s %n", &start, &end, rights, &name) != 3 || strcmp(line + name, module)) continue;
		origin = origin ?: start;
		if (is_unseen || (rights[2] == 'x' && start <= origin + offset && origin + offset < end)) found = origin + offset;
	}
	if (maps) fclose(maps);
	return found;
}

// map makes the task call mmap where it stands.
static void map(pid_t task, struct user_regs_struct r, word at, word length, int protection) {
	poke(task, r.rip, "\x0f\x05", 2);
	r.rax = SYS_mmap, r.rdi = at, r.rsi = length, r.rdx = protection, r.r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, r.r8 = -1, r.r9 = 0;
	ptrace(PTRACE_SETREGS, task, 0, &r);
	ptrace(PTRACE_SINGLESTEP, task, 0, 0);
	waitpid(task, NULL, __WALL);
}

static void set_argument(pid_t task, struct user_regs_struct *r, int number, word value) {
	word *registers[] = {&r->rdi, &r->rsi, &r->rdx, &r->rcx, &r->r8, &r->r9};
	if (number <= 6) *registers[number - 1] = value;
	else poke(task, r->rsp + 8ull * (number - 6), &value, 8);
}

// The input ends where unmapped memory begins, and the function returns to a call of exit_group(0).
static void call(pid_t task, struct user_regs_struct r, long code) {
	word room = (size / PAGE + 1) * PAGE, ending = input_end + (1 << 30) + 1;
	map(task, r, input_end - room, room, PROT_READ | PROT_WRITE);
	map(task, r, ending - 1, PAGE, PROT_READ | PROT_EXEC);
	poke(task, r.rip, &code, 2);
	poke(task, input_end - size, input, size);
	poke(task, ending, "\x31\xff\xb8\xe7\0\0\0\x0f\x05", 9);
	poke(task, r.rsp, &ending, 8);
	r.rbp = 0;
	set_argument(task, &r, data_arg, input_end - size);
	set_argument(task, &r, size_arg, size);
	ptrace(PTRACE_SETREGS, task, 0, &r);
	ptrace(PTRACE_DETACH, task, 0, debugs ? SIGSTOP : 0);
	called = task;
}

// An address of 0 lifts the breakpoint.
static void break_unseen(pid_t task, word at) {
	ptrace(PTRACE_POKEUSER, task, offsetof(struct user, u_debugreg[0]), at);
	ptrace(PTRACE_POKEUSER, task, offsetof(struct user, u_debugreg[7]), (word)(at != 0));
}

// trace is a thread, so that its end lets go of all the program's threads and processes.
static void *trace(void *unused) {
	if (!(first = fork())) {
		personality(ADDR_NO_RANDOMIZE);
		if (!ptrace(PTRACE_TRACEME, 0, 0, 0)) execvp(command[0], command);
		err(FAILED, "%s", command[0]);
	}
	waitpid(first, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, first, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK);
	word planted = 0;
	long code = 0;
	for (int task = first, status = 0; task > 0; task = waitpid(-1, &status, __WALL)) {
		struct user_regs_struct r;
		int sig = WIFSTOPPED(status) && !(status >> 16) ? WSTOPSIG(status) : 0;
		if (ptrace(PTRACE_GETREGS, task, 0, &r)) continue;
		if (sig == SIGTRAP && (r.rip -= !is_unseen) == planted) {
			if (is_unseen) break_unseen(task, 0), code = ptrace(PTRACE_PEEKTEXT, task, planted, 0);
			call(task, r, code);
			break;
		}
		if (status >> 16 == PTRACE_EVENT_EXEC && planted && find(task)) planted = 0; // it has started again
		if (!planted && (planted = find(task)) && !is_unseen) {
			code = ptrace(PTRACE_PEEKTEXT, task, planted, 0);
			poke(task, planted, "\xcc", 1);
		}
		if (is_unseen) break_unseen(task, planted);
		ptrace(planted ? PTRACE_CONT : PTRACE_SYSCALL, task, 0, sig == SIGSTOP || sig & 0x80 ? 0 : sig);
	}
	return unused;
}

// first_address returns the address that a module's first byte has in objdump.
static word first_address(void) {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	int fd = open(module, O_RDONLY | O_CLOEXEC);
	for (int i = 0; pread(fd, &header, sizeof header, 0) == sizeof header && i < header.e_phnum; i++)
		if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) == sizeof segment && segment.p_type == PT_LOAD)
			return segment.p_vaddr & -PAGE;
	errx(FAILED, "%s is no ELF file", module);
}

static void read_input(const char *path) {
	FILE *file = fopen(path, "rbe");
	if (!file || fseek(file, 0, SEEK_END)) err(FAILED, "%s", path);
	size = ftell(file);
	if (!(input = malloc(size + 1)) || fseek(file, 0, SEEK_SET) || fread(input, 1, size, file) != size) err(FAILED, "%s", path);
}

static void debug(char **options) {
	char pid[16], *args[64] = {"gdb", "-q", "-p", pid, "-ex", "handle SIGSTOP nostop noprint nopass", "-ex", "handle SIGCONT nostop noprint", "-ex", "continue"};
	for (int i = 10; *options && i < 63; i++) args[i] = *options++;
	snprintf(pid, sizeof pid, "%d", called);
	// The program's input may be on stdin, and gdb must not take that for commands.
	int terminal = open("/dev/tty", O_RDONLY);
	dup2(terminal >= 0 ? terminal : open("/dev/null", O_RDONLY), 0);
	execvp(args[0], args);
	kill(called, SIGKILL);
	err(FAILED, "gdb");
}

int main(int argc, char **argv) {
	is_unseen = argc > 1 && !strcmp(argv[1], "-u");
	argc -= is_unseen, argv += is_unseen;
	debugs = argc > 1 && !strcmp(argv[1], "-g");
	argc -= debugs, argv += debugs;
	if (argc < 7) errx(FAILED, "usage: caller [-u] [-g] MODULE ADDRESS DATA_ARG SIZE_ARG FILE COMMAND... [-- GDB'S OPTIONS...]");
	if (!realpath(argv[1], module)) err(FAILED, "%s", argv[1]);
	offset = strtoull(argv[2], NULL, 0) - first_address();
	data_arg = (int)strtol(argv[3], NULL, 10), size_arg = (int)strtol(argv[4], NULL, 10);
	read_input(argv[5]);
	command = argv + 6;
	char **options = argv + argc;
	for (char **arg = command; debugs && *arg; arg++)
		if (!strcmp(*arg, "--")) options = arg + 1;
	if (options[-1] && debugs && !strcmp(options[-1], "--")) options[-1] = NULL;

	pthread_t tracer;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (pthread_create(&tracer, NULL, trace, NULL) || pthread_join(tracer, NULL) || !called) errx(FAILED, "the program did not reach the function");
	if (debugs) debug(options);
	int status = 0, result = 0;
	for (pid_t ended; (ended = wait(&status)) > 0;) {
		if (WIFSIGNALED(status)) {
			warnx("%s", strsignal(WTERMSIG(status)));
			return 128 + WTERMSIG(status);
		}
		if (ended == first) result = WEXITSTATUS(status);
	}
	return result;
}
