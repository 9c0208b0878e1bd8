// Random calls on a few pages: start-up's, a run's own, and those of a file.
#include "random.h"

enum { PAGES = 12, RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, WIPE_ON_FORK = 18, POPULATE_READ = 22, POPULATE_WRITE = 23, MSEAL = 462 };

typedef char page[PAGE];
static page early[PAGES] __attribute__((aligned(PAGE))), sealed __attribute__((aligned(PAGE))), *late;
static int probe, file, reader;

__attribute__((constructor)) static void fill_early_pages(void) {
	mmap(early, sizeof early, RW, ANONYMOUS | MAP_FIXED, -1, 0);
	for (int i = 0; i < PAGES; i += 2) early[i][0] = i + 1;
}

// peek and poke go through the kernel, so that a bad page is an error and not a signal.
static long peek(const char *at) { return pwrite(probe, at, 1, 0) < 0 ? -1 : hash(buffer, pread(probe, buffer, 1, 0)); }
static long poke(char *at) { return pwrite(probe, &(char){1 + below(255)}, 1, 0), pread(probe, at, 1, 0); }
static long is_at(void *got, void *wanted) { return got == MAP_FAILED ? -1 : got == wanted; }

static void common_calls(char *at, long size, int prot) {
	MAYBE(munmap(at + !below(9), PAGE));
	MAYBE(syscall(SYS_mprotect, at, size, below(9) ? prot : 0x100));
	MAYBE(msync(at, size, ONE_OF(int, MS_ASYNC, MS_INVALIDATE, MS_ASYNC | MS_SYNC)));
	for (int i = 0; i < 2; i++) {
		MAYBE(poke(at));
		MAYBE(peek(at));
	}
}

// Which neighbours the real kernel has joined is its own affair, so only single pages are moved.
static void memory_step(void) {
	page *pages = below(2) ? early : late;
	char *at = pages[below(PAGES - 3)], *other = pages[below(PAGES - 3)], resident;
	long size = (1 + below(3)) * PAGE;
	int prot = ONE_OF(int, PROT_NONE, PROT_READ, RW, RW), advice = ONE_OF(int, MADV_DONTNEED, MADV_DONTNEED, MADV_NORMAL, MADV_REMOVE, WIPE_ON_FORK, POPULATE_READ, POPULATE_WRITE, 77);
	operands("%s at=%ld other=%ld size=%ld prot=%d advice=%d", pages == early ? "early" : "late", (at - *pages) / PAGE, (other - *pages) / PAGE, size, prot, advice);
	common_calls(at, size, prot);
	MAYBE(is_at(mmap(at, size, prot, ANONYMOUS | MAP_FIXED, -1, 0), at));
	MAYBE(is_at(mmap(at, size, prot, ONE_OF(int, ANONYMOUS | MAP_FIXED, ANONYMOUS | MAP_FIXED_NOREPLACE, MAP_ANONYMOUS | MAP_FIXED), -1, 0), at));
	MAYBE(madvise(at, size, advice));
	MAYBE(is_at((void *)syscall(SYS_mremap, at, PAGE, size, 0), at));
	MAYBE(is_at((void *)syscall(SYS_mremap, at, PAGE, ONE_OF(int, PAGE, 2 * PAGE, 0), ONE_OF(int, MREMAP_MAYMOVE | MREMAP_FIXED, MREMAP_MAYMOVE | MREMAP_FIXED, MREMAP_FIXED), other), other));
	MAYBE(poke(at) < 0 ? 0 : mincore(at + !below(9), 1, &resident) ?: resident & 1);
	MAYBE(syscall(SYS_mlock, at + 5, size));
	MAYBE(syscall(SYS_mlock2, at, size, below(3)));
	MAYBE(syscall(SYS_munlock, at, size));
	MAYBE(syscall(SYS_mlockall, ONE_OF(int, 0, MCL_FUTURE, 4, 8)));
	MAYBE(syscall(SYS_munlockall));
	MAYBE(syscall(MSEAL, SELDOM(char *, sealed, sealed + 1, (char *)PAGE), PAGE, SELDOM(long, 0, 1)));
}

GROUP(random_memory) {
	probe = open("old", O_RDWR);
	late = mmap(NULL, PAGES * PAGE, RW, ANONYMOUS, -1, 0);
	draw(1500, memory_step);
	munlockall();
}

static void mapping_step(void) {
	char *at = late[below(PAGES - 3)];
	long size = (1 + below(3)) * PAGE, offset = below(4) * PAGE;
	int prot = ONE_OF(int, PROT_READ, RW, RW), fd = below(4) ? file : reader, type = ONE_OF(int, MAP_SHARED, MAP_SHARED, MAP_PRIVATE, MAP_SHARED | MAP_ANONYMOUS);
	operands("at=%ld size=%ld offset=%ld prot=%d fd=%d type=%#x", (at - *late) / PAGE, size, offset, prot, fd, type);
	common_calls(at, size, prot);
	for (int i = 0; i < 2; i++) MAYBE(is_at(mmap(at, size, prot, type | MAP_FIXED, fd, offset), at));
	MAYBE(madvise(at, size, ONE_OF(int, MADV_DONTNEED, MADV_DONTNEED, MADV_REMOVE)));
	MAYBE(pwrite(file, &(char){1 + below(255)}, 1, offset));
	MAYBE(hash(buffer, pread(file, buffer, 1, offset)));
	MAYBE(ftruncate(file, offset + size));
	MAYBE(below(5) ? 0 : status_of(CHILD(_exit(poke(at) < 0))));
}

GROUP(random_mapped_files) {
	probe = open("old", O_RDWR), file = memfd_create("file", 0), reader = open("/proc/self/fd/4", O_RDONLY);
	late = mmap(NULL, PAGES * PAGE, RW, ANONYMOUS, -1, 0);
	draw(1200, mapping_step);
	munmap(late, PAGES * PAGE);
}

// The program's own limits are far above what it has, and far below what it asks for.
static void limit_step(void) {
	static char *held;
	static long held_size;
	long size = ONE_OF(long, PAGE, 1 << 20, 300 << 20, 600 << 20, 1L << 45), end = syscall(SYS_brk, 0);
	int prot = ONE_OF(int, PROT_NONE, RW, RW), flags = ONE_OF(int, ANONYMOUS, ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS);
	char *got;
	operands("size=%ld prot=%d flags=%#x held=%ld", size, prot, flags, held_size);
	MAYBE(setrlimit(ONE_OF(int, RLIMIT_AS, RLIMIT_DATA), &(struct rlimit){ONE_OF(rlim_t, 200 << 20, 500 << 20, RLIM_INFINITY), RLIM_INFINITY}));
	MAYBE((got = mmap(NULL, size >> 45 && !prot ? PAGE : size, prot, flags, -1, 0)) == MAP_FAILED ? -1 : munmap(got, size >> 45 && !prot ? PAGE : size));
	MAYBE((munmap(held, held_size), held_size = (held = mmap(NULL, size, RW, ANONYMOUS, -1, 0)) == MAP_FAILED ? 0 : size));
	MAYBE(!held_size ? 0 : (got = mremap(held, held_size, size, MREMAP_MAYMOVE)) == MAP_FAILED ? -1 : (held = got, held_size = size));
	MAYBE((got = mmap(NULL, size %= 1L << 45, PROT_NONE, ANONYMOUS, -1, 0)) == MAP_FAILED ? -1 : mprotect(got, size, RW) + munmap(got, size));
	MAYBE((syscall(SYS_brk, end + size) - end) + (syscall(SYS_brk, end) - end));
}

GROUP(random_memory_limits) {
	draw(240, limit_step);
	setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}), setrlimit(RLIMIT_DATA, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
}
