// Gives each system call the treatment that the table names.
#include "io/io.h"
#include "kinds.h"

u64 entries;

typedef long handler(u64, u64, u64, u64, u64, u64);

static long perform_with(u64 first) {
	const struct registers *r = &current->regs;
	return syscall6((long)r->rax, (long)first, (long)r->rsi, (long)r->rdx, (long)r->r10, (long)r->r8, (long)r->r9);
}

long perform_call(void) { return perform_with(current->regs.rdi); }

static long ignored(u64, u64, u64, u64, u64, u64) { return 0; }
static long denied(u64, u64, u64, u64, u64, u64) { return -EPERM; }

static long absent(u64, u64, u64, u64, u64, u64) {
	shared->notes.absent_call = current->regs.rax;
	return -ENOSYS;
}

static long declined(u64, u64, u64, u64, u64, u64) { return -ENOSYS; }

static long real(u64, u64, u64, u64, u64, u64) { need_real_kernel(); }

static long forked(u64, u64, u64, u64, u64, u64) {
	need_fork();
	return perform_call();
}

static long forked_on_fd(u64 fd, u64, u64, u64, u64, u64) {
	const struct file *f = file_of((int)fd);
	if (f->ops != &real_ops) return -EBADF;
	need_fork();
	return perform_with(f->real);
}

static long forked_open(u64, u64, u64, u64, u64, u64) {
	need_fork();
	long real = perform_call();
	if (failed(real)) return real;
	struct file *f = new_file(&real_ops, O_RDWR);
	become_real(f, (int)real);
	return add_fd(f, 0, true);
}

// A simulated call's function takes the call's own parameters, which come in the same registers as these.
#define CALL(number, name, ...) handler simulate_##name __asm__("sys_" #name);
#include "../../syscalls/table.def"
#undef CALL

#define SIMULATED(name) simulate_##name
#define IGNORED(name) ignored
#define DENIED(name) denied
#define DECLINED(name) declined
#define ABSENT(name) absent
#define REAL(name) real
#define FORKED(name) forked
#define FORKED_ON_FD(name) forked_on_fd
#define FORKED_OPEN(name) forked_open
#define CALL(number, name, treatment, ...) [number] = treatment(name),
static handler *const handlers[] = {
#include "../../syscalls/table.def"
};

static long dispatch(const struct registers *r) {
	u32 nr = r->rax;
	if (nr < COUNT(handlers) && handlers[nr]) return handlers[nr](r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9);
	if (nr == CALL_SPIN) return serve_spin();
	if (nr == CALL_SLICE) return serve_slice();
	return -ENOSYS;
}

void repeat_call(void) {
	long result = dispatch(&current->regs);
	note_error(current->regs.rax, result);
	current->regs.rax = result;
	current->in_call = false;
}

// Builds differ in the memory that they take, and the cmp build tests pointers by a call that cannot succeed.
// So that each sees the same times and order of threads, such calls do not count.
static bool is_counted(const struct registers *r) {
	enum { MEMORY = 1 << __NR_mmap | 1 << __NR_mprotect | 1 << __NR_munmap | 1 << __NR_brk | 1 << __NR_mremap | 1 << __NR_madvise };
	return r->rax > __NR_madvise || !(MEMORY >> r->rax & 1 || (r->rax == __NR_rt_sigprocmask && (u32)r->rdi > SIG_SETMASK));
}

void serve_call(void) {
	bool counts = is_counted(&current->regs);
	entries++;
	if (counts) count_call();
	note_kind(kind_of_call(&current->regs));
	if (current->fault.sig) check_jump_out();
	current->in_call = true;
	current->is_repeat = false;
	current->done = 0;
	repeat_call();
	if (is_busy && counts) after_call();
}

void fail_call(long error) {
	if (!current || !current->in_call) stop_run(ABI_STOP_CAPACITY, 0);
	note_error(current->regs.rax, error);
	current->regs.rax = error;
	current->in_call = false;
	on_kernel_stack(proceed);
}
