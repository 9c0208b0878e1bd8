// The arguments of a variadic call that remain, laid out as the ABI's va_list.
#pragma once
#include "sys.h"

struct arguments {
	u32 integers_at, vectors_at; // offsets in saved
	const u64 *stacked;
	const u8 *saved;
};

enum { INTEGER_ARGUMENTS = 6, VECTOR_ARGUMENTS = 8 };

// arguments_from starts after the first few of a call's integer registers.
static inline struct arguments arguments_from(const u64 registers[INTEGER_ARGUMENTS], u32 taken, const u64 *stacked) {
	return (struct arguments){8 * taken, 8 * INTEGER_ARGUMENTS, stacked, (const u8 *)registers};
}

static inline u64 next_integer(struct arguments *a) {
	if (a->integers_at >= 8 * INTEGER_ARGUMENTS) return *a->stacked++;
	a->integers_at += 8;
	return *(const u64 *)(a->saved + a->integers_at - 8);
}

static inline void skip_double(struct arguments *a) {
	if (a->vectors_at < 8 * INTEGER_ARGUMENTS + 16 * VECTOR_ARGUMENTS) a->vectors_at += 16;
	else a->stacked++;
}

static inline void skip_long_double(struct arguments *a) { a->stacked = (const u64 *)(((u64)a->stacked + 15) & -16) + 2; }
