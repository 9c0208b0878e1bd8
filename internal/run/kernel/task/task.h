// Threads and processes. All threads of a process take turns on one real thread.
// Processes take turns too. Each has a space, which lies in a real process, its host.
#pragma once
#include <linux/resource.h>

#include "settings.h"
#include "signals.h"
#include "timing.h"

#pragma GCC visibility push(hidden)

enum {
	MAX_THREADS = 1024,
	MAX_PROCESSES = MAX_THREADS,
	SIGNALS = 65,
	ON_SIGNAL_STACK = 1,  // SS_ONSTACK
	SIGNAL_STACK_OFF = 2, // SS_DISABLE
};

struct thread {
	struct registers regs;
	struct process *process;
	struct thread *next, *previous; // in the ring of all threads
	int tid;
	// Under an order, threads are numbered from 1, and one that has given way is held for a time.
	u32 number;
	u64 held_until;
	u8 *guest_env; // under QEMU, the registers of the guest's thread that this is

	// The call that it is in.
	bool in_call;
	bool is_repeat;  // the call has waited before
	bool is_waiting; // until the deadline, a signal, or an event if it wants those
	bool wants_events, wants_real_events;
	u64 deadline, events_seen;
	const struct file *awaited; // a socket that it waits to read, until that changes
	u64 usual_deadline; // the one that it had at the start point of a conversation
	u64 done;      // how far the call had got before it waited
	u64 short_size; // its third argument, if a fault has cut it short
	void *subject; // what the call had made or found by then
	struct wait_request *request;

	u64 blocked, saved_mask;
	bool has_saved_mask; // by a call that waits under another
	bool is_chosen;      // to take a signal of its process's
	struct pending pending;
	stack_t signal_stack;
	// The fault whose handler is running, and where that handler's frame lies.
	struct { int sig; bool shows_error; u64 frame, restorer, deepest; } fault;

	struct context context;
	u64 spin_state;
	int *clear_tid;
	struct robust_list_head *robust_list;
	char name[16];
	u64 cpu_nanos;
	struct scheduling scheduling;
	const struct filter *filter;
};

// A space is a process's memory, which a vfork's child shares.
struct space {
	struct host *host;
	u32 process_count;
	u32 swaps;           // since the top point
	struct bytes stowed; // empty while the host has it loaded, or until it first has
};

// An errand is what a host is woken to do, other than to run the current thread. It does not return.
typedef void errand(void);

// A host is a real process. The first is the real parent of all others, and outlives them. A brief one has one
// space, and ends with it or with the run. A resident keeps an executed program from run to run; see image/resident.c.
struct host {
	int real_pid;
	u32 has_baton;
	errand *errand;
	struct space *space; // the one that is loaded, if any
	bool is_gone, is_resident;
	bool is_held;      // a saved point has a space there
	struct host *next; // in the first's list of brief ones
};

// What a process has executed. The texts are as /proc gives them.
struct image {
	struct node *file;
	struct bytes arguments, environment, auxiliary;
	struct bytes guest_arguments; // if they are not those that QEMU was given
};

struct process {
	int pid, group, session;
	struct process *next, *parent;
	struct space *space;
	u32 thread_count, status, umask;
	int exit_signal, parent_death_signal;
	int fatal_signal;  // another process has killed it
	int parent_thread; // the one that made it
	bool is_zombie, is_stopped, has_news; // of being stopped or continued
	bool is_frozen;                       // it was left behind at the start point
	bool holds_parent;                    // a vfork waits for it
	bool may_fail;                        // it runs the fuzzed program, whose calls faults name
	bool is_subreaper, is_traced, has_executed;
	char last_name[16]; // that of its first thread, once that has ended
	u64 cpu_nanos, children_nanos;
	int next_timer_id;
	u32 last_fork; // the turning point of start-up at which it last forked, or was forked

	struct descriptor *fds;
	u32 fd_room, lowest_free_fd;
	struct node *root, *cwd;
	struct image image;
	struct due_command *due; // while its program is loaded

	struct credentials credentials;
	struct settings settings;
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

// The flags of wait_for.
enum {
	ON_EVENTS = 1,      // wake at every announce_event
	ON_REAL_EVENTS = 2, // wake now and then, since a real descriptor may be ready
	RESTARTS = 4,       // a handler with SA_RESTART has the call made again, not failed with EINTR
	IGNORES_SIGNALS = 8,
	ALWAYS_RESTARTS = 16,
	ON_AWAITED = 32, // of other processes' events, only a change of the thread's awaited file counts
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

// thread.c

int new_id(void);
struct thread *find_thread(int tid);
// new_thread makes a copy of the current thread.
struct thread *new_thread(struct process *p, int tid);
// end_thread is delete_thread for one that has run in this space: it gives up what it holds.
void end_thread(struct thread *t);
// end_threads ends all of the current process's, and end_other_threads all but the current one.
void end_other_threads(void);
void end_threads(void);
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

// is_outside reports whether an id is init's or the first process's parent's, which exist but are no part of the run.
bool is_outside(int pid);
// find_owner finds a process by its own id or a thread's. process_named takes 0 for the current one too, or fails the call.
struct process *find_owner(int id);
struct process *process_named(int id);
int parent_id(const struct process *p);
// holds_group reports whether a process keeps its group from being orphaned.
bool holds_group(const struct process *p);
bool is_orphaned(int group);
// hang_up_if_orphaned ends the wait of stopped processes that no shell can now continue.
void hang_up_if_orphaned(int group);

// wait.c

// tell_parent reports the end of a process, or that it has stopped or continued.
void tell_parent(struct process *p);
NORETURN void stop_process(int sig);
// bereave_children is for a thread that ends, and orphan_children for a process.
void bereave_children(const struct thread *t);
void orphan_children(struct process *parent);

// inspect.c

struct file;
long open_pidfd(int pid, int flags);
// pid_in returns 0 unless the file is a pidfd.
int pid_in(const struct file *f);
void tell_pidfds(int pid);

// request.c

// A request is a waiting call that another thread completes. Linux hands a message or a semaphore
// straight to the first in line, so that it cannot miss one that is there only for a moment.
struct wait_request {
	const void *object;
	struct thread *thread;
	u64 order;
	bool is_done;
	long result;
	struct message *message; // the one that it was given
	u64 size;
	long details[]; // the call's own, of that size
};

struct wait_request *post_request(const void *object, const void *details, u64 size);
// await_request returns once the current call's request is done, or has failed with ETIMEDOUT. flags are wait_for's.
struct completion { long result; struct message *message; } await_request(u64 deadline, int flags);
// next_request returns the oldest that waits for an object, and came after another or NULL.
struct wait_request *next_request(const void *object, const struct wait_request *after);
#define EACH_REQUEST(r, object) for (struct wait_request *r = NULL; (r = next_request(object, r));)
void complete_request(struct wait_request *r, long result);

// host.c

extern struct host *this_host, *first_host;
#define this_space (this_host->space)
void hosts_start(void);
bool has_brief_hosts(void);
// fork_host makes a host by a real fork, and gives it a space. It returns there when that first has to run.
bool fork_host(struct host *host, struct space *s);
// pass_baton lets another host run, and returns when this one has to again.
void pass_baton(struct host *to);
NORETURN void send_errand(struct host *to, errand *task);
void end_host(struct host *h);
// gather_hosts ends a run: it returns in the run's first host, after ending the others.
void gather_hosts(u32 stop, u32 detail);
// leave_hosts makes this host the only one, at the start point.
void leave_hosts(void);

// spaces.c

struct space *new_space(struct host *host);
void join_space(struct process *p, struct space *s);
// fork_space gives a new process a copy of the current one's memory.
bool fork_space(struct process *child);
// enter_space returns in the current process's host, once that has its memory.
void enter_space(void);
// need_brief_host moves the current process out of a host that is restored, and makes its call again.
NORETURN void need_brief_host(void);
// is_only_space reports whether all that the run has left is loaded in the first host, which this is.
bool is_only_space(void);
// stow_all empties every host, and goes on in the first. If it cannot, it forbids saving, and goes on otherwise.
NORETURN void stow_all(errand *then, errand *otherwise);

// mutex.c

// release_futexes wakes those who wait for a thread's end, or for a lock that it holds.
void release_futexes(struct thread *t);

// ../ipc

// detach_segments notes that the current process has unmapped a range.
void detach_segments(u64 start, u64 end);
void inherit_segments(const struct space *child);
void undo_semaphores(int pid);

static inline u32 effective_user(void) { return self->credentials.user[EFFECTIVE_ID]; }
static inline u32 effective_group(void) { return self->credentials.group[EFFECTIVE_ID]; }

// random.c

// draw_random takes as its source the flags of getrandom, or one of the ABI's.
void draw_random(u8 *to, u64 size, u32 source);
void restart_loaders_draws(void);

#pragma GCC visibility pop
