// Executes a program under a tracer that gives it what a bug needs. With -g, gdb takes over once the calls
// have failed or, under an order of threads, at the crash.
//
//	steer [-g] TABLE PART... -- PROGRAM ARGUMENT... [-- GDB'S OPTION...]
//
// TABLE is a file with a struct abi_steering, and a PART is the name of a fault or of an order's switch.
// For a guest of QEMU, the command is the arguments of package rooted's wrapper, whose work is done too.
#include <asm/ioctls.h>

#include "turns.h"

// debugged, if set, is shared with the process that is to become gdb, and gets the program's id.
static int *debugged;
static bool has_executed;
// Where calls begin to count, until that is reached, and the byte under the breakpoint there.
static u64 entry;
static u8 entry_code;

static bool is_crash(int signal) {
	return signal < 32 && (1 << SIGSEGV | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGILL | 1 << SIGABRT | 1 << SIGTRAP | 1u << SIGSYS) >> signal & 1;
}

static void executed(void) {
	loads.headers = auxiliary(AT_PHDR), loads.header_count = auxiliary(AT_PHNUM), entry = auxiliary(AT_ENTRY);
	if (table.main) entry = program_bias(&loads) + table.main;
	entry_code = swap_byte(entry, BREAKPOINT);
	has_executed = true;
}

static void entered(void) {
	swap_byte(regs.rip = entry, entry_code);
	store_registers();
	entry = 0;
	plant_allocators();
}

// hand_over leaves the program stopped. The tracer's end lets go of it.
static NORETURN void hand_over(int signal) {
	*debugged = process_of(task);
	lift_allocators();
	if (taker_count) arm(0);
	EACH_TAKER(t)
		if (t->task) sys(tkill, t->task, SIGSTOP);
	sys(tkill, task, signal); // for gdb to see
	sys(tkill, task, SIGSTOP);
	sys(ptrace, PTRACE_DETACH, task, 0, signal ? SIGSTOP : 0); // which then comes first
	quit(0);
}

// Both return how to resume the task, and may change the signal that it gets.
static int on_guests_stop(int event, int *signal) {
	if (event == PTRACE_EVENT_EXEC) forget_task();
	if (*signal == SYSTEM_CALL) at_emulators_call();
	if (event || *signal == SYSTEM_CALL) *signal = 0;
	if (*signal == SIGSEGV && !prologue && is_in_buffer(regs.rip)) *signal = hook_prologue();
	if (is_crash(*signal)) note_crash(*signal);
	return PTRACE_SYSCALL;
}

static int on_stop(int event, int *signal) {
	bool is_running = has_executed && !entry;
	if (event == PTRACE_EVENT_STOP && *signal != SIGTRAP) return *signal = 0, PTRACE_LISTEN;
	take_stop(event, signal);
	if (is_guest) return on_guests_stop(event, signal);
	if (event == PTRACE_EVENT_EXEC && has_executed) return *signal = 0, PTRACE_DETACH; // another program's calls do not count
	if (event == PTRACE_EVENT_EXEC) executed();
	if (*signal == SYSTEM_CALL && is_running) at_system_call(site_of_call);
	if (event || *signal == SYSTEM_CALL) *signal = 0;
	if (*signal == SIGTRAP && entry && regs.rip == entry + 1) *signal = 0, entered();
	if (*signal == SIGTRAP) at_allocator(signal);
	if (debugged && !is_ordered && !faults_left) hand_over(0);
	if (debugged && is_ordered && is_crash(*signal)) hand_over(*signal);
	return faults_left ? PTRACE_SYSCALL : PTRACE_CONT;
}

static void trace(void) {
	for (int status = 0; (task = next_event(&status)) > 0;) {
		if ((status & 0x7f) != 0x7f) take_end(), forget_task(), forget_call();
		if (sys(ptrace, PTRACE_GETREGS, task, 0, &regs)) continue; // it has ended
		int signal = status >> 8 & 0xff, request = on_stop(status >> 16, &signal);
		if (request == PTRACE_LISTEN || !keeps(signal)) sys(ptrace, request, task, 0, signal);
	}
}

static NORETURN void debug(char **options, char **environment) {
	static const char *const usual[] = {"env", "-u", "LD_PRELOAD", "gdb", "-q", "-ex", "handle SIGSTOP nostop noprint nopass", "-ex", "handle SIGCONT nostop noprint", "-ex", "continue", "-p"};
	static const char *words[64];
	static char pid[16];
	if (!*debugged) fail("steer: the program has ended before gdb could take over\n");
	copy(words, usual, sizeof usual);
	put_number(pid, *debugged);
	words[COUNT(usual)] = pid;
	for (u32 i = COUNT(usual) + 1; *options && i < COUNT(words) - 1; i++) words[i] = *options++;
	// The program's input may be on stdin, and gdb must not take that for commands.
	long terminal = sys(open, "/dev/tty", O_RDONLY);
	if (failed(terminal)) terminal = sys(open, "/dev/null", O_RDONLY);
	sys(dup2, terminal, 0);
	sys(execve, "/usr/bin/env", words, environment);
	fail("steer: gdb cannot be started\n");
}

// On a terminal, the C library would write each line by itself, and so make other calls than those that were counted.
static void avoid_terminal(void) {
	u8 settings[64];
	for (const struct fault *f = faults; f < faults + fault_count; f++) {
		if (table.calls[f->call].shape < ABI_WRITES_PARTS || sys(ioctl, 1, TCGETS, settings)) continue;
		long null = sys(open, "/dev/null", O_WRONLY);
		sys(dup2, null, 1), sys(close, null);
	}
}

// run becomes the program.
static NORETURN void run(char **command, char **environment) {
	if (!leave_tracer(PTRACE_O_TRACEEXEC | (is_guest ? PTRACE_O_EXITKILL : 0), trace)) fail("steer: ptrace is forbidden here\n");
	sys(close, ABI_STEERING_FD);
	avoid_terminal();
	sys(execve, command[0], command, environment);
	fail("steer: the program cannot be executed\n");
}

__attribute__((used)) static NORETURN void start(u64 *stack) {
	char **word = (char **)stack + 2, **end = word - 1 + *stack, **options = end;
	if (*word && same(*word, "-g")) word++, debugged = (int *)sys(mmap, 0, PAGE, PROT_RW, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (!*word || !read_file(*word++, &steering, sizeof steering)) fail("usage: steer [-g] TABLE PART... -- PROGRAM ARGUMENT... [-- GDB'S OPTION...]\n");
	for (; *word && !same(*word, "--"); word++)
		if (!take_order(*word) && !take_fault(*word)) fail("steer: a part's name is not understood\n");
	if (!*word || !*++word) fail("steer: there is no command\n");
	for (char **at = word; debugged && at < end; at++)
		if (same(*at, "--")) options = at + 1;
	if (debugged && same(options[-1], "--")) options[-1] = NULL;
	if (!debugged) run(is_guest ? take_root(word, end) : word, end + 1);
	// Only the tracer keeps this pipe open.
	int tracing[2] = {0};
	sys(pipe2, tracing, O_CLOEXEC);
	sys(dup2, tracing[1], ABI_STEERING_FD);
	sys(close, tracing[1]);
	sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	if (!sys(fork)) run(word, end + 1);
	sys(close, ABI_STEERING_FD);
	sys(read, tracing[0], &(char){0}, 1);
	debug(options, end + 1);
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall start");
