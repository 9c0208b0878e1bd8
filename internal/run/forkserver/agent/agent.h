// The agent: the executor's half that lives in the fuzzed process. It finds the
// start point, serves forks from there, and can fork a snapshot worker (worker.h).
#pragma once
#include <asm/sigcontext.h>
#include <asm/siginfo.h>
#include <linux/stat.h>

#include "sys.h"
// This one needs the others first.
#include <asm/ucontext.h>

#pragma GCC visibility push(hidden)

#define shared ((struct abi_shared *)ABI_SHARED_BASE)

// A private copy of shared->setup, out of reach of the runs.
extern struct abi_setup setup;

// A system call, as hook_entry pushes it.
struct call {
	long arg[6], nr;
};

static inline long perform(const struct call *c) {
	return syscall6(c->nr, c->arg[0], c->arg[1], c->arg[2], c->arg[3], c->arg[4], c->arg[5]);
}

static inline struct call trapped_call(const struct sigcontext *r) {
	return (struct call){{r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}, r->rax};
}

enum { SYSCALL_SIZE = 2, SYS_DISPATCHED = 2 /* si_code */ };

static inline bool same_text(const char *a, const char *b) {
	while (*a && *a == *b) a++, b++;
	return *a == *b;
}

static inline bool starts_with(const char *text, const char *prefix) {
	while (*prefix && *text == *prefix) text++, prefix++;
	return !*prefix;
}

// start.c

// is_input reports whether a file is the one at the input's path.
bool is_input(const struct stat *file);
// at_exit_point reports whether a SIGTRAP came from the breakpoint that ends a run.
bool at_exit_point(const struct sigcontext *r);
// pass_input puts an input in the arguments of the function being fuzzed.
void pass_input(struct sigcontext *r, const u8 *data, u64 size);

// server.c

// Descriptors from here on are not the program's business.
enum { MAX_FDS = 192 };
// serve returns in each child. The context is where runs begin; NULL means the entry point.
void serve(struct ucontext *start, u64 tid_limit);
void reply(u32 kind, u32 value);

// signals.c

typedef void signal_handler(int, siginfo_t *, struct ucontext *);
// The kernel's struct sigaction.
struct action {
	signal_handler *handler;
	u64 flags;
	void (*restorer)(void);
	u64 mask;
};
enum { SIGNALS = 65 };
static inline u64 signal_bit(int sig) { return 1ul << (sig - 1); }
static inline bool is_function(signal_handler *handler) { return (u64)handler > (u64)SIG_IGN; }
#define FAULTS (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE))

// catch installs one of the agent's own handlers.
void catch(int sig, signal_handler *handler, u64 flags);
// trap_syscalls turns every system call from outside the agent into a SIGSYS.
bool trap_syscalls(bool on);
// perform_trapped makes a trapped call for the program, from a handler.
void perform_trapped(struct ucontext *context);
// watch_signals puts the agent between the program and its fault handlers.
void watch_signals(u64 watched);
// borrow_signal keeps the program from changing a signal's action until it is returned.
void borrow_signal(int sig, signal_handler *handler);
void return_signal(int sig);
// program_sigaction is rt_sigaction as the program sees it.
long program_sigaction(int sig, const struct action *new, struct action *old, u64 size);
NORETURN void die_of(int sig);
// Start-up may keep its process id, as glibc and Go do. A run that signals that id means itself.
extern long start_up_pid, run_pid;
static inline long present_id(int id) { return run_pid && id == start_up_pid ? run_pid : id; }

// hooks.c

// Where hooked system calls go: hook_entry, or worker_entry.
extern void (*hook_target)(void);
void hook_entry(void);
// hook_site diverts the syscall instruction at site, which makes call nr. It
// returns where to go instead of the site, or 0 if the code around it does not allow that.
u64 hook_site(u8 *site, long nr);

// maps.c

struct mapping {
	u64 start, end;
	int prot;
	bool is_shared, is_file, is_stack, is_kernels;
};
// each_mapping visits the program's mappings, in order, and not the agent's.
bool each_mapping(void (*visit)(const struct mapping *));

// worker.c

NORETURN void work(struct ucontext *start);

// entry.S

void restore_signal(void);
void function_return(void);

#pragma GCC visibility pop
