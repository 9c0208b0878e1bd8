// Breakpoints that switch threads, or log their passes. Only the thread that runs has any, so others pass at
// full speed, and each goes once it has done its work. They belong to one real process, and not to the kernel's state.
#include "../snapshot/snapshot.h"
#include "order.h"

static struct halt {
	struct abi_halt given;
	u8 *at;
	u32 index; // among those that were given
	u32 left;  // of a switch's passes
	u8 byte;   // what the breakpoint replaces
	u8 passes[ABI_MAX_WATCHED_THREADS];
} halts[ABI_MAX_HALTS];
static u32 halt_count;
#define EACH_HALT(h) for (struct halt *h = halts; h < halts + halt_count; h++)

static u64 biases[ABI_MAX_WINDOWS];
static u8 *stepped; // the instruction that is being run without its breakpoint

// That of a module which an earlier run has loaded leads to no lasting code.
void note_module(const struct abi_module *module) {
	if (module->index < COUNT(biases)) biases[module->index] = bias_of(module) + 1; // since 0 is for none
}

bool has_halts(void) { return halt_count; }

static void protect_pages(int prot) {
	u64 last = 0;
	EACH_HALT(h) {
		if (page_down((u64)h->at) != last) sys(mprotect, page_down((u64)h->at), PAGE, prot);
		last = page_down((u64)h->at);
	}
}

static void add_halt(const struct abi_halt *given, u32 index) {
	if (given->module >= COUNT(biases) || !biases[given->module] || halt_count == COUNT(halts)) return;
	u8 *at = (u8 *)(biases[given->module] - 1 + given->addr);
	if (is_lasting_code((u64)at) && *at != BREAKPOINT) halts[halt_count++] = (struct halt){*given, at, index, given->pass, *at, {0}};
}

void plant_halts(void) {
	u32 index = 0;
	shared->passes.count = 0;
	for (struct extra e = {0}; next_extra("order", &e);)
		for (u64 i = 0; i < e.size / sizeof(struct abi_halt); i++) add_halt((const struct abi_halt *)e.data + i, index++);
	forbid_saving();
	protect_pages(PROT_RW | PROT_EXEC);
	arm_halts();
}

void lift_halts(void) {
	bool is_open = false;
	EACH_HALT(h) {
		if (*h->at == h->byte) continue;
		if (!is_open) protect_pages(PROT_RW | PROT_EXEC); // a restore may have closed some
		is_open = true;
		*h->at = h->byte;
	}
	protect_pages(PROT_READ | PROT_EXEC);
	halt_count = 0;
	stepped = NULL;
}

static bool is_switch(const struct halt *h) { return h->given.thread; }

static bool is_wanted(const struct halt *h) {
	u32 number = current->number;
	if (is_switch(h)) return h->given.thread == number && h->left;
	return number - 1 < COUNT(h->passes) && h->passes[number - 1] < h->given.pass && shared->passes.count < ABI_MAX_PASSES;
}

// The program may have unloaded the code.
static void put(const struct halt *h, u8 byte) {
	if (is_lasting_code((u64)h->at) && *h->at != byte) *h->at = byte;
}

// Several may be at one instruction.
void arm_halts(void) {
	EACH_HALT(h)
		if (!is_wanted(h)) put(h, h->byte);
	EACH_HALT(h)
		if (is_wanted(h)) put(h, BREAKPOINT);
}

static void log_pass(struct halt *h, const struct registers *r) {
	u64 count = shared->passes.count; // which the program can spoil
	if (count >= ABI_MAX_PASSES) return;
	shared->passes.list[count] = (struct abi_pass){h->index, current->number, ++h->passes[current->number - 1], (u64)h->at - h->given.addr,
		{numbered_register(r, h->given.registers[0]), numbered_register(r, h->given.registers[1])}};
	shared->passes.count = count + 1;
}

static u32 next_thread;
static NORETURN void switch_threads(void) { give_way(next_thread); }

// A thread that gives way has not passed yet, and comes here again.
static void pass(const struct halt *first, struct ucontext *context) {
	struct registers *r = registers_in(context);
	entries++; // this is no silence, for the tick to look into
	stop_stepping(r);
	set_program_counter(r, (u64)first->at);
	EACH_HALT(h) {
		if (h->at != first->at || !is_switch(h) || !is_wanted(h) || h->left > 1) continue;
		h->left = 0;
		next_thread = h->given.next;
		enter_from_signal(context, switch_threads);
	}
	put(first, first->byte);
	EACH_HALT(h) {
		if (h->at != first->at || !is_wanted(h)) continue;
		if (is_switch(h)) h->left--;
		else log_pass(h, r);
		if (is_wanted(h)) stepped = h->at;
	}
	set_stepping(r, stepped);
}

bool on_halt(int sig, const siginfo_t *info, struct ucontext *context) {
	struct registers *r = registers_in(context);
	if (stepped) {
		set_stepping(r, false);
		*stepped = BREAKPOINT;
		stepped = NULL;
		return sig == SIGTRAP && info->si_code == TRAP_TRACE;
	}
	if (sig != SIGTRAP || info->si_code != SI_KERNEL) return false;
	EACH_HALT(h)
		if ((u64)h->at == breakpoint_site(r)) return pass(h, context), true;
	return false;
}
