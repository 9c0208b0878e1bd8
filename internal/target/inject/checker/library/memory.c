// The three functions that most overruns go through, for every caller in the process.
#include "../check.h"

#pragma GCC visibility push(default)
__attribute__((weak)) void *dlsym(void *, const char *);
#pragma GCC visibility pop

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((struct operation){NULL, (u64)__builtin_dwarf_cfa()})

// A caller's address may differ from run to run, but its place in its page and the call's own bytes do not.
u32 site_of(struct operation op) {
	u64 resume = ((u64 *)op.stack)[-1];
	return site_at(resume % PAGE ^ (u64)((u32 *)resume)[-1] << 12);
}

// These serve until the C library's own are known, and where there is no dlsym.
static void *plain_move(void *to, const void *from, size_t size) {
	if ((u64)(to - from) >= size) copy(to, from, size);
	else
		while (size--) ((u8 *)to)[size] = ((u8 *)from)[size];
	return to;
}

static void *plain_set(void *to, int byte, size_t size) {
	set(to, byte, size);
	return to;
}

static void *(*next_move)(void *, const void *, size_t) = plain_move;
static void *(*next_set)(void *, int, size_t) = plain_set;
static bool attached;

__attribute__((constructor)) static void find_successors(void) {
	void *next = (void *)-1; // RTLD_NEXT
	attach_state();
	attached = true;
	if (dlsym) next_move = dlsym(next, "memmove"), next_set = dlsym(next, "memset");
}

// is_plain settles a short range, as most are. No run of poison fits between the three bytes.
static bool is_plain(const void *p, size_t size) {
	return size - 1 < 16 && !((*shadow((u64)p) | *shadow((u64)p + size / 2) | *shadow((u64)p + size - 1)) & ~ABI_SHADOW_FRESH);
}

EXPORT void *memmove(void *to, const void *from, size_t size) {
	if (attached && !is_plain(from, size)) check_range(CALLER, (u64)from, size, ABI_ACCESS_READS);
	if (attached && !is_plain(to, size)) check_range(CALLER, (u64)to, size, ABI_ACCESS_WRITES);
	return next_move(to, from, size);
}

// Programs that were linked before glibc 2.14 count on a memcpy that allows overlap.
EXPORT void *memcpy(void *, const void *, size_t) __attribute__((alias("memmove")));

EXPORT void *memset(void *to, int byte, size_t size) {
	if (attached && !is_plain(to, size)) check_range(CALLER, (u64)to, size, ABI_ACCESS_WRITES);
	return next_set(to, byte, size);
}
