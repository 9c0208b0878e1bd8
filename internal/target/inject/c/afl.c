// AFL's fork server, at the program's entry point.
#include "runtime.h"
#include "thread.h"

static bool send(int fd, u32 word) { return sys(write, fd, &word, sizeof word) == sizeof word; }

void afl_serve(char **argv, char **envp, int commands) {
	int replies = commands + 1;
	u32 size = min(spot_module.map_size, ABI_AFL_MAX_MAP);
	if (!send(replies, ABI_AFL_OPTIONS | ABI_AFL_HAS_MAP_SIZE | (size - 1) << 1)) return;
	// A library's constructor may have started threads. Then each child starts afresh.
	bool afresh = has_threads();
	int *tid = cached_tid(GLIBC_TID_LIMIT);
	for (u32 word; sys(read, commands, &word, sizeof word) == sizeof word;) {
		long child = fork_with_tid(SIGCHLD, tid);
		if (child == 0) {
			sys(close, commands);
			sys(close, replies);
			if (!afresh) return;
			sys(execve, "/proc/self/exe", argv, envp);
			quit(127);
		}
		if (failed(child) || !send(replies, child)) break;
		while (sys(wait4, child, &word) == -EINTR) {}
		if (!send(replies, word)) break;
	}
	quit(0);
}
