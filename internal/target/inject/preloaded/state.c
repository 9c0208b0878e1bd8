// Setting the preloaded allocator up, and leaving a report for the tracer.
#include "marks.h"

struct allocator the_heap;
u64 the_arena;

// The spare ledger serves where the real one cannot be mapped.
static struct abi_heap_ledger spare;
struct abi_heap_ledger *ledger = &spare;

#pragma GCC visibility push(default)
__attribute__((weak)) void __asan_init(void), __tsan_init(void);
#pragma GCC visibility pop

// Without an arena, blocks come from the C library.
void attach_state(void) {
	// ThreadSanitizer refuses to start if anything is mapped outside a few ranges. One is the first 512 GiB.
	start_arena(the_arena = __tsan_init ? 448ul << 30 : ABI_CHECK_ARENA_ADDR);
	if (!__tsan_init && map_at(ABI_HEAP_LEDGER_ADDR, PAGE)) ledger = (void *)ABI_HEAP_LEDGER_ADDR;
}

// AddressSanitizer's strdup and the like take their blocks from its own allocator.
bool has_other_allocator(void) { return __asan_init; }

void tell(struct operation, u32 event, u64 addr, struct block block) {
	ledger->report = (struct abi_check_report){.event = event, .addr = addr, .block = block.addr, .size = block.size};
	ledger->caller = caller_of(block);
}
