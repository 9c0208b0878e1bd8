// Notes the kinds of system call that runs make, so that an input with a new kind is the first to be
// compared with the original. A kind is a call with its command or its flags, or a call with its error.
#pragma once
#include "core.h"

enum { KIND_OF_JUMP = 0xffff }; // out of a fault's handler

static inline void note_kind(u64 kind) {
	u64 bit = (kind + 1) * ABI_PATH_KEY >> (64 - __builtin_ctz(sizeof shared->notes.kinds * 8));
	shared->notes.kinds[bit / 64] |= 1ul << bit % 64;
}

static inline u64 kind_of_call(const struct registers *r) {
	u64 nr = call_number(r);
	switch (nr) {
	case __NR_prctl: case __NR_arch_prctl: case __NR_ptrace: case __NR_setrlimit: return nr | call_argument(r, 0) << 16;
	case __NR_fcntl: case __NR_ioctl: case __NR_futex: case __NR_prlimit64: case __NR_socket: return nr | (u64)(u32)call_argument(r, 1) << 16;
	case __NR_openat: case __NR_madvise: case __NR_lseek: case __NR_setsockopt: case __NR_getsockopt: return nr | (u64)(u32)call_argument(r, 2) << 16;
	case __NR_mmap: case __NR_mremap: return nr | (u64)(u32)call_argument(r, 3) << 16;
	default: return nr;
	}
}

static inline void note_error(u64 nr, long result) {
	if (failed(result) && !is_loading) note_kind(nr | (u64)result << 48);
}
