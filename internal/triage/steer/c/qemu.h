// Stops a stock QEMU at its guest's blocks. It relies on what the simulated kernel does; see run/kernel/guest/guest.h.
//
// QEMU first enters each block through the prologue of its buffer for code, so that has a breakpoint. A block opens with
// "mov -N(%rbp), %ebx", where rbp points at env, its state of the guest's processor. That takes the block's own breakpoint.
#pragma once
#include "maps.h"

enum { PUSH_RBP = 0x55, LOAD = 0x8b, LOAD_SIZE = 3 };

// The call that was to make the buffer executable. Without that, QEMU faults at its prologue.
static struct user_regs_struct opening;
static u64 prologue, header_size, pc_offset;

static bool is_in_buffer(u64 addr) { return addr - opening.rdi < opening.rsi; }

// find_buffer is for the start of a system call.
static void find_buffer(void) {
	enum { LEAST_BUFFER = 512 << 10 };
	if (opening.rsi || regs.orig_rax != __NR_mprotect || regs.rdx != (PROT_RW | PROT_EXEC) || regs.rsi < LEAST_BUFFER) return;
	opening = regs, regs.rdx = PROT_RW;
	store_registers();
}

// hook_prologue takes that fault, and makes the call again. It returns the signal that came instead, or 0.
static int hook_prologue(void) {
	struct user_regs_struct faulted = regs;
	regs = opening, regs.rip -= 2, regs.rax = regs.orig_rax, regs.orig_rax = -1;
	store_registers();
	int signal = step();
	regs = faulted;
	store_registers();
	if (!signal) swap_byte(prologue = regs.rip, BREAKPOINT);
	return signal;
}

// Both take a SIGTRAP, and if it is theirs do the work of the instruction under the breakpoint.
static bool passes_prologue(void) {
	if (regs.rip - 1 != prologue) return false;
	poke(regs.rsp -= sizeof regs.rbp, sizeof regs.rbp, regs.rbp);
	store_registers();
	return true;
}

static bool is_block(u64 code) { return (peek(code, 8) & 0x00ffffffff80ff00) == 0x008c0fdb85805d00; } // then "test %ebx, %ebx; jl"

static bool passes_check(void) {
	if (!is_in_buffer(regs.rip) || !is_block(regs.rip - 1)) return false;
	regs.rbx = peek(regs.rbp + (int8_t)peek(regs.rip + 1, 1), sizeof(u32)), regs.rip += LOAD_SIZE - 1;
	store_registers();
	return true;
}

static u64 register_at(u64 env, u64 number) { return env + processor.registers + number * processor.word_size; }
static u64 word_at(u64 addr) { return peek(addr, processor.word_size); }
static u64 on_host(u64 addr) { return regs.gs_base + addr; }

// A block's header lies before its code, opens with the guest's address, and points at the code.
static u64 pc_of(u64 code) { return word_at(code - header_size); }

// learn_layout is for the first block, and reports whether QEMU is as expected.
static bool learn_layout(u64 env, u64 code) {
	enum { LINE = 64, LONGEST_HEADER = 4 * LINE, NARROW_CODE = 24, WIDE_CODE = 32, FARTHEST = 16 << 10 };
	for (header_size = 2ul * LINE; peek(code - header_size + NARROW_CODE, 8) != code && peek(code - header_size + WIDE_CODE, 8) != code; header_size += LINE)
		if (header_size == LONGEST_HEADER) return false;
	for (pc_offset = register_at(0, processor.register_count); pc_offset < FARTHEST; pc_offset += sizeof(u32))
		if (word_at(env + pc_offset) == pc_of(code)) return is_block(code);
	return false;
}

// Only x86, which has this machine's order of bytes, keeps either on its stack. The lowest bit of a link chooses Thumb or MIPS16.
static u64 top_of_stack(u64 env) { return on_host(word_at(register_at(env, processor.stack))); }
static u64 return_address(u64 env) { return processor.link == ABI_NO_REGISTER ? word_at(top_of_stack(env)) : word_at(register_at(env, processor.link)) & ~1ul; }

static u64 argument_at(u64 env, u64 number) {
	if (number < processor.argument_count) return register_at(env, processor.arguments[number]);
	return top_of_stack(env) + processor.stack_arguments + (number - processor.argument_count) * processor.word_size;
}

// site_at is anywhere for an address that is in no file.
static struct site site_at(u64 addr) {
	list_mappings();
	EACH_MAPPING(m)
		if (on_host(addr) - m->start < m->end - m->start && *m->name) return (struct site){m->name, on_host(addr) - m->start + m->offset, role_of("", m->name), false};
	return (struct site){0};
}

// place_of is as in abi.Guest.
static u64 place_of(u64 addr) {
	struct site s = site_at(addr);
	u64 hash = 0xcbf29ce484222325;
	for (const char *c = s.file; c && *c; c++) hash = (hash ^ (u8)*c) * 0x100000001b3;
	return s.file ? hash + s.addr : addr;
}
