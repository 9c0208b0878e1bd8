// The agent is the half of the executor that lives in the fuzzed process. It
// loads the program, and serves every system call itself:
//
//	core/     start-up, the fork server, and the dispatch of calls
//	arch/     what knows x86-64: the ways in and out, frames, and patching
//	snapshot/ saving the process, and putting it back after each run
//	task/     threads, processes, signals, time and identity
//	order/    switching threads where the input says
//	image/    executing a program
//	ipc/      System V objects and POSIX message queues
//	io/       descriptors, and waiting for them
//	fs/       files: the host's, under an overlay in memory
//	mem/      the address space
//	net/      sockets, and the conversation with a server or a client
//	tls/      encrypting that conversation
//
// shortcut/ serves no calls. It stands in for the slowest parts of glibc. guest/ covers
// a program that qemu-user runs. failure/ makes the calls fail that an input names.
//
// ../../syscalls/table.def says how each call is treated. A simulated call NAME
// is the function sys_NAME, which returns its result or a negated errno.
//
// Three rules hold throughout:
//   - Only one thread of the program runs at a time, so nothing is locked.
//   - A call that must wait does not return. It is made again from its start when
//     its thread wakes, so it must change nothing before it waits.
//   - A bad pointer from the program needs no check. The fault ends the call with EFAULT.
#pragma once
#include <linux/limits.h>
#include <linux/stat.h>
#include <linux/time_types.h>

#include "../arch/arch.h"

#pragma GCC visibility push(hidden)

// STATE marks a variable of the simulated kernel. It is put back after each run,
// and all processes of a run share it. Other variables belong to one real process.
#define STATE __attribute__((section(".bss.state")))

#define shared ((struct abi_shared *)ABI_SHARED_BASE)

// The agent's terabyte of the address space.
#define GIB (1ul << 30)
#define AGENT_END (ABI_AGENT_BASE + 1024 * GIB)
// The input of --function ends here, at unmapped memory.
#define FUNCTION_INPUT_END ((u8 *)ABI_SHARED_BASE - (1 << 24))
#define COUNTERS_BASE (ABI_AGENT_BASE + 2 * GIB)
#define SAVED_PAGES_BASE (ABI_AGENT_BASE + 4 * GIB)
#define SAVED_STATE_BASE (ABI_AGENT_BASE + 6 * GIB)
#define BULK_BASE (ABI_AGENT_BASE + 8 * GIB)
#define CACHE_BASE (ABI_AGENT_BASE + 10 * GIB)
#define RECORDS_BASE (ABI_AGENT_BASE + 12 * GIB)
#define SMALL_SLOTS_BASE (ABI_AGENT_BASE + 16 * GIB)
#define LARGE_SLOTS_BASE (ABI_AGENT_BASE + 256 * GIB)

#define SECOND 1000000000ul
#define NEVER UINT64_MAX

// The kernel's struct sigaction.
typedef void signal_handler(int, siginfo_t *, struct ucontext *);
struct action {
	signal_handler *handler;
	u64 flags;
	void (*restorer)(void);
	u64 mask;
};

static inline u64 signal_bit(int sig) { return 1ul << (sig - 1); }

// text.c

u64 text_size(const char *text);
bool same_bytes(const void *a, const void *b, u64 size);
bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
// put_text and put_number write at to, end with a NUL, and return where it is.
char *put_text(char *to, const char *text);
char *put_number(char *to, u64 number);
// parse_number returns -1 unless the whole text is a decimal number.
long parse_number(const char *text);

// start.c

// setup is a private copy of shared->setup, out of reach of the runs.
extern struct abi_setup setup;
extern bool is_go_program;
// is_simulated is false in a server whose runs are plain forks, on the real kernel.
extern bool is_simulated;
// has_own_commands reports whether each run has its own arguments and variables, and so begins with the program's start-up.
static inline bool has_own_commands(void) { return setup.start == ABI_START_WHEN_LOADED; }
// has_calls, in fs/inputs.c, reports whether the program is a library's driver. Each run then has a set-up of its own, before it needs the data.
bool has_calls(void);
// take_setup makes that copy, and applies the memory limit.
void take_setup(void);
// auxiliary returns an entry of the program's auxiliary vector, or 0.
u64 auxiliary(u64 type);

// points.c

// at_breakpoint tells whether a SIGTRAP came from --entry, --function or --exit. It removes the entry's breakpoint.
enum breakpoint { NOT_OURS, ENTRY_POINT, EXIT_POINT } at_breakpoint(struct registers *r);
// pass_input puts the input where a run finds it, other than in its file.
void pass_input(struct registers *r);

// plain.c

// count_death tells the fuzzer that this process, which runs on the real kernel, is about to die of a crash.
void count_death(int sig);

// attach.c

// attach_module is called by each rewritten module as it starts, and returns the address of the log.
// The stack is the program's at its entry point, or NULL for a library.
long attach_module(const struct abi_module *module, u64 *stack);
// attached_program is the module of this real process's program, once that has attached.
extern const struct abi_module *attached_program;

// parts.c

// input has the main parts of the run's input, and extras the records of the others.
extern struct input { const u8 *data; u64 size; } input, extras;
// take_input chooses one of the batch.
void take_input(u32 index);
// next_extra moves on to the next extra part of a kind, if there is one. A zero struct stands before the first.
struct extra { const char *name; const u8 *data; u64 size, end; };
bool next_extra(const char *kind, struct extra *out);
// settings_size is how much of the extras can act before the input is needed: all but the order of threads, and files.
u64 settings_size(void);

// run.c

// Start-up happens once. Each run then goes on from the start point, in a fork or in the snapshot worker.
extern enum phase { STARTING, FORKED, SNAPSHOT } phase;
// has_new_program is set in a real process that a run has executed a program in, and is_loading until that begins; see image/resident.h.
extern bool has_new_program, is_loading;
// has_needed_input is set once the program's start-up is over. That is at the start point, unless runs begin earlier.
extern bool has_needed_input;
// need_input says that the current call depends on the input. If that ends start-up, it makes
// this the start point or offers to save one, and the call is made again.
void need_input(void);
// need_fork says that the current call does something real that a snapshot cannot undo.
void need_fork(void);
// need_real_kernel gives the run up, since the current call cannot be answered truly. The executor repeats it on the real kernel.
NORETURN void need_real_kernel(void);
NORETURN void reach_start_point(void);
// serve_runs is what the server does from then on.
NORETURN void serve_runs(void);
// begin_run goes on, in then, with the input that has been taken.
NORETURN void begin_run(void (*then)(void));
// is_state_untouched is set while a run of --function or of a driver has not entered the kernel, as most never do. Its end and the
// restore then leave the kernel's state alone. So whatever changes that state other than in a call must clear this.
extern bool is_state_untouched;
NORETURN void end_untouched_run(void);
// stop_run ends the run for one of the ABI's reasons.
NORETURN void stop_run(u32 stop, u32 detail);
// end_run ends the run with a status as wait gives it.
static inline NORETURN void end_run(u32 status) { stop_run(ABI_STOP_DONE, status); }
static inline void need_room(bool there_is) {
	if (there_is) return;
	if (phase == SNAPSHOT) stop_run(ABI_STOP_CAPACITY, 0);
	need_real_kernel();
}
// counters is the coverage map. It is NULL in a build that has none.
extern u8 *counters;
// is_comparing is set in the build that logs comparisons in the map's place.
extern bool is_comparing;

// server.c

// serve is the fork server. It returns in each child, with the command that made it, and in the server for ABI_COMMAND_TRANSLATE.
u32 serve(void);
void reply(u32 kind, u32 value);

// dispatch.c

// The agent's own calls, numbered past the kernel's.
enum { CALL_SPIN = 0x5f1, CALL_SLICE, CALL_START, CALL_GIVE_WAY, CALL_DIE };
// An allocator calls with this plus its index in shared->failures.calls.
enum { CALL_ALLOCATE = 0x700 };
// entries counts the times that the program has entered the agent.
extern u64 entries;
// serve_call serves the call in the current thread's registers.
void serve_call(void);
// perform serves the current call, which does not count as one of the program's.
void perform(void);
// repeat_call makes the current thread's call again, after a wait.
void repeat_call(void);
// fail_call ends the current call with a negated errno, from any depth.
NORETURN void fail_call(long error);
// perform_call makes the current call on the real kernel.
long perform_call(void);

// traps.c

void catch_signals(void);
// trap_syscalls turns every system call from outside the agent into a SIGSYS. A fork does not inherit it.
bool trap_syscalls(void);
void set_real_action(int sig, signal_handler *handler, u64 flags);
// enter_from_signal leaves a real signal handler for good: it saves the thread's state, and goes on in then.
NORETURN void enter_from_signal(struct ucontext *context, void (*then)(void));
NORETURN void die_of(int sig);
static inline bool is_agent_code(u64 addr) { return addr - ABI_AGENT_BASE < setup.agent_text; }

// ../snapshot/pool.c

// share_pools makes the kernel's memory shared with real children, or private again.
bool share_pools(bool with_children);
// allocate returns zeroed memory that is part of the kernel's state. If there is none, the call fails.
void *allocate(u64 size);
void release(void *block, u64 size);
#define NEW(type) ((type *)allocate(sizeof(type)))
#define DELETE(block) release(block, sizeof *(block))
// allocate_cached returns zeroed memory that outlives the run, for facts about the host.
void *allocate_cached(u64 size);
u64 cache_used(void);
bool is_cached(const void *block);

// Bytes are contents of any size. They may be borrowed from the input, the cache
// or start-up, so call bytes_reserve before changing them.
struct bytes {
	u8 *data;
	u64 size, room;
};
// bytes_reserve makes the bytes writable, with room for size of them. It returns false if memory is full.
bool bytes_reserve(struct bytes *b, u64 size);
// append_bytes gives the run up if it is.
void append_bytes(struct bytes *b, const u8 *more, u64 size);
void bytes_free(struct bytes *b);
bool bytes_are_borrowed(const struct bytes *b);
// lasting_copy puts one in the cache.
struct bytes lasting_copy(struct bytes b);
// This is for texts that each end in a NUL.
#define EACH_TEXT(text, texts) for (char *text = (char *)(texts).data; text < (char *)(texts).data + (texts).size; text += text_size(text) + 1)

#pragma GCC visibility pop
