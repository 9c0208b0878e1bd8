// fcntl and ioctl, and the calls that only check their descriptor.
#include <asm/ioctls.h>

#include "../fs/fs.h"

static long set_flags(struct file *f, int mask, int flags) {
	f->flags = (f->flags & ~mask) | (flags & mask);
	return 0;
}

static long control_file(struct file *f, int command, u64 argument) {
	switch (command) {
	case F_SETFL:
		return set_flags(f, O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME, (int)argument);
	case F_GETLK: case F_SETLK: case F_SETLKW: case F_OFD_GETLK: case F_OFD_SETLK: case F_OFD_SETLKW:
		return lock_records(f, command, (struct flock *)argument);
	case F_GETPIPE_SZ:
		return pipe_size(f, 0);
	case F_SETPIPE_SZ:
		return pipe_size(f, (long)max((u32)argument, 1));
	case F_SETOWN: case F_GETOWN: case F_SETSIG: case F_GETSIG: case F_NOTIFY:
		return 0;
	case F_GET_SEALS: case F_ADD_SEALS:
		return seal(f, command == F_ADD_SEALS, argument);
	case F_GETLEASE:
		return F_UNLCK;
	default:
		return -EINVAL;
	}
}

long sys_fcntl(int fd, int command, u64 argument) {
	struct file *f = find_file(fd);
	if (!f) return -EBADF;
	switch (command) {
	case F_DUPFD: case F_DUPFD_CLOEXEC:
		return duplicate(fd, argument, command == F_DUPFD_CLOEXEC);
	case F_GETFD:
		return self->fds[fd].close_on_exec;
	case F_SETFD:
		self->fds[fd].close_on_exec = argument & FD_CLOEXEC;
		return 0;
	case F_GETFL:
		return f->flags;
	default:
		return control_file(file_of(fd), command, argument);
	}
}

// Nothing simulated is a terminal, so any request that is not known here gets ENOTTY.
long sys_ioctl(int fd, u32 request, void *argument) {
	struct file *f = file_of(fd);
	if (request == FIOCLEX || request == FIONCLEX) return sys_fcntl(fd, F_SETFD, request == FIOCLEX);
	if (request == FIONBIO) return set_flags(f, O_NONBLOCK, *(int *)argument ? O_NONBLOCK : 0);
	if (request == FIONREAD && f->ops->unread) {
		long size = f->ops->unread(f);
		if (size >= 0 || f->ops == &regular_ops) *(int *)argument = (int)size;
		return size >= 0 || f->ops == &regular_ops ? 0 : size;
	}
	return f->ops->ioctl ? f->ops->ioctl(f, request, argument) : -ENOTTY;
}

long sys_fsync(int fd) {
	const struct file *f = file_of(fd);
	return f->ops == &regular_ops || f->ops == &folder_ops ? 0 : -EINVAL;
}

long sys_fadvise64(int fd) { return file_of(fd)->ops->seek ? 0 : -ESPIPE; }
long sys_fdatasync(int fd) { return sys_fsync(fd); }
long sys_readahead(int fd) { return sys_fsync(fd); }
long sys_sync_file_range(int fd) { return sys_fadvise64(fd); }
long sys_syncfs(int fd) { return file_of(fd) ? 0 : -EBADF; }
