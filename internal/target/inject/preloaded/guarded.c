// Placing blocks between guard pages. Each ends its own pages, between unmapped ones, and
// its addresses are never used again, so a bad access faults where it happens. What is
// known of it lies in the ledger, where the tracer finds it by the fault's address.
#include "marks.h"

__attribute__((visibility("default"))) char *getenv(const char *);

enum {
	GAP = 16 * PAGE, // on each side
	// Each live block is a mapping, and the kernel allows a process 65,530.
	MAX_LIVE = 40000,
	// The ledger then takes 200 MiB.
	MAX_BLOCKS = 100000,
	LEDGER_STEP = 64 * PAGE,
};

static u64 arena_end = ABI_HEAP_ARENA_ADDR, ledger_end = ABI_HEAP_LEDGER_ADDR + PAGE;
static u64 live;

static struct abi_heap_block *blocks(void) { return (struct abi_heap_block *)(ledger + 1); }
static u64 first_page(struct abi_heap_block *b) { return b->addr & -PAGE; }
static u64 pages_end(struct abi_heap_block *b) { return b->end - GAP; }
static struct block named(struct abi_heap_block *b) { return (struct block){.addr = b->addr, .size = b->size}; }

// The first malloc can come before constructors, so the mode is read on demand.
static u32 mode(void) {
	static int known = -1;
	if (known < 0) {
		const char *digit = getenv("SPOTFUZZ_HEAP");
		known = digit && *digit ? *digit - '0' : ABI_HEAP_CANARY;
	}
	return known;
}

// The tracer unwinds the copy, and only if there is a finding. The kernel makes
// it, since the stack may end sooner.
static void remember(struct abi_heap_trace *t) {
	__asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
	                 : "=m"(t->pc), "=m"(t->sp), "=m"(t->bp)::"rax");
	u64 to[] = {(u64)t->stack, sizeof t->stack}, from[] = {t->sp, sizeof t->stack};
	long process = sys(getpid), copied = sys(process_vm_readv, process, to, 1, from, 1);
	t->size = copied > 0 ? copied : 0;
}

bool guarded_owns(const void *p) { return (u64)p >= ABI_HEAP_ARENA_ADDR && (u64)p < arena_end; }

void *guarded_allocate(u64 size, u64 align) {
	if (mode() == ABI_HEAP_CANARY || size >> 46 || align >> 46) return NULL;
	if ((u64)ledger != ABI_HEAP_LEDGER_ADDR || ledger->blocks == MAX_BLOCKS || live == MAX_LIVE) return NULL;
	align = mode() == ABI_HEAP_TIGHT && !align ? 1 : max(align, ALIGN);
	struct abi_heap_block *b = blocks() + ledger->blocks;
	if ((u64)(b + 1) > ledger_end) {
		if (!map_at(ledger_end, LEDGER_STEP)) return NULL;
		ledger_end += LEDGER_STEP;
	}
	u64 first = round_up(arena_end + GAP, align), end = first + page_up(size);
	// Unlike map_at, this is refused for a size that the machine could never give, as malloc's own mapping is.
	if (size && (u64)sys(mmap, first, end - first, PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1) != first) return NULL;
	b->addr = align > PAGE ? first : (end - size) & -align;
	b->size = size;
	b->start = arena_end;
	b->end = arena_end = end + GAP;
	set((void *)first, CANARY, b->addr - first);
	set((void *)(b->addr + size), CANARY, end - b->addr - size);
	remember(&b->allocated);
	__atomic_store_n(&ledger->blocks, ledger->blocks + 1, __ATOMIC_RELEASE); // guarded_size takes no lock
	live++;
	return (void *)b->addr;
}

static void inspect_pages(struct abi_heap_block *b) {
	expect(b->addr + b->size, pages_end(b) - b->addr - b->size, CANARY, ABI_EVENT_OVERFLOW, named(b));
	expect(first_page(b), b->addr - first_page(b), CANARY, ABI_EVENT_UNDERFLOW, named(b));
}

static struct abi_heap_block *live_block(struct operation op, void *p) {
	struct abi_heap_block *b = blocks();
	for (u64 count = ledger->blocks; count > 1;) {
		u64 half = count / 2;
		if (b[half].start <= (u64)p) b += half;
		count -= half;
	}
	if (b->addr != (u64)p) misused(op, ABI_EVENT_INVALID_FREE, (u64)p, named(b));
	if (b->freed.pc) misused(op, ABI_EVENT_DOUBLE_FREE, (u64)p, named(b));
	return b;
}

u64 guarded_size(struct operation op, void *p) { return live_block(op, p)->size; }

void guarded_free(struct operation op, void *p) {
	struct abi_heap_block *b = live_block(op, p);
	inspect_pages(b);
	remember(&b->freed);
	sys(munmap, first_page(b), pages_end(b) - first_page(b));
	live--;
}

void inspect_guarded(void) {
	for (u64 i = 0; live && i < ledger->blocks; i++)
		if (!blocks()[i].freed.pc) inspect_pages(&blocks()[i]);
}
