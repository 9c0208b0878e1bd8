// The simulated kernel's memory, in three pools that differ in what a restore does:
//   - the state (STATE variables, and what allocate gives) is compared and copied back;
//   - bulk holds contents. A saved point's are never written again, so a restore only drops the run's;
//   - the cache is kept.
#include "snapshot.h"

enum {
	STATE_SIZE = 256 << 20,
	BULK_SIZE = 1 << 30,
	CACHE_SIZE = 256 << 20,
	BULK_SIZES = 32, // powers of two
	GRAIN = 64,
	REUSED_SIZES = 48, // in grains; the largest fixed-size block fits
	// Bulk memory past this is given back after a run, since few runs need as much.
	BULK_RESIDENT = 32 << 20,
};

// The linker puts the STATE variables last, and the state's pool follows them.
extern u8 state_start[], state_end[];

struct free_block {
	struct free_block *next;
};

static STATE u64 state_used, bulk_used, saved_bulk_size;
static STATE struct free_block *free_blocks[REUSED_SIZES + 1];
static STATE struct free_block **free_bulk; // by the logarithm of the size

static u64 saved_state_size;
static bool is_shared;

// The cache's own first word says how much of it is used.
#define cache_size (*(u64 *)CACHE_BASE)

static u64 round_up(u64 size) { return (size + GRAIN - 1) & -(u64)GRAIN; }

static bool map_pool(u64 start, u64 size) {
	allow_more(size);
	return !failed(sys(mmap, start, size, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1));
}

bool pools_start(void) {
	u64 variables = page_up(state_end - state_start);
	if (!map_pool((u64)state_start + variables, STATE_SIZE - variables) || !map_pool(BULK_BASE, BULK_SIZE) || !map_pool(CACHE_BASE, CACHE_SIZE)) return false;
	state_used = round_up(state_end - state_start);
	cache_size = GRAIN;
	return true;
}

void *allocate(u64 size) {
	size = round_up(size);
	struct free_block **list = size / GRAIN <= REUSED_SIZES ? &free_blocks[size / GRAIN] : NULL;
	void *block = state_start + state_used;
	if (list && *list) {
		block = *list;
		*list = (*list)->next;
	} else if (size <= STATE_SIZE - state_used) {
		state_used += size;
	} else {
		need_real_kernel();
	}
	zero(block, size);
	return block;
}

static void push(struct free_block **list, void *block) {
	((struct free_block *)block)->next = *list;
	*list = block;
}

void release(void *block, u64 size) {
	u64 grains = round_up(size) / GRAIN;
	if (block && grains && grains <= REUSED_SIZES) push(&free_blocks[grains], block);
}

void *allocate_cached(u64 size) {
	size = (size + 7) & -8ul;
	if (size > CACHE_SIZE - cache_size) need_real_kernel();
	cache_size += size;
	return (u8 *)CACHE_BASE + cache_size - size;
}

struct bytes lasting_copy(struct bytes b) {
	u8 *data = allocate_cached(b.size);
	copy(data, b.data, b.size);
	return (struct bytes){data, b.size, 0};
}

u64 cache_used(void) { return cache_size; }
bool is_cached(const void *block) { return (u64)block - CACHE_BASE < CACHE_SIZE; }

bool bytes_are_borrowed(const struct bytes *b) { return !b->room || (u64)b->data - BULK_BASE < saved_bulk_size; }

void bytes_free(struct bytes *b) {
	if (!bytes_are_borrowed(b)) {
		if (!free_bulk) free_bulk = allocate(BULK_SIZES * sizeof(void *));
		push(&free_bulk[__builtin_ctzl(b->room)], b->data);
	}
	*b = (struct bytes){0};
}

bool bytes_reserve(struct bytes *b, u64 size) {
	enum { LEAST_ROOM = 256 };
	if (size <= b->room && !bytes_are_borrowed(b)) return true;
	size = max(max(size, b->size), LEAST_ROOM);
	if (size > BULK_SIZE) return false;
	u32 log = 64 - __builtin_clzl(size - 1);
	struct bytes grown = {(u8 *)BULK_BASE + bulk_used, b->size, 1ul << log};
	if (free_bulk && free_bulk[log]) {
		grown.data = (u8 *)free_bulk[log];
		free_bulk[log] = free_bulk[log]->next;
	} else if (grown.room <= BULK_SIZE - bulk_used) {
		bulk_used += grown.room;
	} else {
		return false;
	}
	copy(grown.data, b->data, b->size);
	bytes_free(b);
	*b = grown;
	return true;
}

void append_bytes(struct bytes *b, const u8 *more, u64 size) {
	if (!bytes_reserve(b, b->size + size)) need_real_kernel();
	copy(b->data + b->size, more, size);
	b->size += size;
}

void pools_at_start_point(void) {
	// Each fork would copy the page tables of the blocks that start-up has freed.
	for (u32 log = 0; free_bulk && log < BULK_SIZES; log++) {
		for (struct free_block *b = free_bulk[log], *next; b && 1ul << log > 2 * PAGE; b = next) {
			next = b->next;
			sys(madvise, page_up((u64)b), (1ul << log) - PAGE, MADV_DONTNEED);
		}
	}
	free_bulk = NULL;
	saved_bulk_size = bulk_used;
}

bool pools_watch(void) { return map_pool(SAVED_STATE_BASE, STATE_SIZE); }

u64 pools_size(void) { return saved_state_size; }

void pools_save(void) {
	keep(FOR_DROP, (void *)SAVED_STATE_BASE, saved_state_size);
	KEEP(FOR_DROP, saved_state_size);
	free_bulk = NULL;
	saved_bulk_size = bulk_used;
	saved_state_size = page_up(state_used);
	copy((void *)SAVED_STATE_BASE, state_start, saved_state_size);
}

void pools_restore(void) {
	u64 kept = page_up(saved_bulk_size) + BULK_RESIDENT;
	if (bulk_used > kept) sys(madvise, BULK_BASE + kept, page_up(bulk_used - kept), is_shared ? MADV_REMOVE : MADV_DONTNEED);
	for (u64 at = 0; at < saved_state_size; at += PAGE) restore_page(state_start + at, (u8 *)SAVED_STATE_BASE + at, 0);
}

static bool remake(u64 start, u64 size, u64 used, int sharing) {
	long other = sys(mmap, 0, size, PROT_RW, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (failed(other)) return false;
	copy((void *)other, (void *)start, used);
	return !failed(sys(mremap, other, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start));
}

bool share_pools(bool with_children) {
	if (is_shared == with_children) return true;
	is_shared = with_children;
	int sharing = with_children ? MAP_SHARED : MAP_PRIVATE;
	allow_more(BULK_SIZE); // while a pool is mapped twice
	bool done = remake((u64)state_start, STATE_SIZE, state_used, sharing) && remake(BULK_BASE, BULK_SIZE, bulk_used, sharing) &&
		remake(CACHE_BASE, CACHE_SIZE, cache_size, sharing);
	allow_more(-(u64)BULK_SIZE);
	return done;
}
