// Folders, links and attributes, in the working folder that files.c describes.
#include "calls.h"

GROUP(folders) {
	R(mkdir("a", 0777)), R(mode_of("a")), R(mkdir("a", 0777)), R(mkdir("old", 0777)), R(mkdir("link", 0777)), R(mkdir("none/a", 0777));
	R(mkdir("a/b/", 0700)), R(mkdir("old/a", 0700)), R(mkdir(".", 0700)), R(mkdir("", 0700)), put("a/b/c", "text"), R(listing("a")), R(listing("a/b"));
	R(rmdir("a")), R(rmdir("dir")), R(rmdir("old")), R(rmdir("none")), R(rmdir("a/.")), R(rmdir("a/b/..")), R(rmdir("link"));
	R(unlink("a")), R(unlink("none")), R(unlink("old/")), R(unlink("link")), R(contents("old"));
	R(rmdir("empty")), R(mode_of("empty")), R(unlink("dir/inner")), R(listing("dir")), R(rmdir("dir/")), R(contents("dir/inner"));
	R(mkdir("dir", 0700)), R(listing("dir")), R(contents("dir/inner")), R(listing(".")), R(listing("old"));
	R(mkfifo("fifo", 0600)), R(mknod("plain", S_IFREG | 0600, 0)), R(listing("."));
	for (int i = 0; i < 300; i++) sprintf(buffer, "dir/file-with-a-long-name-%d", i), close(creat(buffer, 0600));
	R(listing("dir"));
	int fd = open("dir", O_RDONLY), removed = 0;
	R(syscall(SYS_getdents64, fd, buffer, 8)), R(syscall(SYS_getdents64, open("old", O_RDONLY), buffer, 999));
	DIR *dir = fdopendir(fd);
	for (struct dirent *entry; (entry = readdir(dir));) removed += !unlinkat(fd, entry->d_name, 0);
	R(removed), rewinddir(dir), R(readdir(dir) && readdir(dir) && !readdir(dir));
	R(rmdir("dir")), R(openat(fd, "late", O_WRONLY | O_CREAT, 0600)), R(fstat(fd, &st)), R(st.st_nlink);
}

static long rename_with(const char *from, const char *to, int flags) { return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, flags); }

GROUP(rename) {
	enum { NO_REPLACE = 1, EXCHANGE = 2 };
	put("new", "fresh");
	R(rename("none", "a")), R(rename("old", "none/a")), R(rename("old", "dir")), R(rename("dir", "old")), R(rename("empty", "dir"));
	R(rename("dir", "dir/below")), R(rename("old", "old")), R(rename(".", "a")), R(rename("old", "a/")), R(rename("dir/inner", "dir"));
	R(rename_with("new", "old", NO_REPLACE)), R(rename_with("new", "none", EXCHANGE)), R(rename_with("new", "old", NO_REPLACE | EXCHANGE));
	R(rename_with("new", "old", EXCHANGE)), R(contents("old")), R(contents("new"));
	int fd = open("old", O_RDONLY);
	R(rename("new", "old")), R(contents("old")), R(contents("new")), R(hash(buffer, read(fd, buffer, 99)));
	R(rename("dir", "empty")), R(contents("empty/inner")), R(contents("dir/inner")), R(listing("empty"));
	R(mkdir("top", 0700)), R(rename("empty", "top/moved")), R(contents("top/moved/../moved/inner")), R(listing("top/moved/.."));
	R(rename("link", "top/link")), R(contents("top/link")), R(link("old", "twin")), R(rename("old", "twin")), R(listing("."));
}

GROUP(links) {
	R(link("old", "twin")), R(links_of("old")), put("twin", "changed"), R(contents("old"));
	ino_t inode = (stat("old", &st), st.st_ino);
	R((stat("twin", &st), st.st_ino == inode)), R((stat("dir/inner", &st), st.st_ino == inode));
	R(link("old", "twin")), R(link("none", "a")), R(link("dir", "a")), R(link("old", "none/a")), R(unlink("old")), R(links_of("twin"));
	R(link("link", "second")), R(mode_of("second")), R(contents("second")), R(stat("second", &st));
	R(symlink("dir", "way")), R(contents("way/inner")), R(mode_of("way/")), R(size_of("way")), R(symlink("a", "way")), R(symlink("", "a"));
	R(hash(buffer, readlink("way", buffer, 99))), R(readlink("way", buffer, 2)), R(readlink("twin", buffer, 9)), R(readlink("none", buffer, 9));
	R(syscall(SYS_readlink, "way", buffer, 0)), R(readlink("way", BAD, 9));
	R(symlink("../empty", "dir/up")), put("way/up/file", "text"), R(listing("empty")), R(listing("way/up/.."));
	R(rmdir("way/")), R(unlink("way/")), R(!!realpath("way/up/file", buffer)), R(hash(strstr(buffer, "/empty"), 11));
}

GROUP(attributes) {
	R(syscall(SYS_stat, "old", BAD)), R(stat("link", &st)), R(st.st_mode), R(st.st_size), R(st.st_uid == geteuid()), R(mode_of("link")), R(fstat(CLOSED, &st));
	R(chmod("link", 04751)), R(mode_of("old")), R(chmod("none", 0)), R(fchmod(open("dir", O_RDONLY), 01700)), R(mode_of("dir"));
	R(access("old", X_OK)), R(access("dir/inner", X_OK)), R(access("dir/inner", R_OK | W_OK)), R(access("none", F_OK)), R(access("old", 8)), R(access(".", W_OK));
	R(chown("old", -1, -1)), R(mode_of("old")), R(lchown("link", geteuid(), getegid())), R(chown("none", 0, 0));
	R(utimensat(AT_FDCWD, "old", (struct timespec[]){{10, 20}, {30, 40}}, 0)), stat("old", &st), R(st.st_atim.tv_nsec), R(st.st_mtime);
	R(utimensat(AT_FDCWD, "old", (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_NOW}}, 0)), stat("old", &st), R(st.st_atime), R(labs(st.st_mtime - time(NULL)) < 60);
	R(utimensat(AT_FDCWD, "old", (struct timespec[]){{0, -5}, {0, 0}}, 0)), R(utimes("old", (struct timeval[]){{1, 2}, {3, 4}})), stat("old", &st), R(st.st_mtim.tv_nsec);
	put("old", "text"), stat("old", &st), R(st.st_mtime > 3), R(futimens(3, NULL));
	uint64_t extended[32];
	enum { BASIC = 0x7ff, SIZE_WORD = 5 };
	R(syscall(SYS_statx, AT_FDCWD, "old", 0, BASIC, extended)), R(extended[SIZE_WORD]), R(syscall(SYS_statx, AT_FDCWD, "none", 0, BASIC, extended));
	R(syscall(SYS_statfs, "old", buffer)), R(syscall(SYS_statfs, "none", buffer)), R(syscall(SYS_fstatfs, 3, buffer));
}

GROUP(relative) {
	int dir = open("dir", O_RDONLY), file = open("old", O_RDONLY), top = open(".", O_PATH);
	R(openat(dir, "inner", O_RDONLY)), R(openat(file, "a", O_RDONLY)), R(openat(CLOSED, "a", O_RDONLY)), R(openat(CLOSED, "/dev/null", O_RDONLY));
	R(mkdirat(dir, "sub", 0700)), R(symlinkat("inner", dir, "way")), R(readlinkat(dir, "way", buffer, 9)), R(linkat(dir, "way", top, "twin", AT_SYMLINK_FOLLOW));
	R(fstatat(dir, "way", &st, AT_SYMLINK_NOFOLLOW)), R(st.st_mode), R(fstatat(file, "", &st, AT_EMPTY_PATH)), R(st.st_size), R(fstatat(file, "", &st, 0)), R(fstatat(dir, "way", &st, 1));
	R(renameat(top, "twin", dir, "sub/twin")), R(faccessat(dir, "sub/twin", R_OK, 0)), R(fchmodat(dir, "sub/twin", 0600, 0)), R(mode_of("dir/inner"));
	R(unlinkat(dir, "sub", AT_REMOVEDIR)), R(unlinkat(dir, "sub", 0)), R(unlinkat(dir, "way", 1));
	long length = strlen(getcwd(buffer, PATH_MAX));
	R(syscall(SYS_getcwd, buffer, length)), R(chdir("old")), R(chdir("none")), R(fchdir(file));
	R(chdir("dir/sub")), R(contents("twin")), R(hash(getcwd(buffer, PATH_MAX) + length, 9));
	R(renameat(top, "dir", top, "moved")), R(hash(getcwd(buffer, PATH_MAX) + length, 11)), R(contents("/proc/self/cwd/../inner"));
	R(unlink("twin")), R(rmdir("../sub")), R(syscall(SYS_getcwd, buffer, PATH_MAX)), R(creat("late", 0600)), R(fchdir(top)), R(listing("moved"));
}

// Why root's ids are refused depends on the sandbox's user namespace.
static void as_ordinary_user(void) {
	R(mkdir("mine", 0700)), put("mine/file", "text"), R(chmod("mine/file", 0400));
	R(open("mine/file", O_WRONLY)), R(access("mine/file", W_OK)), R(truncate("mine/file", 0)), R(chmod("mine/file", 0200)), R(contents("mine/file"));
	R(write(open("mine/locked", O_WRONLY | O_CREAT, 0), "a", 1)), R(!chown("mine/file", 0, 0));
	R(chmod("mine", 0500)), R(creat("mine/new", 0600)), R(unlink("mine/file")), R(rename("mine/file", "out")), R(mkdir("mine/sub", 0700));
	R(chmod("mine", 0600)), R(mode_of("mine/file")), R(chdir("mine")), R(chmod("mine", 0300)), R(listing("mine")), R(chmod("mine", 0700));
	R(!setuid(0)), R(!setgid(0)), R(syscall(SYS_setgroups, 0, NULL));
}

GROUP(credentials) {
	uid_t real, effective, saved;
	R(getuid()), R(geteuid()), R(getgid()), R(getegid()), R(setuid(getuid())), R(setgid(getgid()));
	if (!getuid()) {
		R(chmod(".", 01777)), R(syscall(SYS_setgroups, 2, (gid_t[]){7, 5})), R(getgroups(0, NULL)), R(getgroups(1, (gid_t *)buffer));
		R(seteuid(1000)), R(getresuid(&real, &effective, &saved)), R(effective), R(saved), R(setgid(5)), R(seteuid(0));
		R(setreuid(5, 0)), R(getuid()), R(setresgid(1, 2, 3)), R(getegid()), R(chown("dir/inner", 9, 9)), stat("dir/inner", &st), R(st.st_uid);
		R(setgid(65534)), R(setuid(65534)), R(getresuid(&real, &effective, &saved)), R(real), R(saved);
		R(open("old", O_WRONLY)), R(unlink("old")), R(contents("old")), put("theirs", "text"), stat("theirs", &st), R(st.st_uid), R(st.st_gid);
	}
	as_ordinary_user();
}

GROUP(times_of_mapped_file) {
	struct stat st;
	const struct timespec long_ago[] = {{10, 0}, {10, 0}};
	int fd = open("mapped", O_RDWR | O_CREAT, 0600);
	ftruncate(fd, 1 << 20), futimens(fd, long_ago);
	char *data = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	fstat(fd, &st), R(st.st_mtime);
	data[0] = 1, fstat(fd, &st), R(st.st_mtime > 10);
	data[1 << 19] = 1, futimens(fd, long_ago), fstat(fd, &st), R(st.st_mtime);
	munmap(data, 1 << 20);
}
