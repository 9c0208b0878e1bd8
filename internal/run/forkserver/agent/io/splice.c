// The calls that copy from one descriptor to another. Each may copy less than it is asked to.
#include "../fs/fs.h"

static u8 block[64 << 10];

// What the source has given must not be lost, so the destination is asked first whether it has room.
static long copy_block(struct file *from, long *from_position, struct file *to, long *to_position, u64 size) {
	if (!from->ops->seek && !to->ops->seek) size = min(size, PIPE_BUF);
	if (!(poll_file(to) & (POLLOUT | POLLERR))) {
		if (to->flags & O_NONBLOCK) return -EAGAIN;
		wait_for_file(to, NEVER);
	}
	long *position = from_position ?: &from->position, read_to = *position;
	struct iovec part = {block, min(size, sizeof block)};
	struct io io = io_of(&part, 1);
	io.position = &read_to;
	long got = read_file(from, &io);
	if (got <= 0) return got;
	part.iov_len = got;
	io = io_of(&part, 1);
	io.position = to_position ?: &to->position;
	long put = to->ops->write(to, &io);
	if (put > 0 && from->ops->seek) *position += put;
	return put;
}

static long copy_between(struct file *from, long *from_position, struct file *to, long *to_position, u64 size) {
	if (!can_read(from) || !can_write(to)) return -EBADF;
	if ((from_position && !from->ops->seek) || (to_position && !to->ops->seek)) return -ESPIPE;
	if (!from->ops->read || !to->ops->write || (from_position && *from_position < 0) || (to_position && *to_position < 0)) return -EINVAL;
	if (to->node == input_node) need_input();
	for (u64 done = 0;;) {
		long put = copy_block(from, from_position, to, to_position, size - done);
		if (put <= 0) return done ? (long)done : put;
		done += put;
		if (done == size || !from->ops->seek || !(poll_file(to) & POLLOUT)) return (long)done;
	}
}

long sys_sendfile(int to_fd, int from_fd, long *position, u64 size) {
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	if (to->flags & O_APPEND || (!from->ops->seek && !position && to->ops->mode != PIPE_MODE)) return -EINVAL;
	return copy_between(from, position, to, NULL, size);
}

long sys_copy_file_range(int from_fd, long *from_position, int to_fd, long *to_position, u64 size, u32 flags) {
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	if (flags) return -EINVAL;
	if (from->ops == &folder_ops || to->ops == &folder_ops) return -EISDIR;
	if (from->ops != &regular_ops || to->ops != &regular_ops) return -EINVAL;
	if (to->flags & O_APPEND) return -EBADF;
	return copy_between(from, from_position, to, to_position, size);
}

long sys_splice(int from_fd, long *from_position, int to_fd, long *to_position, u64 size) {
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	if ((from->ops->mode != PIPE_MODE && to->ops->mode != PIPE_MODE) || to->flags & O_APPEND) return -EINVAL;
	return copy_between(from, from_position, to, to_position, size);
}
