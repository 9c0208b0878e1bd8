// A server in which each message changes some state: its first byte says which, and the next two how.
// After each, all that the program can see goes into a digest, whose bits are edges.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { PAGE = 4096, KEPT = 4, MESSAGE = 3 };

static uint64_t digest, stamp;
static void note(uint64_t value) { digest = (digest ^ digest >> 29 ^ value) * 0x9e3779b97f4a7c15; }

static struct area {
	unsigned char *start;
	size_t size;
	int prot;
} blocks[KEPT], maps[KEPT];
static unsigned char table[40 * PAGE];
static int client, jobs[2], done[2], spare[2];
static volatile int alarms, seen[32];
static __thread int turns;

static void scribble(struct area *a, int how) {
	for (size_t at = how % 3 * PAGE; a->prot & PROT_WRITE && at < a->size; at += (1 + how % 5) * PAGE + a->size / 16 / PAGE * PAGE) a->start[at] += how | 1;
}

static void look(const struct area *a) {
	note((uintptr_t)a->start);
	if (a->start && !a->prot && !(access((char *)a->start, F_OK) && errno == EFAULT)) abort(); // it has been left open
	for (size_t at = 0; a->prot & PROT_READ && at < a->size; at += PAGE) note(a->start[at]);
}

static void grow(struct area *a, size_t size) {
	a->start = realloc(a->start, size);
	for (size_t at = (a->size + PAGE - 1) / PAGE * PAGE; at < size; at += PAGE) a->start[at] = 0;
	a->size = size, a->prot = PROT_READ | PROT_WRITE;
}

static void map(struct area *a, size_t size, int prot, int fd) {
	if (a->start) munmap(a->start, a->size);
	*a = (struct area){size ? mmap(NULL, size, prot, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0) : NULL, size, prot};
}

// The first is anonymous, and the others are files.
static struct area shares[KEPT];
static int share_files[KEPT];

static void use_shared(int which, int how) {
	struct area *a = &shares[which];
	if (a->start && how % 8 == 0) return munmap(a->start, a->size), (void)(a->start = NULL);
	if (which && !share_files[which]) ftruncate(share_files[which] = memfd_create("shared", 0), 3 * PAGE);
	if (!a->start) *a = (struct area){mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | (which ? 0 : MAP_ANONYMOUS), share_files[which], 0), 3 * PAGE, PROT_READ | PROT_WRITE};
	scribble(a, how);
	look(a);
}

static void use_shared_file(int which, unsigned char how) {
	int fd = share_files[which] ?: -1;
	if (how % 3 == 0) pwrite(fd, &how, 1, PAGE);
	if (how % 3 == 1) pread(fd, &how, 1, PAGE), note(how);
	if (how % 3 == 2 && fd >= 0) note(++*(char *)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, PAGE));
}

static void *help(void *) {
	for (unsigned char how; read(jobs[0], &how, 1) == 1 && how % 4; write(done[1], "", 1)) {
		note(++turns + gettid());
		note((uintptr_t)malloc(how * 300));
	}
	write(done[1], "", 1);
	return NULL;
}

static void use_thread(unsigned char how) {
	static pthread_t helper;
	if (!helper) pthread_create(&helper, NULL, help, NULL);
	write(jobs[1], &how, 1);
	read(done[0], &(char){0}, 1);
	if (how % 4 == 0) pthread_join(helper, NULL), helper = 0;
}

static void use_file(const char *name, int how) {
	char text[600];
	struct stat st = {0};
	int fd = open(name, O_RDWR | O_CREAT, 0600);
	memset(text, how, sizeof text);
	if (how % 4 == 0) ftruncate(fd, how);
	else pwrite(fd, text, 2 * how, how / 2);
	for (ssize_t i = 0, got = read(fd, text, sizeof text); i < got; i++) note(text[i]);
	fstat(fd, &st);
	note(st.st_size + st.st_mtim.tv_nsec);
	close(fd);
	if (how % 7 == 0) note(rename(name, how & 8 ? "old" : "new"));
}

static void use_child(int how) {
	int status = 0, pid = fork();
	if (!pid) _exit(++table[how * 100]);
	waitpid(pid, &status, 0);
	note(pid + status);
}

static void obey(int what, int which, int how), show(void);

static void serve_as_twin(void) {
	client = -1;
	for (unsigned char job[2]; read(0, job, 2) == 2; write(0, &digest, 8)) obey("abcdefghm"[job[1] % 9], job[0], job[1] * 5 / 8), show();
	_exit(0);
}

// A twin stays, and changes its own memory when it is asked to. The first has a copy of ours, and the others execute us anew.
static void ask_twin(unsigned char which, unsigned char how) {
	static int ends[KEPT][2];
	int *end = ends[which];
	unsigned char job[2] = {which + how / 8, how};
	if (!*end && !socketpair(AF_UNIX, SOCK_STREAM, 0, end) && !fork()) {
		close(client), dup2(end[1], 0);
		if (which) execl("/proc/self/exe", "steps", "twin", NULL);
		serve_as_twin();
	}
	uint64_t answer = 0;
	struct area guard = {0}; // its contents must outlast the twin's turn
	map(&guard, PAGE, PROT_READ | PROT_WRITE, -1), *guard.start = how | 1, mprotect(guard.start, PAGE, PROT_NONE);
	write(end[0], job, 2), read(end[0], &answer, 8);
	mprotect(guard.start, PAGE, PROT_READ), note(answer + *guard.start), munmap(guard.start, PAGE);
}

static void count_mapped_files(void) {
	static char text[1 << 16];
	int fd = open("/proc/self/maps", O_RDONLY);
	text[read(fd, text, sizeof text - 1)] = 0;
	for (const char *at = text; (at = strchr(at, '/')) && (at = strchr(at, '\n'));) note(1);
	close(fd);
}

static void on_alarm(int) { alarms++; }

static void obey(int what, int which, int how) {
	static const int prots[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE, PROT_READ | PROT_WRITE};
	static const size_t sizes[] = {100, 30000, 100000, 120000, 200000, 700000};
	static void *library;
	struct area *b = &blocks[which % KEPT], *m = &maps[which % KEPT];
	unsigned char bytes[2 * MESSAGE] = {0};
	struct timespec time;
	int fd;
	switch (what) {
	case 'a': grow(b, sizes[how % 6]); scribble(b, how); break;
	case 'b': free(b->start); *b = (struct area){0}; malloc_trim(0); break;
	case 'c': scribble(b, how); scribble(m, how); table[how % 40 * PAGE]++; break;
	case 'd': map(m, how % 12 * PAGE, prots[how / 12 % 4], -1); scribble(m, how); break;
	case 'e': mprotect(m->start, m->size, m->prot = prots[how % 4]); break;
	case 'f': note(madvise(m->start, m->size, MADV_DONTNEED)); break;
	case 'g': fd = open("pages", O_RDONLY); map(m, 3 * PAGE, prots[how % 4], fd); close(fd); break;
	case 'h': use_file((const char *[]){"old", "new", "other"}[which % 3], how); break;
	case 'i': usleep(how * 100); clock_gettime(CLOCK_REALTIME, &time); note(time.tv_nsec + alarms); break;
	case 'j': getrandom(bytes, sizeof bytes, 0); note(bytes[0]); break;
	case 'k': use_thread(how); break;
	case 'l': use_child(how); break;
	case 'm': library = library ? (dlclose(library), NULL) : dlopen("libm.so.6", RTLD_NOW); note((uintptr_t)library); break;
	case 'n': setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, how * 900}}, NULL); break;
	case 'o': how % 2 ? write(spare[1], &how, 1) : read(spare[0], bytes, 1); note(bytes[0]); break;
	case 'p': note(_mm_getcsr()); _MM_SET_ROUNDING_MODE(how % 4 << 13); break;
	case 'q': note(recv(client, bytes, sizeof bytes, MSG_WAITALL)); note(bytes[1] + bytes[4]); break;
	case 'r': close(client); client = -1; break;
	case 's': count_mapped_files(); break;
	case 'y': ask_twin(which, how); break;
	case 'z': for (int i = 0; i < 40; i++) ask_twin(which, how + i); break; // it gets a real process
	case 't': use_shared(which, how); break;
	case 'F': use_shared_file(which, how); break;
	case 'u': if (how % 4 == 0) *(volatile int *)8 = 1; break;
	case 'v': if (how % 4 == 0) sleep(100000); break;
	case 'w': if (b->start && how % 4 == 0) b->start[b->size] = 1; break;
	case 'x': { volatile char *fresh = malloc(8); if (fresh[how % 8] == 7) seen[0]++; break; }
	// No saved point can hide that the processor's counter was read only once.
	case 'S': stamp = __rdtsc(); break;
	case 'T': note(stamp); break;
	}
}

static void show(void) {
	for (int i = 0; i < KEPT; i++) look(&blocks[i]), look(&maps[i]);
	look(&(struct area){table, sizeof table, PROT_READ});
	note((uintptr_t)sbrk(0));
#pragma GCC unroll 32
	for (int bit = 0; bit < 32; bit++)
		if (digest >> (32 + bit) & 1) seen[bit]++;
	if (digest == 0x5eed5eed5eed) abort();
	if (client >= 0) dprintf(client, "%d done\n", 100 + (int)(digest >> 60));
}

int main(int argc, char **) {
	if (argc > 1) serve_as_twin();
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
	pipe(jobs), pipe(done), pipe2(spare, O_NONBLOCK);
	signal(SIGALRM, on_alarm);
	grow(&blocks[0], 700000), grow(&blocks[1], 100000), map(&maps[0], 5 * PAGE, PROT_READ | PROT_WRITE, -1);
	for (int i = 0; i < 2; i++) scribble(&blocks[i], 6), scribble(&maps[i], 6);
	while ((client = accept(listener, NULL, NULL)) >= 0) {
		for (unsigned char m[MESSAGE]; client >= 0 && read(client, m, sizeof m) == sizeof m; show()) obey(m[0], m[1], m[2]);
		if (client >= 0) return digest >> 58;
	}
}
