// What QEMU's system calls and faults show of it.
#include <linux/futex.h>
#include <linux/sched.h>

#include "../image/image.h"
#include "guest.h"

bool is_emulator, makes_helper, keeps_blocks;
struct abi_translations *translations;

static int first_helper;
static bool has_run_guest;

// QEMU may be started by a script, so what comes before the first guest is taken for it.
bool is_emulator_for(bool is_guest) { return setup.guest_kernel != ABI_NO_GUEST && (is_guest || !own); }

void note_emulator(bool is_guest, struct abi_translations *account) {
	static struct abi_translations unread;
	has_run_guest |= own != NULL;
	is_emulator = is_emulator_for(is_guest);
	keeps_blocks = phase == STARTING || account;
	translations = account ?: phase == SNAPSHOT ? &unread : &shared->notes.translations;
	if (!is_emulator) return;
	own = NULL;
	first_helper = 0;
}

// QEMU makes a thread of its own as it starts, and again after a fork. That one only frees memory, but it would make each run one with
// threads. It must have begun, or glibc's setgroups would wait for it, so it is ended as it first waits.
static bool serve_clone(u64 flags) {
	if (!(flags & CLONE_THREAD)) {
		if (own) own->expects_helper = true;
		return false;
	}
	if (own ? !own->expects_helper : first_helper) return false;
	makes_helper = true;
	perform();
	makes_helper = false;
	*(own ? &own->helper : &first_helper) = (int)call_result(&current->regs);
	schedule();
}

static NORETURN void end_helper(void) {
	*(current->tid == first_helper ? &first_helper : &own->helper) = 0; // in a resident, another thread may get its id
	end_thread(current);
	if (!has_run_guest && (!own || !own->env)) {
		sys(setitimer, ITIMER_PROF, &(struct __kernel_old_itimerval){0});
		forget_ticks();
		is_busy = false;
	}
	schedule();
}

static bool is_wait(const struct registers *r) {
	u32 command = call_argument(r, 1) & FUTEX_CMD_MASK;
	return call_number(r) == __NR_nanosleep || call_number(r) == __NR_clock_nanosleep || (call_number(r) == __NR_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET));
}

static bool serve_mprotect(u64 start, u64 size, int prot) {
	enum { LEAST_BUFFER = 512 << 10 };
	if (own || prot != ANY_ACCESS || size < LEAST_BUFFER) return false;
	perform();
	note_code_buffer(start, size);
	return true;
}

bool serve_emulator_call(void) {
	struct registers *r = &current->regs;
	u64 nr = call_number(r);
	if (serve_detour_call()) return true;
	if (nr == __NR_clone || nr == __NR_clone3) return serve_clone(nr == __NR_clone ? call_argument(r, 0) : is_readable((void *)call_argument(r, 0)) ? *(u64 *)call_argument(r, 0) : 0);
	if (is_wait(r) && (current->tid == first_helper || (own && current->tid == own->helper))) end_helper();
	if (nr == __NR_rt_sigaction && setup.guest_kernel != ABI_GUEST_SIMULATED) watch_kill((u8 *)call_site(r));
	if (!own || !own->env) return nr == __NR_mprotect && serve_mprotect(call_argument(r, 0), call_argument(r, 1), (int)call_argument(r, 2));
	bool is_fixed = nr == __NR_mmap && call_argument(r, 3) & MAP_FIXED;
	if (is_fixed || nr == __NR_munmap) forget_regions(call_argument(r, 0), call_argument(r, 0) + call_argument(r, 1));
	if (is_fixed || nr == __NR_munmap || nr == __NR_mprotect || nr == __NR_mremap) spoil_dense(call_argument(r, 0), call_argument(r, 0) + call_argument(r, 1));
	if (!keeps_blocks && (is_fixed || nr == __NR_mprotect)) note_change(call_argument(r, 0), call_argument(r, 0) + call_argument(r, 1));
	if (nr == __NR_lseek) show_own_arguments((int)call_argument(r, 0));
	if (nr == __NR_rt_sigreturn) forget_guest_fault();
	if (nr == __NR_kill && (int)call_argument(r, 0) == self->pid) note_death((int)call_argument(r, 1));
	if (is_over_limit(r)) return set_call_result(r, -ENOMEM), true;
	return false;
}

// QEMU finds the guest's instruction by the host's, so one in a copy is given its own address. If the block goes on, it does so there.
bool on_emulator_fault(int sig, struct registers *r) {
	if (sig == SIGSEGV && hook_prologue(program_counter(r))) return true;
	if (decline_guest_print(r)) return true;
	if (own && (sig == SIGSEGV || sig == SIGBUS)) note_guest_fault(sig);
	const u8 *original = own ? original_of((u8 *)program_counter(r)) : NULL;
	if (original) set_program_counter(r, (u64)original);
	return false;
}
