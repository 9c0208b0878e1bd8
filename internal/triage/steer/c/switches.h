// The breakpoints of an order of threads. tracer/switches.go is the same for triage.
#pragma once
#include "task.h"

enum { MAX_SWITCHES = 256 };

// Once they are located, their addresses are in memory, and their passes count down.
static struct change {
	u64 thread, addr, pass, next;
	const char *file, *file_end; // they are equal for the program
	u8 code;
} switches[MAX_SWITCHES];
static u32 switch_count;
#define EACH_SWITCH(s) for (struct change *s = switches; s < switches + switch_count; s++)
static bool is_ordered;

// take_number reads one after some words, and returns what follows it. Both it and the text are NULL if they are not there.
static const char *take_number(const char *text, const char *words, u32 base, u64 *number) {
	if (!text || !(text = past(text, words))) return NULL;
	for (*number = 0; (*text >= '0' && *text <= '9') || (base == 16 && *text >= 'a' && *text <= 'f'); text++)
		*number = *number * base + (*text <= '9' ? *text - '0' : *text - 'a' + 10);
	return text;
}

// take_order reads the name of an order part.
static bool take_order(const char *name) {
	struct change s = {0};
	if (past(name, "threads take turns")) return is_ordered = true;
	if (!(name = take_number(name, "thread ", 10, &s.thread)) || !(name = past(name, " at ")) || switch_count == COUNT(switches)) return false;
	s.file = s.file_end = name;
	for (const char *at = name; *at; at++)
		if (*at == '+') s.file_end = at, name = at + 1;
	if (!take_number(take_number(take_number(name, "0x", 16, &s.addr), ", pass ", 10, &s.pass), ", yields to ", 10, &s.next)) return false;
	switches[switch_count++] = s;
	return is_ordered = true;
}

// names reports whether a line of the maps, given by its end, is of a file.
static bool names(const char *line, const char *end, const char *file, const char *file_end) {
	while (file_end > file && end > line && end[-1] == file_end[-1]) end--, file_end--;
	return file_end == file && end > line && (end[-1] == '/' || end[-1] == ' ');
}

// origin_of returns where a file's first byte is mapped, or 0.
static u64 origin_of(const char *maps, const char *file, const char *file_end) {
	u64 start = 0;
	for (const char *line = maps, *end; *line && !start; line = end + (*end != 0)) {
		for (end = line; *end && *end != '\n';) end++;
		if (names(line, end, file, file_end)) take_number(line, "", 16, &start);
	}
	return start;
}

static void locate_switches(void) {
	enum { TYPE_AT = 16, POSITION_INDEPENDENT = 3 }; // in an ELF header
	static char maps[1 << 20], program[PAGE];
	read_proc("maps", maps, sizeof maps - 1);
	long size = sys(readlink, proc_path("exe"), program, sizeof program);
	EACH_SWITCH(s) {
		u64 origin = s->file == s->file_end ? origin_of(maps, program, program + (failed(size) ? 1 : size)) : origin_of(maps, s->file, s->file_end);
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
