// Files that stand for real descriptors: devices, and inherited pipes and sockets.
// Using one cannot be undone, so it sends the run to a fork.
#include <linux/fs.h>

#include "../fs/fs.h"
#include "../snapshot/snapshot.h"

// The real descriptors that the kernel's state holds. Start-up's stay open for good.
struct owned {
	struct owned *next;
	int real;
	struct node *node; // whose memfd it is, if any
};
static STATE struct owned *owned;

long own_real(long real) {
	if (failed(real)) return real;
	struct owned *o = NEW(struct owned);
	*o = (struct owned){owned, (int)real, NULL};
	owned = o;
	return real;
}

long own_memfd(long real, struct node *n) {
	if (!failed(own_real(real))) owned->node = n;
	return real;
}

void close_real(int real) {
	struct owned **link = &owned;
	while (*link && (*link)->real != real) link = &(*link)->next;
	struct owned *o = *link;
	if (!o) return;
	sys(close, real);
	*link = o->next;
	DELETE(o);
}

void reals_at_start_point(void) { owned = NULL; }

bool has_own_reals(void) {
	for (const struct owned *o = owned; o; o = o->next)
		if (!o->node) return true;
	return false;
}

void reals_save(void) {
	KEEP(FOR_DROP, owned);
	for (; owned; owned = owned->next) owned->node->is_in_point = true;
}

void reals_restore(void) {
	for (const struct owned *o = owned; o; o = o->next) sys(close, o->real);
}

static u32 poll_real(struct file *f) {
	need_fork();
	struct pollfd p = {f->real, READABLE | WRITABLE | POLLPRI | POLLRDHUP, 0};
	sys(poll, &p, 1, 0);
	return (u16)p.revents;
}

// The real process never blocks, since that would stop every thread. A pipe that is ready takes PIPE_BUF bytes.
static long move_real(struct file *f, struct io *io, bool writes) {
	if (!(poll_real(f) & (POLLHUP | POLLERR | (writes ? POLLOUT : POLLIN)))) return -EAGAIN;
	struct io rest = *io;
	struct iovec piece = io_next(&rest, writes ? PIPE_BUF : io->left);
	bool has_position = io->position != &f->position;
	long nr = has_position ? (writes ? __NR_pwrite64 : __NR_pread64) : writes ? __NR_write : __NR_read;
	long size = syscall6(nr, f->real, (long)piece.iov_base, (long)piece.iov_len, *io->position, 0, 0);
	if (size == -EPIPE) raise_signal(SIGPIPE);
	if (size <= 0) return size;
	io_skip(io, size);
	if (has_position) *io->position += size;
	return size;
}

static long read_device(struct file *f, struct io *io) { return move_real(f, io, false); }
static long write_device(struct file *f, struct io *io) { return move_real(f, io, true); }

static long seek_real(struct file *f, long offset, int whence) {
	need_fork();
	return sys(lseek, f->real, offset, whence);
}

static long control_real(struct file *f, u32 request, void *argument) {
	need_fork();
	return sys(ioctl, f->real, request, argument);
}

static void close_real_file(struct file *f) { close_real(f->real); }

const struct file_ops real_ops = {
	.read = read_device, .write = write_device, .seek = seek_real, .poll = poll_real, .ioctl = control_real,
	.close = close_real_file, .name = "real",
};

void become_real(struct file *f, int real) {
	f->ops = &real_ops;
	f->real = (int)own_real(real);
}

// A file that was opened before the agent came is known only by its descriptor.
static struct node *inherited_node(int fd, const struct stat *st, int flags) {
	if (st->st_ino == input_node->stat.st_ino && st->st_dev == input_node->stat.st_dev) return input_node;
	char *path = allocate_cached(sizeof "/proc/self/fd/1024");
	put_number(put_text(path, "/proc/self/fd/"), fd);
	struct node *n = host_node(NULL, "", path, st);
	if (is_regular(n) && (flags & O_ACCMODE) != O_RDONLY) n->real = fd;
	else if (is_regular(n)) n->origin->real = fd;
	return n;
}

// A server's console is a pipe that nobody writes to.
static long read_console(struct file *, struct io *io) { return io->left ? -EAGAIN : 0; }
static u32 poll_console(struct file *) { return 0; }
static long unread_console(struct file *) { return 0; }
static const struct file_ops console_ops = {.read = read_console, .poll = poll_console, .unread = unread_console};

void inherit_fds(void) {
	enum { MOST_INHERITED = 1024 };
	for (int fd = 0; fd < MOST_INHERITED; fd++) {
		struct stat st;
		if ((fd >= ABI_WORKER_FD && fd <= ABI_REPLY_FD) || sys(fstat, fd, &st)) continue;
		int flags = (int)sys(fcntl, fd, F_GETFL);
		const struct file_ops *ops = S_ISREG(st.st_mode) ? &regular_ops : S_ISDIR(st.st_mode) ? &folder_ops : device_ops(&st) ?: &real_ops;
		if (!fd && shared->socket.type && S_ISFIFO(st.st_mode)) ops = &console_ops;
		struct file *f = new_file(ops, flags);
		f->real = fd;
		f->position = ops == &regular_ops ? sys(lseek, fd, 0, SEEK_CUR) : 0;
		f->node = inherited_node(fd, &st, flags);
		open_node(f->node);
		add_fd(f, fd, sys(fcntl, fd, F_GETFD));
	}
}
