// Signals. The real kernel sees none of the program's.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

struct thread;
struct process;

struct pending {
	u64 set;
	struct queued_signal *first;
};

// signal.c

#define FAULTS (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE))
#define CRASHES (FAULTS | signal_bit(SIGABRT) | signal_bit(SIGTRAP) | signal_bit(SIGSYS))
static inline bool is_function(signal_handler *handler) { return (u64)handler > (u64)SIG_IGN; }
// signal_thread and signal_process return 0, or -EAGAIN if the queue is full.
long signal_thread(struct thread *t, const siginfo_t *info);
long signal_process(struct process *p, const siginfo_t *info);
// pass_on_signals chooses threads for some of the signals that a process has pending.
void pass_on_signals(struct process *p, u64 set);
bool is_ignored(const struct process *p, int sig);
u64 pending_signals(void);
// take_signal takes one of the wanted signals from the current thread's queues.
bool take_signal(u64 wanted, siginfo_t *out);
void drop_signals(struct pending *pending, u64 set);
// drop_all_signals drops those of its threads too.
void drop_all_signals(struct process *p, u64 set);
bool has_timer_signal(const struct pending *pending, int id);
// due_signal returns the signal that would interrupt the current thread now, or 0.
int due_signal(void);
void deliver_signals(void);
// deliver_fault hands the program a fault of its own.
NORETURN void deliver_fault(const siginfo_t *info, const struct ucontext *context);

// kill.c

siginfo_t sent_by_self(int sig, int code);
// raise_signal sends the current thread a signal from the kernel, such as SIGPIPE.
void raise_signal(int sig);
long sys_kill(int pid, int sig);
long sys_rt_sigqueueinfo(int pid, int sig, const siginfo_t *given);

// actions.c

// signals_start takes over the signal state that the real process has.
void signals_start(void);
// wait_under_mask blocks other signals until the current call returns.
void wait_under_mask(const u64 *mask, u64 size);
void set_blocked(u64 mask);
int signal_stack_flags(u64 sp);
// restore_signal_stack undoes a change that a handler made.
void restore_signal_stack(const stack_t *saved, u64 sp);

// fault.c

// is_expected_death reports whether the current process is a child that dies of a signal by design, and counts it.
bool is_expected_death(int sig);
// watch_handler is told of each signal frame that the current thread gets.
void watch_handler(const siginfo_t *info, const u64 *frame, const stack_t *signal_stack);
// check_jump_out ends the run as a crash if the current thread has left a fault's handler by a jump.
void check_jump_out(void);
// check_fault_handler ends the run as a crash if a fault's handler is giving up, not recovering.
void check_fault_handler(void);

#pragma GCC visibility pop
