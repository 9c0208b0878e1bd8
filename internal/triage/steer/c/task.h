// A traced thread's registers and memory.
#pragma once
#include <linux/ptrace.h>
#include <linux/wait.h>
#include <sys/user.h>

#include "failures.h"

enum { FAILED = 2, BREAKPOINT = 0xcc };

// The thread that has stopped.
static int task;
static struct user_regs_struct regs;

static NORETURN void fail(const char *message) {
	u64 size = 0;
	while (message[size]) size++;
	sys(write, 2, message, size);
	quit(FAILED);
}

static u64 peek_word(u64 addr) {
	u64 word = 0;
	sys(ptrace, PTRACE_PEEKDATA, task, addr, &word);
	return word;
}

// Words are read at their alignment, so that none reaches into a page that is not asked for.
static u64 peek(u64 addr, u32 size) {
	u64 skipped = addr % 8, value = peek_word(addr - skipped) >> 8 * skipped;
	if (skipped + size > 8) value |= peek_word(addr - skipped + 8) << (64 - 8 * skipped);
	return size == 8 ? value : value & ((1ul << 8 * size) - 1);
}

// swap_byte returns the byte that it has replaced.
static u8 swap_byte(u64 addr, u8 byte) {
	u64 word = peek_word(addr);
	sys(ptrace, PTRACE_POKEDATA, task, addr, (word & ~0xfful) | byte);
	return (u8)word;
}

static void store_registers(void) { sys(ptrace, PTRACE_SETREGS, task, 0, &regs); }

static char *put_number(char *to, u64 number) { // NOLINT(misc-no-recursion): once for each digit
	if (number >= 10) to = put_number(to, number / 10);
	*to = (char)('0' + number % 10);
	return to + 1;
}

// read_file reports whether it has read anything.
static bool read_file(const char *path, void *to, u64 size) {
	long fd = sys(open, path, O_RDONLY);
	u64 total = 0;
	for (long got; (got = sys(read, fd, (char *)to + total, size - total)) > 0;) total += got;
	sys(close, fd);
	return total;
}

// proc_path is that of one of the task's files in /proc, until the next call.
static const char *proc_path(const char *name) {
	static char path[64];
	copy(path, "/proc/", sizeof "/proc");
	char *end = put_number(path + sizeof "/proc", task);
	for (*end++ = '/'; (*end++ = *name++);) {}
	return path;
}

static bool read_proc(const char *name, void *to, u64 size) { return read_file(proc_path(name), to, size); }

// process_of returns the process that a thread is of, or 0 if it has gone.
static int process_of(int thread) {
	char status[512] = {0};
	const char *at = status;
	int stopped = task, process = 0;
	task = thread;
	read_proc("status", status, sizeof status - 1);
	task = stopped;
	while (*at && !past(at, "\nTgid:\t")) at++;
	for (at += *at ? sizeof "\nTgid:" : 0; *at >= '0' && *at <= '9'; at++) process = process * 10 + *at - '0';
	return process;
}

// step runs one instruction, and returns the signal that came instead, or 0.
static int step(void) {
	int status = 0;
	sys(ptrace, PTRACE_SINGLESTEP, task);
	sys(wait4, task, &status, __WALL);
	return status >> 8 == SIGTRAP ? 0 : status >> 8 & 0x7f;
}
