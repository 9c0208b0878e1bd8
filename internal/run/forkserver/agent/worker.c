// The worker's loop. No call here returns: the end of each run starts the next.
#include <linux/resource.h>
#include <linux/time.h>

#include "worker.h"

struct input input;

static u8 stack[64 << 10] __attribute__((aligned(64)));
u8 *worker_stack_top;

static struct sigcontext start_registers;
static struct _xstate *start_xstate;
static u8 xstate_room[16 << 10] __attribute__((aligned(64)));

static struct abi_command batch;
static u32 run;
static bool running;

// Runs are timed by the time stamp counter, whose rate is measured as we go.
static struct moment { u64 nanos, ticks; } born, batch_began;
static u64 nanos_per_tick; // times 2^16
static u64 run_began;

static struct moment moment(void) {
	struct __kernel_timespec time;
	sys(clock_gettime, CLOCK_MONOTONIC, &time);
	return (struct moment){time.tv_sec * 1000000000 + time.tv_nsec, __builtin_ia32_rdtsc()};
}

static u64 now(void) { return batch_began.nanos + ((__builtin_ia32_rdtsc() - batch_began.ticks) * nanos_per_tick >> 16); }

static void next_batch(u32 stop) {
	reply(ABI_REPLY_WORKER, stop);
	if (sys(read, ABI_WORKER_FD, &batch, sizeof batch) != sizeof batch) quit(0);
	run = 0;
	batch_began = moment();
	if (batch_began.nanos - born.nanos < 1ul << 40)
		nanos_per_tick = ((batch_began.nanos - born.nanos) << 16) / (batch_began.ticks - born.ticks);
	paths_expire(batch_began.nanos);
}

static NORETURN void begin_run(void) {
	input = (struct input){shared->inputs + shared->batch[run].offset, shared->batch[run].size};
	shared->progress.began = run_began = now();
	shared->progress.run = run;
	running = true;
	if (setup.data_arg) pass_input(&start_registers, input.data, input.size);
	resume(&start_registers, start_xstate, start_xstate->fpstate.sw_reserved.xfeatures);
}

static NORETURN void finish(u32 stop, u32 status) {
	if (!running) quit(0); // the restore itself went wrong
	running = false;
	struct abi_outcome *outcome = &shared->outcomes[run];
	u64 ended = now();
	outcome->status = status;
	outcome->nanos = ended - run_began;
	if (stop == ABI_STOP_DONE) {
		bool crashed = status & 0x7f || (status && status == shared->progress.crash_status);
		if (batch.kind == ABI_COMMAND_SINGLE || crashed || scan_counters(&outcome->path)) stop = ABI_STOP_NOTABLE;
		else clear_counters();
	}
	user_restore();
	files_restore();
	paths_restore();
	process_restore();
	mappings_restore();
	pages_restore();
	if (stop != ABI_STOP_DONE) {
		next_batch(stop);
	} else if (++run == batch.end || ended - batch_began.nanos > batch.limit) {
		shared->progress.run = run;
		next_batch(stop);
	}
	begin_run();
}

void end_run(u32 status) { finish(ABI_STOP_DONE, status); }
void give_up(u32 stop, u32 detail) { finish(stop, detail); }

static void on_syscall(int sig, siginfo_t *info, struct ucontext *context) {
	struct sigcontext *r = &context->uc_mcontext;
	if (info->si_code != SYS_DISPATCHED) die_of(sig);
	struct call c = trapped_call(r);
	enum { X86_64 = 0xc000003e };
	if (info->si_arch != X86_64) unsupported(&c);
	u64 hook = is_saved_code(r->rip) ? hook_site((u8 *)r->rip - SYSCALL_SIZE, c.nr) : 0;
	if (hook) r->rip = hook;
	else r->rax = file_call(&c);
}

static void on_fault(int sig, siginfo_t *info, struct ucontext *context) {
	// Learning a page is not the run's time. It takes about half of this.
	enum { WRITE_FAULT = 2, LEARNING_NANOS = 20000 };
	struct sigcontext *r = &context->uc_mcontext;
	if (sig == SIGSEGV && running && r->err & WRITE_FAULT && pages_track((u64)info->si_addr)) {
		shared->progress.began += LEARNING_NANOS;
		return;
	}
	if (sig == SIGTRAP && at_exit_point(r)) end_run(0);
	if (r->rip - ABI_AGENT_BASE < setup.agent_text) give_up(ABI_STOP_FAULT, sig);
	program_fault(sig);
}

// Any other signal that is not ignored kills the worker, and a fork runs that input.
static void take_signals(void) {
	for (int sig = 1; sig < SIGNALS; sig++) {
		struct action action;
		if (signal_bit(sig) & (FAULTS | signal_bit(SIGTRAP))) catch(sig, on_fault, SA_ONSTACK);
		else if (!sys(rt_sigaction, sig, 0, &action, sizeof(u64)) && is_function(action.handler)) catch(sig, NULL, 0);
	}
	catch(SIGSYS, on_syscall, SA_ONSTACK);
	stack_t own = {.ss_sp = stack, .ss_size = sizeof stack};
	sys(sigaltstack, &own);
	sys(rt_sigprocmask, SIG_SETMASK, &(u64){0}, 0, sizeof(u64));
}

static NORETURN void set_up(void) {
	born = moment();
	files_save();
	paths_save();
	process_save();
	user_save();
	take_signals();
	hook_target = worker_entry;
	if (setup.start == ABI_START_AT_INPUT) {
		u64 hook = hook_site((u8 *)start_registers.rip, start_registers.rax);
		if (hook) start_registers.rip = hook;
	}
	if (!pages_list() || !mappings_save() || !pages_save()) quit(1);
	if (failed(sys(shmat, setup.segments[0], COUNTERS_BASE, 0)) || !trap_syscalls(true)) quit(1);
	next_batch(ABI_STOP_DONE);
	begin_run();
}

void work(struct ucontext *start) {
	struct _fpstate *xstate = start->uc_mcontext.fpstate;
	if (xstate->sw_reserved.magic1 != FP_XSTATE_MAGIC1 || xstate->sw_reserved.xstate_size > sizeof xstate_room) quit(1);
	copy(xstate_room, xstate, xstate->sw_reserved.xstate_size);
	copy(&start_registers, &start->uc_mcontext, sizeof start_registers);
	start_xstate = (struct _xstate *)xstate_room;
	worker_stack_top = stack + sizeof stack;
	__asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(worker_stack_top), "r"(set_up) : "memory");
	__builtin_unreachable();
}
