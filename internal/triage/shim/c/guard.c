// An allocator that puts each block of the plan's size in a slot of its own, between unmapped pages. Other blocks
// lie one after another. Nothing is used twice, so no lock is needed, and a fork cannot come at a bad moment.
#include "shim.h"

enum { ALIGNMENT = 16, PLAIN_ROOM = 64 << 20, GUARDED_ROOM = 128 << 20, LARGE = 1 << 20 };
// QEMU fails a read whose whole buffer is not mapped, so the canary is followed by much more.
enum { CANARY_SIZE = 32, CANARY_BYTE = 0xcb, SLACK = 60 << 10 };
enum { UNUSED, LIVE, FREED };

static u8 *plain, *slots, states[GUARDED_ROOM / 2 / PAGE];
static word plain_used, slots_used, slot_bits;

static NORETURN void report(const char *error) {
	enum { SIGABRT = 6 };
	say("\nspotfuzz-guard: "), say(error);
	for (;;) call(KILL, call(GETPID, 0, 0, 0, 0, 0), SIGABRT, 0, 0, 0), call(EXIT_GROUP, 128 + SIGABRT, 0, 0, 0, 0);
}

// A slot starts with an unmapped page, and so does the next.
static word open_size(void) { return page_up(plan.size + (plan.guard == CANARY ? SLACK : 0)); }
static u8 *open_part(word slot) { return slots + (slot << slot_bits) + PAGE; }
static word slot_count(void) { return GUARDED_ROOM >> slot_bits ?: 1; }
static word slot_of(const u8 *block) { return slots ? (word)(block - slots - PAGE) >> slot_bits : -1ul; }

static u8 *guarded_block(void) {
	word slot = __atomic_fetch_add(&slots_used, 1, __ATOMIC_RELAXED), size = plan.size;
	if (!slots || slot >= slot_count() || call(MPROTECT, (long)open_part(slot), (long)open_size(), PROT_RW, 0, 0)) return 0;
	states[slot] = LIVE;
	u8 *block = open_part(slot);
	if (plan.guard == TIGHT || plan.guard == ALIGNED) block += (open_size() - size) & (plan.guard == TIGHT ? -1ul : -2 * sizeof(word));
	for (word i = 0; plan.guard == CANARY && i < CANARY_SIZE; i++) block[size + i] = CANARY_BYTE;
	return block;
}

static void check_canary(word slot) {
	for (word i = 0; plan.guard == CANARY && i < CANARY_SIZE; i++)
		if (open_part(slot)[plan.size + i] != CANARY_BYTE) report("a block has been written past its end\n");
}

__attribute__((destructor)) static void check_live(void) {
	for (word slot = 0; slot < slots_used && slot < slot_count(); slot++)
		if (states[slot] == LIVE) check_canary(slot);
}

// This lies before any other block. One with a mapping of its own has that.
struct header { u8 *mapping; word mapped, size, check; };
static struct header *header_of(void *block) { return (struct header *)block - 1; }

// The first block is asked for before there are threads.
static void open_heap(void) {
	plain = map(PLAIN_ROOM, PROT_RW);
	for (slot_bits = 13; 1ul << slot_bits < open_size() + PAGE;) slot_bits++;
	slots = map((slot_count() << slot_bits) + PAGE, 0);
}

// All blocks come zeroed.
static void *allocate_aligned(word alignment, word size) {
	if (!slot_bits) open_heap();
	u8 *block = size == plan.size && alignment <= ALIGNMENT ? guarded_block() : 0;
	if (block || size > -1ul / 2 || alignment > LARGE) return block;
	if (alignment < ALIGNMENT) alignment = ALIGNMENT;
	struct header h = {0, sizeof h + alignment + size, size, 0};
	word at = plain && size < LARGE && plain_used < PLAIN_ROOM ? __atomic_fetch_add(&plain_used, h.mapped, __ATOMIC_RELAXED) : PLAIN_ROOM;
	u8 *room = at + h.mapped <= PLAIN_ROOM ? plain + at : (h.mapping = map(h.mapped, PROT_RW));
	if (!room) return 0;
	block = (u8 *)(((word)room + sizeof h + alignment - 1) & -alignment);
	h.check = ~(word)block;
	copy(header_of(block), &h, sizeof h);
	return block;
}

static int is_guarded(void *block) { return block && slot_of(block) < slot_count(); }

// The loader may have blocks from an allocator of its own.
static int is_plain(void *block) { return block && !is_guarded(block) && header_of(block)->check == ~(word)block; }

static word size_of(void *block) { return is_guarded(block) ? plan.size : is_plain(block) ? header_of(block)->size : 0; }

static void release(void *block) {
	if (is_plain(block) && header_of(block)->mapping) return (void)call(MUNMAP, (long)header_of(block)->mapping, (long)header_of(block)->mapped, 0, 0, 0);
	if (!is_guarded(block)) return;
	word slot = slot_of(block);
	if (states[slot] == FREED) report("a block has been freed twice\n");
	check_canary(slot);
	states[slot] = FREED;
	call(MPROTECT, (long)open_part(slot), (long)open_size(), 0, 0, 0);
}

static void *allocate(word size) { return allocate_aligned(ALIGNMENT, size); }
static void *allocate_pages(word size) { return allocate_aligned(PAGE, size); }

static void *allocate_array(word count, word size) { return __builtin_mul_overflow(count, size, &size) ? 0 : allocate(size); }

static void *move(void *old, word size) {
	if (is_guarded(old) && states[slot_of(old)] == FREED) release(old);
	void *block = size || !old ? allocate(size) : 0;
	if (block) copy(block, old, size < size_of(old) ? size : size_of(old));
	if (block || !size) release(old);
	return block;
}

static int allocate_into(void **block, word alignment, word size) {
	enum { ENOMEM = 12 };
	return (*block = allocate_aligned(alignment, size)) ? 0 : ENOMEM;
}

// These are in the order of the plan's.
#define EACH_FUNCTION(f) \
	f(malloc, allocate) f(calloc, allocate_array) f(realloc, move) f(free, release) f(malloc_usable_size, size_of) \
	f(memalign, allocate_aligned) f(aligned_alloc, allocate_aligned) f(posix_memalign, allocate_into)

#define EXPORT(name, ours) __typeof__(ours) name __attribute__((alias(#ours), visibility("default")));
EACH_FUNCTION(EXPORT)
EXPORT(valloc, allocate_pages)

void replace_allocator(void) {
	const u64 *place = plan.allocator;
#define REPLACE(name, ours) divert(*place++, (word)ours);
	EACH_FUNCTION(REPLACE)
}
