// Gives each system call the treatment that the table names.
#include "../failure/failure.h"
#include "../guest/hooks.h"
#include "../image/image.h"
#include "../order/order.h"
#include "kinds.h"

u64 entries;

typedef long handler(u64, u64, u64, u64, u64, u64);

long perform_call(void) {
	const struct registers *r = &current->regs;
	return syscall6((long)call_number(r), ALL_ARGUMENTS(r));
}

static long ignored(u64, u64, u64, u64, u64, u64) { return 0; }
static long denied(u64, u64, u64, u64, u64, u64) { return -EPERM; }

static long declined(u64, u64, u64, u64, u64, u64) { return -ENOSYS; }

static long real(u64, u64, u64, u64, u64, u64) { need_real_kernel(); }

// A simulated call's function takes the call's own parameters, which come in the same registers as these.
#define CALL(number, name, ...) handler simulate_##name __asm__("sys_" #name);
#include "../../syscalls/table.def"
#undef CALL

#define SIMULATED(name) simulate_##name
#define IGNORED(name) ignored
#define DENIED(name) denied
#define DECLINED(name) declined
#define REAL(name) real
#define CALL(number, name, treatment, ...) [number] = treatment(name),
static handler *const handlers[] = {
#include "../../syscalls/table.def"
};

static long dispatch(const struct registers *r) {
	u32 nr = call_number(r);
	if (current->short_size) return handlers[nr](call_argument(r, 0), call_argument(r, 1), current->short_size, call_argument(r, 3), call_argument(r, 4), call_argument(r, 5));
	if (nr < COUNT(handlers) && handlers[nr]) return handlers[nr](ALL_ARGUMENTS(r));
	if (nr == CALL_SPIN) return serve_spin();
	if (nr == CALL_SLICE) return serve_slice();
	if (nr == CALL_START && is_emulator) return serve_start_call();
	if (nr == CALL_GIVE_WAY && is_emulator && setup.ordered) give_way(call_argument(r, 0));
	if (nr == CALL_DIE && is_emulator) exit_process(call_argument(r, 0) & 0x7f);
	return -ENOSYS;
}

void repeat_call(void) {
	long result = dispatch(&current->regs);
	if (is_emulator) check_emulator_call(&current->regs, result);
	note_error(call_number(&current->regs), result);
	set_call_result(&current->regs, result);
	current->in_call = false;
}

// Builds differ in the memory that they take, and the cmp build tests pointers by a call that cannot succeed.
// So that each sees the same times and order of threads, such calls do not count.
static bool is_counted(const struct registers *r) {
	enum { MEMORY = 1 << __NR_mmap | 1 << __NR_mprotect | 1 << __NR_munmap | 1 << __NR_brk | 1 << __NR_mremap | 1 << __NR_madvise };
	u64 nr = call_number(r);
	return nr > __NR_madvise || !(MEMORY >> nr & 1 || (nr == __NR_rt_sigprocmask && (u32)call_argument(r, 0) > SIG_SETMASK));
}

void perform(void) {
	current->in_call = true;
	current->is_repeat = false;
	current->done = 0;
	repeat_call();
}

void serve_call(void) {
	is_state_untouched = false;
	bool counts = is_counted(&current->regs);
	entries++;
	current->short_size = 0;
	if (is_watching && call_number(&current->regs) - CALL_ALLOCATE < COUNT(shared->failures.calls)) return serve_allocator();
	if (is_loading) return serve_loaders_call();
	if (is_emulator && serve_emulator_call()) return;
	if (counts) count_call();
	note_kind(kind_of_call(&current->regs));
	if (current->fault.sig) check_jump_out();
	current->in_call = true;
	current->is_repeat = false;
	current->done = 0;
	if ((!current->filter || filter_call()) && !(is_watching && fail_as_told())) repeat_call();
	if (is_busy && counts) after_call();
}

void fail_call(long error) {
	if (!current || !current->in_call) stop_run(ABI_STOP_CAPACITY, 0);
	note_error(call_number(&current->regs), error);
	set_call_result(&current->regs, error);
	current->in_call = false;
	on_kernel_stack(proceed);
}
