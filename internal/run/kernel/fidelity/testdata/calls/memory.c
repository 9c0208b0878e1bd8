// Mappings, of files and of nothing, and the heap's end.
#include "calls.h"

enum { RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static sigjmp_buf escape;

static void jump_out(int sig) { siglongjmp(escape, sig); }

// fault_at returns the signal that an access raises, or 0.
static int fault_at(volatile char *at, int writes) {
	handle(SIGSEGV, jump_out, 0), handle(SIGBUS, jump_out, 0);
	int sig = sigsetjmp(escape, 1);
	if (!sig && writes) *at = 1;
	if (!sig) (void)*at;
	return sig;
}

GROUP(mapped_files) {
	int fd = open("old", O_RDWR), reader = open("dir/inner", O_RDONLY);
	OK(mmap(NULL, PAGE, RW, MAP_SHARED, reader, 0)), OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("old", O_WRONLY), 0));
	OK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, CLOSED, 0)), OK(syscall(SYS_mmap, 0, PAGE, PROT_READ, MAP_PRIVATE, fd, 1));
	OK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("dir", O_RDONLY), 0));
	char *private = (char *)OK(mmap(NULL, 2 * PAGE, RW, MAP_PRIVATE, reader, 0));
	R(hash(private, PAGE)), private[0] = '!', R(contents("dir/inner")), R(madvise(private, PAGE, MADV_DONTNEED)), R(private[0]), R(fault_at(private + PAGE, 0));
	char *shared = (char *)OK(mmap(NULL, 2 * PAGE, RW, MAP_SHARED, fd, 0));
	shared[1] = '!', R(contents("old")), R(pwrite(fd, "?", 1, 2)), R(hash(shared, 8)), R(msync(shared, PAGE, MS_SYNC));
	R(ftruncate(fd, 2 * PAGE)), shared[PAGE] = 'x', R(munmap(shared, 2 * PAGE)), R(contents("old"));
	fd = open("new", O_RDWR | O_CREAT, 0600);
	R(ftruncate(fd, 3 * PAGE)), R(pwrite(fd, "text", 4, PAGE));
	char *one = mmap(NULL, PAGE, RW, MAP_SHARED, fd, PAGE), *other = mmap(NULL, 3 * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	R(close(fd)), one[0] = 'n', R(hash(other + PAGE, 4)), R(contents("new")), R(fault_at(other, 1));
	put("small", "written");
	R(hash(mmap(NULL, 7, PROT_READ, MAP_PRIVATE, open("small", O_RDONLY), 0), PAGE));
}

static char data[3 * PAGE] __attribute__((aligned(PAGE))) = {1};

GROUP(memory) {
	OK(mmap(NULL, 0, RW, ANONYMOUS, -1, 0)), OK(mmap(NULL, 1L << 62, RW, ANONYMOUS, -1, 0)), OK(mmap(NULL, PAGE, RW, MAP_ANONYMOUS, -1, 0));
	char *at = mmap(NULL, 4 * PAGE, RW, ANONYMOUS, -1, 0);
	R(hash(at, 4 * PAGE)), memset(at, 7, 4 * PAGE);
	OK(mmap(at, PAGE, RW, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)), R(mmap(at, PAGE, RW, ANONYMOUS | MAP_FIXED, -1, 0) == at), R(at[0]);
	R(munmap(at + 1, PAGE)), R(munmap(at, 0)), R(munmap(at + PAGE, PAGE)), R(fault_at(at + PAGE, 0)), R(at[2 * PAGE]);
	R(mprotect(at, 3 * PAGE, RW)), R(syscall(SYS_mprotect, at + 1, 1, RW)), R(madvise(at + PAGE, PAGE, MADV_DONTNEED)), R(madvise(at, PAGE, 999));
	R(mprotect(at + 2 * PAGE, PAGE, PROT_READ)), R(fault_at(at + 2 * PAGE, 1)), R(read(open("old", O_RDONLY), at + 2 * PAGE, 1));
	R(madvise(at + 3 * PAGE, PAGE, MADV_DONTNEED)), R(at[3 * PAGE]), at[0] = 5;
	OK(mremap(at, PAGE, 4 * PAGE, 0)), OK(mremap(at + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	char *moved = (char *)OK(mremap(at, PAGE, 64 * PAGE, MREMAP_MAYMOVE));
	R(moved[0]), R(moved[63 * PAGE]), R(fault_at(at, 0)), R(mremap(moved, 64 * PAGE, PAGE, 0) == moved), R(fault_at(moved + PAGE, 0));
	R(data[0]), R(data[PAGE]), data[0] = data[PAGE] = 9;
	R(mprotect(data + PAGE, PAGE, PROT_NONE)), R(fault_at(data + PAGE, 0)), R(munmap(data + 2 * PAGE, PAGE)), R(fault_at(data + 2 * PAGE, 0));
	long end = syscall(SYS_brk, 0), top = (end + PAGE - 1) & -PAGE;
	R(syscall(SYS_brk, top + 2 * PAGE) - top), R(*(char *)top), *(char *)top = 3, R(fault_at((char *)top + 2 * PAGE, 0));
	R(syscall(SYS_brk, top) - top), R(fault_at((char *)top, 0)), R(syscall(SYS_brk, top + PAGE) - top), R(*(char *)top), R(syscall(SYS_brk, end) - end);
}

// These change start-up's memory in ways that a snapshot cannot undo.
GROUP(forked_memory) {
	R(data[0]), data[0] = 9, R(madvise(data, PAGE, MADV_DONTNEED)), R(data[0]);
	R(mremap(data, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, data + PAGE) == data + PAGE), R(data[PAGE]), R(fault_at(data, 0));
}
