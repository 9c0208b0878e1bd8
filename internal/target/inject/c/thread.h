// What a fork server must know about threads. It forks without libc's help.
#pragma once
#include <linux/sched.h>

#include "sys.h"

// has_threads reports whether there are other threads, which a fork would lose.
static inline bool has_threads(void) {
	struct stat tasks;
	tasks.st_nlink = 0;
	sys(stat, "/proc/self/task", &tasks);
	return tasks.st_nlink > 3; // one link for each thread, and two more
}

// cached_tid finds libc's copy of the thread's id in the first size bytes of the
// thread block, or returns NULL. Left stale, it would aim a child's raise at the server.
static inline int *cached_tid(u64 size) {
	int *block = NULL, tid = sys(gettid);
	sys(arch_prctl, ARCH_GET_FS, &block);
	for (u64 i = 0; block && i < size / sizeof(int); i++) {
		u8 resident;
		if ((u64)&block[i] % PAGE == 0 && sys(mincore, &block[i], PAGE, &resident)) break;
		if (block[i] == tid) return &block[i];
	}
	return NULL;
}

// How far into the thread block each libc keeps the id.
enum { MUSL_TID_LIMIT = 0x40, GLIBC_TID_LIMIT = 0x300 };

// fork_with_tid forks, and keeps the child's cached id, if any, up to date.
static inline long fork_with_tid(int exit_signal, int *tid) {
	return sys(clone, exit_signal | (tid ? CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID : 0), 0, 0, tid);
}
