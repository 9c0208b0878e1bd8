// A traced thread's registers and memory.
#pragma once
#include "../../../run/rooted/wrapper/tracee.h"
#include "failures.h"

enum { BREAKPOINT = 0xcc };

static struct abi_steering steering;
#define table (steering.failures)
#define processor (steering.processor)
// is_guest is set for a program that runs under QEMU.
#define is_guest (processor.word_size != 0)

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

static void poke(u64 addr, u32 size, u64 value) {
	u64 word = peek_word(addr);
	copy(&word, &value, size);
	sys(ptrace, PTRACE_POKEDATA, task, addr, word);
}

// swap_byte returns the byte that it has replaced.
static u8 swap_byte(u64 addr, u8 byte) {
	u8 old = peek(addr, 1);
	poke(addr, 1, byte);
	return old;
}

// process_of returns the process that a thread is of, or 0 if it has gone.
static int process_of(int thread) {
	char status[512] = {0};
	const char *at = status;
	int stopped = task;
	u64 process = 0;
	task = thread;
	read_proc("status", status, sizeof status - 1);
	task = stopped;
	while (*at && !take_number(at, "\nTgid:\t", 10, &process)) at++;
	return (int)process;
}

// step runs one instruction, and returns the signal that came instead, or 0.
static int step(void) {
	int status = 0;
	sys(ptrace, PTRACE_SINGLESTEP, task);
	sys(wait4, task, &status, __WALL);
	return status >> 8 == SIGTRAP ? 0 : status >> 8 & 0x7f;
}
