// What the small tracers share: this one, and triage's steer. Each becomes a command, and leaves its tracer behind.
#pragma once
#include <linux/ptrace.h>
#include <linux/wait.h>
#include <sys/user.h>

#include "sys.h"

enum { FAILED = 2, MAX_TASKS = 4096, SYSTEM_CALL = SIGTRAP | 0x80 };

// The thread that has stopped.
static int task;
static struct user_regs_struct regs;

static void store_registers(void) { sys(ptrace, PTRACE_SETREGS, task, 0, &regs); }

// is_entering is for a stop at a system call.
static bool is_entering(void) { return (long)regs.rax == -ENOSYS; }

static u64 length(const char *text) {
	u64 size = 0;
	while (text[size]) size++;
	return size;
}

static char *put(char *to, const char *text) {
	while ((*to = *text++)) to++;
	return to;
}

static bool starts(const char *text, const char *start) {
	while (*start && *text == *start) text++, start++;
	return !*start;
}

static bool same(const char *a, const char *b) { return starts(a, b) && starts(b, a); }

static NORETURN void fail(const char *message) {
	sys(write, 2, message, length(message));
	quit(FAILED);
}

static char *put_number(char *to, u64 number) { // NOLINT(misc-no-recursion): once for each digit
	if (number > 9) to = put_number(to, number / 10);
	char digit[] = {(char)('0' + number % 10), 0};
	return put(to, digit);
}

// take_number reads one after some words, and returns what follows it. Both it and the text are NULL if they are not there.
static const char *take_number(const char *text, const char *words, u32 base, u64 *number) {
	if (!text || !starts(text, words)) return NULL;
	for (text += length(words), *number = 0; (*text >= '0' && *text <= '9') || (base == 16 && *text >= 'a' && *text <= 'f'); text++)
		*number = *number * base + (*text <= '9' ? *text - '0' : *text - 'a' + 10);
	return text;
}

// in_proc writes the path of one of the task's files in /proc, and returns its end.
static char *in_proc(char *to, const char *name) { return put(put(put_number(put(to, "/proc/"), task), "/"), name); }

// read_file returns how much it has read.
static u64 read_file(const char *path, void *to, u64 size) {
	long fd = sys(open, path, O_RDONLY);
	u64 total = 0;
	for (long got; (got = sys(read, fd, (char *)to + total, size - total)) > 0;) total += got;
	sys(close, fd);
	return total;
}

static u64 read_proc(const char *name, void *to, u64 size) {
	char path[64];
	in_proc(path, name);
	return read_file(path, to, size);
}

// auxiliary returns a value of the task's auxiliary vector, or 0.
static u64 auxiliary(u64 type) {
	u64 list[128] = {0};
	read_proc("auxv", list, sizeof list);
	for (u64 i = 0; i < COUNT(list); i += 2)
		if (list[i] == type) return list[i + 1];
	return 0;
}

// leave_tracer has another process trace this one and all that it starts, and reports whether ptrace allows that.
// The tracer is no child of this one, which may wait for all that it has. It keeps only descriptors with high numbers.
static bool leave_tracer(u64 options, void (*trace)(void)) {
	int ready[2] = {0};
	long self = sys(getpid);
	sys(pipe, ready);
	sys(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!sys(fork)) {
		if (sys(fork)) quit(0);
		u64 all_signals = ~0ul; // Ctrl-C is for the program, or for its debugger
		sys(rt_sigprocmask, SIG_SETMASK, &all_signals, NULL, sizeof all_signals);
		if (sys(ptrace, PTRACE_SEIZE, self, 0, options | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)) quit(0);
		sys(ptrace, PTRACE_INTERRUPT, self);
		sys(write, ready[1], "", 1);
		for (int fd = 0; fd <= ready[1] || fd <= 2; fd++) sys(close, fd);
		trace();
		quit(0);
	}
	sys(close, ready[1]);
	bool is_traced = sys(read, ready[0], &(char){0}, 1) == 1;
	sys(close, ready[0]);
	sys(prctl, PR_SET_PTRACER, 0);
	sys(wait4, -1);
	return is_traced;
}
