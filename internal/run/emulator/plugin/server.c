// AFL's fork server.
#include "plugin.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Runs share the offsets of the files that start-up left open.
enum { FIRST_FD = 3, KEPT_FDS = 64 };
static off_t offsets[KEPT_FDS];

static void reply(uint32_t word) {
	if (write(ABI_AFL_REPLY_FD, &word, sizeof word) != sizeof word)
		_exit(1);
}

void server_greet(void) {
	static bool greeted;
	if (greeted)
		return;
	greeted = true;
	argument_find();
	family_start();
	for (int fd = FIRST_FD; fd < KEPT_FDS; fd++)
		offsets[fd] = lseek(fd, 0, SEEK_CUR);
	reply(ABI_AFL_OPTIONS | ABI_AFL_HAS_MAP_SIZE | (ABI_EMULATOR_EDGES - 1) << 1);
}

// server_fork serves one run. It returns true in the child, and false in the
// server once the child has ended.
bool server_fork(void) {
	uint32_t command;
	if (read(ABI_AFL_COMMAND_FD, &command, sizeof command) != sizeof command)
		_exit(0);
	for (int fd = FIRST_FD; fd < KEPT_FDS; fd++)
		if (offsets[fd] >= 0)
			lseek(fd, offsets[fd], SEEK_SET);
	// The C library's fork would start QEMU's RCU thread again, which only frees memory.
	long child = syscall(SYS_fork);
	if (child == 0) {
		close(ABI_AFL_COMMAND_FD);
		close(ABI_AFL_REPLY_FD);
		argument_fill();
		return true;
	}
	if (child < 0)
		_exit(1);
	reply(child);
	int status;
	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			_exit(1);
	reply(family_end(status));
	return false;
}
