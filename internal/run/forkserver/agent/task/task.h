// Threads and processes. All threads of a process take turns on one real thread.
// A forked process is a real one too, for the sake of its memory, but it shares
// the kernel's state and runs only while the others wait.
#pragma once
#include <linux/resource.h>

#include "../agent.h"

#pragma GCC visibility push(hidden)

enum {
	MAX_THREADS = 1024,
	MAX_PROCESSES = 128,
	SIGNALS = 65,
	ON_SIGNAL_STACK = 1,  // SS_ONSTACK
	SIGNAL_STACK_OFF = 2, // SS_DISABLE
	// The x87, SSE, AVX and AVX-512 registers, and their size as xsave stores them.
	VECTOR_FEATURES = 0xe7,
	VECTORS_SIZE = 2688,
};

struct pending {
	u64 set;
	struct queued_signal *first;
};

struct thread {
	struct registers regs;
	struct process *process;
	struct thread *next, *previous; // in the ring of all threads
	int tid;

	// The call that it is in.
	bool in_call;
	bool is_repeat;  // the call has waited before
	bool is_waiting; // until the deadline, a signal, or an event if it wants those
	bool wants_events, wants_real_events;
	u64 deadline, events_seen;
	u64 usual_deadline; // the one that it had at the start point of a conversation
	u64 done;      // how far the call had got before it waited
	void *subject; // what the call had made or found by then
	struct { u32 *word, bits; bool is_shared; u64 order; } futex; // the word is NULL once it has been woken

	u64 blocked, saved_mask;
	bool has_saved_mask; // by a call that waits under another
	struct pending pending;
	stack_t signal_stack;
	// The fault whose handler is running, and where that handler's frame lies.
	struct { int sig; bool shows_error; u64 frame, restorer, deepest; } fault;

	u64 fs_base, spin_state;
	u8 *vectors;
	int *clear_tid;
	struct robust_list_head *robust_list;
	char name[16];
};

struct credentials {
	u32 user[3], group[3]; // real, effective, saved
	u32 group_count, *groups;
	bool changed, keeps_capabilities;
};

// A host is the real process in which a simulated one runs.
struct host {
	int real_pid;
	u32 baton;
	u32 process_count;
	bool is_gone;
	struct host *next;
};

// What a process has executed. The texts are as /proc gives them.
struct image {
	struct node *file;
	struct bytes arguments, environment, auxiliary;
};

struct process {
	int pid, group, session;
	struct process *next, *parent;
	struct host *host;
	u32 thread_count, status, umask;
	int exit_signal, parent_death_signal;
	bool is_zombie, is_stopped, has_news; // of being stopped or continued
	bool is_frozen;                       // it was left behind at the start point
	bool holds_parent;                    // a vfork waits for it
	int external_pid;                     // of the real program that it executed

	struct descriptor *fds;
	u32 fd_room, lowest_free_fd;
	struct node *root, *cwd;
	struct image image;

	struct credentials credentials;
	struct pending pending;
	struct action actions[SIGNALS];
	struct rlimit limits[RLIM_NLIMITS];
};

// sched.c

extern struct thread *current;
#define self (current->process)
#define EACH_THREAD(t) for (struct thread *t = first_thread; t; t = t->next == first_thread ? NULL : t->next)
extern struct thread *first_thread;
extern u32 thread_count;
// is_busy is set once there is more to a call than its result: other threads, timers or signals.
extern bool is_busy;
// is_threaded is set once there has been a second thread, in any process.
extern bool is_threaded;

// The flags of wait_for.
enum {
	ON_EVENTS = 1,      // wake at every announce_event
	ON_REAL_EVENTS = 2, // wake now and then, since a real descriptor may be ready
	RESTARTS = 4,       // a handler with SA_RESTART has the call made again, not failed with EINTR
	IGNORES_SIGNALS = 8,
};
// wait_for lets other threads run. The current call is made again at the deadline,
// or earlier if it may have something to do.
NORETURN void wait_for(u64 deadline, int flags);
// deadline_after gives the current call's deadline, which a repeat does not move.
u64 deadline_after(u64 nanos);
// announce_event wakes the threads that wait for any change.
void announce_event(void);
// yield ends the current call with a result, and lets other threads run.
NORETURN void yield(long result);
bool others_can_run(void);
// after_call does what is due between a call and the return from it. It may not return.
void after_call(void);
// schedule runs the next thread that can run.
NORETURN void schedule(void);
// proceed goes on with the current thread.
NORETURN void proceed(void);
// forget_waits is for the start point: a run's patience does not count start-up's waits.
void forget_waits(void);
void add_thread(struct thread *t);
void remove_thread(struct thread *t);

// context.c

void context_start(void);
// save_context brings the stored copy of what is in the processor up to date.
void save_context(void);
// keep_context tells which thread's are in the processor.
void keep_context(struct thread *t);
// drop_context makes the stored copy the one that counts.
void drop_context(const struct thread *t);
// load_context puts the current thread's in the processor.
void load_context(void);
void load_vectors(const void *saved);
u64 vector_features(void);
NORETURN void resume(void);

// thread.c

int new_id(void);
struct thread *find_thread(int tid);
void delete_thread(struct thread *t);
void threads_start(struct process *first);

// process.c

extern struct process *processes;
#define EACH_PROCESS(p) for (struct process *p = processes; p; p = p->next)
// The ids of the process that the fuzzer started, and of its parent.
extern int first_pid, first_parent;
void processes_start(void);
struct process *find_process(int pid);
// new_process makes a copy of the current process with no threads, or returns NULL at the limit.
struct process *new_process(void);
// delete_process removes one that has no threads left.
void delete_process(struct process *p);
NORETURN void exit_process(u32 status);
// note_turning_point numbers a call of start-up that runs may turn out unable to share.
// Stopping a run with ABI_STOP_NEEDS_PARENT and that number makes the call the start point.
u32 note_turning_point(void);
// note_fork is called before each fork.
void note_fork(void);
// freeze_others leaves the other processes behind at the start point.
void freeze_others(void);
// need_frozen says that the run needs one of them, and starts again from before they were forked.
NORETURN void need_frozen(void);
// end_stuck ends a run in which every thread waits for good.
NORETURN void end_stuck(void);

// family.c

// tell_parent reports the end of a process, or that it has stopped or continued.
void tell_parent(struct process *p);
NORETURN void stop_process(int sig);

// host.c

extern struct host *this_host;
void hosts_start(void);
// is_child_host reports whether this real process was forked by the program.
bool is_child_host(void);
// fork_host gives a new process a host of its own, by a real fork. The child returns when it first has to run.
bool fork_host(struct process *p);
// pass_baton lets another host run, and returns when this one has to again.
void pass_baton(struct host *to);
// gather_hosts ends a run: it returns in the run's first host, after ending the others.
void gather_hosts(u32 stop, u32 detail);
// leave_hosts makes this host the only one, at the start point.
void leave_hosts(void);

// signal.c

#define FAULTS (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE))
#define CRASHES (FAULTS | signal_bit(SIGABRT) | signal_bit(SIGTRAP) | signal_bit(SIGSYS))
static inline bool is_function(signal_handler *handler) { return (u64)handler > (u64)SIG_IGN; }
// signal_thread and signal_process return 0, or -EAGAIN if the queue is full.
long signal_thread(struct thread *t, const siginfo_t *info);
long signal_process(struct process *p, const siginfo_t *info);
// raise_signal sends the current thread a signal from the kernel, such as SIGPIPE.
void raise_signal(int sig);
bool is_ignored(const struct process *p, int sig);
u64 pending_signals(void);
// take_signal takes one of the wanted signals from the current thread's queues.
bool take_signal(u64 wanted, siginfo_t *out);
void drop_signals(struct pending *pending, u64 set);
// due_signal returns the signal that would interrupt the current thread now, or 0.
int due_signal(void);
void deliver_signals(void);
// deliver_fault hands the program a fault of its own.
NORETURN void deliver_fault(const siginfo_t *info, const struct sigcontext *machine);

// actions.c

// signals_start takes over the signal state that the real process has.
void signals_start(void);
// wait_under_mask blocks other signals until the current call returns.
void wait_under_mask(const u64 *mask, u64 size);
void set_blocked(u64 mask);
int signal_stack_flags(u64 sp);
long sys_sigaltstack(const stack_t *new, stack_t *old);

// frame.c

// call_handler makes the current thread enter a handler. machine is NULL unless it is for a fault.
void call_handler(const siginfo_t *info, const struct sigcontext *machine);

// fault.c

// is_expected_death reports whether the current process is a child that dies of a signal by design, and counts it.
bool is_expected_death(int sig);
// watch_handler is told of each signal frame that the current thread gets.
void watch_handler(const siginfo_t *info, const u64 *frame, const stack_t *signal_stack);
// check_jump_out ends the run as a crash if the current thread has left a fault's handler by a jump.
void check_jump_out(void);
// check_fault_handler ends the run as a crash if a fault's handler is giving up, not recovering.
void check_fault_handler(void);

// futex.c

long wake_futex(u32 *word, u32 count, u32 bits, bool is_shared);
void release_robust_futexes(struct thread *t);

// clock.c

// now is the virtual CLOCK_MONOTONIC, in nanoseconds.
extern u64 now;
// has_read_twice is set once two readings have fallen in one microsecond.
extern bool has_read_twice;
void clock_start(void);
// count_call comes before each call that could take time.
void count_call(void);
bool is_clock(int clock);
bool is_cpu_clock(int clock);
u64 read_clock(int clock);
// sleep_until moves the clock on while every thread waits.
void sleep_until(u64 deadline);
// nanos_of returns a time in nanoseconds. If it is not a valid one, the call fails with EINVAL.
u64 nanos_of(const struct __kernel_timespec *time);
u64 nanos_of_timeval(const struct __kernel_old_timeval *time);
// deadline_at turns a reading of any clock into a deadline.
u64 deadline_at(int clock, u64 nanos);
static inline struct __kernel_timespec timespec_of(u64 nanos) { return (struct __kernel_timespec){nanos / SECOND, nanos % SECOND}; }
static inline struct __kernel_old_timeval timeval_of(u64 nanos) { return (struct __kernel_old_timeval){nanos / SECOND, nanos % SECOND / 1000}; }
static inline u64 time_until(u64 deadline) { return deadline - min(now, deadline); }

// timer.c

struct timer {
	struct timer *next;
	u64 deadline, interval; // the deadline is NEVER while it is off
	u64 expirations;
	int clock, id;
	// It either signals a process or one of its threads, or makes a descriptor ready.
	struct process *process;
	int tid, sig;
	sigval_t value;
	struct file *file;
};
struct timer *new_timer(int clock);
void delete_timer(struct timer *t);
void delete_timers(const struct process *p);
void delete_posix_timers(const struct process *p);
long set_timer(struct timer *t, bool is_absolute, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old);
// timer_overrun counts the expiries that a POSIX timer's queued signal also stands for.
int timer_overrun(int id);
void run_timers(void);
// next_timer returns the first deadline of a timer that runs while every thread waits.
u64 next_timer(void);
void delay_cpu_timers(u64 nanos);

// user.c

void user_start(struct credentials *c);
static inline u32 effective_user(void) { return self->credentials.user[1]; }
static inline u32 effective_group(void) { return self->credentials.group[1]; }
bool is_in_group(u32 group);

// system.c

void system_start(struct process *first);

// random.c

// draw_random takes as its source the flags of getrandom, or one of the ABI's.
void draw_random(u8 *to, u64 size, u32 source);

#pragma GCC visibility pop
