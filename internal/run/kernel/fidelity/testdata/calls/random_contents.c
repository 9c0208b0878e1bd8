// Random calls on the descriptors of regular files.
#include "random.h"

#include <sys/sendfile.h>

enum { FIRST_FD = 3, FDS = 6, CLOSE_RANGE = 436, PUNCH = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, DOES_APPEND = 0x10 };

static void transfers(int fd, int other, long size, long at) {
	struct iovec parts[] = {{buffer, size / 2}, {NULL, 0}, {buffer + size / 2, size - size / 2}};
	int count = ONE_OF(int, 3, 3, 3, 0, -1), flags = ONE_OF(int, 0, 0, 2, DOES_APPEND, 1 << 20);
	off_t from = at, to = ONE_OF(int, 0, 5, 9000);
	memset(buffer, 'a' + below(26), size);
	MAYBE(write(fd, buffer, size));
	MAYBE(hash(buffer, read(fd, buffer, size)));
	MAYBE(pwrite(fd, buffer, size, at));
	MAYBE(hash(buffer, pread(fd, buffer, size, at)));
	MAYBE(writev(fd, parts, count));
	MAYBE(hash(buffer, readv(fd, parts, count)));
	MAYBE(syscall(SYS_pwritev, fd, parts, count, at, 0));
	MAYBE(hash(buffer, syscall(SYS_preadv, fd, parts, count, at, 0)));
	MAYBE(syscall(SYS_pwritev2, fd, parts, count, at, 0, flags));
	MAYBE(hash(buffer, syscall(SYS_preadv2, fd, parts, count, at, 0, flags)));
	MAYBE(syscall(SYS_copy_file_range, fd, below(2) && at >= 0 ? &from : NULL, other, below(2) ? &to : NULL, size, !below(9)) * 100000 + from + to);
	MAYBE(ftruncate(fd, at));
}

static long asked(int fd, int command, struct flock lock) {
	return fcntl(fd, command, &lock) ?: lock.l_type + 10 * lock.l_start + 1000 * lock.l_len + 1000000 * (lock.l_pid == -1);
}

static void locks(int fd) {
	struct flock lock = {ONE_OF(int, F_RDLCK, F_WRLCK, F_WRLCK, F_UNLCK, 9), ONE_OF(int, SEEK_SET, SEEK_SET, SEEK_SET, 9), below(9), ONE_OF(int, 0, 1, 3, -2)};
	MAYBE(fcntl(fd, F_SETLK, &lock));
	MAYBE(fcntl(fd, F_OFD_SETLK, &lock));
	MAYBE(asked(fd, F_GETLK, lock));
	MAYBE(lock.l_type == F_UNLCK ? 0 : asked(fd, F_OFD_GETLK, lock)); // older kernels refuse that
	MAYBE(flock(fd, ONE_OF(int, LOCK_SH, LOCK_EX, LOCK_UN) | LOCK_NB));
}

static void content_step(void) {
	int fd = FIRST_FD + below(FDS), other = FIRST_FD + below(FDS);
	long size = ONE_OF(int, 0, 1, 7, 5000), at = ONE_OF(int, 0, 3, 4096, 20000, -1);
	const char *name = ONE_OF(const char *, "old", "new");
	operands("fd=%d,%d size=%ld at=%ld", fd, other, size, at);
	for (int i = 0; i < 3; i++) MAYBE((close(fd), open(name, ONE_OF(int, O_RDWR, O_RDWR, O_RDWR, O_RDONLY, O_WRONLY, 3, O_PATH, O_RDWR | O_APPEND) | O_CREAT, 0644)));
	transfers(fd, other, size, at), locks(fd);
	// Within one file, what sendfile reads depends on how much it has written.
	MAYBE(sendfile(fd, 20, below(2) ? &at : NULL, size) * 100000 + at);
	MAYBE(lseek(fd, at, ONE_OF(int, SEEK_SET, SEEK_CUR, SEEK_END, 9)));
	MAYBE(fallocate(fd, ONE_OF(int, 0, FALLOC_FL_KEEP_SIZE, 1 << 20), at, size));
	MAYBE(contents(name));
	MAYBE(close(dup(fd)));
	MAYBE(syscall(SYS_dup2, fd, other));
	MAYBE(syscall(SYS_dup3, fd, other, ONE_OF(int, 0, O_CLOEXEC, 1)));
	MAYBE(syscall(CLOSE_RANGE, fd, other, ONE_OF(int, 4, 4, 4, 0, 1)));
	MAYBE(fcntl(fd, ONE_OF(int, F_GETFD, F_GETFL, F_GETLEASE, F_GETPIPE_SZ, 999)));
	MAYBE(fcntl(fd, F_SETFL, ONE_OF(int, 0, 0, O_APPEND, O_NONBLOCK, O_ASYNC, O_NOATIME)));
	MAYBE(ioctl(fd, ONE_OF(int, FIONREAD, FIONBIO, FIOASYNC, FIOCLEX, TCGETS), memcpy(buffer, &size, 4)) ?: *(int *)buffer);
	MAYBE(fsync(fd));
	MAYBE(fdatasync(fd));
	MAYBE(syncfs(CLOSED)); // on any other, it would wait for the machine's disk
	MAYBE(readahead(fd, 0, size));
	MAYBE(syscall(SYS_fadvise64, fd, 0, size - 1, below(7)));
	MAYBE(sync_file_range(fd, at, size, ONE_OF(int, 0, 8)));
}

GROUP(random_contents) {
	dup2(open("dir/inner", O_RDONLY), 20);
	draw(1200, content_step);
}

static volatile int oversteps;

static void overstep(int sig) { oversteps++; }

// Only a memfd is on the same file system everywhere.
static void sparse_step(void) {
	int fd = FIRST_FD + below(3), other = FIRST_FD + below(3);
	long size = ONE_OF(int, 1, 7, PAGE, 9000), at = ONE_OF(long, 0, 5, PAGE, 3 * PAGE - 2, 40000, 70000) + (below(12) ? 0 : ONE_OF(long, 2 << 20, 1L << 30, 1L << 40));
	operands("fd=%d,%d size=%ld at=%ld", fd, other, size, at);
	memset(buffer, below(3), size);
	MAYBE(below(3) ? 0 : (close(fd), syscall(SYS_memfd_create, "name", ONE_OF(int, 0, MFD_ALLOW_SEALING, MFD_ALLOW_SEALING, 1 << 20))));
	MAYBE(pwrite(fd, buffer, size, at));
	MAYBE(pwrite(fd, buffer, size, at));
	MAYBE(hash(buffer, pread(fd, buffer, 3 * size, at)));
	MAYBE(ftruncate(fd, at));
	MAYBE(below(3) ? 0 : fallocate(fd, PUNCH, at, size));
	MAYBE(lseek(fd, at, SEEK_DATA));
	MAYBE(lseek(fd, at, SEEK_HOLE));
	MAYBE(fstat(fd, &st) ?: st.st_size * 1000 + st.st_blocks);
	MAYBE(below(4) ? fcntl(fd, F_GET_SEALS) : fcntl(fd, F_ADD_SEALS, ONE_OF(int, F_SEAL_SHRINK, F_SEAL_WRITE, F_SEAL_SEAL, 1 << 20)));
	MAYBE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ONE_OF(rlim_t, RLIM_INFINITY, RLIM_INFINITY, 0, 5000, 1 << 30), RLIM_INFINITY}) ?: oversteps);
}

GROUP(random_sparse_files) {
	handle(SIGXFSZ, overstep, 0);
	for (int i = 0; i < 3; i++) memfd_create("name", MFD_ALLOW_SEALING);
	draw(1200, sparse_step);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
}
