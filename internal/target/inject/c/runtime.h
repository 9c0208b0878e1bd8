// The runtime that every rewritten module holds a copy of.
#pragma once
#include "sys.h"

#pragma GCC visibility push(hidden)

// The rewriter fills this in.
extern const struct abi_module spot_module;

// The log of the timed or comparison build; NULL unless the program is being fuzzed.
extern void *spot_log;

// timed_attach prepares the timed probe, once spot_log is set.
void timed_attach(void);

// afl_serve is AFL's fork server. It returns in each child, or at once if no fuzzer listens.
void afl_serve(char **argv, char **envp, int commands);

#pragma GCC visibility pop

// A signal handler or a cancellation may unwind from inside a probe, so these describe the stack.
#define PUSH(what) "	push " what "\n.cfi_adjust_cfa_offset 8\n"
#define POP(what) "	pop " what "\n.cfi_adjust_cfa_offset -8\n"
