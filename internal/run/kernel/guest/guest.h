// Programs for other processors. Stock qemu-user runs on this kernel as any program does, and the program
// that it emulates is the guest. Nothing here needs a plugin or a symbol of QEMU's, or decodes a guest's instruction.
//
// QEMU translates the guest a block at a time, into one buffer. It enters that through a prologue at the
// buffer's start, and that is how each block is first entered. So the prologue is diverted to enter (in enter.c), which
//   - gives a new block its probe, in place of the check for an interrupt with which each block opens;
//   - lists what runs have had to translate, and in the server has QEMU translate the same without running it.
//
// dense.h has what makes the fast build's code quick.
//
// QEMU calls its state of the guest's processor env. Between blocks, all of the guest's registers are there.
#pragma once
#include "../arch/stubs.h"
#include "../snapshot/snapshot.h"
#include "../task/task.h"
#include "hooks.h"

#pragma GCC visibility push(hidden)

#define guest (&shared->guest)
#define processor (&guest->processor)
// A guest that the worker's run executes has an account apart from the fuzzer's.
extern struct abi_translations *translations;

#define GUEST_BASE (ABI_AGENT_BASE + 14 * GIB)

// What QEMU takes from a system call as an order to make the guest's call again.
enum { RESTART_CALL = -512 };

// A block of the guest's code, as QEMU has translated it.
struct block {
	u8 *header; // QEMU's TranslationBlock, which lies just before the code
	u8 *code, *body, *end; // the body follows the check for an interrupt, and ends where that leads
	u64 pc, size, instructions;
	u64 code_size; // with what follows the body
	u64 mode;
	u32 options; // QEMU's cflags
	u8 *options_at;
};

// A region is a mapping that holds guest code.
struct region {
	u64 start, end; // in the host's addresses
	u64 place;      // of its start
	bool is_covered;
};

// What belongs to one real process, and is put back with its memory. It lies just before the probes.
struct own {
	u32 previous; // half of the hash of the last covered block
	bool expects_helper;
	bool is_spoiled; // the run has changed code that has a dense copy
	u8 interrupted;  // the offset from env of what each block checks
	int helper;
	u8 *env;          // of the thread that last entered translated code
	u64 departure;    // how a thread last returned from it; see enter.c
	u64 departed_at;  // by the time stamp counter
	u64 granted;      // nanoseconds that have been added to the run's time-out
	struct handled { int sig; const u8 *env; u64 sp; } handled; // a fault; sp is 0 until its handler begins
	u64 after_call;   // where the last block ended, if it was covered
	u64 call_site;    // and its place
	u64 last_call;    // where the last that was a call ended
	u64 first_pc;
	bool was_called;
	u64 data_at_start; // QEMU's own memory
	void *observer;
	u8 *shadow, *buffer;
	u8 *kept_code, *kept_probes; // how far the server has them
	u8 *newest, *next_probe;
	u32 change_count, settled_count, region_count;
	struct change { u64 start, end; } changes[64];
	struct region regions[64];
};

// enter.c

extern struct own *own;
extern u8 *code_buffer;
// epilogue leaves translated code for the block at the guest's program counter.
extern u8 *epilogue;
// note_code_buffer follows the call with which QEMU makes its buffer executable.
void note_code_buffer(u64 start, u64 size);
// hook_prologue takes the fault with which QEMU then first runs code there.
bool hook_prologue(u64 rip);

// block.c

enum {
	CHECK_SIZE = 11,
	LONGEST_BODY = 1 << 16, // QEMU keeps a block's code shorter
	COUNT_OPTIONS = 0x1ff,  // QEMU bounds a block's instructions only to get past one of them
};
// is_new_block reports whether translated code opens with the check as QEMU wrote it.
bool is_new_block(const u8 *code);
// These fail if there is no such block.
bool block_at(u8 *code, struct block *b);
bool block_of(u8 *header, struct block *b);
// guest_code is NULL if the block's instructions lie in no memory.
const u8 *guest_code(const struct block *b);
// checks_landing reports whether a call is the one with which a block may open after a jump through a register.
// That helper changes nothing, and has the block's address from env.
bool checks_landing(const struct block *b, const u8 *call);
// pc_at returns the guest's instruction that one of the host's is made for.
u64 pc_at(const struct block *b, const u8 *instruction);

// state.c

// The part of env that selects a translation.
struct selector {
	u8 near_pc[528];
	u8 near_mode[16]; // MIPS's is followed by the target of a branch, which a block that starts in its delay slot takes for a constant
};
extern u64 guest_base;
// mode_offset is 0 unless the processor has a distant mode.
extern u32 pc_offset, mode_offset;
// learn_state finds the parts of env, at the guest's first block.
bool learn_state(u8 *env, const struct block *first);
void get_selector(const u8 *env, struct selector *s);
void set_selector(u8 *env, const struct selector *s);
// adopt_options makes QEMU translate for threads, if that is how a block's options differ. It reports whether they now agree.
bool adopt_options(u8 *env, u32 options);
u32 register_offset(u32 number);
u64 get_register(const u8 *env, u32 number);
void set_register(u8 *env, u32 number, u64 value);
u64 get_pc(const u8 *env);
void set_pc(u8 *env, u64 pc);
// word_at reads one of the guest's words from its memory.
u64 word_at(const u8 *at);
// These hold as a function begins. Arguments are numbered from 0.
u64 get_argument(const u8 *env, u32 number);
void set_argument(u8 *env, u32 number, u64 value);
u64 get_return(const u8 *env);
void set_return(u8 *env, u64 addr);
static inline u8 *on_host(u64 addr) { return (u8 *)(guest_base + addr); }

// regions.c

// find_vdso comes before the guest's first instruction.
void find_vdso(const u8 *env);
struct region region_of(const struct block *b);
void forget_regions(u64 start, u64 end);
static inline u64 place_of(const struct block *b, const struct region *r) { return r->place + ((u64)on_host(b->pc) - r->start); }
// address_of returns where the guest has a place, or 0.
u64 address_of(u64 place);
// each_map_line visits the lines of /proc/self/maps until one is accepted.
void each_map_line(bool (*accepts)(const char *line));
// hook_in returns a hook of one of some kinds whose code meets a block's, or NULL.
const struct abi_hook *hook_in(const struct block *b, const struct region *r, u32 first_kind, u32 last_kind);

// decode.c

// An instruction of the host's, of the kinds that QEMU generates.
struct instruction {
	u8 *at;
	u32 size;
	u32 opcode; // with 0x0f, 0x0f38 or 0x0f3a above it, also where a VEX prefix implies that
	u8 rex;     // likewise
	u8 vector_prefix; // 0x66, 0xf3, 0xf2 or 0
	u8 vector_size;   // 0 without a VEX or EVEX prefix
	bool has_size_prefix, has_address_prefix, has_segment;
	u8 *operand; // the ModRM byte, or NULL
	u8 *constant; // what follows that operand, to the end
};
struct instruction decode(u8 *at);
#define EACH_INSTRUCTION(i, b) for (struct instruction i = decode((b)->body); i.at < (b)->end; i = decode(i.at + i.size))
static inline u8 *relative_target(u8 *end) { return end + *(int *)(end - sizeof(int)); }
// called_helper returns the function that an instruction calls, or NULL.
void *called_helper(const struct instruction *i);
// jump_target returns where a relative jump leads, whether or not it has a condition, or NULL.
u8 *jump_target(const struct instruction *i);
// passes_env reports whether an instruction copies env's address, as for a helper.
bool passes_env(const struct instruction *i);
// is_look_up knows the "jmp *%rax" that follows the call which looks the next block up.
static inline bool is_look_up(const u8 *code) { return *(const u16 *)code == 0xe0ff; }
// These are the parts of an operand. A group of opcodes has a further one in the place of the first register.
enum { RSP = 4, RBP = 5, NO_BASE = 16 };
static inline u32 first_register(const struct instruction *i) { return (*i->operand >> 3 & 7) | (i->rex & 4) << 1; }
static inline bool has_memory(const struct instruction *i) { return *i->operand >> 6 != 3; }
// second_register is the base of one in memory.
u32 second_register(const struct instruction *i);

// emit.c

enum { PROBE_ROOM = 256 << 20, DENSE_ROOM = 128 << 20, JUMP = 0xe9, CALL = 0xe8 };
#define EMIT(code) emit(code, sizeof(code) - 1)
void emit(const void *code, u32 size);
void emit32(u32 value);
void emit64(u64 value);
// emit_distance ends an instruction whose last field is relative to its end.
void emit_distance(const void *target);
// emit_far_jump spoils rax.
void emit_far_jump(const void *target);
void emit_far_call(const void *target);
// After emit_check, jl is taken if QEMU wants translated code to return.
void emit_check(void);
// emit_moved emits an instruction other than a relative jump, to the same effect.
void emit_moved(const struct instruction *i);
// divert writes a jump or a call.
void divert(u8 *from, u8 opcode, const u8 *to);

// endings.c

void watch_system_call(const struct block *b);
// A fault is the guest's unless QEMU's handler returns from it. The next block is then the start of the guest's handler.
void note_guest_fault(int sig);
void forget_guest_fault(void);
void enter_handler(const u8 *env);

// jumps.c

void speed_up_jumps(const struct block *b);
// keep_jumps follows each of the server's blocks.
void keep_jumps(void);
void forget_jumps(void);

// dense.c, which dense.h explains

void dense_start(void);
void forget_dense(void);
// offer_block is for a block whose probe only counts an edge with a hash. That is negative if it has no probe.
void offer_block(const struct block *b, int hash);
// condense ends each of the server's detours.
void condense(void);
// spoil_dense comes before a call that changes mappings.
void spoil_dense(u64 start, u64 end);
// leave_dense returns the instruction from which to go on in place of an access in dense code, or NULL.
u8 *leave_dense(const u8 *rip);

// printing.c

// decline_guest_print has the guest's own function meet a bad pointer that a shortcut has met. It returns false if none is running.
bool decline_guest_print(struct registers *r);

// copy.c

// copy_body emits a block's body, with what a function emits before each instruction.
void copy_body(const struct block *b, void (*before)(const struct block *, const struct instruction *));
// guest_access returns how many bytes of the guest's memory an instruction reads, or writes if that is negative.
int guest_access(const struct instruction *i);
// emit_address leaves the address of such an access in rax, or its low half.
void emit_address(const struct instruction *i, bool is_whole);
// original_of returns the instruction that an access in a copy stands for, or NULL.
u8 *original_of(u8 *rip);
// Within a copy, two words are pushed, and emit_observation then passes them and a constant to observe. All registers are kept.
extern void (*observe)(u64 constant, u64 last_pushed, u64 first_pushed);
void emit_observation(u64 constant);

// operation.c

enum { ADD = 0, OR = 1, AND = 4, SUB = 5, XOR = 6, CMP = 7, TEST, OTHER };

// An operation on a register, and on another or a constant.
struct operation {
	u32 kind, result, a;
	int b; // -1 for the constant
	long constant;
	u32 log2_width;
};

struct operation operation_of(const struct instruction *i);
// moved_width returns how much of a register an instruction moves to another, as a power of two bytes, or -1.
int moved_width(const struct instruction *i);
bool is_store(const struct instruction *i);
// constant_register returns the register that an instruction gives a constant, or -1.
int constant_register(const struct instruction *i);
// tested_width follows a result through moves and ors to a test for zero, and returns the width that is tested, or -1.
int tested_width(const struct block *b, const struct instruction *from, struct operation made);

// compare.c

void emit_comparing(const struct block *b, const struct region *r);

// floats.c

void find_x87(const u8 *env);
// emit_x86_floats comes before a helper's call. It logs the guest's instruction at code if that compares floats, and reports whether it does.
bool emit_x86_floats(const u8 *code, u64 site);

// cells.c

// emit_marking copies a block that loads the states of a table, and marks them.
void emit_marking(const struct block *b, const struct region *r);
// For a copy that does more, find_cells comes first. Then close_cell is the first thing before each instruction, and open_cell the last.
bool find_cells(const struct block *b, const struct region *r);
void close_cell(void);
void open_cell(const struct block *b, const struct instruction *i);

// check.c

void checks_start(void);
void emit_checking(const struct block *b, const struct region *r);

// heap.c

// The shadow has a byte for each of the guest's, by the low half of its address. It is 0 where access is allowed.
extern u8 *shadow;
// awaited_count is not 0 while a hooked function or a system call is to be seen returning.
extern u32 *awaited_count;
void heap_start(void);
// checked_size is that of the block at an address, or 0.
u64 checked_size(u64 addr);
// is_moving_block is true in the malloc that stands in for a thread's realloc.
bool is_moving_block(const u8 *env);
// at_function begins a hooked function, and reports whether it has sent QEMU elsewhere. at_return begins any block while a return is awaited.
bool at_function(u8 *env, const struct abi_hook *hook, u64 pc);
void at_return(u8 *env, u64 pc);
// resolved_hook returns the hook of the indirect function that has led to an address, or NULL.
const struct abi_hook *resolved_hook(u64 pc);
// may_be_heap is false for most addresses that lie in no block and in no zone.
bool may_be_heap(u64 addr);
// check_access ends the run if an access by an instruction is bad.
void check_access(u8 *env, u64 pc, u64 addr, u64 size, bool writes);
// check_later does that at the thread's next block, for an access by a system call.
void check_later(u64 addr, u64 size, bool writes);

// buffers.c

// check_function begins a function of the C library that reads or writes what its arguments say.
void check_function(u8 *env, const struct abi_hook *hook, u64 pc);
// is_read_ahead reports whether the C library may read a byte that it has no use for.
bool is_read_ahead(u64 addr);

// fault.c

// note_fault tells the fuzzer of the guest's state as it crashes.
void note_fault(const u8 *env);
void note_death(int sig);
// watch_kill has QEMU call that on the real kernel too. It takes the place of QEMU's call of sigaction.
void watch_kill(u8 *near);
NORETURN void abort_guest(u8 *env, u64 pc, struct abi_check_report report);

// limit.c

void limit_start(void);
// is_over_limit reports whether a call of QEMU's would give the guest more memory than it may have.
bool is_over_limit(const struct registers *r);

// order.c

void emit_ordering(u64 place);

// ../failure/guest.c

// allocator_at returns the call whose function a block begins, if faults can name it, or else 0.
u32 allocator_at(const struct block *b, const struct region *r);
void emit_allocator(u32 call, u64 pc);

// probe.c

void probes_start(void);
void probe_block(const struct block *b, const struct region *r);
// skip_time keeps the time since the last probe from counting as an edge's.
void skip_time(void);

// keep.c

bool keeping_start(void);
// These are for the server's blocks.
void remember_block(const struct block *b);
void forget_blocks(void);
// list_translation notes that a run has translated a block, or reached it by a way out of another, and reports whether the server could.
bool list_translation(const u8 *env, const struct block *b, const struct block *from, u32 way_out);
// note_change is for each mapping or protection that a run sets. settle_changes comes before the next block.
void note_change(u64 start, u64 end);
void settle_changes(const struct block *next);
// replay is called at each block while the server translates. It sets env for the next, and returns false after the last.
bool replay(u8 *env, const struct block *b, u64 *departure);

// detour.c

// The server leaves the start point to translate, and comes back.
extern enum detour { AT_HOME, LEAVING, TRANSLATING, RETURNING, ARRIVING } detour;
bool serve_detour_call(void);

// loaded.c

// await_loading comes before the first block, and is_loaded_block then before each new one.
void await_loading(const u8 *env);
bool is_loaded_block(const u8 *env, const struct block *b);

// start.c

// call_kernel makes a system call as QEMU would.
long call_kernel(long nr, long argument);
// first_block comes before the guest's first instruction.
void first_block(u8 *env);
bool is_start_block(const struct block *b, const struct region *r);
bool is_exit_block(const struct block *b, const struct region *r);
void aim_host(u8 *env, const struct block *b, const struct region *r);
// start_runs makes this block the start point. It returns in each run, or with false if the server is to translate.
bool start_runs(u8 *env);

#pragma GCC visibility pop
