// Executes itself in the ways that its input names, with two bytes for each step. The exit
// code is a digest of all that the children have seen, and their digests' bits are edges.
#define _GNU_SOURCE
#include <stdint.h>
#include <sys/socket.h>

#ifdef VALUE
int value(void) { return VALUE; }

#if defined __x86_64__ && defined __GLIBC__
// The loader calls this, so it shows when the program was really loaded.
static uint64_t stamp;
static uint64_t give_stamp(void) { return stamp; }
static void *choose(void) { return stamp = __builtin_ia32_rdtsc(), give_stamp; }
static uint64_t chosen(void) __attribute__((ifunc("choose")));
uint64_t loaded_at(void) { return chosen(); }
#else
uint64_t loaded_at(void) { return 0; }
#endif

#else
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int value(void);
uint64_t loaded_at(void);

static uint64_t digest;
static char *program;
static volatile int seen[16], uses;

static void note(uint64_t word) { digest = (digest ^ digest >> 29 ^ word) * 0x9e3779b97f4a7c15; }

static void note_text(const char *text) {
	do note(text ? *text : -1);
	while (text && *text++);
}

static int show(void) {
#pragma GCC unroll 16
	for (int bit = 0; bit < 16; bit++)
		if (digest >> (40 + bit) & 1) seen[bit]++;
	return digest >> 57;
}

static void wait_for(int pid) {
	int status = 0;
	waitpid(pid, &status, 0);
	note(status);
}

static void become(const char *role, int how) {
	char word[300] = "";
	memset(word, 'w', how);
	execl(program, how % 8 ? program : "other", role, word, how % 3 ? "more" : NULL, NULL);
	_exit(126);
}

static int start(const char *role, int how) {
	int pid = fork();
	if (!pid) become(role, how);
	return pid;
}

// What only the simulated kernel makes the same each time.
static void note_world(void) {
	struct timespec time;
	uint64_t drawn;
	clock_gettime(CLOCK_REALTIME, &time), getrandom(&drawn, sizeof drawn, 0);
	note(time.tv_nsec + drawn + getpid() + *(char *)getauxval(AT_RANDOM));
	note((uintptr_t)&time + (uintptr_t)malloc(300000) + (uintptr_t)malloc(10));
}

static int child(char **argv) {
	char line[1000];
	clockid_t clock;
	sigset_t blocked;
	struct sigaction action;
	for (char **word = argv + 1; *word; word++) note_text(*word);
	note(!strcmp(argv[0], "other") + 2 * value() + 100 * uses++);
	note_text(getenv("A")), note_text(getenv("C"));
	for (int fd = 20; fd < 23; fd++) note(fcntl(fd, F_GETFD));
	sigaction(SIGUSR1, NULL, &action), sigprocmask(SIG_BLOCK, NULL, &blocked);
	note((action.sa_handler == SIG_IGN) + 2 * sigismember(&blocked, SIGUSR2));
	pthread_getcpuclockid(pthread_self(), &clock); // it is made of the id that the C library has kept
	if (~clock >> 3 != syscall(SYS_gettid)) abort();
	int fd = open("/proc/self/cmdline", O_RDONLY), size = read(fd, line, sizeof line);
	if (size <= 0 || !memmem(line, size, argv[2], strlen(argv[2]))) abort();
	close(fd);
	switch (*argv[1]) {
	case 'w': note_world(); break;
	case 'n': wait_for(start("plain", strlen(argv[2]))); break;
	case 'a': become("plain", 1); break;
	case 'e': for (char c; read(0, &c, 1) == 1; write(0, &c, 1)) note(c), c = digest >> 50; break;
	case 'c': *(volatile int *)8 = 1; break;
	case 'h': pause(); break;
	case 'T': return loaded_at() % 251;
	}
	return show();
}

// The helper stays, beside any other child.
static void ask_helper(char how) {
	static int ends[2];
	if (!*ends && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) && !fork()) dup2(ends[1], 0), become("echo", 1);
	write(ends[0], &how, 1), read(ends[0], &how, 1);
	note(how);
}

static void overwrite(const char *to, const char *from) {
	static char bytes[1 << 20];
	int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_TRUNC);
	write(out, bytes, read(in, bytes, sizeof bytes));
	close(in), close(out);
}

static void obey(int what, int how) {
	char text[4096];
	sigset_t set;
	int pid;
	switch (what) {
	case 'f': wait_for(start("plain", how)); break;
	case 'v': posix_spawn(&pid, program, NULL, NULL, (char *[]){program, "spawned", "", NULL}, environ), wait_for(pid); break;
	case 'n': wait_for(start("nested", how)); break;
	case 'a': wait_for(start("again", how)); break;
	case 'p': ask_helper(how); break;
	case 'e': how % 4 ? sprintf(text, "%*d", how, how), setenv(how % 2 ? "A" : "C", text, 1) : unsetenv("A"); break;
	case 'l': how % 2 ? setenv("LD_LIBRARY_PATH", "second", 1) : unsetenv("LD_LIBRARY_PATH"); break;
	case 'd': chdir(how % 2 ? "first" : ".."); break; // that path is relative
	case 's': signal(SIGUSR1, how % 2 ? SIG_IGN : SIG_DFL); break;
	case 'b': sigemptyset(&set), sigaddset(&set, SIGUSR2), sigprocmask(how % 2 ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL); break;
	case 'o': dup3(1, 20 + how % 3, how & 4 ? O_CLOEXEC : 0); break;
	case 'x': become("plain", how); break;
	case 'W': wait_for(start("world", how)); break;
	case 'R': rename("second/libvalue.so", "first/libvalue.so"); break;
	case 'O': overwrite("second/libvalue.so", "first/libvalue.so"); break;
	case 'C': wait_for(start("crash", how)); break;
	case 'H': wait_for(start("hang", how)); break;
	case 'T': become("T", 1); break;
	}
}

int main(int argc, char **argv) {
	unsigned char step[2];
	program = getenv("PROGRAM");
	if (argc > 1) return child(argv);
	while (read(0, step, sizeof step) == sizeof step) obey(step[0], step[1]);
	return show();
}
#endif
