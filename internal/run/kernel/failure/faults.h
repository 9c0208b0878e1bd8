// What the files of this folder share.
#pragma once
#include "../task/task.h"
#include "failure.h"
#include "failures.h"

#pragma GCC visibility push(hidden)

#define failures (&shared->failures)

// The program's memory is ours. Inside a call, a bad address ends that with EFAULT.
static inline u64 peek(u64 addr, u32 size) { return size == 1 ? *(u8 *)addr : size == 2 ? *(u16 *)addr : size == 4 ? *(u32 *)addr : *(u64 *)addr; }

// It is hooked as an allocator is, with an index that no call has.
enum { MAIN = COUNT(failures->calls) - 1 };

// One call of the program's.
struct attempt {
	u32 call, situation;
	struct site site;
	u32 context;
	bool stops; // set by judge, for ABI_STOP_AT_NEXT
};

// faults.c

extern struct loads loads;
extern bool is_listing;
// is_watched reports whether a call is to be judged.
bool is_watched(u32 call);
// judge counts a call, and returns the rule by which it is to fail, or NULL.
const struct abi_failure_rule *judge(struct attempt *a);

// calls.c

void hook_allocators(void);
// growth returns ABI_GROWS unless realloc is to free a block, or has room in it. That is known only of glibc's, whose header is given.
u32 growth(u64 size, u64 header, u32 word_size);

// guest.c

// guest_site is for an address in a guest's code.
struct site guest_site(u64 addr);
// guest_call_site is for its current system call.
struct site guest_call_site(void);
// stop_in_call ends its run there, as a crash.
NORETURN void stop_in_call(void);

#pragma GCC visibility pop
