// Open regular files.
#include <linux/falloc.h>
#include <linux/fs.h>

#include "fs.h"

// What O_DIRECT allows of a transfer that is not in whole pages depends on the disk.
static void check_direct(const struct io *io, long position) {
	u64 bits = position;
	for (struct io rest = *io; rest.left;) {
		struct iovec piece = io_next(&rest, rest.left);
		bits |= (u64)piece.iov_base | piece.iov_len;
	}
	if (bits % PAGE) need_real_kernel();
}

static long read_regular(struct file *f, struct io *io) {
	struct node *n = f->node;
	check_span(*io->position, io->left);
	if (f->flags & O_DIRECT) check_direct(io, *io->position);
	long size = read_node(n, io, *io->position);
	if (size <= 0) return size;
	*io->position += size;
	// As under relatime, the first read after a change is noted.
	bool is_stale = n->stat.st_atime < n->stat.st_ctime || (n->stat.st_atime == n->stat.st_ctime && n->stat.st_atime_nsec <= n->stat.st_ctime_nsec);
	if (n->is_changed && is_stale && !(f->flags & O_NOATIME)) stamp(n, ACCESSED);
	notify(n, IN_ACCESS);
	return size;
}

// As on Linux, O_APPEND overrides pwrite's position too.
static long write_regular(struct file *f, struct io *io) {
	check_span(*io->position, io->left);
	long position = (f->flags ^ io->flipped) & O_APPEND ? (long)size_of(f->node) : *io->position;
	if (io->left > (u64)(INT64_MAX - position)) return -EFBIG;
	if (f->flags & O_DIRECT) check_direct(io, position);
	if (shared->outputs.wanted && phase != STARTING) note_written(f->node, io, position);
	long size = write_node(f->node, io, position);
	if (size <= 0) return size;
	*io->position = position + size;
	notify(f->node, IN_MODIFY);
	return size;
}

// Each file system has its own largest offset, and programs seek to whatever their input says.
static long largest_offset(void) {
	static long largest;
	if (largest) return largest;
	long real = sys(open, shared->input_path, O_RDONLY);
	for (long bit = 1l << 62; bit; bit >>= 1)
		if (failed(real) || sys(lseek, real, largest | bit, SEEK_SET) >= 0) largest |= bit;
	sys(close, real);
	return largest;
}

static long seek_regular(struct file *f, long offset, int whence) {
	if (whence == SEEK_DATA || whence == SEEK_HOLE) {
		need_contents(f->node, false);
		offset = seek_extent(f->node, offset, whence);
		if (failed(offset)) return offset;
	} else if (whence != SEEK_SET) {
		offset = (long)((u64)offset + (whence == SEEK_CUR ? (u64)f->position : size_of(f->node)));
	}
	if (offset < 0 || (offset > INT32_MAX && offset > largest_offset())) return -EINVAL;
	f->position = offset;
	return offset;
}

static long unread_in_regular(struct file *f) { return (long)size_of(f->node) - f->position; }

const struct file_ops regular_ops = {
	.read = read_regular, .write = write_regular, .seek = seek_regular, .unread = unread_in_regular,
};

static long resize(struct node *n, u64 size) {
	long error = resize_node(n, size);
	if (!error) notify(n, IN_MODIFY);
	return error;
}

long sys_ftruncate(int fd, long size) {
	if (size < 0) return -EINVAL;
	struct file *f = file_of(fd);
	return f->node && is_regular(f->node) && can_write(f) ? resize(f->node, size) : -EINVAL;
}

long sys_truncate(const char *path, long size) {
	if (size < 0) return -EINVAL;
	struct node *n = node_at(AT_FDCWD, path, 0);
	if (n->kind == REAL && (u64)size > self->limits[RLIMIT_FSIZE].rlim_cur) need_real_kernel();
	if (n->kind == REAL) return sys(truncate, n->origin->path, size);
	if (!is_regular(n)) return is_folder(n) ? -EISDIR : -EINVAL;
	return check_rights(n, MAY_WRITE, EFFECTIVE_ID) ?: is_running(n) ? -ETXTBSY : resize(n, size);
}

static long punch_hole(struct node *n, long position, long size) {
	if (n->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) return -EPERM;
	long real = real_contents(n, true);
	return failed(real) ? real : sys(fallocate, real, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, position, size);
}

// Room is only counted. As on most file systems, it is a hole until it is written.
static long reserve(struct node *n, u64 position, u64 end, bool keeps_size) {
	if (end - position > MOST_WRITTEN) need_real_kernel();
	if (end > size_of(n) && n->seals & F_SEAL_GROW) return -EPERM;
	long error = end > size_of(n) && !keeps_size ? resize_node(n, end) : n->real ? 0 : take_over(n, UINT64_MAX);
	if (error) return error;
	change(n);
	n->reserved = position <= n->reserved ? max(n->reserved, end) : n->reserved + end - position;
	return 0;
}

long sys_fallocate(int fd, int mode, long position, long size) {
	enum { PUNCHES = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, ALL = 0xff };
	struct file *f = file_of(fd);
	if (position < 0 || size <= 0) return -EINVAL;
	if (mode & ~ALL || mode == FALLOC_FL_PUNCH_HOLE) return -EOPNOTSUPP;
	if (mode & ~FALLOC_FL_KEEP_SIZE && mode != PUNCHES) need_real_kernel(); // few file systems have the others
	if (!can_write(f)) return -EBADF;
	if (f->ops != &regular_ops) return f->ops->mode == PIPE_MODE ? -ESPIPE : -ENODEV;
	if (size > INT64_MAX - position) return -EFBIG;
	struct node *n = f->node;
	need_contents(n, true);
	long error = mode == PUNCHES ? punch_hole(n, position, size) : reserve(n, position, position + size, mode);
	if (error) return error;
	note_modified(n);
	notify(n, IN_MODIFY);
	return 0;
}
