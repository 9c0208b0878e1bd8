// Each group makes system calls, and records what they return. The real kernel's
// records are the right ones, so a check needs no expected value, but it must give
// the same on every run, on a busy machine, and on any file system.
#pragma once
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// R records a value, or minus errno in place of -1, and returns the value.
#define R(value) record((long)(value), __FILE__, __LINE__, #value)
// OK records only whether a call failed, and why, for a result that varies.
#define OK(call) ({ long result_ = (long)(call); record(result_ == -1 ? -1 : 0, __FILE__, __LINE__, #call); result_; })
long record(long value, const char *file, int line, const char *text);

// GROUP defines a group of checks. The linker gathers them in one section.
struct group {
	const char *name;
	void (*run)(void);
};
#define GROUP(name) \
	static void group_##name(void); \
	__attribute__((used, section("groups"), aligned(16))) static const struct group entry_##name = {#name, group_##name}; \
	static void group_##name(void)

#define BAD ((void *)8) // an address that is never mapped
#define CLOSED 99       // a descriptor that is never open
enum { MS = 1000000, PAGE = 4096, MAX_RECORDS = 8192 };

extern char buffer[1 << 17];
extern struct stat st;

long hash(const void *data, long size);
// contents is a hash of all that a file holds, or -1.
long contents(const char *path);
// put makes a file that holds a text.
void put(const char *path, const char *text);
// listing is a hash of a folder's names and types, in any order, or -1.
long listing(const char *path);
// mode_of, size_of and links_of do not follow a link. They return -1 if there is no such file.
long mode_of(const char *path);
long size_of(const char *path);
long links_of(const char *path);
long nanos(clockid_t clock);
void nap(int ms);
void handle(int sig, void (*handler)(int), int flags);
void mask(int how, int sig);
pthread_t spawn(void *(*work)(void *), void *arg);
long join(pthread_t thread);
// status_of waits for a child. It leaves out the flag for a core dump.
long status_of(pid_t child);
// CHILD runs statements in a new process, which then exits with 0.
#define CHILD(...) ({ pid_t pid_ = fork(); if (!pid_) { __VA_ARGS__; _exit(0); } pid_; })
// tick sends SIGALRM every few milliseconds, or stops that. One that comes too early to interrupt a call does no harm.
void tick(int on);
