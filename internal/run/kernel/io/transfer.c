// Reading and writing, for every kind of file.
#include <linux/fs.h>

#include "../fs/fs.h"
#include "../snapshot/snapshot.h"

// Where the call's first transfer began, and whether one is under way.
static u64 first_byte, first_entry;
static bool is_moving;

static void begin_moving(const void *start) {
	if ((u64)start - ABI_AGENT_BASE < SMALL_SLOTS_BASE - ABI_AGENT_BASE) return; // the agent's own
	if (first_entry != entries) first_byte = (u64)start;
	first_entry = entries;
	is_moving = true;
	__asm__ volatile("" : : : "memory");
}

bool is_partial_transfer(u64 addr) {
	bool was_moving = is_moving;
	is_moving = false;
	return was_moving && page_down(addr) != page_down(first_byte);
}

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

struct iovec io_next_touched(struct io *io, u64 size, bool to_write) {
	struct iovec piece = io_next(io, size);
	begin_moving(piece.iov_base);
	u64 start = (u64)piece.iov_base;
	if (to_write) writable(piece.iov_base, piece.iov_len);
	else for (u64 at = start; at < start + piece.iov_len; at = page_down(at) + PAGE) (void)*(volatile u8 *)at;
	is_moving = false;
	return piece;
}

u64 io_give(struct io *io, const void *from, u64 size) {
	size = min(size, io->left);
	for (u64 done = 0; done < size;) {
		struct iovec piece = io_next(io, size - done);
		begin_moving(piece.iov_base);
		if (from) copy(piece.iov_base, (const u8 *)from + done, piece.iov_len);
		else zero(piece.iov_base, piece.iov_len);
		is_moving = false;
		done += piece.iov_len;
	}
	return size;
}

u64 io_take(struct io *io, void *to, u64 size) {
	size = min(size, io->left);
	for (u64 done = 0; done < size;) {
		struct iovec piece = io_next(io, size - done);
		begin_moving(piece.iov_base);
		copy((u8 *)to + done, piece.iov_base, piece.iov_len);
		is_moving = false;
		done += piece.iov_len;
	}
	return size;
}

void io_skip(struct io *io, u64 size) {
	for (size = min(size, io->left); size;) size -= io_next(io, size).iov_len;
}

void wait_for_file(struct file *f, u64 deadline) { wait_for(deadline, ON_EVENTS | RESTARTS | (f->ops == &real_ops ? ON_REAL_EVENTS : 0)); }

void wait_to_read(struct file *f) {
	if (!S_ISSOCK(f->ops->mode)) wait_for_file(f, NEVER);
	current->awaited = f, f->is_awaited = true;
	wait_for(NEVER, ON_EVENTS | RESTARTS | ON_AWAITED);
}

void check_span(long position, u64 size) {
	if (position < 0 || size > (u64)(INT64_MAX - position)) fail_call(-EINVAL);
}

static bool blocks(const struct file *f, const struct io *io) { return !((f->flags ^ io->flipped) & O_NONBLOCK); }

long read_file(struct file *f, struct io *io) {
	if (!io->position) io->position = &f->position;
	long result = f->ops->read(f, io);
	if (result == -EAGAIN && blocks(f, io)) wait_to_read(f);
	return result;
}

// A blocking write to a pipe or a socket goes on until it has written everything.
long write_file(struct file *f, struct io *io) {
	if (!io->position) io->position = &f->position;
	if (!blocks(f, io) || (f->ops->seek && f->ops != &real_ops)) return f->ops->write(f, io);
	io_skip(io, current->done);
	long result;
	do {
		result = f->ops->write(f, io);
		if (result > 0) current->done += result;
	} while (result > 0 && io->left);
	if (result == -EAGAIN && !(current->done && due_signal())) wait_for_file(f, NEVER);
	return current->done ? (long)current->done : result;
}

enum direction { READ, WRITE };
// The position of a call that uses the file's own.
enum { NO_POSITION = -1 };

static struct file *file_for(enum direction d, int fd, long position) {
	struct file *f = file_of(fd);
	if (position != NO_POSITION && !f->ops->seek) fail_call(-ESPIPE);
	if (!(d == WRITE ? can_write(f) : can_read(f))) fail_call(-EBADF);
	if (d == WRITE ? !f->ops->write : !f->ops->read) fail_call(-EINVAL);
	return f;
}

static long move(enum direction d, struct file *f, struct io *io, long position) {
	if (position != NO_POSITION) {
		check_span(position, io->left);
		io->position = &position;
	}
	long result = d == WRITE ? write_file(f, io) : read_file(f, io);
	io->position = NULL;
	return result;
}

static long move_one(enum direction d, int fd, void *buffer, u64 size, long position) {
	struct file *f = file_for(d, fd, position);
	if ((long)size < 0) return -EFAULT;
	struct iovec part = {buffer, size};
	struct io io = io_of(&part, 1);
	return move(d, f, &io, position);
}

// flipped_by returns the file's flags that those of preadv2 or pwritev2 override.
static int flipped_by(const struct file *f, enum direction d, int flags) {
	enum { NO_APPEND = 0x20, SIMULATED = RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_NOWAIT | RWF_APPEND | NO_APPEND, ALL = 0x1ff };
	if (flags & ~ALL || (flags & ~RWF_HIPRI && (f->ops == &folder_ops || f->ops == &inotify_ops))) fail_call(-EOPNOTSUPP);
	if (flags & RWF_APPEND && flags & NO_APPEND) fail_call(-EINVAL);
	// Every file's contents are at hand, but not every kind of file or file system lets a program ask.
	bool can_refuse_to_wait = f->ops == &regular_ops ? d == READ : f->ops->mode == PIPE_MODE && f->node == NULL;
	if (flags & ~SIMULATED || (flags & RWF_NOWAIT && !can_refuse_to_wait)) need_real_kernel();
	return (flags & RWF_NOWAIT ? ~f->flags & O_NONBLOCK : 0) | (flags & (f->flags & O_APPEND ? NO_APPEND : RWF_APPEND) ? O_APPEND : 0);
}

static long move_parts(enum direction d, int fd, const struct iovec *parts, int count, long position, int flags) {
	if (position < NO_POSITION) return -EINVAL;
	struct file *f = file_for(d, fd, position);
	struct io io = io_of(parts, count);
	if (!io.left) return 0;
	if (flags) io.flipped = flipped_by(f, d, flags);
	return move(d, f, &io, position);
}

long sys_read(int fd, void *to, u64 size) { return move_one(READ, fd, to, size, NO_POSITION); }
long sys_write(int fd, void *from, u64 size) { return move_one(WRITE, fd, from, size, NO_POSITION); }
long sys_pread64(int fd, void *to, u64 size, long position) { return position < 0 ? -EINVAL : move_one(READ, fd, to, size, position); }
long sys_pwrite64(int fd, void *from, u64 size, long position) { return position < 0 ? -EINVAL : move_one(WRITE, fd, from, size, position); }
long sys_readv(int fd, const struct iovec *parts, int count) { return move_parts(READ, fd, parts, count, NO_POSITION, 0); }
long sys_writev(int fd, const struct iovec *parts, int count) { return move_parts(WRITE, fd, parts, count, NO_POSITION, 0); }
long sys_preadv(int fd, const struct iovec *parts, int count, long position) { return position < 0 ? -EINVAL : move_parts(READ, fd, parts, count, position, 0); }
long sys_pwritev(int fd, const struct iovec *parts, int count, long position) { return position < 0 ? -EINVAL : move_parts(WRITE, fd, parts, count, position, 0); }
long sys_preadv2(int fd, const struct iovec *parts, int count, long position, long, int flags) { return move_parts(READ, fd, parts, count, position, flags); }
long sys_pwritev2(int fd, const struct iovec *parts, int count, long position, long, int flags) { return move_parts(WRITE, fd, parts, count, position, flags); }

long sys_lseek(int fd, long offset, u32 whence) {
	struct file *f = file_of(fd);
	if (whence > SEEK_MAX) return -EINVAL;
	return f->ops->seek ? f->ops->seek(f, offset, (int)whence) : is_anonymous(f) ? 0 : -ESPIPE;
}
