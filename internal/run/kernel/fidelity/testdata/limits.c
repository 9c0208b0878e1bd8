// Meets one of the simulated kernel's limits, or takes one of its slower paths. The input's first byte says which.
// The exit status is the errno that it got, unless a comment says otherwise.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WRONG_COUNT = 200 };

static void *idle(void *unused) {
	for (;;) pause();
}

static int at(long count, long expected, int error) { return count == expected ? error : WRONG_COUNT; }

static int threads(void) {
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	int count = 1, error;
	while (!(error = pthread_create(&thread, &small, idle, NULL))) count++;
	return at(count, 1024, error);
}

static int processes(void) {
	int count = 1;
	for (pid_t pid; (pid = vfork()) >= 0; count++)
		if (!pid) _exit(0);
	return at(count, 1024, errno);
}

// 0 if it could make them all.
static int names(void) {
	char name[16];
	if (mkdir("many", 0700) || chdir("many")) return WRONG_COUNT;
	for (int count = 0; count < 70000; count++)
		if (sprintf(name, "%d", count), close(open(name, O_WRONLY | O_CREAT, 0600))) return 1;
	return 0;
}

static int descriptors(void) {
	int last = 0;
	for (int fd; (fd = dup(0)) >= 0;) last = fd;
	return at(last, sysconf(_SC_OPEN_MAX) - 1, errno);
}

// 0 if it could make them all.
static int mappings(void) {
	for (int i = 0; i < 20000; i++) {
		char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (page == MAP_FAILED || *page) return 1;
		if (i % 100 == 0) *page = 1;
	}
	return 0;
}

// 0 if it finds no System V object: neither the fuzzer's segments, nor what the last run left.
static int objects(void) {
	enum { KEY = 77, NEW = IPC_CREAT | IPC_EXCL | 0600 };
	struct shm_info use;
	if (shmctl(0, SHM_INFO, (void *)&use) || use.used_ids) return WRONG_COUNT;
	return shmget(KEY, 1, NEW) < 0 || semget(KEY, 1, NEW) < 0 || msgget(KEY, NEW) < 0 ? errno : 0;
}

int main(void) {
	switch (getchar()) {
	case 't': return threads();
	case 'p': return processes();
	case 'n': return names();
	case 'd': return descriptors();
	case 'm': return mappings();
	case 'o': return objects();
	case 's': return sleep(59);
	case 'S': return sleep(61);
	case 'w': return pause();
	case 'r': return syscall(SYS_sysfs, 0) < 0 ? errno : 0;
	}
}
