// Reading and writing, for every kind of file.
#include <linux/fs.h>

#include "../fs/fs.h"

// Linux moves at most this much in one call.
enum { MOST_AT_ONCE = 0x7ffff000 };

struct io io_of(const struct iovec *parts, long count) {
	enum { ADDRESS_BITS = 47 };
	if ((u64)count > UIO_MAXIOV) fail_call(-EINVAL);
	u64 total = 0;
	for (long i = 0; i < count; i++) {
		if ((long)parts[i].iov_len < 0) fail_call(-EINVAL);
		if (((u64)parts[i].iov_base | ((u64)parts[i].iov_base + parts[i].iov_len)) >> ADDRESS_BITS) fail_call(-EFAULT);
		total = min(total + parts[i].iov_len, MOST_AT_ONCE);
	}
	return (struct io){.part = parts, .left = total};
}

struct iovec io_next(struct io *io, u64 size) {
	if (!io->left) return (struct iovec){0};
	while (io->offset == io->part->iov_len) {
		io->part++;
		io->offset = 0;
	}
	struct iovec piece = {(u8 *)io->part->iov_base + io->offset, min(min(size, io->left), io->part->iov_len - io->offset)};
	io->offset += piece.iov_len;
	io->left -= piece.iov_len;
	return piece;
}

u64 io_give(struct io *io, const void *from, u64 size) {
	size = min(size, io->left);
	for (u64 done = 0; done < size;) {
		struct iovec piece = io_next(io, size - done);
		if (from) copy(piece.iov_base, (const u8 *)from + done, piece.iov_len);
		else zero(piece.iov_base, piece.iov_len);
		done += piece.iov_len;
	}
	return size;
}

u64 io_take(struct io *io, void *to, u64 size) {
	size = min(size, io->left);
	for (u64 done = 0; done < size;) {
		struct iovec piece = io_next(io, size - done);
		copy((u8 *)to + done, piece.iov_base, piece.iov_len);
		done += piece.iov_len;
	}
	return size;
}

void io_skip(struct io *io, u64 size) {
	for (size = min(size, io->left); size;) size -= io_next(io, size).iov_len;
}

void wait_for_file(struct file *f, u64 deadline) { wait_for(deadline, ON_EVENTS | RESTARTS | (f->ops == &real_ops ? ON_REAL_EVENTS : 0)); }

long read_file(struct file *f, struct io *io) {
	if (!can_read(f)) return -EBADF;
	if (!f->ops->read) return -EINVAL;
	if (!io->position) io->position = &f->position;
	long result = f->ops->read(f, io);
	if (result == -EAGAIN && !(f->flags & O_NONBLOCK)) wait_for_file(f, NEVER);
	return result;
}

// A blocking write to a pipe or a socket goes on until it has written everything.
long write_file(struct file *f, struct io *io) {
	if (!can_write(f)) return -EBADF;
	if (!f->ops->write) return -EINVAL;
	if (!io->position) io->position = &f->position;
	if (f->flags & O_NONBLOCK || (f->ops->seek && f->ops != &real_ops)) return f->ops->write(f, io);
	io_skip(io, current->done);
	long result;
	do {
		result = f->ops->write(f, io);
		if (result > 0) current->done += result;
	} while (result > 0 && io->left);
	if (result == -EAGAIN && !(current->done && due_signal())) wait_for_file(f, NEVER);
	return current->done ? (long)current->done : result;
}

typedef long mover(struct file *f, struct io *io);

static long move_one(mover *move, int fd, void *buffer, u64 size) {
	struct file *f = file_of(fd);
	if ((long)size < 0) return -EFAULT;
	struct iovec part = {buffer, size};
	struct io io = io_of(&part, 1);
	return move(f, &io);
}

static long move_at(mover *move, int fd, const struct iovec *parts, long count, long position) {
	if (position < 0) return -EINVAL;
	struct file *f = file_of(fd);
	if (!f->ops->seek) return -ESPIPE;
	struct io io = io_of(parts, count);
	io.position = &position;
	return move(f, &io);
}

static long move_parts(mover *move, int fd, const struct iovec *parts, long count) {
	struct file *f = file_of(fd);
	struct io io = io_of(parts, count);
	return move(f, &io);
}

long sys_read(int fd, void *to, u64 size) { return move_one(read_file, fd, to, size); }
long sys_write(int fd, void *from, u64 size) { return move_one(write_file, fd, from, size); }
long sys_readv(int fd, const struct iovec *parts, int count) { return move_parts(read_file, fd, parts, count); }
long sys_writev(int fd, const struct iovec *parts, int count) { return move_parts(write_file, fd, parts, count); }
long sys_pread64(int fd, void *to, u64 size, long position) { return move_at(read_file, fd, &(struct iovec){to, size}, 1, position); }
long sys_pwrite64(int fd, void *from, u64 size, long position) { return move_at(write_file, fd, &(struct iovec){from, size}, 1, position); }
long sys_preadv(int fd, const struct iovec *parts, int count, long position) { return move_at(read_file, fd, parts, count, position); }
long sys_pwritev(int fd, const struct iovec *parts, int count, long position) { return move_at(write_file, fd, parts, count, position); }

long sys_preadv2(int fd, const struct iovec *parts, int count, long position, long, int flags) {
	return flags ? -EOPNOTSUPP : position == -1 ? sys_readv(fd, parts, count) : sys_preadv(fd, parts, count, position);
}

long sys_pwritev2(int fd, const struct iovec *parts, int count, long position, long, int flags) {
	return flags ? -EOPNOTSUPP : position == -1 ? sys_writev(fd, parts, count) : sys_pwritev(fd, parts, count, position);
}

long sys_lseek(int fd, long offset, u32 whence) {
	struct file *f = file_of(fd);
	if (whence > SEEK_MAX) return -EINVAL;
	return f->ops->seek ? f->ops->seek(f, offset, (int)whence) : -ESPIPE;
}
