// Random calls on paths, over few enough names and descriptors that they collide.
#include "random.h"

#include <sys/inotify.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

enum { FIRST_FD = 4, FDS = 6, NOBODY = 65534, OPENAT2 = 437, FACCESSAT2 = 439, FCHMODAT2 = 452 };

static const char *any_name(void) {
	return ONE_OF(const char *, "old", "new", "link", "dir", "empty", "dir/inner", "dir/new", "new/new", "new/old", "link/new", "empty/new", "dir/new/old", "dir/", "new/", "link/", "dir/.", "dir/../old");
}

// A name within a folder that a descriptor has, which cannot lead out of the working folder.
static const char *any_child(void) { return ONE_OF(const char *, "old", "new", "inner", "link", "", "new/old"); }

static long described(long result) { return result ?: (long)st.st_mode << 32 | (S_ISDIR(st.st_mode) ? 0 : st.st_size * 100 + st.st_nlink); }
static long owner(long result) { return result ?: (long)st.st_uid << 20 | st.st_gid; }
// Only a time that a call has set is the same in every run.
static long times_of(const char *path) { return stat(path, &st) ?: st.st_mtime < 1000 ? st.st_mtime * 1000 * MS + st.st_mtim.tv_nsec : 0; }
// A sysctl decides whether a link may be made to another user's file.
static int is_own(int at, const char *path, int flags) { return fstatat(at, path, &st, flags) || st.st_uid == geteuid(); }
// Kernels differ in which of two errors comes first.
static long renamed(const char *to, long result) { return strchr(to, '/') ? !result : result; }

static long entries(int call, int fd) {
	long size = lseek(fd, 0, SEEK_SET) < 0 ? -1 : syscall(call, fd, buffer, sizeof buffer), sum = 0;
	for (char *e = buffer; e < buffer + size; e += *(uint16_t *)(e + 16)) sum += hash(e + 18 + (call == SYS_getdents64), 1);
	return size < 0 ? -1 : sum;
}

static long from_within(long entered) {
	long depth = entered ?: syscall(SYS_getcwd, buffer, ONE_OF(int, 1, 4096)) < 0 ? -1 : listing(".");
	int error = errno;
	fchdir(3), errno = error;
	return depth;
}

static void opening(const char *a, int fd, int at, const char *child, int mode) {
	int flags = below(3) | ONE_OF(int, 0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_PATH, O_NOATIME) | ONE_OF(int, 0, 0, O_TRUNC, O_APPEND);
	uint64_t how[] = {flags, flags & O_CREAT || !below(9) ? mode : 0, ONE_OF(int, 0, 4, 8, 0x10, 0x18, 0x40)};
	MAYBE((close(fd), syscall(SYS_open, a, flags, mode)));
	MAYBE((close(fd), syscall(SYS_open, a, O_RDONLY)));
	MAYBE((close(fd), syscall(SYS_openat, at, child, flags, mode)));
	MAYBE((close(fd), syscall(OPENAT2, at, how[2] & 0x18 ? ONE_OF(const char *, "..", "/old", "../new", a) : child, how, ONE_OF(int, 24, 24, 24, 8))));
	MAYBE((close(fd), syscall(SYS_creat, a, mode)));
}

static void naming(const char *a, const char *b, int at, const char *child, int mode) {
	const char *target = ONE_OF(const char *, "old", "new", "dir", "inner", "");
	MAYBE(renamed(b, syscall(SYS_rename, a, b)));
	MAYBE(renamed(b, syscall(SYS_renameat, at, child, AT_FDCWD, b)));
	MAYBE(renamed(b, syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, ONE_OF(int, 1, 2, 3, 8))));
	MAYBE(is_own(AT_FDCWD, a, AT_SYMLINK_NOFOLLOW) ? syscall(SYS_link, a, b) : 0);
	MAYBE(is_own(at, child, 0) ? linkat(at, child, AT_FDCWD, b, ONE_OF(int, AT_SYMLINK_FOLLOW, AT_SYMLINK_FOLLOW, 1)) : 0);
	MAYBE(syscall(SYS_symlink, target, b));
	MAYBE(symlinkat(target, at, child));
	MAYBE(syscall(SYS_unlink, a));
	MAYBE(unlinkat(at, child, ONE_OF(int, 0, AT_REMOVEDIR, 1)));
	MAYBE(syscall(SYS_mkdir, a, mode));
	MAYBE(mkdirat(at, child, mode));
	MAYBE(syscall(SYS_rmdir, a));
	MAYBE(syscall(SYS_mknod, a, ONE_OF(int, 0, S_IFREG, S_IFDIR, S_IFLNK) | mode, 0));
	MAYBE(syscall(SYS_mknodat, at, child, S_IFREG | mode, 0));
}

static void changing(const char *a, int fd, int at, const char *child, int mode, int flags) {
	int user = ONE_OF(int, -1, -1, getuid(), geteuid()), group = ONE_OF(int, -1, getgid()), second = 1 + below(900);
	struct timeval micros[] = {{1, 2}, {second, ONE_OF(int, 0, 7, 1000000)}};
	struct timespec nanos[] = {{1, ONE_OF(int, 0, UTIME_OMIT, UTIME_NOW)}, {second, ONE_OF(int, 5, UTIME_OMIT, UTIME_NOW, -1)}};
	MAYBE(syscall(SYS_chmod, a, mode));
	MAYBE(syscall(SYS_fchmod, fd, mode));
	MAYBE(syscall(SYS_fchmodat, at, child, mode));
	MAYBE(syscall(FCHMODAT2, at, child, mode, *child ? flags : 0));
	MAYBE(syscall(SYS_chown, a, user, group));
	MAYBE(syscall(SYS_lchown, a, user, group));
	MAYBE(syscall(SYS_fchown, fd, user, group));
	MAYBE(fchownat(at, child, user, group, flags));
	MAYBE(syscall(SYS_utime, a, below(3) ? (long[]){1, second} : NULL) ?: times_of(a));
	MAYBE(syscall(SYS_utimes, a, micros) ?: times_of(a));
	MAYBE(syscall(SYS_futimesat, at, child, micros));
	MAYBE(syscall(SYS_utimensat, at, below(3) || at == AT_FDCWD ? child : NULL, nanos, flags));
	MAYBE(truncate(a, ONE_OF(int, 0, 7, 5000, -1)));
	MAYBE(umask(ONE_OF(int, 022, 022, 077)));
}

static void asking(const char *a, int fd, int at, const char *child, int flags) {
	struct statfs system;
	uint64_t extended[32];
	int rights = below(9);
	MAYBE(described(syscall(SYS_stat, a, &st)));
	MAYBE(described(syscall(SYS_lstat, a, &st)));
	MAYBE(described(syscall(SYS_fstat, fd, below(9) ? &st : BAD)));
	MAYBE(owner(syscall(SYS_newfstatat, at, child, &st, flags & ~1)));
	MAYBE(syscall(SYS_statx, at, child, flags & ~1, ONE_OF(unsigned, 0x7ff, 0x7ff, 1u << 31), extended) ?: (uint16_t)(extended[3] >> 32));
	MAYBE(syscall(SYS_access, a, rights));
	MAYBE(syscall(SYS_faccessat, at, child, rights));
	MAYBE(syscall(FACCESSAT2, at, child, rights, flags | AT_EACCESS));
	MAYBE(hash(buffer, syscall(SYS_readlink, a, buffer, ONE_OF(int, 0, 2, 99))));
	MAYBE(hash(buffer, syscall(SYS_readlinkat, at, child, buffer, 99)));
	MAYBE(statfs(a, &system) ?: system.f_namelen);
	MAYBE(fstatfs(fd, &system) ?: system.f_namelen);
	MAYBE(contents(a));
	MAYBE(listing(a));
	MAYBE(entries(SYS_getdents, fd));
	MAYBE(entries(SYS_getdents64, fd));
	MAYBE(from_within(chdir(a)));
	MAYBE(from_within(fchdir(fd)));
	MAYBE(geteuid() ? chroot(a) : chroot("none"));
}

// File systems list attributes in different orders, and a security module may add its own.
static long listed(long size) {
	long sum = 0;
	for (char *name = buffer; name < buffer + size; name += strlen(name) + 1) sum += strncmp(name, "user.", 5) ? 0 : hash(name, strlen(name));
	return size < 0 ? -1 : sum;
}

static void attributes(const char *a, int fd) {
	const char *name = ONE_OF(const char *, "user.a", "user.a", "user.b", "user.", "other", "");
	int size = ONE_OF(int, 0, 3, 9), flags = ONE_OF(int, 0, 0, XATTR_CREATE, XATTR_REPLACE, 4);
	MAYBE(setxattr(a, name, "any value", size, flags));
	MAYBE(lsetxattr(a, name, "some text", size, flags));
	MAYBE(fsetxattr(fd, name, "the third", size, flags));
	MAYBE(size ? hash(buffer, getxattr(a, name, buffer, size)) : getxattr(a, name, NULL, 0));
	MAYBE(hash(buffer, lgetxattr(a, name, buffer, 99)));
	MAYBE(hash(buffer, fgetxattr(fd, name, buffer, 99)));
	MAYBE(listed(listxattr(a, buffer, 999)));
	MAYBE(listed(llistxattr(a, buffer, 999)));
	MAYBE(listed(flistxattr(fd, buffer, 999)));
	MAYBE(removexattr(a, name));
	MAYBE(lremovexattr(a, name));
	MAYBE(fremovexattr(fd, name));
}

static void name_step(void) {
	const char *a = any_name(), *b = any_name(), *child = any_child();
	int fd = FIRST_FD + below(FDS), at = below(2) ? AT_FDCWD : FIRST_FD + below(FDS);
	int mode = ONE_OF(int, 0755, 0755, 0755, 0700, 0644, 0500, 0300, 06755, 01777), flags = ONE_OF(int, 0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH, 1);
	operands("a=%s b=%s child=%s fd=%d at=%d mode=%#o flags=%#x", a, b, child, fd, at, mode, flags);
	opening(a, fd, at, child, mode), naming(a, b, at, child, mode), changing(a, fd, at, child, mode, flags), asking(a, fd, at, child, flags), attributes(a, fd);
	MAYBE(write(fd, "text", 4));
}

// unlock lets the test remove what is left.
static void unlock(const char *path) {
	if (lstat(path, &st) || !S_ISDIR(st.st_mode) || chmod(path, 0700) || chdir(path)) return;
	DIR *dir = opendir(".");
	for (struct dirent *entry; (entry = readdir(dir));)
		if (*entry->d_name != '.') unlock(entry->d_name);
	closedir(dir), chdir("..");
}

GROUP(random_names) {
	open(".", O_PATH);
	draw(1500, name_step);
	if (!getuid()) {
		const char *all[] = {".", "old", "new", "dir", "empty", "link"};
		for (int i = 0; i < 6; i++) lchown(all[i], NOBODY, NOBODY);
		seteuid(NOBODY);
	}
	draw(1500, name_step);
	seteuid(getuid()), unlock(".");
}

// Kernels differ in the order of one call's events.
static long events(int inbox) {
	long size = read(inbox, buffer, sizeof buffer), sum = 0;
	for (struct inotify_event *e = (void *)buffer; (char *)e < buffer + size; e = (void *)(e->name + e->len)) sum += (e->wd * 1000003L + e->mask + !e->cookie) * (1 + hash(e->name, e->len) % 1009);
	return size < 0 ? -1 : sum;
}

static void watching_step(void) {
	const char *a = ONE_OF(const char *, "old", "new", "dir", "empty", "dir/inner", "dir/new"), *b = ONE_OF(const char *, "old", "new", "dir/new", "empty");
	int fd = FIRST_FD + below(2), waiting;
	uint32_t mask = ONE_OF(uint32_t, IN_ALL_EVENTS, IN_ALL_EVENTS, IN_CLOSE | IN_MOVE, IN_MODIFY | IN_CREATE | IN_DELETE, 0) | ONE_OF(uint32_t, 0, 0, IN_MASK_ADD, IN_MASK_CREATE, IN_ONLYDIR);
	operands("a=%s b=%s fd=%d mask=%#x", a, b, fd, mask);
	R(events(3));
	for (int i = 0; i < 3; i++) MAYBE(inotify_add_watch(3, a, mask));
	MAYBE(inotify_add_watch(below(5) ? 3 : fd, ".", mask));
	MAYBE(inotify_rm_watch(3, below(12)));
	for (int i = 0; i < 3; i++) MAYBE((close(fd), open(a, O_RDWR | O_CREAT, 0644)));
	MAYBE(close(fd));
	MAYBE(pwrite(fd, "text", 4, 0) + ioctl(3, FIONREAD, &waiting) ?: waiting);
	MAYBE(pread(fd, buffer, 4, 0));
	MAYBE(ftruncate(fd, 2));
	MAYBE(chmod(a, 0755));
	MAYBE((close(FIRST_FD), close(FIRST_FD + 1), rename(a, b)));
	MAYBE((close(FIRST_FD), close(FIRST_FD + 1), remove(a)));
	MAYBE(below(3) ? 0 : mkdir(a, 0755));
	MAYBE(close(syscall(SYS_inotify_init)));
	MAYBE(close(inotify_init1(ONE_OF(int, IN_CLOEXEC, 1))));
}

GROUP(random_watches) {
	inotify_init1(IN_NONBLOCK);
	draw(700, watching_step);
}
