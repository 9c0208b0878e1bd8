// The breakpoints of an order of threads. tracer/switches.go is the same for triage.
#pragma once
#include "maps.h"

enum { MAX_SWITCHES = 256 };

// Once they are located, their addresses are in memory, and their passes count down. A guest's stay places, as in abi.Guest.
static struct change {
	u64 thread, addr, pass, next;
	char file[256]; // empty for the program
	u8 code;
} switches[MAX_SWITCHES];
static u32 switch_count;
#define EACH_SWITCH(s) for (struct change *s = switches; s < switches + switch_count; s++)
static bool is_ordered;

// take_order reads the name of an order part.
static bool take_order(const char *name) {
	struct change s = {0};
	if (past(name, "threads take turns")) return is_ordered = true;
	if (!(name = take_number(name, "thread ", 10, &s.thread)) || !(name = past(name, " at ")) || switch_count == COUNT(switches)) return false;
	const char *file = name;
	for (const char *at = name; *at; at++)
		if (*at == '+') name = at + 1;
	if (name > file) copy(s.file, file, min(name - 1 - file, sizeof s.file - 1));
	if (!take_number(take_number(take_number(name, "0x", 16, &s.addr), ", pass ", 10, &s.pass), ", yields to ", 10, &s.next)) return false;
	switches[switch_count++] = s;
	return is_ordered = true;
}

// origin_of returns where the first byte of a switch's file is mapped, or 0.
static u64 origin_of(const struct change *s) {
	char link[64], program[PAGE] = "";
	in_proc(link, "exe");
	sys(readlink, link, program, sizeof program - 1);
	EACH_MAPPING(m)
		if (*s->file ? same(m->name, s->file) : same(m->path, program)) return m->start;
	return 0;
}

static void locate_switches(void) {
	enum { TYPE_AT = 16, POSITION_INDEPENDENT = 3 }; // in an ELF header
	list_mappings();
	EACH_SWITCH(s) {
		u64 origin = origin_of(s);
		if (origin && peek(origin + TYPE_AT, 2) == POSITION_INDEPENDENT) s->addr += origin;
		if ((s->code = peek(s->addr, 1)) == BREAKPOINT || !origin) s->addr = s->pass = 0;
	}
}

static bool is_due(const struct change *s, u32 thread) { return s->thread == thread && s->pass; }

// arm leaves breakpoints only where a thread is to stop. Several may be at one instruction.
static void arm(u32 thread) {
	EACH_SWITCH(s)
		if (s->addr && !is_due(s, thread)) swap_byte(s->addr, s->code);
	EACH_SWITCH(s)
		if (is_due(s, thread)) swap_byte(s->addr, BREAKPOINT);
}

// at_switch takes a SIGTRAP, and sets the signal that the task is to get instead. It returns the thread to which
// this one gives way, or 0. One that gives way has not passed yet, and comes here again.
static u64 at_switch(u32 thread, int *signal) {
	bool is_ours = false, stays = false;
	EACH_SWITCH(s) is_ours |= s->addr == regs.rip - 1 && peek(s->addr, 1) == BREAKPOINT;
	if (!is_ours) return 0;
	regs.rip--, *signal = 0;
	store_registers();
	arm(0);
	EACH_SWITCH(s)
		if (s->addr == regs.rip && is_due(s, thread) && s->pass == 1) return s->pass = 0, s->next;
	EACH_SWITCH(s)
		if (s->addr == regs.rip && is_due(s, thread)) s->pass--, stays = true;
	if (stays) *signal = step();
	return 0;
}
