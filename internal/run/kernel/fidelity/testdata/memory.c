// Programs whose start-up makes something that their runs then use. With no arguments it lists them, and
// says of each whether its runs may go to the real kernel. A run's exit status, or signal, is what it saw.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, BLOCK = 8 << 20 };

static const char *input_path;

// digit ends start-up. Inputs are a digit and then some padding.
static int digit(void) {
	char c = 0;
	read(open(input_path, O_RDONLY), &c, 1);
	return c - '0';
}

static int sized_file(long size) {
	int fd = open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);
	ftruncate(fd, size);
	return fd;
}

static volatile char *map(int fd, long size, int prot, int flags) { return mmap(NULL, size, prot, flags, fd, 0); }

static int ring(void) {
	int fd = memfd_create("ring", 0);
	ftruncate(fd, PAGE);
	char *ring = mmap(NULL, 2 * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
	for (int i = 0; i < 2; i++) mmap(ring + i * PAGE, PAGE, RW, MAP_SHARED | MAP_FIXED, fd, 0);
	ring[PAGE + 1] += digit();
	return ((volatile char *)ring)[1];
}

static int written_beneath(void) {
	int fd = sized_file(PAGE);
	volatile char *view = map(open("scratch", O_RDONLY), PAGE, PROT_READ, MAP_SHARED);
	char before = *view, c = digit();
	if (c % 2) write(fd, &c, 1);
	return before + *view;
}

static int past_the_end(void) {
	volatile char *view = map(sized_file(PAGE), 2 * PAGE, RW, MAP_SHARED);
	return view[digit() % 2 * PAGE]++;
}

static int child_writes(void) {
	int fd = sized_file(PAGE);
	volatile char *view = map(fd, PAGE, RW, MAP_SHARED);
	char c = digit();
	if (!fork()) _exit(*view += c);
	wait(NULL), pread(fd, &c, 1, 0);
	return c;
}

static int past_the_input(void) { return map(open(input_path, O_RDONLY), 2 * PAGE, PROT_READ, MAP_PRIVATE)[digit() % 2 * PAGE]; }

static int input_cut_short(void) {
	volatile char *view = map(open(input_path, O_RDONLY), PAGE, PROT_READ, MAP_PRIVATE);
	if (digit() % 2) truncate(input_path, 0);
	return *view;
}

static int large_file(void) {
	int fd = sized_file(1L << 33);
	char c = 7;
	pwrite(fd, &c, 1, 1L << 32);
	int d = digit();
	pread(fd, &c, 1, 1L << 32), c += d;
	if (d % 2) pwrite(fd, &c, 1, 1L << 32), pwrite(fd, &c, 1, 0);
	return c + 100 * (lseek(fd, 0, SEEK_DATA) == 0);
}

static int early_limit(void) {
	setrlimit(RLIMIT_AS, &(struct rlimit){100 << 20, 100 << 20});
	void *volatile first = malloc(200 << 20), *volatile second = malloc(60 << 20), *volatile third = malloc(digit() % 2 * 60 << 20);
	return !first + 2 * !second + 4 * !third;
}

static int huge_reservation(void) {
	char *room = mmap(NULL, 1L << 44, PROT_NONE, ANONYMOUS, -1, 0);
	return digit() % 2 ? mmap(room, 1L << 44, RW, ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED : !realloc(malloc(1 << 20), 1L << 44);
}

// It counts the sizes that are refused, from what some machines have to what none has.
static int huge_blocks(void) {
	int way = digit() % 3, refused = 0;
	for (long size = 1L << 32; size < 1L << 47; size *= 2) {
		void *small = malloc(200000), *volatile block = way == 0 ? malloc(size) : way == 1 ? calloc(1, size) : realloc(small, size);
		refused += !block;
		free(block);
	}
	return refused;
}

static int grows_in_place(void) {
	char *early = mmap(NULL, 4 * PAGE, RW, ANONYMOUS, -1, 0), *at = digit() % 2 ? early : mmap(NULL, 4 * PAGE, RW, ANONYMOUS, -1, 0);
	at[0] = at[PAGE] = 1;
	munmap(at + PAGE, 3 * PAGE);
	return mremap(at, PAGE, 3 * PAGE, MREMAP_MAYMOVE) == at ? at[0] + at[PAGE] : 9;
}

static int advised_for_fork(void) {
	volatile char *wiped = map(-1, PAGE, RW, ANONYMOUS), *kept_back = map(-1, PAGE, RW, ANONYMOUS);
	int status;
	madvise((void *)wiped, PAGE, MADV_WIPEONFORK), madvise((void *)kept_back, PAGE, MADV_DONTFORK);
	*wiped = *kept_back = digit();
	if (!fork()) _exit(*wiped + 10 * !!msync((void *)kept_back, PAGE, MS_ASYNC));
	wait(&status);
	return WEXITSTATUS(status) + *wiped + *kept_back;
}

static int short_buffer(void) {
	char *at = mmap(NULL, 2 * PAGE, RW, ANONYMOUS, -1, 0);
	munmap(at + PAGE, PAGE);
	return read(open(input_path, O_RDONLY), at + PAGE - digit() - 1, 100);
}

static volatile int signals;

static void count_signal(int sig) { signals++; }

static int socket_signals(void) {
	int ends[2];
	signal(SIGIO, count_signal), socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	fcntl(ends[0], F_SETOWN, getpid()), fcntl(ends[0], F_SETFL, O_ASYNC);
	for (int i = digit(); i > 0; i--) write(ends[1], "x", 1);
	close(ends[1]);
	return signals;
}

// The table is read at so many places, written at one, and freed. Input 3 reads it again, and 5 has the kernel do so.
static int use_table(int places, int is_emptied) {
	volatile char *table = map(-1, BLOCK, RW, ANONYMOUS);
	for (int i = 0; i < BLOCK; i += PAGE) table[i] = i / PAGE;
	int fd = memfd_create("copy", 0), d = digit(), sum = table[d % 2 * PAGE]++;
	for (int i = 0; i < places; i++) sum += table[(d * 131 + i * 37) * PAGE % BLOCK];
	sum += pwrite(fd, (char *)table + (2000 - d) * PAGE, 1, 1L << 30);
	if (is_emptied) madvise((void *)table, BLOCK, MADV_DONTNEED), sum += table[5 * PAGE]++;
	else if (d != 7) munmap((void *)table, BLOCK);
	if (d == 3) sum += table[0];
	if (d == 5) sum += pwrite(fd, (char *)table + PAGE, 1, 0);
	if (d == 6) sum += *(char *)mmap((char *)table + 9 * PAGE, PAGE, RW, ANONYMOUS | MAP_FIXED, -1, 0);
	return sum & 127;
}

static int freed_table(void) { return use_table(2, 0); }
static int freed_busy_table(void) { return use_table(400, 0); }
static int emptied_table(void) { return use_table(2, 1); }

#define CASE(name, kernel) {#name, #kernel, name}
static const struct { const char *name, *kernel; int (*run)(void); } cases[] = {
	CASE(ring, simulated), CASE(written_beneath, simulated), CASE(past_the_end, simulated), CASE(child_writes, simulated),
	CASE(past_the_input, simulated), CASE(input_cut_short, real), CASE(large_file, simulated), CASE(early_limit, simulated),
	CASE(huge_reservation, simulated), CASE(grows_in_place, simulated), CASE(advised_for_fork, simulated), CASE(short_buffer, real),
	CASE(socket_signals, simulated), CASE(freed_table, simulated), CASE(freed_busy_table, simulated), CASE(emptied_table, simulated),
	CASE(huge_blocks, simulated),
};

int main(int argc, char **argv) {
	input_path = argv[argc - 1];
	for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
		if (argc < 3) printf("%s %s\n", cases[i].name, cases[i].kernel);
		else if (!strcmp(cases[i].name, argv[1])) return cases[i].run();
	}
}
