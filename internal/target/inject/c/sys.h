// System calls and memory helpers for code that has no libc.
#pragma once
#include <asm/errno.h>
#include <asm/prctl.h>
#include <asm/signal.h>
#include <asm/stat.h>
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <linux/prctl.h>
#include <stdbool.h>
#include <stddef.h>

#include "abi.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#define PAGE ((u64)ABI_PAGE_SIZE)
#define PROT_RW (PROT_READ | PROT_WRITE)
#define MAP_ZEROS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define NORETURN __attribute__((noreturn))

static inline long syscall6(long nr, long a, long b, long c, long d, long e, long f) {
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall" : "+a"(nr) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
	return nr;
}

// sys(name, ...) returns the result, or an errno negated.
#define sys(name, ...) SYS_ARGS(__NR_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_ARGS(nr, a, b, c, d, e, f, ...) syscall6(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool failed(long result) { return (u64)result > -4096ul; }
static inline u64 page_down(u64 addr) { return addr & -PAGE; }
static inline u64 page_up(u64 addr) { return page_down(addr + PAGE - 1); }
static inline u64 min(u64 a, u64 b) { return a < b ? a : b; }
static inline u64 max(u64 a, u64 b) { return a > b ? a : b; }

static inline NORETURN void quit(int code) {
	for (;;) sys(exit_group, code);
}

static inline void copy(void *to, const void *from, u64 size) {
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void zero(void *to, u64 size) {
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
}

// write_code changes read-only code in this process alone.
static inline bool write_code(u8 *to, const void *from, u64 size) {
	u64 start = page_down((u64)to), length = page_up((u64)to + size) - start;
	if (sys(mprotect, start, length, PROT_RW | PROT_EXEC)) return false;
	copy(to, from, size);
	sys(mprotect, start, length, PROT_READ | PROT_EXEC);
	return true;
}

// bias_of returns what a module adds to its own addresses.
static inline u64 bias_of(const struct abi_module *m) { return (u64)m - m->self; }

// window_size is how much of a map a module counts in: 0 if it has no counters, or if they do not fit.
static inline u64 window_size(const struct abi_module *m, u64 map_size) { return m->first_edge + page_up(m->probed) <= page_up(map_size) ? page_up(m->probed) : 0; }

// map_window puts that part of a map in the place of the module's counters. With an old size of 0, mremap makes a second view of shared pages.
static inline long map_window(const struct abi_module *m, u64 map) {
	return sys(mremap, map + m->first_edge, 0, page_up(m->probed), MREMAP_MAYMOVE | MREMAP_FIXED, bias_of(m) + m->window);
}

// segment_size returns the size of a System V segment, or 0.
static inline u64 segment_size(long id) {
	enum { IPC_STAT = 2 };
	struct { u8 permissions[48]; u64 size; u8 rest[56]; } status;
	status.size = 0;
	sys(shmctl, id, IPC_STAT, &status);
	return status.size;
}
