// Linking translations. QEMU joins two blocks when the first one leaves by a direct
// jump, and a run that does so pays for a copy of the page. So the server takes each
// such way out once. It begins with a jump to the next instruction, which QEMU
// later patches, and then only sets the program counter and returns the block's address.
#include "plugin.h"

#include <string.h>

enum { MAX_EXITS = 1 << 12, LONGEST_BLOCK = 1 << 16, LONGEST_EXIT = 48 };
enum { JUMP = 0xe9, JUMP_SIZE = 5, LEA_SIZE = 7, EXIT_KINDS = 3, INTERRUPTED = 3 };

static const uint8_t *exits[MAX_EXITS];
static size_t exit_count;

static uintptr_t relative_target(const uint8_t *end) {
	int32_t offset;
	memcpy(&offset, end - sizeof offset, sizeof offset);
	return (uintptr_t)end + offset;
}

static bool is_open_jump(const uint8_t *at) { return *at == JUMP && relative_target(at + JUMP_SIZE) == (uintptr_t)at + JUMP_SIZE; }

void chain_note_block(const uint8_t *code, uintptr_t leave) {
	const uint8_t *jump = NULL;
	for (const uint8_t *at = code; at < code + LONGEST_BLOCK; at++) {
		if (is_open_jump(at))
			jump = at;
		if (memcmp(at, "\x48\x8d\x05", 3) != 0 || at[LEA_SIZE] != JUMP || relative_target(at + LEA_SIZE + JUMP_SIZE) != leave) // lea block(%rip), %rax
			continue;
		if ((relative_target(at + LEA_SIZE) & EXIT_KINDS) == INTERRUPTED) // the last in every block
			return;
		if (jump && at - jump < LONGEST_EXIT && exit_count < MAX_EXITS)
			exits[exit_count++] = jump;
		jump = NULL;
	}
}

uintptr_t chain_next_exit(void) {
	while (exit_count)
		if (is_open_jump(exits[--exit_count]))
			return (uintptr_t)exits[exit_count];
	return 0;
}
