// What the rest of the kernel needs of the processor, which is x86-64.
#pragma once
#include <linux/audit.h>

#include "registers.h"

#pragma GCC visibility push(hidden)

typedef uint16_t u16;
struct thread;

// The processor's names: in an ELF file, in a seccomp filter, and in the auxiliary vector.
#define ELF_MACHINE EM_X86_64
#define CALL_ARCH AUDIT_ARCH_X86_64
#define PLATFORM "x86_64"
// The relocations that fill a slot with an imported address.
enum { GLOB_DAT = 6, JUMP_SLOT = 7 };

// The end of the addresses that a program can have.
#define ADDRESS_LIMIT ((1ul << 47) - PAGE)

// read_ticks reads a counter that is far cheaper than any clock.
static inline u64 read_ticks(void) { return __builtin_ia32_rdtsc(); }
// touch_to_write faults as a write would, and changes nothing.
static inline void touch_to_write(void *addr) { __asm__ volatile("orb $0, %0" : "+m"(*(u8 *)addr)); }

// entry.S

void hook_entry(void);
void restore_signal(void);
void function_return(void);
// on_kernel_stack drops all of the agent's frames, and calls a function that does not return.
NORETURN void on_kernel_stack(void (*function)(void));
NORETURN void load_registers(const struct registers *r);

// context.c

// The part of a thread that is not in its registers. Only context.c and frame.c look inside.
struct context {
	u64 fs_base;
	u8 *vectors;
};
// The x87, SSE, AVX and AVX-512 registers, and their size as xsave stores them.
enum { VECTOR_FEATURES = 0xe7, VECTORS_SIZE = 2688 };

// context_start reports whether the processor can save that part.
bool context_start(void);
// new_context gives a thread a copy of the current one's, if there is one.
void new_context(struct thread *t);
// copy_context is for the stored copies.
void copy_context(struct thread *to, const struct thread *from);
void delete_context(struct thread *t);
// reset_context gives the current thread a new program's.
void reset_context(void);
void set_thread_pointer(struct thread *t, u64 addr);
// save_context brings the stored copy of what is in the processor up to date.
void save_context(void);
// keep_context tells which thread's are in the processor.
void keep_context(struct thread *t);
// drop_context makes the stored copy the one that counts.
void drop_context(const struct thread *t);
// unload_context frees the processor's, for the agent or for another host. load_context then has to follow, unless resume does.
void unload_context(void);
void load_context(void);
// reset_vectors gives the current thread's saved copy the state in which a handler starts.
void reset_vectors(void);
// load_vectors brings back those that a signal has interrupted.
void load_vectors(const struct ucontext *context);
u64 vector_features(void);
NORETURN void resume(void);

// frame.c

// call_handler makes the current thread enter a handler. fault is NULL unless it is for one.
void call_handler(const siginfo_t *info, const struct ucontext *fault);

// hooks.c

// hook_site diverts the syscall instruction at site, which makes call nr. It
// returns where to go instead of the site, or 0 if that cannot be done.
u64 hook_site(u8 *site, long nr);
// note_site is for a process that will soon end. It leaves the hook to hook_noted_sites, in the one that it was forked from.
void note_site(const u8 *site, long nr);
void hook_noted_sites(void);
void forget_hooks(u64 start, u64 end);
// shown_address turns an address in a hook into the one that the program expects to see, and real_address turns it back.
u64 shown_address(u64 addr);
u64 real_address(u64 addr);

// function.c

// hook_function makes a function begin with a call to the agent while a flag is set. It must not take an argument in rcx or rax.
void hook_function(u8 *entry, const bool *is_wanted, u32 call);

// stubs.c

// forget_stubs is for a new program, which has none.
void forget_stubs(void);

// spin.c

// start_ticks starts the real timer that interrupts a thread which makes no calls.
void start_ticks(void);
// forget_ticks is for a new real process, which has no timer.
void forget_ticks(void);
void on_tick(int sig, siginfo_t *info, struct ucontext *context);
// on_step handles a SIGTRAP from single-stepping. It returns false for any other.
bool on_step(const siginfo_t *info, struct ucontext *context);
// stop_stepping gives that up, for a thread that has met a breakpoint.
void stop_stepping(struct registers *r);
// begin_slice starts a turn under an order, for the loops that yield now and then.
void begin_slice(void);
// hook_spins makes the spin-waits that earlier runs found yield by themselves.
void hook_spins(void);
// note_new_image follows each execve. Spin-waits are looked for in one program, which spins_at_start_point makes this one.
void note_new_image(void);
void spins_at_start_point(void);
long serve_spin(void);
long serve_slice(void);

// loaded.c

// stop_when_loaded takes where a new program starts. is_loaded tells whether a SIGTRAP came from that stop, and on_loaded then goes on.
void stop_when_loaded(u8 *entry);
bool is_loaded(const struct registers *r);
NORETURN void on_loaded(void);

// glibc.c

typedef void finalizer(void *);
struct final_call { finalizer *function; void *argument; };
// shortest_call returns what stands for a call of one of a file's finalizers.
struct final_call shortest_call(finalizer *function);
// finish_slot takes the stack at the program's entry point, and returns where the loader's part of exit is named, or NULL.
u64 *finish_slot(u64 *stack);

#pragma GCC visibility pop
