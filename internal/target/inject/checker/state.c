// Setting the checker up, and ending a run.
#include "check.h"

enum {
	// Poison before the first block, for far underflows.
	ARENA_LEAD = 64 << 10,
};

static bool map_at(u64 addr, u64 size) { return (u64)sys(mmap, addr, size, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1) == addr; }

static bool map_control(void) {
	u64 magic = 0;
	if (sys(pread64, ABI_CHECK_FD, &magic, sizeof magic, 0) == sizeof magic && magic == ABI_CHECK_MAGIC) {
		long size = sys(lseek, ABI_CHECK_FD, 0, 2 /* SEEK_END */);
		long mapped = sys(mmap, control, size, PROT_RW, MAP_SHARED | MAP_FIXED_NOREPLACE, ABI_CHECK_FD);
		sys(close, ABI_CHECK_FD);
		return mapped == (long)control;
	}
	if (!map_at((u64)control, sizeof *control)) return false;
	control->fill = ABI_CHECK_FILL;
	return true;
}

void attach_state(void) {
	u64 base = 0;
	sys(arch_prctl, ARCH_GET_GS, &base);
	if (base == ABI_CHECK_SHADOW_ADDR) return;
	// Past 4 GiB there is room for the shadow of what straddles a multiple of that.
	bool ready = map_at((u64)state, sizeof *state) && map_at(page_down(ABI_CHECK_SHADOW_ADDR), (4ul << 30) + (4 << 20)) && map_control();
	if (ready) {
		state->fill = control->fill;
		state->mapped = ABI_CHECK_ARENA_ADDR;
		state->top = ABI_CHECK_ARENA_ADDR + ARENA_LEAD;
		set(shadow(ABI_CHECK_ARENA_ADDR), ABI_SHADOW_REDZONE, FIRST_ARENA);
		ready = grow_arena(ABI_CHECK_ARENA_ADDR + FIRST_ARENA) && !sys(arch_prctl, ARCH_SET_GS, ABI_CHECK_SHADOW_ADDR);
	}
	if (!ready) {
		static const char message[] = "spotfuzz: the checked build needs 4.1 GiB of address space; raise ulimit -v\n";
		sys(write, 2, message, sizeof message - 1);
		quit(1);
	}
}

void tell(struct operation op, u32 event, u64 addr, struct block block) {
	struct abi_check_report *r = &control->report;
	r->addr = addr, r->block = block.addr, r->size = block.size, r->serial = block.serial;
	r->frame = (u64)op.frame, r->resume = op.frame ? op.frame->resume : 0;
	r->pushed = op.frame ? op.stack - (u64)&op.frame->arg : 0, r->event = event;
	r->site = op.stack ? site_of(op) : 0;
	if (control->traced) __asm__ volatile("int3" ::: "memory");
}

// explain is for whoever runs the checked build by itself.
static void explain(u32 event, u64 addr) {
	static const char names[][24] = {
		[ABI_EVENT_OVERFLOW] = "heap overflow", [ABI_EVENT_UNDERFLOW] = "heap underflow", [ABI_EVENT_USE_AFTER_FREE] = "use after free",
		[ABI_EVENT_DOUBLE_FREE] = "double free", [ABI_EVENT_INVALID_FREE] = "invalid free", [ABI_EVENT_FRAME_OVERRUN] = "stack frame overrun",
	};
	char line[64], *end = line;
	for (const char *c = names[event]; *c;) *end++ = *c++;
	for (const char *c = " at 0x"; *c;) *end++ = *c++;
	for (int shift = 44; shift >= 0; shift -= 4) *end++ = "0123456789abcdef"[addr >> shift & 15];
	*end++ = '\n';
	sys(write, 2, line, end - line);
}

// The program's own handler is passed by, since it might go on or hide the end.
void fail(struct operation op, u32 event, u64 addr, struct block block) {
	tell(op, event, addr, block);
	if (!control->magic) explain(event, addr);
	u64 default_action[4] = {0, 0, 0, 0}, abort_bit = 1 << (SIGABRT - 1);
	sys(rt_sigaction, SIGABRT, default_action, 0, sizeof abort_bit);
	sys(rt_sigprocmask, SIG_UNBLOCK, &abort_bit, 0, sizeof abort_bit);
	long process = sys(getpid), thread = sys(gettid);
	sys(tgkill, process, thread, SIGABRT);
	__builtin_trap();
}
