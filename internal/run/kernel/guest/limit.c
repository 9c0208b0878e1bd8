// The guest's memory limit. One on address space does not serve: QEMU reserves all of a 32-bit guest's at once, and
// needs room of its own. So what the guest can write to is counted. Package rooted does the same on the real kernel.
#include "guest.h"

void limit_start(void) {
	if (guest->memory_limit) own->data_at_start = count_space().data;
}

// QEMU chooses each of the guest's addresses itself. It opens single pages as the guest writes to its code, and that must not fail.
static u64 size_asked(const struct registers *r) {
	u64 size = call_argument(r, 1);
	switch (call_number(r)) {
	case __NR_mmap: return call_argument(r, 2) & PROT_WRITE && call_argument(r, 3) & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? size : 0;
	case __NR_mprotect: return call_argument(r, 2) & PROT_WRITE && size > PAGE ? size : 0;
	case __NR_mremap: return call_argument(r, 2) - min(call_argument(r, 2), size);
	default: return 0;
	}
}

bool is_over_limit(const struct registers *r) {
	u64 size = guest->memory_limit ? size_asked(r) : 0;
	return size && count_space().data + size > own->data_at_start + guest->memory_limit;
}
