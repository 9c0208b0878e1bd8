// Reading a file's attributes.
#include <asm/statfs.h>
#include <linux/magic.h>

#include "fs.h"

enum { STAT_FLAGS = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE };

void stat_node(struct node *n, struct stat *out) {
	note_mapped_writes(n);
	struct stat st = n->stat;
	if (n->is_input) need_input_in(n);
	if (n->kind == REAL && n->real) sys(fstat, n->real, &st);
	else if (n->real) st.st_size = (long)size_of(n);
	if (n->is_ours && is_regular(n) && n->kind != REAL) st.st_blocks = (long)blocks_of(n);
	*out = st;
}

long sys_newfstatat(int at, const char *path, struct stat *out, int flags) {
	if (flags & ~STAT_FLAGS) return -EINVAL;
	stat_node(node_at(at, path, flags), out);
	return 0;
}

long sys_stat(const char *path, struct stat *out) { return sys_newfstatat(AT_FDCWD, path, out, 0); }
long sys_lstat(const char *path, struct stat *out) { return sys_newfstatat(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW); }
long sys_fstat(int fd, struct stat *out) { return fd < 0 ? -EBADF : sys_newfstatat(fd, "", out, AT_EMPTY_PATH); }

static u32 major_of(u64 device) { return device >> 8 & 0xfff; }
static u32 minor_of(u64 device) { return (device & 0xff) | (device >> 12 & 0xfff00); }

long sys_statx(int at, const char *path, int flags, u32 mask, struct statx *out) {
	struct stat st;
	if (!path && !(flags & AT_EMPTY_PATH)) return -EFAULT; // how Rust asks whether the call exists
	if (mask & STATX__RESERVED || (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE) return -EINVAL;
	long error = sys_newfstatat(at, path, &st, flags);
	if (error) return error;
	*out = (struct statx){
		.stx_mask = STATX_BASIC_STATS | STATX_BTIME,
		.stx_blksize = st.st_blksize, .stx_nlink = st.st_nlink, .stx_uid = st.st_uid, .stx_gid = st.st_gid, .stx_mode = st.st_mode,
		.stx_ino = st.st_ino, .stx_size = st.st_size, .stx_blocks = st.st_blocks,
		.stx_atime = {(long)st.st_atime, st.st_atime_nsec, 0},
		.stx_btime = {(long)st.st_ctime, st.st_ctime_nsec, 0},
		.stx_ctime = {(long)st.st_ctime, st.st_ctime_nsec, 0},
		.stx_mtime = {(long)st.st_mtime, st.st_mtime_nsec, 0},
		.stx_rdev_major = major_of(st.st_rdev), .stx_rdev_minor = minor_of(st.st_rdev),
		.stx_dev_major = major_of(st.st_dev), .stx_dev_minor = minor_of(st.st_dev),
	};
	return 0;
}

long sys_faccessat2(int at, const char *path, int rights, int flags) {
	if (rights & ~(MAY_READ | MAY_WRITE | MAY_EXECUTE) || flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) return -EINVAL;
	return flags & AT_EACCESS ? check_rights(node_at(at, path, flags), rights, EFFECTIVE_ID) : check_rights(node_at(at, path, flags | AT_REAL_USER), rights, REAL_ID);
}

long sys_faccessat(int at, const char *path, int rights) { return sys_faccessat2(at, path, rights, 0); }
long sys_access(const char *path, int rights) { return sys_faccessat2(AT_FDCWD, path, rights, 0); }

// A file that the program made lies in the file system of the nearest folder that it did not.
static long stat_file_system(const struct node *n, struct statfs *out) {
	if (n->is_memfd || n->kind == PROC_FILE) {
		long type = n->is_memfd ? TMPFS_MAGIC : S_ISFIFO(n->stat.st_mode) ? PIPEFS_MAGIC : S_ISSOCK(n->stat.st_mode) ? SOCKFS_MAGIC : ANON_INODE_FS_MAGIC;
		*out = (struct statfs){.f_type = type, .f_bsize = PAGE, .f_frsize = PAGE, .f_namelen = NAME_MAX};
		return 0;
	}
	while (n && !n->origin) n = n->parent;
	struct statfs st;
	long error = sys(statfs, n && *n->origin->path ? n->origin->path : "/", &st);
	if (error) return error;
	// How full it is would differ from run to run.
	st.f_bfree = st.f_bavail = st.f_blocks / 2;
	st.f_ffree = st.f_files / 2;
	// The sandbox mounts everything read-only, but a run can write to the overlay.
	enum { READ_ONLY = 1 };
	if (!n || !is_read_only(n)) st.f_flags &= ~READ_ONLY;
	*out = st;
	return 0;
}

long sys_statfs(const char *path, struct statfs *out) { return stat_file_system(node_at(AT_FDCWD, path, 0), out); }
long sys_fstatfs(int fd, struct statfs *out) { return fd < 0 ? -EBADF : stat_file_system(node_at(fd, "", AT_EMPTY_PATH), out); }
