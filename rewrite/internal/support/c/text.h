// Strings and system calls, for routines that have no C library.
#pragma once
#include "config.h"

enum { SYS_STAT = 4, SYS_GETPID = 39, SYS_READLINK = 89, PATH_MAX = 4096 };

// A wrapper takes the real function in place of a sixth argument.
typedef long function(long, long, long, long, long);

static inline long system_call(long number, const void *a, void *b, long c)
{
	long result;
	__asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return result;
}

// after returns what follows prefix in s, or 0 if s starts otherwise.
static inline const char *after(const char *s, const char *prefix)
{
	while (*prefix)
		if (*s++ != *prefix++)
			return 0;
	return s;
}

static inline const char *next_string(const char *s)
{
	while (*s++) {
	}
	return s;
}

// append copies s to path[at], and returns the new length or PATH_MAX if it does not fit.
static inline long append(char *path, long at, const char *s)
{
	while (at < PATH_MAX && (path[at] = *s++))
		at++;
	return at;
}

static inline int same_file(const char *a, const char *b)
{
	uint64_t first[18], second[18]; // a struct stat starts with the device and the inode
	return !system_call(SYS_STAT, a, first, 0) && !system_call(SYS_STAT, b, second, 0) && first[0] == second[0] && first[1] == second[1];
}
