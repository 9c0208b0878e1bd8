// The registers of x86-64. Outside this folder they are reached only through these functions.
#pragma once
#include <asm/sigcontext.h>
#include <asm/siginfo.h>

#include "sys.h"
// This one needs the others first.
#include <asm/ucontext.h>

// They are in the order of struct sigcontext. entry.S knows the offsets.
struct registers {
	u64 r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, eflags;
};

static inline struct registers first_registers(u64 entry, u64 stack) {
	enum { PLAIN_FLAGS = 0x202 };
	return (struct registers){.rip = entry, .rsp = stack, .eflags = PLAIN_FLAGS};
}

static inline u64 program_counter(const struct registers *r) { return r->rip; }
static inline void set_program_counter(struct registers *r, u64 addr) { r->rip = addr; }
static inline u64 stack_pointer(const struct registers *r) { return r->rsp; }
static inline u64 frame_pointer(const struct registers *r) { return r->rbp; }
static inline void set_stack_pointer(struct registers *r, u64 addr) { r->rsp = addr; }

// A system call. Its result takes the place of its number.

enum { SYSCALL_SIZE = 2, CALL_ARGUMENTS = 6 };

static inline u64 call_number(const struct registers *r) { return r->rax; }
// call_argument counts from 0.
static inline u64 call_argument(const struct registers *r, u32 index) {
	switch (index) {
	case 0: return r->rdi;
	case 1: return r->rsi;
	case 2: return r->rdx;
	case 3: return r->r10;
	case 4: return r->r8;
	default: return r->r9;
	}
}
#define ALL_ARGUMENTS(r) call_argument(r, 0), call_argument(r, 1), call_argument(r, 2), call_argument(r, 3), call_argument(r, 4), call_argument(r, 5)
static inline long call_result(const struct registers *r) { return (long)r->rax; }
static inline void set_call_result(struct registers *r, long result) { r->rax = result; }
// call_site is where the call was made. Going back there makes it again.
static inline u64 call_site(const struct registers *r) { return r->rip - SYSCALL_SIZE; }

// A function, at its first instruction.

// set_function_argument counts from 1.
static inline void set_function_argument(struct registers *r, u32 number, u64 value) {
	u64 *registers[] = {&r->rdi, &r->rsi, &r->rdx, &r->rcx, &r->r8, &r->r9};
	*(number <= COUNT(registers) ? registers[number - 1] : (u64 *)r->rsp + number - COUNT(registers)) = value;
}
static inline void set_return_address(const struct registers *r, u64 addr) { *(u64 *)r->rsp = addr; }

// What a real signal has interrupted.

static inline struct registers *registers_in(struct ucontext *context) { return (struct registers *)&context->uc_mcontext; }
// numbered_register takes a register's number in the instruction set. Any other gives 0.
static inline u64 numbered_register(const struct registers *r, u32 number) {
	const u64 all[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
	return number < COUNT(all) ? all[number] : 0;
}
enum { BREAKPOINT = 0xcc, TRAP_FLAG = 0x100 };
// A thread that is stepping traps after each instruction.
static inline void set_stepping(struct registers *r, bool steps) { r->eflags = steps ? r->eflags | TRAP_FLAG : r->eflags & ~(u64)TRAP_FLAG; }
static inline u64 breakpoint_site(const struct registers *r) { return r->rip - 1; }
static inline bool is_write_fault(const struct ucontext *context) {
	enum { WRITE_FAULT = 2 };
	return context->uc_mcontext.err & WRITE_FAULT;
}
