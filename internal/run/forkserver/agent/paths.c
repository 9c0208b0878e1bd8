// Calls that name a path. Programs look the same few up in every run (locales,
// plug-in folders, settings), so the answers and small files are remembered.
#include <linux/fs.h>
#include <linux/limits.h>

#include "worker.h"

enum {
	MAX_LOOKUPS = 128,
	MAX_CACHED_FILE = 256 << 10,
	// How long another process's change to a file can go unseen.
	CACHE_NANOS = 1000000000,
};

// The questions about a path. Those of access add the mode.
enum { ASK_STAT, ASK_LSTAT, ASK_LINK, ASK_ACCESS };

static struct lookup lookups[MAX_LOOKUPS];
static u32 lookup_count;
static u8 pool[2 << 20];
static u64 pool_used, expiry;
static bool writes_files; // once a run has, nothing is remembered

static struct stat input_stat;
long largest_input_offset;

static char start_folder[PATH_MAX];
static long start_folder_size, start_folder_fd;
static bool moved;

void paths_save(void) {
	sys(stat, shared->input_path, &input_stat);
	long fd = sys(open, shared->input_path, O_RDONLY);
	for (long bit = 1l << 62; bit; bit >>= 1)
		if (sys(lseek, fd, largest_input_offset | bit, SEEK_SET) >= 0) largest_input_offset |= bit;
	sys(close, fd);
	start_folder_size = sys(getcwd, start_folder, sizeof start_folder);
	start_folder_fd = sys(open, ".", O_PATH);
}

static void forget_all(void) { lookup_count = pool_used = 0; }

void paths_restore(void) {
	if (moved) sys(fchdir, start_folder_fd);
	moved = false;
	if (lookup_count == MAX_LOOKUPS) forget_all();
}

void paths_expire(u64 now) {
	if (now < expiry) return;
	expiry = now + CACHE_NANOS;
	forget_all();
}

void stat_input(struct stat *out) {
	*out = input_stat;
	out->st_size = input.size;
	out->st_blocks = page_up(input.size) / 512;
}

static u8 *allocate(u64 size) {
	if (size > sizeof pool - pool_used) return NULL;
	pool_used += size;
	return pool + pool_used - size;
}

static long folder_of(const struct call *c, int dir, const char *path) { return dir == AT_FDCWD || *path == '/' ? AT_FDCWD : real_fd(c, dir); }

static void ask(struct lookup *l, long folder, const char *path) {
	static u8 target[PATH_MAX];
	if (l->question >= ASK_ACCESS) {
		l->result = sys(faccessat, folder, path, l->question - ASK_ACCESS);
	} else if (l->question == ASK_LINK) {
		l->result = sys(readlinkat, folder, path, target, sizeof target);
		u8 *kept = l->path && l->result > 0 ? allocate(l->result) : NULL;
		if (kept) copy(kept, target, l->result);
		else if (l->result > 0) l->hash = 0; // answers no later question
		l->data = kept ? kept : target;
	} else {
		l->result = sys(newfstatat, folder, path, &l->stat, l->question == ASK_LSTAT ? AT_SYMLINK_NOFOLLOW : 0);
		l->is_input = !l->result && is_input(&l->stat);
	}
}

// look_up's answer is good until the next one, or for the whole run if it has a path.
static struct lookup *look_up(const struct call *c, long question, int dir, const char *path) {
	static struct lookup fleeting;
	u64 size = 0, hash = question << 1 | user_changed;
	while (path[size++]) {}
	for (u64 i = 0; i + 8 <= size; i += 8) hash = (hash ^ *(u64 *)(path + i)) * ABI_PATH_KEY;
	hash |= 1ul << 63;
	bool lasting = !writes_files && (*path == '/' || (dir == AT_FDCWD && !moved));
	for (struct lookup *l = lookups; lasting && l < lookups + lookup_count; l++)
		if (l->hash == hash && l->question == question && same_text(l->path, path)) return l;

	// These name the kernel's descriptors, not the program's.
	if ((starts_with(path, "/dev/fd") && !same_text(path, "/dev/fd/0")) || starts_with(path, "/proc/self/fd")) unsupported(c);
	lasting &= lookup_count < MAX_LOOKUPS && !starts_with(path, "/proc/") && !starts_with(path, "/sys/");
	char *kept = lasting ? (char *)allocate(size) : NULL;
	struct lookup *l = kept ? &lookups[lookup_count++] : &fleeting;
	if (kept) copy(kept, path, size);
	zero(l, sizeof *l);
	l->hash = hash;
	l->path = kept;
	l->question = question;
	ask(l, folder_of(c, dir, path), path);
	return l;
}

static bool load(struct lookup *l) {
	u64 size = l->stat.st_size;
	if (l->data || !l->path || !S_ISREG(l->stat.st_mode) || size > MAX_CACHED_FILE) return l->data;
	u8 *data = allocate(size + 1);
	long fd = data ? sys(open, l->path, O_RDONLY) : -1;
	if (!failed(fd) && sys(read, fd, data, size + 1) == (long)size) l->data = data;
	if (!failed(fd)) sys(close, fd);
	return l->data;
}

static long open_path(const struct call *c, int dir, const char *path, int flags, int mode) {
	enum { NULL_DEVICE = 0x103 };
	struct lookup *l = look_up(c, flags & O_NOFOLLOW ? ASK_LSTAT : ASK_STAT, dir, path);
	bool plain = !(flags & (O_DIRECTORY | O_PATH | O_EXCL)), writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
	if (l->is_input) {
		if (!plain || flags & O_TRUNC) unsupported(c);
		return add_file((struct file){.kind = FILE_INPUT, .flags = flags});
	}
	if (l->result && !(flags & O_CREAT)) return l->result;
	if (plain && S_ISCHR(l->stat.st_mode) && l->stat.st_rdev == NULL_DEVICE) return add_file((struct file){.kind = FILE_NULL, .flags = flags});
	if (plain && !writes && load(l)) return add_file((struct file){.kind = FILE_CACHED, .flags = flags, .cached = l});
	writes_files |= writes;
	return add_opened(sys(openat, folder_of(c, dir, path), path, flags, mode), flags);
}

static long stat_path(const struct call *c, int dir, const char *path, int flags, struct stat *out) {
	if (flags & AT_EMPTY_PATH && (!path || !*path)) {
		if (dir != AT_FDCWD) return stat_fd(dir, out);
		path = ".";
	}
	struct lookup *l = look_up(c, flags & AT_SYMLINK_NOFOLLOW ? ASK_LSTAT : ASK_STAT, dir, path);
	if (l->is_input) stat_input(out);
	else if (!l->result) *out = l->stat;
	return l->result;
}

static long extended_stat(const struct call *c) {
	struct stat st;
	struct statx *out = (void *)c->arg[4];
	if (!out) return -EFAULT; // how Rust asks whether the call exists
	long result = stat_path(c, c->arg[0], (char *)c->arg[1], c->arg[2], &st);
	if (result) return result;
	zero(out, sizeof *out);
	out->stx_mask = STATX_BASIC_STATS | STATX_BTIME;
	out->stx_blksize = st.st_blksize, out->stx_nlink = st.st_nlink, out->stx_mode = st.st_mode;
	out->stx_uid = st.st_uid, out->stx_gid = st.st_gid, out->stx_ino = st.st_ino;
	out->stx_size = st.st_size, out->stx_blocks = st.st_blocks;
	out->stx_atime.tv_sec = st.st_atime, out->stx_atime.tv_nsec = st.st_atime_nsec;
	out->stx_mtime.tv_sec = st.st_mtime, out->stx_mtime.tv_nsec = st.st_mtime_nsec;
	out->stx_ctime.tv_sec = st.st_ctime, out->stx_ctime.tv_nsec = st.st_ctime_nsec;
	out->stx_btime = out->stx_ctime;
	out->stx_dev_major = st.st_dev >> 8 & 0xfff, out->stx_dev_minor = (st.st_dev & 0xff) | (st.st_dev >> 12 & 0xfff00);
	out->stx_rdev_major = st.st_rdev >> 8 & 0xfff, out->stx_rdev_minor = (st.st_rdev & 0xff) | (st.st_rdev >> 12 & 0xfff00);
	return 0;
}

static long read_link(const struct call *c, int dir, const long *arg) {
	struct lookup *l = look_up(c, ASK_LINK, dir, (char *)arg[0]);
	if ((int)arg[2] <= 0) return -EINVAL;
	if (l->result < 0) return l->result;
	u64 size = min(l->result, (int)arg[2]);
	copy((void *)arg[1], l->data, size);
	return size;
}

// What a run does to other files than its input lasts, as it does under fork.
// first and second are the arguments that are paths, or -1.
static long change_files(const struct call *c, int first, int second, bool relative) {
	int paths[] = {first, second};
	for (u64 i = 0; i < COUNT(paths) && paths[i] >= 0; i++) {
		char *path = (char *)c->arg[paths[i]];
		if (!path || (relative && (int)c->arg[paths[i] - 1] != AT_FDCWD) || look_up(c, ASK_STAT, AT_FDCWD, path)->is_input) unsupported(c);
	}
	writes_files = true;
	return perform(c);
}

long path_call(const struct call *c) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_open:
		return open_path(c, AT_FDCWD, (char *)arg[0], arg[1], arg[2]);
	case __NR_creat:
		return open_path(c, AT_FDCWD, (char *)arg[0], O_WRONLY | O_CREAT | O_TRUNC, arg[1]);
	case __NR_openat:
		return open_path(c, arg[0], (char *)arg[1], arg[2], arg[3]);
	case __NR_stat: case __NR_lstat:
		return stat_path(c, AT_FDCWD, (char *)arg[0], c->nr == __NR_lstat ? AT_SYMLINK_NOFOLLOW : 0, (void *)arg[1]);
	case __NR_newfstatat:
		return stat_path(c, arg[0], (char *)arg[1], arg[3], (void *)arg[2]);
	case __NR_statx:
		return extended_stat(c);
	case __NR_access:
		return look_up(c, ASK_ACCESS + (u32)arg[1], AT_FDCWD, (char *)arg[0])->result;
	case __NR_faccessat: case __NR_faccessat2:
		if (c->nr == __NR_faccessat2 && (int)arg[3] & ~AT_EACCESS) unsupported(c);
		return look_up(c, ASK_ACCESS + (u32)arg[2], arg[0], (char *)arg[1])->result;
	case __NR_readlink:
		return read_link(c, AT_FDCWD, arg);
	case __NR_readlinkat:
		return read_link(c, arg[0], arg + 1);
	case __NR_getcwd:
		if (moved || start_folder_size < 0 || arg[1] < start_folder_size) {
			writable(arg[0], min(arg[1], PATH_MAX));
			return perform(c);
		}
		copy((void *)arg[0], start_folder, start_folder_size);
		return start_folder_size;
	case __NR_chdir: case __NR_fchdir:
		if (failed(start_folder_fd)) unsupported(c);
		moved = true;
		return c->nr == __NR_chdir ? perform(c) : sys(fchdir, real_fd(c, arg[0]));
	case __NR_unlink: case __NR_mkdir: case __NR_rmdir: case __NR_chmod: case __NR_truncate: case __NR_utimes:
		return change_files(c, 0, -1, false);
	case __NR_unlinkat: case __NR_mkdirat: case __NR_fchmodat: case __NR_utimensat:
		return change_files(c, 1, -1, true);
	case __NR_rename: case __NR_link: case __NR_symlink:
		return change_files(c, 0, 1, false);
	case __NR_renameat: case __NR_renameat2:
		return change_files(c, 1, 3, true);
	}
	return memory_call(c);
}
