// What the checks of threads and processes share.
#pragma once
#include "random.h"

// The C libraries' headers are older than these.
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif

enum { NOBODY = INT_MAX }; // no process has this id

// read_proc leaves a file of a thread's or a process's folder in the buffer, and returns its size.
static inline long read_proc(int id, const char *name) {
	char path[99];
	sprintf(path, "/proc/%d/%s", id, name);
	int fd = open(path, O_RDONLY), size = fd < 0 ? -1 : read(fd, buffer, sizeof buffer - 1);
	if (fd >= 0) close(fd);
	buffer[size < 0 ? 0 : size] = 0;
	return size;
}

// stat_field returns where a field of /proc/ID/stat starts, by its number from 3 on.
static inline const char *stat_field(int id, int number) {
	if (read_proc(id, "stat") < 0) return "?";
	const char *at = strrchr(buffer, ')');
	for (; number > 2; number--) at = strchr(at, ' ') + 1;
	return at;
}

// status_line is a hash of a line of /proc/ID/status.
static inline long status_line(int id, const char *label) {
	const char *line = read_proc(id, "status") < 0 ? NULL : strstr(buffer, label);
	return line ? hash(line, strcspn(line, "\n")) : -1;
}

static inline int asleep(int id) {
	while (*stat_field(id, 3) != 'S') nap(1);
	return id;
}
