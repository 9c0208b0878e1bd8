// Leaves behind every kind of state that it can, and fails on seeing any.
// Its input is argv[1]; argv[0] is a file that start-up leaves open.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

// The exit status names the line, which a signal could not.
#define EXPECT(truth) ((truth) ? (void)0 : _exit(__LINE__))
#define RW (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static volatile int data = 5, bss;
static __thread volatile int tls = 6;
static char big[16 << 20];
static char *kept, *frozen, *sealed, *dropped, *block, *start_brk, folder[4096];
static int own_file;
static struct rlimit files;

static void handle(int sig) { (void)sig; }
static char *map(size_t size, int prot) { return mmap(NULL, size, prot, ANONYMOUS, -1, 0); }

static void fill(char *memory, size_t size, char expected) {
	for (size_t i = 0; i < size; i += 512) EXPECT(((volatile char *)memory)[i] == expected);
	memset(memory, 0x77, size);
	__asm__ volatile("" : : "r"(memory) : "memory");
}

__attribute__((noinline)) static void deep_stack(void) {
	char frame[300000];
	__asm__ volatile("" : "=m"(frame));
	fill(frame, 8192, 0);
}

static void memory(unsigned choice) {
	EXPECT(data++ == 5 && bss++ == 0 && tls++ == 6);
	fill(big + choice * 4099 % 4096 * 4096, 4096, 0);
	deep_stack();
	fill(kept, 8192, 1);
	fill(frozen, 4096, 2), EXPECT(!mprotect(frozen, 4096, PROT_NONE));
	EXPECT(!mprotect(sealed, 4096, RW)), fill(sealed, 4096, 0);
	fill(dropped, 4096, 3), EXPECT(!madvise(dropped, 4096, MADV_DONTNEED) && !*dropped && !munmap(dropped, 4096));
	EXPECT((block = realloc(block, 900000)) != NULL), fill(block, 200000, 4);

	EXPECT(sbrk(0) == start_brk);
	if (choice & 1) fill((char *)sbrk(choice * 512 + 8192) + 4096, choice * 512, 0);
	size_t size = 4096 << choice % 11;
	char *fresh = map(size, RW), *wanted = (char *)0x10000000000;
	fill(fresh, size, 0);
	if (choice & 2) EXPECT(!mprotect(fresh, 4096, PROT_READ));
	else EXPECT((fresh = mremap(fresh, size, 2 * size, MREMAP_MAYMOVE)) != MAP_FAILED && *fresh == 0x77), fill(fresh + size, size, 0);
	if (choice & 4) EXPECT(!munmap(fresh, size));
	EXPECT(mmap(wanted, 4096, RW, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == wanted), fill(wanted, 4096, 0);
}

static void descriptors(void) {
	char text[4096];
	int ends[2];
	EXPECT(read(own_file, text, 3) == 3 && !memcmp(text, "ELF", 3));
	EXPECT(fcntl(own_file, F_GETFD) == 0 && !fcntl(own_file, F_SETFD, FD_CLOEXEC));
	EXPECT(open("/etc/passwd", O_RDONLY) == 5 && read(5, text, 4) == 4 && !memcmp(text, "root", 4));
	EXPECT(dup(5) == 6 && lseek(6, 0, SEEK_CUR) == 4);
	EXPECT(!pipe(ends) && ends[0] == 7 && write(ends[1], "a", 1) == 1 && read(ends[0], text, 9) == 1);
	EXPECT(fcntl(50, F_GETFD) == -1 && errno == EBADF && dup2(1, 50) == 50);
	EXPECT(write(1, "out", 3) == 3 && !close(1) && !close(own_file) && write(1, "out", 3) == -1);
	EXPECT(!strcmp(getcwd(text, sizeof text), folder) && access("passwd", F_OK) == -1);
	EXPECT(!chdir("/etc") && !access("passwd", F_OK) && readdir(opendir(".")));
	EXPECT(umask(0) == 027);
}

static void signals(void) {
	static char stack[65536];
	sigset_t set;
	stack_t old;
	struct itimerval timer;
	struct rlimit limit;
	EXPECT(signal(SIGUSR1, SIG_IGN) == handle && signal(SIGSEGV, handle) == SIG_DFL && !raise(SIGUSR1));
	EXPECT(!sigpending(&set) && !sigismember(&set, SIGUSR2));
	sigaddset(&set, SIGUSR2);
	EXPECT(!sigprocmask(SIG_BLOCK, &set, &set) && !sigismember(&set, SIGUSR2) && !raise(SIGUSR2));
	EXPECT(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old) && old.ss_flags == SS_DISABLE);
	EXPECT(!getitimer(ITIMER_REAL, &timer) && !timer.it_value.tv_sec && !alarm(1000));
	EXPECT(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == files.rlim_cur);
	EXPECT(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, files.rlim_max}));
}

static void floats(void) {
	volatile double zero = 0;
	EXPECT(fegetround() == FE_UPWARD && !fetestexcept(FE_DIVBYZERO) && !fesetround(FE_DOWNWARD));
	zero = 1 / zero;
	__asm__ volatile("fld1; fld1");
}

// Every way of reading the input must give the same bytes.
static unsigned read_input(const char *path) {
	unsigned char first[2], again[2];
	struct stat by_path, by_fd;
	EXPECT(!stat(path, &by_path) && open(path, O_RDONLY) == 4 && !fstat(4, &by_fd));
	EXPECT(by_fd.st_size == by_path.st_size && lseek(4, 0, SEEK_END) == by_fd.st_size);
	if (pread(4, first, 2, 0) != 2) return 0;
	EXPECT(!read(4, again, 1) && !lseek(4, 0, SEEK_SET) && lseek(4, -1, SEEK_CUR) == -1);
	EXPECT(readv(4, (struct iovec[]){{again, 1}, {again + 1, 1}}, 2) == 2 && !memcmp(first, again, 2));
	char *mapped = mmap(NULL, by_fd.st_size, PROT_READ, MAP_PRIVATE, 4, 0);
	EXPECT(!memcmp(mapped, first, 2) && !mapped[by_fd.st_size]);
	return first[0] | first[1] << 8;
}

int main(int argc, char **argv) {
	EXPECT(argc == 2 && (own_file = open(argv[0], O_RDONLY)) == 3 && lseek(own_file, 1, SEEK_SET) == 1);
	memset(kept = malloc(8192), 1, 8192);
	memset(frozen = map(4096, RW), 2, 4096);
	sealed = map(4096, PROT_READ);
	memset(dropped = map(4096, RW), 3, 4096);
	memset(block = malloc(200000), 4, 200000);
	signal(SIGUSR1, handle), umask(027), fesetround(FE_UPWARD), getrlimit(RLIMIT_NOFILE, &files);
	EXPECT(getcwd(folder, sizeof folder));
	start_brk = sbrk(0);

	unsigned choice = read_input(argv[1]);
	memory(choice % 4096), descriptors(), signals(), floats();
	EXPECT(!getenv("LEFT") && !setenv("LEFT", "behind", 1));
	return 0;
}
