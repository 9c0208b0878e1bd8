// sendfile and copy_file_range.
#include "../fs/fs.h"
#include "pipe.h"

bool gives_pages(const struct file *f) { return f->ops == &regular_ops || S_ISSOCK(f->ops->mode) || (is_device(f) && !is_null_device(f)); }
bool takes_pages(const struct file *f) { return f->ops == &regular_ops || S_ISSOCK(f->ops->mode) || (is_device(f) && !is_full_device(f)); }

long put_bytes(struct file *to, long *position, const void *data, u64 size) {
	if (!(poll_file(to) & (POLLOUT | POLLERR | POLLHUP))) return -EAGAIN;
	struct iovec part = {(void *)data, size};
	struct io io = io_of(&part, 1);
	io.position = position;
	return to->ops->write(to, &io);
}

// The source has a position, so what the destination does not take is not lost.
static long copy_block(struct file *from, long *from_position, struct file *to, long *to_position, u64 size) {
	static u8 block[64 << 10];
	long position = *from_position;
	struct iovec part = {block, min(size, sizeof block)};
	struct io io = io_of(&part, 1);
	io.position = &position;
	long got = from->ops->read(from, &io);
	long put = got <= 0 ? got : takes_pages(to) ? put_bytes(to, to_position, block, got) : -EINVAL;
	if (put > 0 && from->ops == &regular_ops) *from_position += put;
	return put;
}

static long copy_all(struct file *from, long *from_position, struct file *to, long *to_position, u64 size) {
	long put = 1;
	while (current->done < size && (put = copy_block(from, from_position, to, to_position, size - current->done)) > 0) current->done += put;
	if (put == -EAGAIN && !(to->flags & O_NONBLOCK) && !(current->done && due_signal())) wait_for_file(to, NEVER);
	return current->done || put > 0 ? (long)current->done : put;
}

long sys_sendfile(int to_fd, int from_fd, long *given, u64 size) {
	if (given) need_writable(given, sizeof *given);
	struct file *from = file_of(from_fd);
	if (!can_read(from)) return -EBADF;
	if (given && !from->ops->seek) return -ESPIPE;
	long *position = given ?: &from->position;
	check_span(*position, size);
	size = min(size, MOST_AT_ONCE);
	struct file *to = file_of(to_fd);
	if (!can_write(to)) return -EBADF;
	if (from->ops == &real_ops || to->ops == &real_ops) need_real_kernel();
	if (pipe_of(to)) return splice_to_pipe(from, position, pipe_of(to), size, !(to->flags & O_NONBLOCK));
	if (to->flags & O_APPEND || (!from->ops->seek && !is_anonymous(from))) return -EINVAL;
	return !size || gives_pages(from) ? copy_all(from, position, to, &to->position, size) : -EINVAL;
}

long sys_copy_file_range(int from_fd, long *from_given, int to_fd, long *to_given, u64 size, u32 flags) {
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	long *from_position = from_given ?: &from->position, *to_position = to_given ?: &to->position;
	u64 start = *(volatile long *)from_position, target = *(volatile long *)to_position;
	if (flags) return -EINVAL;
	if (from->ops == &folder_ops || to->ops == &folder_ops) return -EISDIR;
	if (from->ops != &regular_ops || to->ops != &regular_ops) return -EINVAL;
	if (!can_read(from) || !can_write(to) || to->flags & O_APPEND) return -EBADF;
	if (from->node->stat.st_dev != to->node->stat.st_dev) return -EXDEV;
	if (start + size < start || target + size < target) return -EOVERFLOW;
	if ((long)start < 0 || (long)target < 0) return -EINVAL;
	size = allowed_write(target, min(min(size, MOST_AT_ONCE), size_of(from->node) - min(size_of(from->node), start)));
	if (is_same_file(from->node, to->node) && target + size > start && target < start + size) return -EINVAL;
	return copy_all(from, from_position, to, to_position, size);
}
