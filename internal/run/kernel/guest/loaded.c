// Finds where a guest's loader has finished, so that it can then be given its command. See image/own.c.
#include <linux/auxvec.h>

#include "../image/image.h"
#include "guest.h"

// The first code of glibc's loader is this long at most, and keeps this much on the stack around its call.
enum { OPENING = 256, FRAME = 32 };

static u64 first_pc, first_sp, program_entry;
static bool has_gone_deep;

static struct stack_form guests_form(void) { return (struct stack_form){guest_base, processor->word_size, processor->is_big_endian}; }

void await_loading(const u8 *env) {
	first_pc = get_pc(env), first_sp = get_register(env, processor->stack);
	has_gone_deep = false;
	note_first_stack(guests_form(), first_sp);
	program_entry = first_entry(AT_ENTRY) & ~1ul; // that bit chooses Thumb or MIPS16
}

// glibc's loader comes back to its first code before it runs constructors. musl's goes to the program, which runs them.
bool is_loaded_block(const u8 *env, const struct block *b) {
	bool is_deep = first_sp - get_register(env, processor->stack) > FRAME;
	has_gone_deep |= is_deep;
	if (is_deep || (b->pc != program_entry && !(has_gone_deep && b->pc - first_pc < OPENING))) return false;
	note_first_stack(guests_form(), first_sp); // the loader may have changed it
	return true;
}
