// Opening, reading and writing. The working folder starts with the files "old"
// and "dir/inner", the empty folder "empty", and "link", which leads to "old".
#include "calls.h"

#include <sys/sendfile.h>

GROUP(open) {
	R(open("none", O_RDONLY));
	R(open("", O_RDONLY));
	R(open(BAD, O_RDONLY));
	R(open("none/new", O_WRONLY | O_CREAT, 0600));
	R(open("old/new", O_WRONLY | O_CREAT, 0600));
	R(open("old/", O_RDONLY));
	R(open("new/", O_WRONLY | O_CREAT, 0600));
	R(open("old/", O_WRONLY | O_CREAT, 0600));
	R(open("old", O_RDONLY | O_DIRECTORY));
	R(open("old", O_WRONLY | O_CREAT | O_EXCL, 0600));
	R(open("dir", O_WRONLY));
	R(open("dir", O_RDONLY | O_CREAT, 0600));
	R(open("link", O_RDONLY | O_NOFOLLOW));
	R(open("link", O_WRONLY | O_CREAT | O_EXCL, 0600));
	memset(buffer, 'n', 256), buffer[256] = 0;
	R(open(buffer, O_WRONLY | O_CREAT, 0600));
	R(open(buffer + 1, O_WRONLY | O_CREAT, 0600));
	memset(buffer, '/', PATH_MAX), buffer[PATH_MAX] = 0;
	R(open(buffer, O_RDONLY));
	R(open("new", O_RDWR | O_CREAT | O_EXCL, 0777)), R(mode_of("new"));
	R(open("new", O_RDWR | O_CREAT | O_EXCL, 0777));
	R(open("new", O_RDWR | O_CREAT, 0)), R(mode_of("new"));
	R(umask(077)), R(creat("private", 0666)), R(mode_of("private")), R(umask(022));
	R(open("old", O_WRONLY | O_TRUNC)), R(size_of("old")), R(contents("link"));
	R(contents("./dir/../dir//inner"));
	R(symlink("made", "dangling")), R(open("dangling", O_WRONLY | O_CREAT, 0600)), R(mode_of("made"));
	R(symlink("loop", "loop")), R(open("loop", O_RDONLY));
	int fd = R(open("link", O_PATH | O_NOFOLLOW));
	R(read(fd, buffer, 1)), R(fstat(fd, &st)), R(st.st_mode), R(readlinkat(fd, "", buffer, 99));
	R(listing("."));
}

GROUP(read_write) {
	int fd = R(open("new", O_RDWR | O_CREAT, 0600));
	R(write(fd, "0123456789", 10)), R(read(fd, buffer, 1)), R(lseek(fd, 0, SEEK_CUR));
	R(lseek(fd, -4, SEEK_END)), R(hash(buffer, read(fd, buffer, 99)));
	R(lseek(fd, -11, SEEK_CUR)), R(lseek(fd, 0, 77)), R(lseek(fd, 0, SEEK_DATA)), R(lseek(fd, 0, SEEK_HOLE)), R(lseek(fd, 10, SEEK_DATA));
	R(lseek(fd, 9000, SEEK_SET)), R(write(fd, "", 0)), R(size_of("new")), R(write(fd, "end", 3)), R(contents("new"));
	R(pwrite(fd, "ab", 2, 4)), R(hash(buffer, pread(fd, buffer, 8, 1))), R(lseek(fd, 0, SEEK_CUR));
	R(pread(fd, buffer, 1, -1)), R(pwrite(fd, "a", 1, -1)), R(pread(fd, buffer, 1, 1L << 40));
	R(pread(fd, BAD, 1, 0)), R(pwrite(fd, BAD, 1, 0)), R(pread(fd, BAD, 0, 0)), R(contents("new"));
	struct iovec parts[] = {{buffer, 2}, {NULL, 0}, {buffer + 9, 3}};
	R(lseek(fd, 0, SEEK_SET)), R(readv(fd, parts, 3)), R(hash(buffer + 9, 3)), R(writev(fd, parts, 3));
	R(preadv(fd, parts, 3, 9001)), R(pwritev(fd, parts, 3, 20)), R(readv(fd, parts, -1)), R(readv(fd, BAD, 1)), R(readv(fd, parts, 0));
	R(ftruncate(fd, 3)), R(ftruncate(fd, 6)), R(contents("new")), R(lseek(fd, 0, SEEK_CUR)), R(ftruncate(fd, -1));
	R(fallocate(fd, 0, 0, 5000)), R(size_of("new")), R(fallocate(fd, 0, 0, 0)), R(fsync(fd)), R(fdatasync(fd)), R(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL));
	int appender = R(open("old", O_WRONLY | O_APPEND)), reader = R(open("old", O_RDONLY)), waiting;
	R(write(appender, "more", 4)), R(lseek(appender, 0, SEEK_CUR)), R(pwrite(appender, "!", 1, 0));
	R(ioctl(reader, FIONREAD, &waiting)), R(waiting), R(isatty(reader)), R(hash(buffer, read(reader, buffer, 99)));
	R(read(appender, buffer, 1)), R(write(reader, "a", 1)), R(ftruncate(reader, 0));
	R(read(CLOSED, buffer, 1)), R(write(-1, "a", 1)), R(lseek(CLOSED, 0, SEEK_SET)), R(fsync(CLOSED)), R(close(CLOSED));
	off_t from = 1, to = 2;
	R(sendfile(fd, reader, &from, 4)), R(from), R(copy_file_range(reader, &from, fd, &to, 99, 0)), R(to), R(contents("new"));
	R(truncate("link", 2)), R(contents("old")), R(truncate("dir", 0)), R(truncate("none", 0));
	R(read(open("dir", O_RDONLY), buffer, 1));
	for (int i = 0; i < 20; i++) write(fd, buffer, sizeof buffer);
	R(size_of("new"));
}

GROUP(descriptors) {
	int fd = R(open("old", O_RDWR | O_CLOEXEC)), copy = R(dup(fd));
	R(read(fd, buffer, 2)), R(lseek(copy, 0, SEEK_CUR)), R(fcntl(fd, F_GETFD)), R(fcntl(copy, F_GETFD));
	R(fcntl(fd, F_GETFL)), R(fcntl(copy, F_SETFL, O_APPEND | O_NONBLOCK | O_WRONLY)), R(fcntl(fd, F_GETFL));
	R(dup2(fd, fd)), R(dup3(fd, fd, 0)), R(dup2(CLOSED, fd)), R(dup2(fd, -1)), R(dup2(fd, 1 << 20)), R(dup(CLOSED));
	R(dup3(fd, 200, O_CLOEXEC)), R(fcntl(200, F_GETFD)), R(fcntl(200, F_SETFD, 0)), R(fcntl(200, F_GETFD)), R(dup3(fd, 201, 1));
	R(fcntl(fd, F_DUPFD, 199)), R(fcntl(fd, F_DUPFD_CLOEXEC, 199)), R(fcntl(fd, F_DUPFD, -1)), R(fcntl(fd, 12345)), R(fcntl(CLOSED, F_GETFL));
	R(ioctl(copy, FIOCLEX)), R(fcntl(copy, F_GETFD)), R(ioctl(copy, FIONBIO, &(int){0})), R(fcntl(fd, F_GETFL));
	R(close(fd)), R(close(fd)), R(read(copy, buffer, 1)), R(open("dir", O_RDONLY));
	R(syscall(436 /* close_range */, 4, ~0u, 0)), R(fcntl(200, F_GETFD)), R(fcntl(3, F_GETFD));
	R(hash(buffer, read(open("/proc/self/fd/3/inner", O_RDONLY), buffer, 99))), R(contents("/dev/fd/4"));
	R(readlink("/proc/self/fd/4", buffer, 4000) > 0 && strstr(buffer, "/dir/inner"));
	struct rlimit limit;
	R(getrlimit(RLIMIT_NOFILE, &limit)), R(limit.rlim_cur);
	R(setrlimit(RLIMIT_NOFILE, &(struct rlimit){7, limit.rlim_max}));
	R(dup(3)), R(dup(3)), R(dup(3)), R(open("old", O_RDONLY)), R(dup2(3, 7)), R(setrlimit(RLIMIT_NOFILE, &limit));
}

GROUP(unnamed_files) {
	int fd = R(open(".", O_TMPFILE | O_RDWR, 0640));
	R(write(fd, "text", 4)), R(fstat(fd, &st)), R(st.st_nlink), R(st.st_mode), R(listing("."));
	R(linkat(AT_FDCWD, "/proc/self/fd/3", AT_FDCWD, "named", AT_SYMLINK_FOLLOW)), R(contents("named")), R(links_of("named"));
	R(open(".", O_TMPFILE | O_RDONLY, 0600)), R(open("old", O_TMPFILE | O_RDWR, 0600));
	fd = R(open("old", O_RDWR));
	R(unlink("old")), R(write(fd, "x", 1)), R(hash(buffer, pread(fd, buffer, 99, 0))), R(fstat(fd, &st)), R(st.st_nlink), R(contents("/proc/self/fd/4"));
	fd = R(memfd_create("name", MFD_ALLOW_SEALING));
	R(write(fd, "text", 4)), R(fstat(fd, &st)), R(S_ISREG(st.st_mode)), R(st.st_size), R(fcntl(fd, F_GET_SEALS));
	R(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW)), R(write(fd, "more", 4)), R(ftruncate(fd, 2)), R(fcntl(fd, F_GET_SEALS));
	R(memfd_create("name", 1 << 20)), R(memfd_create(BAD, 0));
	FILE *spool = tmpfile();
	R(fputs("text", spool) >= 0), rewind(spool), R(fgetc(spool)), R(fclose(spool));
	R(mkstemp(strcpy(buffer, "/tmp/calls-XXXXXX"))), R(mode_of(buffer)), R(unlink(buffer));
}

GROUP(devices) {
	int null = R(open("/dev/null", O_RDWR)), zero = R(open("/dev/zero", O_RDONLY)), full = R(open("/dev/full", O_WRONLY));
	R(read(null, buffer, 9)), R(write(null, "text", 4)), R(lseek(null, 5, SEEK_SET)), R(isatty(null)), R(fstat(null, &st)), R(st.st_mode), R(st.st_rdev);
	buffer[3] = 1;
	R(hash(buffer, read(zero, buffer, 9))), R(write(full, "a", 1)), R(ftruncate(null, 0));
	R(read(open("/dev/urandom", O_RDONLY), buffer, 64)), R(memcmp(buffer, buffer + 32, 32) != 0);
	R(*(char *)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, zero, 0));
	R(poll(&(struct pollfd){null, POLLIN | POLLOUT}, 1, 0));
}

static struct flock range(int type, int start, int size) { return (struct flock){.l_type = type, .l_start = start, .l_len = size}; }

GROUP(locks) {
	int one = open("old", O_RDWR), other = open("old", O_RDWR), reader = open("old", O_RDONLY);
	R(flock(one, LOCK_SH)), R(flock(other, LOCK_SH | LOCK_NB)), R(flock(other, LOCK_EX | LOCK_NB)), R(flock(one, LOCK_UN));
	R(flock(other, LOCK_EX | LOCK_NB)), R(flock(one, LOCK_SH | LOCK_NB)), R(close(other)), R(flock(one, LOCK_EX | LOCK_NB));
	R(flock(one, 0)), R(flock(CLOSED, LOCK_SH));
	struct flock first = range(F_WRLCK, 0, 4), asked = first, later = range(F_WRLCK, 4, 0);
	R(fcntl(reader, F_SETLK, &first)), R(fcntl(one, F_SETLK, &first)), R(fcntl(one, F_GETLK, &asked)), R(asked.l_type), R(fcntl(one, F_SETLK, BAD));
	R(status_of(CHILD(_exit(fcntl(one, F_SETLK, &first) ? errno : 0))));
	R(status_of(CHILD(_exit(fcntl(one, F_SETLK, &later) ? errno : 0))));
	R(status_of(CHILD(asked = first; fcntl(one, F_GETLK, &asked); _exit(asked.l_type + 4 * (asked.l_pid == getppid())))));
	R(close(reader)), R(status_of(CHILD(_exit(fcntl(one, F_SETLKW, &first) ? errno : 0))));
	other = open("old", O_RDWR);
	R(fcntl(one, F_OFD_SETLK, &first)), R(fcntl(other, F_OFD_SETLK, &first)), R(fcntl(other, F_OFD_SETLK, &later));
}
