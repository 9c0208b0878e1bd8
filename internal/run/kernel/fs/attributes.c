// Changing a file's mode, owner and times.
#include <linux/utime.h>

#include "fs.h"

enum { PATH_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, TIME_IS_NOW = (1 << 30) - 1, TIME_IS_KEPT = (1 << 30) - 2 };
#define KEEP UINT32_MAX

static const char *path_on_host(const struct node *n) {
	static char path[32];
	if (!n->real) return n->origin->path;
	put_number(put_text(path, "/proc/self/fd/"), n->real);
	return path;
}

long change_mode(struct node *n, u32 mode) {
	if (n->kind == REAL) return sys(chmod, path_on_host(n), mode);
	if (is_read_only(n)) return -EROFS;
	if (is_link(n)) return -EOPNOTSUPP;
	if (n->stat.st_mode == ANONYMOUS_MODE) need_real_kernel(); // kernels differ
	if (!owns(n) || (n->seals & SEAL_EXECUTE && (n->stat.st_mode ^ mode) & 0111)) return -EPERM;
	stamp(n, CHANGED);
	n->stat.st_mode = (n->stat.st_mode & S_IFMT) | (mode & (may_keep_group(n) ? 07777 : 07777 & ~S_ISGID));
	notify(n, IN_ATTRIB);
	return 0;
}

long sys_fchmodat2(int at, const char *path, u32 mode, int flags) { return flags & ~PATH_FLAGS ? -EINVAL : change_mode(node_at(at, path, flags), mode); }
long sys_fchmodat(int at, const char *path, u32 mode) { return sys_fchmodat2(at, path, mode, 0); }
long sys_chmod(const char *path, u32 mode) { return sys_fchmodat(AT_FDCWD, path, mode); }
long sys_fchmod(int fd, u32 mode) { return change_mode(node_of(file_of(fd)), mode); }

static long change_owner(struct node *n, u32 user, u32 group) {
	if (n->kind == REAL) return n->real ? sys(fchown, n->real, user, group) : sys(lchown, n->origin->path, user, group);
	if (is_read_only(n)) return -EROFS;
	bool is_owner = effective_user() == n->stat.st_uid;
	bool may_set_user = user == KEEP || (is_owner && user == n->stat.st_uid);
	bool may_set_group = group == KEEP || (is_owner && (group == n->stat.st_gid || is_in_group(group, EFFECTIVE_ID)));
	if (!is_capable(CAP_CHOWN) && !(may_set_user && may_set_group)) return -EPERM;
	if (n->stat.st_mode == ANONYMOUS_MODE) need_real_kernel();
	struct node after = *n;
	if (!is_folder(n)) drop_privileges(&after);
	if (after.stat.st_mode != n->stat.st_mode && !owns(n)) return -EPERM;
	if (after.stat.st_mode != n->stat.st_mode || user != KEEP || group != KEEP) notify(n, IN_ATTRIB);
	stamp(n, CHANGED);
	n->stat.st_mode = after.stat.st_mode;
	if (user != KEEP) n->stat.st_uid = user;
	if (group != KEEP) n->stat.st_gid = group;
	return 0;
}

long sys_fchownat(int at, const char *path, u32 user, u32 group, int flags) {
	return flags & ~PATH_FLAGS ? -EINVAL : change_owner(node_at(at, path, flags), user, group);
}

long sys_chown(const char *path, u32 user, u32 group) { return sys_fchownat(AT_FDCWD, path, user, group, 0); }
long sys_lchown(const char *path, u32 user, u32 group) { return sys_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW); }
long sys_fchown(int fd, u32 user, u32 group) { return change_owner(node_of(file_of(fd)), user, group); }

static bool is_given(const struct __kernel_timespec *time) { return time->tv_nsec != TIME_IS_NOW && time->tv_nsec != TIME_IS_KEPT; }

// With no path, the descriptor is the file.
long sys_utimensat(int at, const char *path, const struct __kernel_timespec *given, int flags) {
	struct __kernel_timespec times[2] = {{0, TIME_IS_NOW}, {0, TIME_IS_NOW}};
	if (given) copy(times, given, sizeof times);
	if (times[0].tv_nsec == TIME_IS_KEPT && times[1].tv_nsec == TIME_IS_KEPT) return 0;
	if (flags & ~(path || at == AT_FDCWD ? PATH_FLAGS : 0)) return -EINVAL;
	struct node *n = path || at == AT_FDCWD ? node_at(at, path, flags) : node_of(file_of(at));
	if (n->kind == REAL) return sys(utimensat, AT_FDCWD, path_on_host(n), times, n->real ? 0 : AT_SYMLINK_NOFOLLOW);
	for (int i = 0; i < 2; i++)
		if (is_given(&times[i]) && (u64)times[i].tv_nsec >= SECOND) return -EINVAL;
	if (is_read_only(n)) return -EROFS;
	note_mapped_writes(n);
	bool only_touches = times[0].tv_nsec == TIME_IS_NOW && times[1].tv_nsec == TIME_IS_NOW;
	if (!owns(n) && !(only_touches && may(n, MAY_WRITE))) return only_touches ? -EACCES : -EPERM;
	stamp(n, CHANGED | (times[0].tv_nsec == TIME_IS_NOW ? ACCESSED : 0) | (times[1].tv_nsec == TIME_IS_NOW ? MODIFIED : 0));
	if (is_given(&times[0])) n->stat.st_atime = times[0].tv_sec, n->stat.st_atime_nsec = times[0].tv_nsec;
	if (is_given(&times[1])) n->stat.st_mtime = times[1].tv_sec, n->stat.st_mtime_nsec = times[1].tv_nsec;
	notify(n, times[0].tv_nsec == TIME_IS_KEPT ? IN_MODIFY : times[1].tv_nsec == TIME_IS_KEPT ? IN_ACCESS : IN_ATTRIB);
	return 0;
}

long sys_futimesat(int at, const char *path, const struct __kernel_old_timeval *given) {
	if (!given) return sys_utimensat(at, path, NULL, 0);
	if ((u64)given[0].tv_usec >= 1000000 || (u64)given[1].tv_usec >= 1000000) return -EINVAL;
	struct __kernel_timespec times[2] = {{given[0].tv_sec, given[0].tv_usec * 1000}, {given[1].tv_sec, given[1].tv_usec * 1000}};
	return sys_utimensat(at, path, times, 0);
}

long sys_utimes(const char *path, const struct __kernel_old_timeval *given) { return sys_futimesat(AT_FDCWD, path, given); }

long sys_utime(const char *path, const struct utimbuf *given) {
	return sys_utimes(path, given ? (struct __kernel_old_timeval[]){{given->actime, 0}, {given->modtime, 0}} : NULL);
}
