// Gives a guest of QEMU its faults and its switches, at the places where the simulated kernel does.
#pragma once
#include <asm/siginfo.h>

#include "../../../run/rooted/wrapper/redirect.h"
#include "faults.h"
#include "qemu.h"
#include "switches.h"

static struct emulating {
	int task;
	u64 env;           // 0 until it has run the guest's code, and in another program
	u64 last, repeats; // the code that it has last entered, and how often since its last system call
	bool is_helper;    // a thread of QEMU's own
	int fault;         // a signal that is the guest's, unless QEMU was only guarding translated code
} emulating[MAX_TASKS];
static bool counts_calls;

// The blocks that are without their breakpoints while this thread has its turn.
static u64 lifted[MAX_SWITCHES];
static u32 lifted_count, lifted_for;

static struct emulating *emulating_as(int id) {
	static u32 used;
	struct emulating *spare = emulating + min(used, COUNT(emulating) - 1);
	for (struct emulating *e = emulating; e < emulating + used; e++) {
		if (e->task == id) return e;
		if (!e->task) spare = e;
	}
	used = max(used, spare - emulating + 1);
	*spare = (struct emulating){.task = id};
	return spare;
}

static void forget_task(void) { *emulating_as(task) = (struct emulating){0}; }

// QEMU makes a thread before it runs any code, and again after a fork.
static bool is_helper(int thread, int process) { return emulating_as(thread)->is_helper |= !emulating_as(process)->env; }

static void report(int signal) { sys(write, ABI_STEERING_FD, &signal, 1); }

static u32 allocator_at(u64 place) {
	for (const struct abi_allocator *a = table.allocators; a->call; a++)
		if (a->addr == place && awaits(a->call)) return a->call;
	return 0;
}

// A thread of 0 stands for any.
static bool switches_at(u64 place, u32 thread) {
	EACH_SWITCH(s)
		if (s->addr == place && is_due(s, thread ?: s->thread)) return true;
	return false;
}

// A site's name is as the simulated kernel writes it.
static struct site guest_site(u64 addr) {
	static char name[ABI_MAX_MODULE_NAME + 1];
	struct site s = site_at(addr);
	zero(name, sizeof name);
	for (u32 i = 0; s.file && s.file[i] && i < ABI_MAX_MODULE_NAME; i++) name[i] = name_letter((u8)s.file[i]);
	if (s.file) s.file = name;
	return s;
}

static struct site site_of_guests_call(void) {
	u64 env = emulating_as(task)->env;
	return env && counts_calls ? guest_site(word_at(env + pc_offset)) : (struct site){.role = OURS};
}

// enter_block reports whether the thread spins, as one does whose every pause leaves the translated code.
static bool enter_block(u64 env, u64 code) {
	struct emulating *e = emulating_as(task);
	if (!header_size && learn_layout(env, code)) report(0);
	e->env = env, e->repeats = code == e->last ? e->repeats + 1 : 0, e->last = code;
	if (!faults_left && !is_ordered) swap_byte(prologue, PUSH_RBP);
	if (!is_block(code)) return false;
	u64 pc = pc_of(code), place = place_of(pc);
	const char *file = site_at(pc).file;
	counts_calls |= table.main ? place == table.main : file && role_of((const char *)table.runtimes, file) == APPLICATION;
	if (allocator_at(place) || switches_at(place, 0)) swap_byte(code, BREAKPOINT);
	return e->repeats % ABI_TURN_CALLS == ABI_TURN_CALLS - 1;
}

// pass_block returns the thread to which this one gives way, or 0.
static u64 pass_block(u64 env, u64 code, u32 thread) {
	u64 place = place_of(pc_of(code)), next = 0;
	u32 call = allocator_at(place), sizes = call && counts_calls ? refused_sizes(call, guest_site(return_address(env))) : 0;
	for (u32 i = 0; sizes >> i; i++)
		if (sizes >> i & 1) poke(argument_at(env, i), processor.word_size, ABI_HUGE_SIZE);
	EACH_SWITCH(s)
		if (s->addr == place && is_due(s, thread) && !--s->pass) next = s->next;
	if (allocator_at(place) || switches_at(place, thread)) return next;
	bool is_wanted = switches_at(place, 0);
	if (is_wanted && lifted_count == COUNT(lifted)) return next;
	if (is_wanted) lifted[lifted_count++] = code, lifted_for = thread;
	swap_byte(code, LOAD);
	return next;
}

// arm_blocks comes before a thread runs. QEMU may have emptied its buffer since.
static void arm_blocks(u32 thread) {
	while (lifted_count && thread != lifted_for)
		if (is_block(lifted[--lifted_count])) swap_byte(lifted[lifted_count], BREAKPOINT);
}

static void at_emulators_call(void) {
	struct emulating *e = emulating_as(task);
	if (e->fault && regs.orig_rax != __NR_mprotect) report(e->fault);
	e->fault = 0, e->repeats = 0;
	if (regs.orig_rax == __NR_mmap || regs.orig_rax == __NR_munmap || regs.orig_rax == __NR_mremap) mapper = 0;
	if (is_entering()) find_buffer();
	if (faults_left) at_system_call(site_of_guests_call);
	redirect();
}

// note_crash is for a signal that may end a process. QEMU sends itself the one that ends its guest.
static void note_crash(int signal) {
	siginfo_t info = {0};
	sys(ptrace, PTRACE_GETSIGINFO, task, 0, &info);
	if (signal == SIGSEGV && info.si_code == SEGV_ACCERR) emulating_as(task)->fault = signal;
	else report(signal);
}
