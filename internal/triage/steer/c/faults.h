// Makes the calls fail that the faults name. Each has been seen to be one that can.
#pragma once
#include "task.h"

static struct fault faults[ABI_MAX_FAILURES];
// faults_left counts those that have yet to take effect.
static u32 fault_count, faults_left;
static struct loads loads;

static struct allocator { u64 addr; u32 call; u8 code; } allocators[COUNT(table.allocators)];
static u32 allocator_count;

// The system calls that are under way with a fault.
static struct { int task; long result; u64 size; } failing[ABI_MAX_FAILURES];

static bool take_fault(const char *name) {
	if (fault_count == COUNT(faults) || !parse_fault(&table, name, &faults[fault_count])) return false;
	faults_left = ++fault_count;
	return true;
}

static bool awaits(u32 call) {
	for (const struct fault *f = faults; f < faults + fault_count; f++)
		if (f->call == call && f->seen < f->occurrence) return true;
	return false;
}

// plant_allocators is for the program's entry point.
static void plant_allocators(void) {
	loads.runtimes = (const char *)table.runtimes;
	list_loaded(&loads);
	for (const struct abi_allocator *a = table.allocators; a->call; a++) {
		bool is_glibcs;
		u64 addr = awaits(a->call) ? find_allocator(&loads, a, &is_glibcs) : 0;
		if (addr && peek(addr, 1) != BREAKPOINT) allocators[allocator_count++] = (struct allocator){addr, a->call, swap_byte(addr, BREAKPOINT)};
	}
}

static void lift_allocators(void) {
	for (const struct allocator *a = allocators; a < allocators + allocator_count; a++) swap_byte(a->addr, a->code);
}

// due counts a call, and returns the fault that names it, or NULL.
static const struct fault *due(u32 call, struct site site) {
	const struct fault *found = NULL;
	for (struct fault *f = faults; f < faults + fault_count; f++)
		if (count_call_for(f, call, &site)) found = f;
	return found;
}

// refused_sizes counts a call of an allocator, and returns the arguments that are to be made too large.
static u32 refused_sizes(u32 call, struct site site) {
	if (!due(call, site)) return 0;
	faults_left--;
	return table.calls[call].sizes;
}

// at_allocator reports whether a SIGTRAP came from one. It steps past the breakpoint, and sets the signal that came meanwhile, if any.
static bool at_allocator(int *signal) {
	const struct allocator *a = allocators;
	while (a < allocators + allocator_count && a->addr != regs.rip - 1) a++;
	if (a == allocators + allocator_count) return false;
	unsigned long long *arguments[] = {&regs.rdi, &regs.rsi, &regs.rdx};
	u32 sizes = refused_sizes(a->call, find_site(&loads, &(struct frame){peek(regs.rsp, 8), regs.rsp + 8, regs.rbp}, false));
	for (u32 i = 0; i < COUNT(arguments); i++)
		if (sizes >> i & 1) *arguments[i] = ABI_HUGE_SIZE;
	regs.rip--, *signal = 0;
	store_registers();
	swap_byte(a->addr, a->code);
	if (!awaits(a->call)) return true;
	*signal = step();
	swap_byte(a->addr, BREAKPOINT);
	return true;
}

static struct site site_of_call(void) { return find_site(&loads, &(struct frame){regs.rip, regs.rsp, regs.rbp}, true); }

static void enter_call(struct site (*site)(void)) {
	u32 call = regs.orig_rax < COUNT(table.call_of) ? table.call_of[regs.orig_rax] : 0;
	const struct fault *f = awaits(call) ? due(call, site()) : NULL;
	if (!f) return;
	long error = rule_for(&table, f, UINT32_MAX)->errno;
	failing[f - faults].task = task, failing[f - faults].result = -error, failing[f - faults].size = regs.rdx;
	if (!error) regs.rdx = shortened(&table.calls[call], regs.rdx);
	else if (table.calls[call].shape != ABI_CLOSES) regs.orig_rax = __NR_getuid; // it does nothing
	store_registers();
}

static void leave_call(void) {
	for (u32 i = 0; i < fault_count; i++) {
		if (failing[i].task != task) continue;
		regs.rdx = failing[i].size, regs.rax = failing[i].result ?: (long)regs.rax;
		failing[i].task = 0, faults_left--;
		store_registers();
	}
}

// at_system_call is for both ends of each.
static void at_system_call(struct site (*site)(void)) {
	u8 end = 0; // the first field of struct ptrace_syscall_info
	sys(ptrace, PTRACE_GET_SYSCALL_INFO, task, sizeof end, &end);
	end == PTRACE_SYSCALL_INFO_ENTRY ? enter_call(site) : leave_call();
}
