// The shim runs inside a program of another processor, under plain QEMU. See package shim.
#pragma once
#pragma GCC visibility push(hidden)

#include "processor.h"

enum guard { NO_GUARD, TIGHT, ALIGNED, BEFORE, CANARY };

// This is filled in within the file. Package shim has what each part means.
extern struct plan {
	u64 magic, guard, size;
	u64 function, data_arg, size_arg;
	u8 code[8];
	u64 host_entry, libc_start;
	u64 is_static, allocator[8];
} plan;

static inline word page_up(word size) { return (size + PAGE - 1) & -PAGE; }

// shim.c

// map returns 0 if there is no memory.
u8 *map(word size, int protection);
void copy(void *to, const void *from, word size);
void say(const char *text);
// divert makes the function at one of the plan's places jump to a target, and reports whether it could.
int divert(u64 place, word target);

// guard.c

void replace_allocator(void);
