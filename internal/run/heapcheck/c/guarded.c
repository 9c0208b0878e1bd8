// The exact layout. Each block ends its own pages, between unmapped ones, and
// its addresses are never used again, so a bad access faults where it happens.
#include "heap.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	GAP = 16 * PAGE, // on each side
	// Each live block is a mapping, and the kernel allows a process 65,530.
	MAX_LIVE = 40000,
	// The ledger then takes 200 MiB.
	MAX_BLOCKS = 100000,
	LEDGER_STEP = 64 * PAGE,
};

static uintptr_t arena_end = ABI_HEAP_ARENA_ADDR, ledger_end = ABI_HEAP_LEDGER_ADDR + PAGE;
static size_t live;

static struct abi_heap_block *blocks(void) { return (struct abi_heap_block *)(ledger() + 1); }
static uintptr_t first_page(struct abi_heap_block *b) { return b->addr & -PAGE; }
static uintptr_t pages_end(struct abi_heap_block *b) { return b->end - GAP; }

static bool map(uintptr_t addr, size_t size) {
	return mmap((void *)addr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (void *)addr;
}

// The tracer unwinds the copy, and only if there is a finding. The kernel makes
// it, since the stack may end sooner.
static void remember(struct abi_heap_trace *t) {
	__asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
	                 : "=m"(t->pc), "=m"(t->sp), "=m"(t->bp)::"rax");
	struct iovec to = {t->stack, sizeof t->stack}, from = {(void *)t->sp, sizeof t->stack};
	long copied = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);
	t->size = copied > 0 ? copied : 0;
}

bool guarded_owns(const void *p) { return (uintptr_t)p >= ABI_HEAP_ARENA_ADDR && (uintptr_t)p < arena_end; }

void *guarded_allocate(size_t size, size_t align) {
	struct abi_heap_ledger *l = ledger();
	if ((uintptr_t)l != ABI_HEAP_LEDGER_ADDR || l->blocks == MAX_BLOCKS || live == MAX_LIVE)
		return NULL;
	struct abi_heap_block *b = blocks() + l->blocks;
	if ((uintptr_t)(b + 1) > ledger_end) {
		if (!map(ledger_end, LEDGER_STEP))
			return NULL;
		ledger_end += LEDGER_STEP;
	}
	uintptr_t first = round_up(arena_end + GAP, align), end = first + round_up(size, PAGE);
	if (size && !map(first, end - first))
		return NULL;
	b->addr = align > PAGE ? first : (end - size) & -align;
	b->size = size;
	b->start = arena_end;
	b->end = arena_end = end + GAP;
	memset((void *)first, CANARY, b->addr - first);
	memset((void *)(b->addr + size), CANARY, end - b->addr - size);
	remember(&b->allocated);
	l->blocks++;
	live++;
	return (void *)b->addr;
}

static void check(struct abi_heap_block *b) {
	const uint8_t *p = (const uint8_t *)b->addr, *damage;
	if ((damage = first_unlike(p + b->size, pages_end(b) - b->addr - b->size, CANARY)))
		misuse(ABI_HEAP_OVERFLOW, damage, p, b->size, 0);
	if ((damage = first_unlike((const uint8_t *)first_page(b), b->addr - first_page(b), CANARY)))
		misuse(ABI_HEAP_UNDERFLOW, damage, p, b->size, 0);
}

static struct abi_heap_block *live_block(void *p) {
	struct abi_heap_block *b = blocks();
	for (size_t count = ledger()->blocks; count > 1;) {
		size_t half = count / 2;
		if (b[half].start <= (uintptr_t)p)
			b += half;
		count -= half;
	}
	if (b->addr != (uintptr_t)p)
		misuse(ABI_HEAP_INVALID_FREE, p, (void *)b->addr, b->size, 0);
	if (b->freed.pc)
		misuse(ABI_HEAP_DOUBLE_FREE, p, p, b->size, 0);
	return b;
}

size_t guarded_size(void *p) { return live_block(p)->size; }

void guarded_free(void *p) {
	struct abi_heap_block *b = live_block(p);
	check(b);
	remember(&b->freed);
	munmap((void *)first_page(b), pages_end(b) - first_page(b));
	live--;
}

void guarded_check_all(void) {
	for (size_t i = 0; live && i < ledger()->blocks; i++)
		if (!blocks()[i].freed.pc)
			check(&blocks()[i]);
}
