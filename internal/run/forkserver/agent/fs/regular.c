// Open regular files.
#include <linux/falloc.h>
#include <linux/fs.h>

#include "fs.h"

static long read_regular(struct file *f, struct io *io) {
	if (*io->position > INT64_MAX - (long)io->left) return -EINVAL;
	long size = read_node(f->node, io, *io->position);
	if (size > 0) *io->position += size;
	return size;
}

// As on Linux, O_APPEND overrides pwrite's position too.
static long write_regular(struct file *f, struct io *io) {
	long position = f->flags & O_APPEND ? (long)size_of(f->node) : *io->position;
	if (position > INT64_MAX - (long)io->left) return -EINVAL;
	long size = write_node(f->node, io, position);
	if (size > 0) *io->position = position + size;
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
		long size = (long)size_of(f->node);
		if (offset < 0 || offset >= size) return -ENXIO;
		if (whence == SEEK_HOLE) offset = size;
	} else if (whence != SEEK_SET) {
		offset = (long)((u64)offset + (whence == SEEK_CUR ? (u64)f->position : size_of(f->node)));
	}
	if (offset < 0 || (offset > INT32_MAX && offset > largest_offset())) return -EINVAL;
	f->position = offset;
	return offset;
}

static long unread_in_regular(struct file *f) { return (long)size_of(f->node) - f->position; }

static void make_regular_real(struct file *f) {
	char path[32];
	put_number(put_text(path, "/proc/self/fd/"), real_contents(f->node, can_write(f)));
	become_real(f, (int)sys(open, path, f->flags & (O_ACCMODE | O_APPEND)));
	sys(lseek, f->real, f->position, SEEK_SET);
}

const struct file_ops regular_ops = {
	.read = read_regular, .write = write_regular, .seek = seek_regular, .unread = unread_in_regular, .make_real = make_regular_real,
};

long sys_ftruncate(int fd, long size) {
	if (size < 0) return -EINVAL;
	struct file *f = file_of(fd);
	return f->node && is_regular(f->node) && can_write(f) ? resize_node(f->node, size) : -EINVAL;
}

long sys_truncate(const char *path, long size) {
	if (size < 0) return -EINVAL;
	struct node *n = node_at(AT_FDCWD, path, 0);
	if (n->kind == REAL) return sys(truncate, n->origin->path, size);
	if (!is_regular(n)) return is_folder(n) ? -EISDIR : -EINVAL;
	return may(n, MAY_WRITE) ? resize_node(n, size) : -EACCES;
}

long sys_fallocate(int fd, int mode, long position, long size) {
	struct file *f = file_of(fd);
	if (position < 0 || size <= 0) return -EINVAL;
	if (!can_write(f)) return -EBADF;
	if (f->ops != &regular_ops) return f->ops->seek ? -ENODEV : -ESPIPE;
	if (mode & ~FALLOC_FL_KEEP_SIZE) return -EOPNOTSUPP;
	u64 end = (u64)position + size;
	return mode || end <= size_of(f->node) ? 0 : resize_node(f->node, end);
}
