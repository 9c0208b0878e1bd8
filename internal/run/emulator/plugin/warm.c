// Keeping translations. What a run translates dies with it, so it lists its
// blocks, and the server has QEMU translate them too, without running them.
//
// The plugin interface cannot ask for that. But on an x86-64 host translated code
// keeps the guest's registers at rbp, and may at any block's start leave through
// an epilogue that makes QEMU look the program counter up afresh. So the server
// sets the counter and returns there, and is called again from the new block.
// If QEMU does not look as expected there are no detours: slower, and still right.
#include "plugin.h"

#include <string.h>
#include <sys/mman.h>

enum { MAX_BLOCKS = 1 << 16, MAX_CHANGES = 64, CLEARS_RAX = 2 };

static struct {
	uint64_t count;
	uint64_t blocks[MAX_BLOCKS];
} *wanted;

static uintptr_t epilogue;
static uint64_t *counter;

// find_epilogue looks at the start of the code buffer, after the prologue.
static uintptr_t find_epilogue(uintptr_t code) {
	const void *buffer = (const void *)region_at(code)->start;
	static const char sets_rbp[] = "\x55\x53\x41\x54\x41\x55\x41\x56\x41\x57\x48\x8b\xef"; // pushes; mov rbp, rdi
	const void *prologue = memmem(buffer, 64, sets_rbp, sizeof sets_rbp - 1);
	return prologue ? (uintptr_t)memmem(prologue, 128, "\x33\xc0\x48\x81\xc4", 5) : 0; // xor eax, eax; add rsp, n
}

// At the first block, the program counter is the only register that holds its address.
void warm_prepare(uintptr_t *frame, uint64_t guest) {
	if (!*option("WARM") || !(epilogue = find_epilogue(frame[1])))
		return;
	uint64_t *registers = (uint64_t *)frame[0];
	for (int i = 0; i < 64 && !counter; i++)
		if (registers[i] == guest)
			counter = &registers[i];
	void *list = mmap(NULL, sizeof *wanted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (counter && list != MAP_FAILED)
		wanted = list;
}

// Code in memory that a run has mapped is not there in the server.
static struct {
	uint64_t start, size;
} changes[MAX_CHANGES];
static size_t change_count;

void warm_note_mapping(uint64_t guest, uint64_t size) {
	size_t i = __atomic_fetch_add(&change_count, 1, __ATOMIC_RELAXED);
	if (i < MAX_CHANGES)
		changes[i].start = guest, changes[i].size = (size + 4095) & -4096;
}

void warm_note_block(uint64_t guest) {
	if (!wanted || change_count > MAX_CHANGES || wanted->count >= MAX_BLOCKS)
		return;
	for (size_t i = 0; i < change_count; i++)
		if (guest - changes[i].start < changes[i].size)
			return;
	uint64_t i = __atomic_fetch_add(&wanted->count, 1, __ATOMIC_RELAXED);
	if (i < MAX_BLOCKS)
		wanted->blocks[i] = guest;
}

void warm_forget(uint64_t guest, uint64_t size) {
	for (uint64_t i = wanted && wanted->count <= MAX_BLOCKS ? wanted->count : 0; i-- > 0;)
		if (wanted->blocks[i] - guest < ((size + 4095) & -4096))
			wanted->blocks[i] = wanted->blocks[--wanted->count];
}

// is_unlinked says that the next block to call is one whose ways out have not been listed.
static bool is_unlinked;

void warm_note_own_block(void) { is_unlinked = true; }

// warm_detour reports whether it has sent QEMU to another block. The first block
// that it is called from is where runs start, and every detour ends there.
bool warm_detour(uintptr_t *frame, uint64_t guest) {
	static uint64_t home, next;
	if (!home)
		home = guest;
	if (!wanted)
		return false;
	if (is_unlinked)
		chain_note_block((const uint8_t *)frame[1], epilogue + CLEARS_RAX);
	is_unlinked = false;
	uintptr_t way_out = chain_next_exit();
	if (way_out) {
		((volatile uintptr_t *)frame)[1] = way_out;
		return true;
	}
	if (next < wanted->count && next < MAX_BLOCKS) {
		*counter = wanted->blocks[next++];
		is_unlinked = true;
	} else {
		wanted->count = next = 0;
		if (guest == home)
			return false;
		*counter = home;
	}
	((volatile uintptr_t *)frame)[1] = epilogue;
	return true;
}
