// Finds where runs begin. Start-up runs once, with its system calls trapped,
// until one touches the input or does what a fork would not carry over.
#include <asm/ioctls.h>
#include <linux/futex.h>
#include <linux/poll.h>

#include "agent.h"
#include "thread.h"

struct abi_setup setup;

// The function's input ends where an unmapped page begins, so that it cannot read on unnoticed.
#define FUNCTION_INPUT_END ((u8 *)ABI_SHARED_BASE - (1 << 24))

bool is_input(const struct stat *file) {
	struct stat input;
	return !sys(stat, shared->input_path, &input) && input.st_ino == file->st_ino && input.st_dev == file->st_dev;
}

static bool fd_is_input(int fd) {
	struct stat file;
	return !sys(fstat, fd, &file) && is_input(&file);
}

static bool path_is_input(int dir, long path) {
	struct stat file;
	return !sys(newfstatat, dir, path, &file, AT_EMPTY_PATH) && is_input(&file);
}

// Pipes and devices are left to the runs, since reading them uses them up.
static bool can_open(int dir, long path, int flags) {
	struct stat file;
	bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
	if (sys(newfstatat, dir, path, &file, 0)) return !writes;
	if (S_ISCHR(file.st_mode)) return file.st_rdev >> 8 == 1; // null, zero, random
	return !writes && !S_ISFIFO(file.st_mode) && !is_input(&file);
}

static bool is_ours(int fd) { return fd >= ABI_WORKER_FD && fd <= ABI_REPLY_FD; }

// is_start_up reports whether a call can be made once for all runs.
static bool is_start_up(const struct call *c) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_open:
		return can_open(AT_FDCWD, arg[0], arg[1]);
	case __NR_openat:
		return can_open(arg[0], arg[1], arg[2]);
	case __NR_stat: case __NR_lstat:
		return !path_is_input(AT_FDCWD, arg[0]);
	case __NR_newfstatat: case __NR_statx:
		return !path_is_input(arg[0], arg[1]) && !fd_is_input(arg[0]);
	case __NR_read: case __NR_pread64: case __NR_readv: case __NR_write: case __NR_writev: case __NR_lseek:
	case __NR_fstat: case __NR_fstatfs: case __NR_getdents64: case __NR_fadvise64:
		return !fd_is_input(arg[0]);
	case __NR_close:
		return !is_ours(arg[0]);
	case __NR_mmap: // what is written to shared memory would pass from run to run
		if (arg[3] & MAP_SHARED && (arg[2] & PROT_WRITE || arg[3] & MAP_ANONYMOUS)) return false;
		return arg[3] & MAP_ANONYMOUS || !fd_is_input(arg[4]);
	case __NR_shmat: case __NR_shmctl: // by a rewritten plug-in
		return arg[0] == setup.segments[0] || arg[0] == setup.segments[1];
	case __NR_madvise:
		return arg[2] != MADV_DONTFORK && arg[2] != MADV_WIPEONFORK;
	case __NR_fcntl:
		return arg[1] == F_GETFD || arg[1] == F_SETFD || arg[1] == F_GETFL;
	case __NR_ioctl:
		return arg[1] == TCGETS || arg[1] == TIOCGWINSZ;
	case __NR_poll: // Rust checks that 0, 1 and 2 are open
		return arg[1] == 3 && arg[2] == 0 && !((struct pollfd *)arg[0])->events;
	case __NR_futex:
		return (arg[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
	case __NR_prctl:
		return arg[0] == PR_CAPBSET_READ || arg[0] == PR_SET_NAME || arg[0] == PR_GET_NAME;
	case __NR_brk: case __NR_munmap: case __NR_mprotect: case __NR_mremap: case __NR_arch_prctl:
	case __NR_set_tid_address: case __NR_set_robust_list: case __NR_rseq: case __NR_rt_sigaction:
	case __NR_rt_sigprocmask: case __NR_sigaltstack: case __NR_access: case __NR_faccessat: case __NR_faccessat2:
	case __NR_readlink: case __NR_readlinkat: case __NR_statfs: case __NR_getcwd: case __NR_chdir: case __NR_umask:
	case __NR_getpid: case __NR_getppid: case __NR_gettid: case __NR_getuid: case __NR_geteuid: case __NR_getgid:
	case __NR_getegid: case __NR_getgroups: case __NR_getresuid: case __NR_getresgid: case __NR_capget:
	case __NR_uname: case __NR_sysinfo: case __NR_getrlimit: case __NR_prlimit64: case __NR_getrusage:
	case __NR_times: case __NR_getrandom: case __NR_sched_getaffinity: case __NR_sched_yield: case __NR_time:
	case __NR_gettimeofday: case __NR_clock_gettime: case __NR_clock_getres: case __NR_nanosleep:
	case __NR_clock_nanosleep:
		return true;
	}
	return false;
}

static void on_start_up_call(int sig, siginfo_t *info, struct ucontext *context) {
	struct sigcontext *r = &context->uc_mcontext;
	struct call c = trapped_call(r);
	if (info->si_code != SYS_DISPATCHED) die_of(sig);
	// The input was never touched. The executor starts again, from the entry point.
	if (c.nr == __NR_exit_group || c.nr == __NR_exit) quit(0);
	if (is_start_up(&c)) return perform_trapped(context);
	trap_syscalls(false);
	return_signal(SIGSYS);
	r->rip -= SYSCALL_SIZE;
	// glibc's locks name their owner by the cached id, and may be held now.
	// Only other threads need that id to be true.
	serve(context, c.nr == __NR_clone || c.nr == __NR_clone3 ? GLIBC_TID_LIMIT : MUSL_TID_LIMIT);
}

static void set_argument(struct sigcontext *r, u32 number, u64 value) {
	__u64 *registers[] = {&r->rdi, &r->rsi, &r->rdx, &r->rcx, &r->r8, &r->r9};
	*(number <= COUNT(registers) ? registers[number - 1] : (__u64 *)r->rsp + number - COUNT(registers)) = value;
}

void pass_input(struct sigcontext *r, const u8 *data, u64 size) {
	copy(FUNCTION_INPUT_END - size, data, size);
	set_argument(r, setup.data_arg, (u64)FUNCTION_INPUT_END - size);
	set_argument(r, setup.size_arg, size);
}

bool at_exit_point(const struct sigcontext *r) { return r->rip - 1 == shared->setup.exit.planted; }

static void on_breakpoint(int sig, siginfo_t *, struct ucontext *context) {
	static bool started;
	struct sigcontext *r = &context->uc_mcontext;
	struct abi_point *entry = &shared->setup.entry;
	if (r->rip - 1 != entry->planted || started) {
		if (at_exit_point(r)) quit(0);
		die_of(sig);
	}
	started = true;
	if (has_threads()) {
		reply(ABI_THREADS_HELLO, 0);
		quit(0);
	}
	write_code((u8 *)--r->rip, &entry->byte, 1);
	if (setup.data_arg) {
		sys(mmap, FUNCTION_INPUT_END - ABI_MAX_INPUT, ABI_MAX_INPUT, PROT_RW, MAP_ZEROS | MAP_FIXED, -1);
		*(u64 *)r->rsp = (u64)function_return;
	}
	serve(context, MUSL_TID_LIMIT);
	if (setup.data_arg) pass_input(r, shared->inputs, shared->batch[0].size);
}

void agent_main(const struct abi_module *program) {
	setup = shared->setup;
	sys(mprotect, shared->input_path, segment_size(setup.segments[1]) - offsetof(struct abi_shared, input_path), PROT_READ);
	hook_target = hook_entry;
	// Go recovers from faults or dies of them by itself, and moves stacks under a handler.
	watch_signals(program->flags & ABI_MODULE_GO ? 0 : FAULTS | signal_bit(SIGABRT));
	if (setup.entry.addr || setup.exit.addr) borrow_signal(SIGTRAP, on_breakpoint);
	if (setup.start == ABI_START_AT_POINT) return;
	if (setup.start == ABI_START_AT_INPUT) {
		borrow_signal(SIGSYS, on_start_up_call);
		if (trap_syscalls(true)) return;
		return_signal(SIGSYS); // before Linux 5.11
	}
	serve(NULL, GLIBC_TID_LIMIT);
}
