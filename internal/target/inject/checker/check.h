// The runtime of the checked build. Each module holds a copy of this code, and
// so does the allocator's library. All share one state, at a fixed address.
#pragma once
#include "../allocator/heap.h"
#include "arguments.h"

#pragma GCC visibility push(hidden)

typedef struct abi_check_frame frame;

// The registers in a frame, and the order in which they carry arguments.
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9 };
static inline u64 argument(const frame *f, u32 index) { return f->registers[0x981267 >> 4 * index & 15]; }

enum {
	RED_ZONE = 128,
	HEADER = 32, // of a block; also the least run of poison in the heap
	PENDING_CALLS = 64,
	STACK_COPIES = 64,
};

// A call of input or output, as it was before it lost its registers.
struct call {
	u64 stack; // tells it from others in progress
	u64 registers[INTEGER_ARGUMENTS];
	union {
		struct arguments rest; // after a format
		u64 address_room;      // for a peer's address
	};
};

struct state {
	struct allocator allocator;
	bool pool_first; // the program's own allocator takes a pool before the size
	u32 fill;
	u8 usable; // the shadow of what may be used: 0, or ABI_SHADOW_GAUGED
	// A block that is smaller than setvbuf was told.
	struct block lent;
	bool copies_stacks;
	struct call pending[PENDING_CALLS];
	struct stack_copy { u64 start, size; u32 site; } stack_copies[STACK_COPIES];
};

#define state ((struct state *)ABI_CHECK_STATE_ADDR)
#define heap (&state->allocator)
#define control ((struct abi_check_control *)ABI_CHECK_CONTROL_ADDR)

// An operation is who is asking: the program's registers and its stack pointer.
// The library has no frame.
struct operation {
	frame *frame;
	u64 stack;
};

// operation_of takes how far above the frame's last word the program's stack pointer is.
static inline struct operation operation_of(frame *f, u32 pushed) { return (struct operation){f, (u64)&f->arg + pushed}; }

static inline u32 position_of(u32 rule) { return rule >> ABI_RULE_ARG_SHIFT & 7; }
static inline u64 unit_of(u32 rule) { return 1 << (rule >> ABI_RULE_UNIT_SHIFT & 3); }

// size_of_all is the largest size if it overflows.
static inline u64 size_of_all(u64 count, u64 size) {
	u64 total;
	return __builtin_mul_overflow(count, size, &total) ? -1ul : total;
}

static inline u8 *shadow(u64 addr) { return (u8 *)ABI_CHECK_SHADOW_ADDR + (u32)addr; }
static inline bool in_arena(u64 addr) { return addr - ABI_CHECK_ARENA_ADDR < ABI_CHECK_ARENA_SIZE; }
static inline bool has_zero(u64 word) { return (word - eight_of(1)) & ~word & eight_of(0x80); }

// The library and the modules each have their own site_of.
u32 site_of(struct operation op);
static inline u32 site_at(u64 place) { return place * 0x9e3779b97f4a7c15 >> 32 | 1; }
static inline u8 *noted(u32 site) { return &control->noted[site >> (32 - ABI_CHECK_NOTED_BITS)]; }

// suspect asks for the run's input to be examined, unless the site has done so lately.
static inline void suspect(u32 site) {
	if (*noted(site)) return;
	*noted(site) = 1;
	control->fresh[__atomic_fetch_add(&control->fresh_count, 1, __ATOMIC_RELAXED) % ABI_CHECK_MAX_FRESH] = site;
}

// A stack is taken to reach this far above the stack pointer, as Linux's does by default.
enum { STACK_REACH = 8 << 20 };

static inline bool on_stack(struct operation op, u64 addr) { return addr - (op.stack - RED_ZONE) < STACK_REACH; }

// is_watched reports whether an address can be near a mark of its own.
static inline bool is_watched(struct operation op, u64 addr) {
	return in_arena(addr) || on_stack(op, addr) || (addr >= heap->large_low && addr < heap->large_high);
}

// state.c
void attach_state(void);

// judge.c
// judge ends the run if one byte of an access must not be touched.
void judge(struct operation op, u64 addr, u64 start, u64 width, u32 access);
void describe(u64 start, u64 width, u32 access);
void check_range(struct operation op, u64 addr, u64 size, u32 access);

// gauge.c
// gauge_range has each access to a range come to gauge, if this is the gauged build.
void gauge_range(u64 addr, u64 size);
void gauge_block(u64 data, u64 size);
void gauge(struct operation op, u64 start, u64 size, u32 access);

// frames.c
static inline bool is_canary(u64 addr) { return *(u32 *)(shadow(addr & -8) + 4) == (u32)eight_of(ABI_SHADOW_CANARY); }
void judge_canary(struct operation op, u64 addr, u64 start, u64 width, u32 access);
// restores_stack reports whether a write puts back a part of a stack that was copied away.
bool restores_stack(u64 start, u64 size);
void forget_frames(u64 from, long direction);

// access.c
void on_access(frame *f);
// scan_byte reads one byte of a scan that began at start.
void judge_scanned(struct operation op, u64 start, u64 addr);
static inline u8 scan_byte(struct operation op, u64 start, u64 addr) {
	if (__builtin_expect(*shadow(addr), 0)) judge_scanned(op, start, addr);
	return *(u8 *)addr;
}

// formats.c
void check_printed(struct operation op, u64 format, struct arguments args);
// check_scanned judges what scanf has written for so many conversions.
void check_scanned(struct operation op, u64 format, struct arguments args, int assigned);

// io.c
enum { READS = ABI_ACCESS_READS, WRITES = ABI_ACCESS_WRITES, WROTE = ABI_ACCESS_WRITES | ABI_RULE_AFTER };
void check_io_rule(struct operation op, u32 rule);
// check_wrote_string judges a string that a call has written, with characters of unit bytes.
void check_wrote_string(struct operation op, u64 s, u64 unit);

// strings.c, hooks.c
u64 string_length(struct operation op, u64 s, u64 limit, u64 unit);
u64 scan_string(struct operation op, u64 s, u64 limit, u8 stop);
void check_string_rule(struct operation op, u32 rule);
void check_instruction_rule(struct operation op, u32 rule);
bool run_hook(struct operation op, u32 rule);
const struct abi_module *this_module(void);

#pragma GCC visibility pop
