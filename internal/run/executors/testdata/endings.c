// Ends in the way that the input's first byte names.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *volatile null;
static sigjmp_buf recovery;
static char *page;

static void leave(int sig) { (void)!write(2, "crash\n", 6), exit(sig); }
static void jump(int sig) { siglongjmp(recovery, sig); }
static void repair(int sig) { (void)sig, mprotect(page, 4096, PROT_READ | PROT_WRITE); }
static void *in_thread(void *value) { return value; }
static void *signal_main(void *main) { return pthread_kill((pthread_t)main, SIGUSR2), NULL; }

static int recurse(volatile char *above) {
	volatile char frame[256] = {above[0]};
	return recurse(frame) + frame[1];
}

int main(int argc, char **argv) {
	signal(SIGFPE, leave); // before the start point
	pid_t first_pid = getpid();
	char text[64] = {0};
	FILE *in = argc > 1 ? fopen(argv[1], "rb") : stdin;
	if (!in) return 99;
	volatile int size = fread(text, 1, sizeof text - 1, in), zero = 0;
	switch (text[0]) {
	case 'x': return size;
	case 's': *null = 1; break;
	case 'a': abort();
	case 'h': for (;;) zero++;
	case 'o': return recurse(text);
	case 'd': return size / zero;
	case 'l': signal(SIGSEGV, leave), *null = 1; break;
	case 'j':
		signal(SIGSEGV, jump);
		if (!sigsetjmp(recovery, 1)) *null = 1;
		return 5;
	case 'r':
		page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		signal(SIGSEGV, repair);
		return *(volatile char *)page = 6;
	case 'u': // use after free, of a block that has its own mapping
		page = malloc(200000);
		free(page);
		return *(volatile char *)page;
	case 'b': return ((volatile char *)sbrk(0))[8192];
	case 'm': return (page = malloc(300 << 20)) && !(*(volatile char *)page = 0) ? 7 : 8;
	case 'e': return read(open("/dev/zero", O_RDONLY), null, 1) == -1 ? 9 : 0;
	case 'w': // writes over the worker's memory
		for (page = (char *)0x200000040000; ; page += 8) *(volatile long *)page = -1;
	case 'W': // and over what it shares with the executor
		memset((char *)0x200040000000, 0xff, 4096);
		return 10;
	case 'k': kill(0, SIGKILL); pause(); break;
	case 'i': kill(first_pid, SIGUSR1); break;
	case 'I': {
		pthread_t thread;
		pthread_create(&thread, NULL, signal_main, (void *)pthread_self()), pthread_join(thread, NULL);
		break;
	}
	case 'c': return system("exit 15") >> 8;
	case 'G': return syscall(SYS_arch_prctl, 0x1001 /* ARCH_SET_GS */, 4096) + 17;
	case 'g': return argc > 1 && unlink(argv[1]) ? 0 : 11;
	case 't': {
		pthread_t thread;
		void *value;
		pthread_create(&thread, NULL, in_thread, (void *)12), pthread_join(thread, &value);
		return (long)value;
	}
	case 'f': {
		int status;
		if (!fork()) _exit(13);
		wait(&status);
		return WEXITSTATUS(status);
	}
	case 'p': { // leaves a process behind, which holds a lock on the program's own file
		if (flock(open(argv[0], O_RDONLY), LOCK_EX | LOCK_NB)) return 0;
		if (!fork()) pause();
		return 14;
	}
	}
	return 0;
}
