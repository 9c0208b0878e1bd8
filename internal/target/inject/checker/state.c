// Setting the checker up, and reporting to the tracer.
#include "check.h"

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
		state->fill = control->fill, state->usable = control->gauges ? ABI_SHADOW_GAUGED : 0;
		gauge_range((u64)&base + PAGE - STACK_REACH, STACK_REACH);
		// So a far overflow meets poison or no memory. Beyond this only redzones are
		// poisoned, since each page of shadow that a run touches must be put back.
		set(shadow(ABI_CHECK_ARENA_ADDR), ABI_SHADOW_REDZONE, FIRST_ARENA);
		ready = start_arena(ABI_CHECK_ARENA_ADDR) && !sys(arch_prctl, ARCH_SET_GS, ABI_CHECK_SHADOW_ADDR);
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
