// The server's way from the start point to QEMU's loop over blocks, and back. The start point is a system
// call. Told to, QEMU backs out of the guest's call and makes it again, which takes a block. The kernel's
// state is left as it was, so that a run cannot tell how often this has happened. If it goes wrong, the server ends.
#include "guest.h"

enum detour detour;
static struct thread *traveller, at_home;
static bool has_mapped;
static void (*when_home)(void);

void translate_listed(void (*then)(void)) {
	when_home = then;
	traveller = current;
	copy(&at_home, current, sizeof at_home);
	detour = LEAVING;
	has_mapped = false;
	leave_start_point();
	set_call_result(&current->regs, RESTART_CALL);
	current->in_call = false;
	resume();
}

static NORETURN void come_home(void) {
	at_home.regs = current->regs;
	copy(current, &at_home, sizeof at_home);
	detour = AT_HOME;
	save_context();
	if (!return_to_start_point(has_mapped)) quit(1);
	condense();
	on_kernel_stack(when_home);
}

static bool is_memory_call(u64 nr) { return nr == __NR_mmap || nr == __NR_mprotect || nr == __NR_munmap || nr == __NR_brk || nr == __NR_mremap || nr == __NR_madvise; }

bool serve_detour_call(void) {
	struct registers *r = &current->regs;
	if (!traveller) return false;
	if (current != traveller) quit(1);
	if (detour != LEAVING && detour != TRANSLATING && call_number(r) == call_number(&at_home.regs) && stack_pointer(r) == stack_pointer(&at_home.regs)) {
		traveller = NULL;
		come_home();
	}
	has_mapped |= is_memory_call(call_number(r));
	// QEMU may try another way before it backs out.
	if (detour == LEAVING && !is_memory_call(call_number(r)) && call_number(r) != __NR_rt_sigprocmask && call_number(r) != __NR_futex && call_number(r) != __NR_close) {
		set_call_result(r, RESTART_CALL);
		return true;
	}
	perform();
	return true;
}
