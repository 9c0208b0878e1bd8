// Seeded random sequences of calls, over few enough names, descriptors and pages that they collide.
#include "random.h"

enum { STEPS = 900, FIRST_FD = 3, FDS = 8, PAGES = 12 };

static const char *a, *b;
static int fd, other, flags, size, at;

static const char *any_name(void) {
	return ONE_OF(const char *, "old", "new", "link", "dir", "empty", "dir/inner", "dir/new", "new/new", "new/old", "link/new", "empty/new", "dir/new/old", "dir/", "new/", "link/", "dir/.", "dir/../old");
}

static int is_file(int descriptor) { return fstat(descriptor, &st) || S_ISREG(st.st_mode); }

static void file_step(void) {
	a = any_name(), b = any_name(), fd = FIRST_FD + below(FDS), other = FIRST_FD + below(FDS), size = ONE_OF(int, 0, 1, 7, 5000), at = ONE_OF(int, 0, 3, 4096);
	flags = below(3) | ONE_OF(int, 0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_DIRECTORY, O_NOFOLLOW) | ONE_OF(int, 0, 0, O_TRUNC, O_APPEND);
	int mode = ONE_OF(int, 0755, 0755, 0755, 0700, 0644, 0500, 0300);
	memset(buffer, 'a' + below(26), size);
	operands("a=%s b=%s fd=%d,%d flags=%#o size=%d at=%d", a, b, fd, other, flags, size, at);
	MAYBE((close(fd), open(a, flags, mode)));
	MAYBE(dup2(fd, other));
	MAYBE(write(fd, buffer, size));
	MAYBE(hash(buffer, read(fd, buffer, size)));
	MAYBE(is_file(fd) ? lseek(fd, at, size % 3) : 0);
	MAYBE(ftruncate(fd, size));
	MAYBE(truncate(a, size));
	MAYBE(b[strlen(b) - 1] == '/' ? !rename(a, b) : rename(a, b)); // kernels differ in which of two errors comes first
	MAYBE(syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, flags = 1 + size % 2));
	MAYBE(lstat(a, &st) || st.st_uid == geteuid() ? link(a, b) : 0); // a sysctl decides for another's file
	MAYBE(symlink(a = ONE_OF(const char *, "old", "new", "dir", "inner"), b));
	MAYBE(unlink(a));
	MAYBE(mkdir(a, mode));
	MAYBE(rmdir(a));
	MAYBE(chmod(a, flags = mode));
	MAYBE(access(a, flags = mode >> 6));
	MAYBE(contents(a));
	MAYBE(listing(a));
	MAYBE(mode_of(a));
	MAYBE(fstat(fd, &st) ?: S_ISREG(st.st_mode) ? st.st_size * 100 + st.st_nlink : 0);
	MAYBE(flock(fd, flags = ONE_OF(int, LOCK_SH, LOCK_EX, LOCK_UN) | LOCK_NB));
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
	draw(STEPS, file_step);
	if (!getuid()) {
		const char *all[] = {".", "old", "new", "dir", "empty", "link"};
		for (int i = 0; i < 6; i++) lchown(all[i], 65534, 65534);
		seteuid(65534);
	}
	draw(STEPS, file_step);
	seteuid(getuid()), unlock(".");
}

static long due_events(int set) {
	struct epoll_event events[32];
	long count = epoll_wait(set, events, 32, 0), sum = 0;
	for (int i = 0; i < count; i++) sum += events[i].events << 2 * events[i].data.fd;
	return count < 0 ? -1 : sum;
}

static int set;

static void waiting_step(void) {
	fd = set + 1 + below(FDS), other = set + 1 + below(FDS), size = ONE_OF(int, 1, 8, 8, 8, 100);
	flags = ONE_OF(int, EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT) | ONE_OF(int, 0, 0, EPOLLONESHOT);
	struct pollfd one = {fd, POLLIN | POLLOUT};
	int ends[2];
	memset(buffer, 0, size), buffer[0] = 1 + below(9);
	operands("a=%s b=%s fd=%d,%d flags=%#o size=%d at=%d", a, b, fd, other, flags, size, at);
	MAYBE((close(fd), close(other), pipe2(ends, O_NONBLOCK)));
	MAYBE((close(fd), eventfd(size % 2, EFD_NONBLOCK | (fd & EFD_SEMAPHORE))));
	MAYBE(dup2(fd, other));
	MAYBE(write(fd, buffer, size));
	MAYBE(hash(buffer, read(fd, buffer, size)));
	MAYBE(poll(&one, 1, 0) * one.revents);
	MAYBE(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){flags, {.fd = fd}}));
	MAYBE(epoll_ctl(set, EPOLL_CTL_MOD, fd, &(struct epoll_event){flags, {.fd = fd}}));
	MAYBE(epoll_ctl(set, EPOLL_CTL_DEL, fd, NULL));
	MAYBE(due_events(set));
}

GROUP(random_waiting) {
	set = epoll_create1(0);
	handle(SIGPIPE, SIG_IGN, 0);
	draw(STEPS, waiting_step);
}

static char early_pages[PAGES][PAGE] __attribute__((aligned(PAGE)));

__attribute__((constructor)) static void fill_early_pages(void) {
	for (int i = 0; i < PAGES; i += 2) early_pages[i][0] = i + 1;
}

// peek and poke go through the kernel, so that a bad page is an error and not a signal.
static long peek(int file, const char *page) { return pwrite(file, page, 1, 0) < 0 ? -1 : hash(buffer, pread(file, buffer, 1, 0)); }
static long poke(int file, char *page) { return pwrite(file, &(char){below(256)}, 1, 0), pread(file, page, 1, 0); }

static int file;
static void *late_pages;

static void memory_step(void) {
	char(*pages)[PAGE] = below(2) ? early_pages : late_pages;
	at = below(PAGES - 3), other = below(PAGES - 3), size = (1 + below(3)) * PAGE, flags = ONE_OF(int, PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE);
	operands("a=%s b=%s fd=%d,%d flags=%#o size=%d at=%d", a, b, fd, other, flags, size, at);
	MAYBE(mmap(pages[at], size, flags, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages[at]);
	MAYBE(munmap(pages[at], PAGE));
	MAYBE(mprotect(pages[at], size, flags));
	MAYBE(madvise(pages[at], size, MADV_DONTNEED));
	MAYBE(msync(pages[at], size, MS_ASYNC));
	MAYBE(poke(file, pages[at]));
	MAYBE(peek(file, pages[at]));
}

GROUP(random_memory) {
	file = open("old", O_RDWR);
	late_pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	draw(STEPS, memory_step);
}
