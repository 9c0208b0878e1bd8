// The caller's memory. Each block ends near an unmapped page, so that a library which wants a larger one crashes there and then.
#include "driver.h"

// Most blocks get a slot that start-up has made, since a run then needs no system call.
enum { PAGE = 4096, SLOTS = 24, SLOT_SIZE = 68 << 10, ALIGNMENT = 16, READ_WRITE = 3 };
#ifdef __mips__
enum { MAP_ZEROS = 0xc02 }; // private, anonymous and not reserved
#else
enum { MAP_ZEROS = 0x4022 };
#endif

static u8 *slots[SLOTS];
static u32 slots_used;
// The first few areas, which are all that describe needs to know.
static struct area { word start, size; } areas[2 * SLOTS];
static u32 area_count;

u8 *reserve(word size) {
	size = (size + PAGE - 1) & -PAGE;
	word start = LIBC(mmap, 0, size + PAGE, READ_WRITE, MAP_ZEROS, -1);
	if (start == -1ul || (int)LIBC(mprotect, start + size, PAGE)) return 0;
	if (area_count < COUNT(areas)) areas[area_count++] = (struct area){start, size};
	return (u8 *)start + size;
}

void memory_start(void) {
	LIBC(free, LIBC(malloc, 1)); // or each run would have to make the heap
	for (u32 i = 0; i < SLOTS; i++) slots[i] = reserve(SLOT_SIZE);
}

void *new_block(word size) {
	size = (size + ALIGNMENT - 1) & -ALIGNMENT;
	u8 *end = size <= SLOT_SIZE && slots_used < SLOTS ? slots[slots_used++] : reserve(size);
	return end ? end - size : 0;
}

int is_reserved(word address) {
	for (u32 i = 0; i < area_count; i++)
		if (address - areas[i].start <= areas[i].size) return 1;
	return 0;
}
