// The guest's registers, in env. Where they lie depends on QEMU's release, so the first block shows it.
#include "guest.h"

u64 guest_base;
u32 pc_offset, mode_offset;
static int options_offset;

static u64 load_word(const u8 *at) { return processor->word_size == sizeof(u32) ? *(const u32 *)at : *(const u64 *)at; }

static void store_word(u8 *at, u64 value) {
	if (processor->word_size == sizeof(u32)) *(u32 *)at = value;
	else *(u64 *)at = value;
}

// in_order turns a word to the guest's order in memory, or back.
static u64 in_order(u64 word) { return processor->is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * processor->word_size) : word; }

u32 register_offset(u32 number) { return processor->registers + number * processor->word_size; }
u64 get_register(const u8 *env, u32 number) { return load_word(env + register_offset(number)); }
u64 get_pc(const u8 *env) { return load_word(env + pc_offset); }

void set_register(u8 *env, u32 number, u64 value) { store_word(env + register_offset(number), value); }
void set_pc(u8 *env, u64 pc) { store_word(env + pc_offset, pc); }

u64 word_at(const u8 *at) { return in_order(load_word(at)); }

static u8 *on_stack(const u8 *env, u64 offset) { return on_host(get_register(env, processor->stack) + offset); }
static u8 *stack_argument(const u8 *env, u32 number) { return on_stack(env, processor->stack_arguments + (number - processor->argument_count) * processor->word_size); }

u64 get_argument(const u8 *env, u32 number) {
	return number < processor->argument_count ? get_register(env, processor->arguments[number]) : word_at(stack_argument(env, number));
}

void set_argument(u8 *env, u32 number, u64 value) {
	if (number < processor->argument_count) set_register(env, processor->arguments[number], value);
	else store_word(stack_argument(env, number), in_order(value));
}

// The lowest bit of a link chooses Thumb or MIPS16.
u64 get_return(const u8 *env) { return processor->link == ABI_NO_REGISTER ? load_word(on_stack(env, 0)) : get_register(env, processor->link) & ~1ul; }

void set_return(u8 *env, u64 addr) { store_word(processor->link == ABI_NO_REGISTER ? on_stack(env, 0) : env + register_offset(processor->link), addr); }

// find returns the offset of the first word with a value after the registers, or 0.
static u32 find(const u8 *env, u32 value) {
	enum { FARTHEST = 16 << 10 };
	for (u32 at = register_offset(processor->register_count); at < FARTHEST; at += sizeof value)
		if (*(const u32 *)(env + at) == value) return at;
	return 0;
}

// Before env lies the part that is common to all processors. There the options follow the processor's number, 0, and its cluster's,
// -1. After them come a 0, since it is not halted, and within two words a -1, since it has no exception.
static int find_options(const u8 *env, u32 options) {
	enum { FARTHEST = 16 << 10 };
	for (const u32 *at = (const u32 *)env - 4; (const u8 *)at > env - FARTHEST && is_readable(at - 2); at--)
		if (at[0] == options && at[-1] == -1u && at[-2] == 0 && at[1] == 0 && (at[2] == -1u || at[3] == -1u)) return (int)((const u8 *)at - env);
	return 0;
}

bool learn_state(u8 *env, const struct block *first) {
	enum { OWN_MODES = 1 << 30 }; // from here up, a block's mode has bits that MIPS's word has not
	sys(arch_prctl, ARCH_GET_GS, &guest_base);
	pc_offset = find(env, (u32)first->pc);
	mode_offset = processor->has_distant_mode ? find(env, (u32)first->mode % OWN_MODES) : 0;
	options_offset = find_options(env, first->options);
	return pc_offset && get_pc(env) == first->pc && (mode_offset || !processor->has_distant_mode);
}

void get_selector(const u8 *env, struct selector *s) {
	copy(s->near_pc, env + pc_offset, sizeof s->near_pc);
	copy(s->near_mode, env + mode_offset, sizeof s->near_mode);
}

void set_selector(u8 *env, const struct selector *s) {
	copy(env + pc_offset, s->near_pc, sizeof s->near_pc);
	if (mode_offset) copy(env + mode_offset, s->near_mode, sizeof s->near_mode);
}

// QEMU sets one more option, and drops all translations, at the guest's first thread or shared mapping.
// If runs do that, the server does it once for them. Code that is right for threads is right without.
bool adopt_options(u8 *env, u32 options) {
	if (!options_offset) return true;
	u32 *present = (u32 *)(env + options_offset), added = options ^ *present;
	if (!(added & (added - 1)) && !(added & *present)) *present = options;
	return *present == options;
}
