// The memory devices: /dev/null, zero, full, random and urandom.
#include <linux/random.h>

#include "../fs/fs.h"

enum { NULL_DEVICE = 0x103, ZERO_DEVICE = 0x105, FULL_DEVICE = 0x107, RANDOM_DEVICE = 0x108, URANDOM_DEVICE = 0x109 };

static long read_nothing(struct file *, struct io *) { return 0; }
static long read_zeros(struct file *, struct io *io) { return (long)io_give(io, NULL, io->left); }

static long read_random(struct file *, struct io *io) {
	long size = (long)io->left;
	while (io->left) {
		struct iovec piece = io_next(io, io->left);
		draw_random(piece.iov_base, piece.iov_len, ABI_RANDOM_DEVICE);
	}
	return size;
}

static long swallow(struct file *f, struct io *io) {
	if (shared->outputs.wanted && phase != STARTING) note_printed(f->real, io);
	return (long)io->left;
}

static long refuse(struct file *, struct io *) { return -ENOSPC; }
static long stay(struct file *, long, int) { return 0; }

static long control_random(struct file *, u32 request, void *argument) {
	enum { POOL_BITS = 256 };
	if (_IOC_TYPE(request) != _IOC_TYPE(RNDGETENTCNT)) return -EINVAL;
	if (request != RNDGETENTCNT) need_real_kernel();
	*(int *)argument = POOL_BITS;
	return 0;
}

static const struct file_ops
	null_ops = {.read = read_nothing, .write = swallow, .seek = stay},
	zero_ops = {.read = read_zeros, .write = swallow, .seek = stay},
	full_ops = {.read = read_zeros, .write = refuse, .seek = stay},
	random_ops = {.read = read_random, .write = swallow, .seek = stay, .ioctl = control_random};

const struct file_ops *device_ops(const struct stat *st) {
	if (!S_ISCHR(st->st_mode)) return NULL;
	switch (st->st_rdev) {
	case NULL_DEVICE: return &null_ops;
	case ZERO_DEVICE: return &zero_ops;
	case FULL_DEVICE: return &full_ops;
	case RANDOM_DEVICE: case URANDOM_DEVICE: return &random_ops;
	default: return NULL;
	}
}

bool is_device(const struct file *f) { return f->ops->seek == stay; }
bool is_full_device(const struct file *f) { return f->ops == &full_ops; }
bool is_null_device(const struct file *f) { return f->ops == &null_ops; }
bool is_zero_device(const struct file *f) { return f->ops == &zero_ops; }
