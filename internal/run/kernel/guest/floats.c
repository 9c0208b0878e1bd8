// Logs x86's comparisons of floats, whose helpers are not passed the numbers: SSE's get two pointers, and the x87's use its stack in env.
#include "compares.h"
#include "guest.h"

#define compare_log ((struct abi_compare_log *)COUNTERS_BASE)

struct extended { u64 fraction; u16 exponent; } __attribute__((aligned(16))); // with the sign
struct x87 { u32 top; u16 status, control; u8 is_empty[8]; };
static u32 x87_offset;

// It is known by the state in which a program starts.
void find_x87(const u8 *env) {
	enum { FARTHEST = 4096 };
	static const struct x87 first = {0, 0, 0x37f, {1, 1, 1, 1, 1, 1, 1, 1}};
	for (u32 at = 0; !x87_offset && at < FARTHEST; at += sizeof(u32))
		if (same_bytes(env + at, &first, sizeof first)) x87_offset = at;
}

// narrowed cuts a number to a format with so many bits of exponent and fraction. One that is out of its range becomes 0.
static u64 narrowed(struct extended x, u32 exponent_bits, u32 fraction_bits) {
	enum { BIAS = 0x3fff };
	u64 exponent = (x.exponent & 0x7fff) - BIAS + (1ul << (exponent_bits - 1)) - 1;
	if (exponent >> exponent_bits) return 0;
	return ((u64)(x.exponent >> 15) << exponent_bits | exponent) << fraction_bits | x.fraction << 1 >> (64 - fraction_bits);
}

// The site has room for the width. Two numbers that were loaded as floats are logged as those.
static void compared_on_stack(const u8 *env, u64, u64, u64 site, u32 other) {
	const struct x87 *state = (void *)(env + x87_offset);
	const struct extended *stack = (void *)(((u64)(state + 1) + sizeof *stack - 1) & -sizeof *stack);
	struct extended a = stack[state->top % 8], b = stack[(state->top + other) % 8];
	if ((a.fraction | b.fraction) << 24) log_compare(compare_log, site >> 32, site | 3, narrowed(a, 11, 52), narrowed(b, 11, 52));
	else log_compare(compare_log, site >> 32, site | 2, narrowed(a, 8, 23), narrowed(b, 8, 23));
}

static void compared_in_vectors(const u8 *, const u64 *a, const u64 *b, u64 site, u32 is_double) {
	log_compare(compare_log, site >> 32, site | (2 + is_double), is_double ? *a : (u32)*a, is_double ? *b : (u32)*b);
}

// Before a call, only its arguments are in use.
static bool emit_logging(const void *function, u64 site, u32 detail) {
	EMIT("\x57\x56\x52\x51\x48\x89\xef"); // push the helper's four arguments; mov %rbp, %rdi
	EMIT("\x48\xb9"), emit64(site);       // movabs $site, %rcx
	EMIT("\x41\xb8"), emit32(detail);     // mov $detail, %r8d
	emit_far_call(function);
	EMIT("\x59\x5a\x5e\x5f");
	return true;
}

bool emit_x86_floats(const u8 *code, u64 site) {
	if ((u64)code % PAGE > PAGE - 4 && !is_readable(code + 4)) return false;
	u32 opcode = code[0] << 8 | (code[1] & 0xf8), both = code[0] << 8 | code[1];
	bool pops_two = both == 0xdae9 || both == 0xded9;
	bool is_x87 = opcode == 0xdbe8 || opcode == 0xdbf0 || opcode == 0xdfe8 || opcode == 0xdff0 || opcode == 0xdde0 || opcode == 0xdde8 || opcode == 0xd8d0 || opcode == 0xd8d8;
	if (is_x87 || pops_two) return x87_offset && emit_logging(compared_on_stack, site, code[1] & 7);
	if (code[0] == 0xc5) return code[2] >> 1 == 0x2e >> 1 && emit_logging(compared_in_vectors, site, code[1] & 1); // vcomisd and the like
	bool is_double = *code == 0x66;
	code += is_double;
	code += processor->word_size == sizeof(u64) && (*code & 0xf0) == 0x40;
	return code[0] == 0x0f && code[1] >> 1 == 0x2e >> 1 && emit_logging(compared_in_vectors, site, is_double);
}
