// Seeded random sequences of calls, over few enough names, descriptors and pages that they collide.
#include "calls.h"

enum { STEPS = 900, FIRST_FD = 3, FDS = 8, PAGES = 12 };

static uint64_t state;

static unsigned below(unsigned limit) {
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

#define ONE_OF(type, ...) ((type[]){__VA_ARGS__})[below(sizeof(type[]){__VA_ARGS__} / sizeof(type))]

// The operands of the present step, which a report shows with the call.
static const char *a, *b;
static int fd, other, flags, size, at;

static void step(long value, int line, const char *call) {
	static char texts[2 * STEPS][160];
	static int count;
	int error = errno;
	snprintf(texts[count], sizeof *texts, "step %d: %.50s a=%s b=%s fd=%d,%d flags=%#o size=%d at=%d", count, call, a, b, fd, other, flags, size, at);
	errno = error;
	record(value, __FILE__, line, texts[count++]);
}
#define STEP(number, call) case number: return step((long)(call), __LINE__, #call)

// A long campaign sets SEED to try other sequences.
static void seed(int group) { state = 1000 * atoi(getenv("SEED") ?: "0") + group; }

static const char *any_name(void) {
	return ONE_OF(const char *, "old", "new", "link", "dir", "empty", "dir/inner", "dir/new", "new/new", "new/old", "link/new", "empty/new", "dir/new/old", "dir/", "new/", "link/", "dir/.", "dir/../old");
}

static int is_file(int descriptor) { return fstat(descriptor, &st) || S_ISREG(st.st_mode); }

static void file_step(void) {
	a = any_name(), b = any_name(), fd = FIRST_FD + below(FDS), other = FIRST_FD + below(FDS), size = ONE_OF(int, 0, 1, 7, 5000), at = ONE_OF(int, 0, 3, 4096);
	flags = below(3) | ONE_OF(int, 0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_DIRECTORY, O_NOFOLLOW) | ONE_OF(int, 0, 0, O_TRUNC, O_APPEND);
	int mode = ONE_OF(int, 0755, 0755, 0755, 0700, 0644, 0500, 0300);
	memset(buffer, 'a' + below(26), size);
	switch (below(23)) {
	case 0: STEP(1, (close(fd), open(a, flags, mode)));
	STEP(2, dup2(fd, other));
	STEP(3, write(fd, buffer, size));
	STEP(4, hash(buffer, read(fd, buffer, size)));
	STEP(5, is_file(fd) ? lseek(fd, at, size % 3) : 0);
	STEP(6, ftruncate(fd, size));
	STEP(7, truncate(a, size));
	case 8: STEP(9, b[strlen(b) - 1] == '/' ? !rename(a, b) : rename(a, b)); // kernels differ in which of two errors comes first
	STEP(10, syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, flags = 1 + size % 2));
	STEP(11, lstat(a, &st) || st.st_uid == geteuid() ? link(a, b) : 0); // a sysctl decides for another's file
	STEP(12, symlink(a = ONE_OF(const char *, "old", "new", "dir", "inner"), b));
	STEP(13, unlink(a));
	STEP(14, mkdir(a, mode));
	STEP(15, rmdir(a));
	STEP(16, chmod(a, flags = mode));
	STEP(17, access(a, flags = mode >> 6));
	STEP(18, contents(a));
	STEP(19, listing(a));
	STEP(20, mode_of(a));
	STEP(21, fstat(fd, &st) ?: S_ISREG(st.st_mode) ? st.st_size * 100 + st.st_nlink : 0);
	STEP(22, flock(fd, flags = ONE_OF(int, LOCK_SH, LOCK_EX, LOCK_UN) | LOCK_NB));
	}
}

// unlock lets the test remove what is left.
static void unlock(const char *path) {
	if (lstat(path, &st) || !S_ISDIR(st.st_mode) || chmod(path, 0700) || chdir(path)) return;
	DIR *dir = opendir(".");
	for (struct dirent *entry; (entry = readdir(dir));)
		if (*entry->d_name != '.') unlock(entry->d_name);
	closedir(dir), chdir("..");
}

GROUP(random_files) {
	seed(1);
	for (int i = 0; i < STEPS; i++) file_step();
	if (!getuid()) {
		const char *all[] = {".", "old", "new", "dir", "empty", "link"};
		for (int i = 0; i < 6; i++) lchown(all[i], 65534, 65534);
		seteuid(65534);
	}
	for (int i = 0; i < STEPS; i++) file_step();
	seteuid(getuid()), unlock(".");
}

static long due_events(int set) {
	struct epoll_event events[32];
	long count = epoll_wait(set, events, 32, 0), sum = 0;
	for (int i = 0; i < count; i++) sum += events[i].events << 2 * events[i].data.fd;
	return count < 0 ? -1 : sum;
}

static void waiting_step(int set) {
	fd = set + 1 + below(FDS), other = set + 1 + below(FDS), size = ONE_OF(int, 1, 8, 8, 8, 100);
	flags = ONE_OF(int, EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT) | ONE_OF(int, 0, 0, EPOLLONESHOT);
	struct pollfd one = {fd, POLLIN | POLLOUT};
	int ends[2];
	memset(buffer, 0, size), buffer[0] = 1 + below(9);
	switch (below(14)) {
	STEP(0, (close(fd), close(other), pipe2(ends, O_NONBLOCK)));
	STEP(1, (close(fd), eventfd(size % 2, EFD_NONBLOCK | (fd & EFD_SEMAPHORE))));
	STEP(2, dup2(fd, other));
	case 3: STEP(4, write(fd, buffer, size));
	case 5: STEP(6, hash(buffer, read(fd, buffer, size)));
	STEP(7, poll(&one, 1, 0) * one.revents);
	case 8: STEP(9, epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){flags, {.fd = fd}}));
	STEP(10, epoll_ctl(set, EPOLL_CTL_MOD, fd, &(struct epoll_event){flags, {.fd = fd}}));
	STEP(11, epoll_ctl(set, EPOLL_CTL_DEL, fd, NULL));
	case 12: STEP(13, due_events(set));
	}
}

GROUP(random_waiting) {
	int set = epoll_create1(0);
	seed(2), handle(SIGPIPE, SIG_IGN, 0);
	for (int i = 0; i < STEPS; i++) waiting_step(set);
}

static char early_pages[PAGES][PAGE] __attribute__((aligned(PAGE)));

__attribute__((constructor)) static void fill_early_pages(void) {
	for (int i = 0; i < PAGES; i += 2) early_pages[i][0] = i + 1;
}

// peek and poke go through the kernel, so that a bad page is an error and not a signal.
static long peek(int file, const char *page) { return pwrite(file, page, 1, 0) < 0 ? -1 : hash(buffer, pread(file, buffer, 1, 0)); }
static long poke(int file, char *page) { return pwrite(file, &state, 1, 0), pread(file, page, 1, 0); }

static void memory_step(int file, char (*pages)[PAGE]) {
	at = below(PAGES - 3), other = below(PAGES - 3), size = (1 + below(3)) * PAGE, flags = ONE_OF(int, PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE);
	switch (below(11)) {
	case 0: STEP(1, mmap(pages[at], size, flags, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages[at]);
	STEP(2, munmap(pages[at], PAGE));
	STEP(3, mprotect(pages[at], size, flags));
	STEP(4, madvise(pages[at], size, MADV_DONTNEED));
	STEP(5, msync(pages[at], size, MS_ASYNC));
	case 6: STEP(7, poke(file, pages[at]));
	case 8: case 9: STEP(10, peek(file, pages[at]));
	}
}

GROUP(random_memory) {
	int file = open("old", O_RDWR);
	seed(3);
	void *late_pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < STEPS; i++) memory_step(file, i % 2 ? early_pages : late_pages);
}
