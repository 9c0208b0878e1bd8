// fcntl and ioctl, and the calls that only check their arguments.
#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <linux/fadvise.h>
#include <linux/fs.h>

#include "../fs/fs.h"

enum { DUPLICATE_QUERY = 1027, CREATED_QUERY = 1028 }; // F_DUPFD_QUERY and F_CREATED_QUERY

static long set_flags(struct file *f, int mask, int flags) {
	f->flags = (f->flags & ~mask) | (flags & mask);
	return 0;
}

static long set_status(struct file *f, int fd, int flags) {
	if (flags & ~f->flags & O_NOATIME && !(f->node ? owns(f->node) : !is_anonymous(f) || owns(node_of(f)))) return -EPERM;
	if (flags & O_DIRECT && f->ops != &regular_ops && f->ops->mode != PIPE_MODE) return -EINVAL;
	set_async(f, fd, flags & FASYNC);
	return set_flags(f, O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME, flags);
}

static long control_file(struct file *f, int fd, int command, u64 argument) {
	switch (command) {
	case F_SETFL:
		return set_status(f, fd, (int)argument);
	case F_GETLK: case F_SETLK: case F_SETLKW: case F_OFD_GETLK: case F_OFD_SETLK: case F_OFD_SETLKW:
		return lock_records(f, command, (struct flock *)argument);
	case F_GETPIPE_SZ: case F_SETPIPE_SZ:
		return pipe_size(f, command == F_SETPIPE_SZ, argument);
	case F_SETOWN: case F_GETOWN: case F_SETOWN_EX: case F_GETOWN_EX: case F_SETSIG: case F_GETSIG:
		return control_owner(f, command, argument);
	case F_GET_SEALS: case F_ADD_SEALS:
		return seal(f, command == F_ADD_SEALS, argument);
	case F_GETLEASE:
		return F_UNLCK;
	case F_SETLEASE: case F_NOTIFY: case F_GET_RW_HINT: case F_SET_RW_HINT:
		need_real_kernel();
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
	case DUPLICATE_QUERY:
		return find_file((int)argument) ? find_file((int)argument) == f : -EBADF;
	case CREATED_QUERY:
		return f->was_created;
	default:
		return control_file(file_of(fd), fd, command, argument);
	}
}

static long give_number(int *out, long number) {
	*out = (int)number;
	return 0;
}

// Copying programs try these, and do without them on the many file systems that refuse.
static long control_on_disk(u32 request, void *argument) {
	if (request == FICLONE || request == FICLONERANGE || _IOC_NR(request) + (_IOC_TYPE(request) << 8) == ('f' << 8) + 11 /* FS_IOC_FIEMAP */) return -EOPNOTSUPP;
	if (request == FS_IOC_GETFLAGS) return give_number(argument, 0);
	if (request == FIOQSIZE || request == FIGETBSZ || _IOC_TYPE(request) == 'f' || _IOC_TYPE(request) == 'X') need_real_kernel();
	return -ENOTTY;
}

// Nothing simulated is a terminal, so any request that is not known here gets ENOTTY.
long sys_ioctl(int fd, u32 request, void *argument) {
	struct file *f = file_of(fd);
	if (request == ABI_DRIVER_REQUEST && has_calls()) return serve_driver(argument);
	if (request == FIOCLEX || request == FIONCLEX) return sys_fcntl(fd, F_SETFD, request == FIOCLEX);
	if (request == FIONBIO) return set_flags(f, O_NONBLOCK, *(int *)argument ? O_NONBLOCK : 0);
	if (request == FIOASYNC) return set_async(f, fd, *(int *)argument);
	if (S_ISSOCK(f->ops->mode) && (request == FIOSETOWN || request == SIOCSPGRP)) return control_owner(f, F_SETOWN, *(int *)argument);
	if (S_ISSOCK(f->ops->mode) && (request == FIOGETOWN || request == SIOCGPGRP)) return give_number(argument, control_owner(f, F_GETOWN, 0));
	if (request == FIONREAD && f->ops->unread) {
		long size = f->ops->unread(f);
		return size >= 0 || f->ops == &regular_ops ? give_number(argument, size) : size;
	}
	if (f->ops == &regular_ops || f->ops == &folder_ops) return control_on_disk(request, argument);
	return f->ops->ioctl ? f->ops->ioctl(f, request, argument) : -ENOTTY;
}

static bool is_on_disk(const struct file *f) { return f->ops == &regular_ops || f->ops == &folder_ops; }

long sys_fsync(int fd) { return is_on_disk(file_of(fd)) ? 0 : -EINVAL; }
long sys_fdatasync(int fd) { return sys_fsync(fd); }
long sys_syncfs(int fd) { return file_of(fd) ? 0 : -EBADF; }

long sys_fadvise64(int fd, long position, long size, u32 advice) {
	if (file_of(fd)->ops->mode == PIPE_MODE) return -ESPIPE;
	return position < 0 || size < 0 || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

long sys_readahead(int fd, long position, long size) {
	const struct file *f = file_of(fd);
	if (!can_read(f)) return -EBADF;
	return f->ops == &regular_ops && position >= 0 && size >= 0 ? 0 : -EINVAL;
}

long sys_sync_file_range(int fd, long position, long size, u32 flags) {
	const struct file *f = file_of(fd);
	if (flags & ~SYNC_FILE_RANGE_WRITE_AND_WAIT) return -EINVAL;
	check_span(position, size);
	return is_on_disk(f) ? 0 : -ESPIPE;
}
