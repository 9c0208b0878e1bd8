// A process's table of descriptors.
#include <linux/close_range.h>

#include "../fs/fs.h"

struct file *new_file(const struct file_ops *ops, int flags) {
	struct file *f = NEW(struct file);
	f->ops = ops;
	f->references = 1;
	f->flags = flags & ~(O_CLOEXEC | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC);
	return f;
}

void drop_file(struct file *f) {
	if (--f->references) return;
	if (f->watch_count) forget_watches(f);
	if (f->ops->close) f->ops->close(f);
	if (f->node) {
		if (!(f->flags & O_PATH)) notify(f->node, can_write(f) ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
		notify_if_gone(f->node);
		unlock_all(f, f->node);
		close_node(f->node);
	}
	DELETE(f);
}

void file_became(struct file *f, u32 events) {
	if (f->watch_count) wake_watches(f, events);
	if (f->is_awaited) EACH_THREAD(t) t->awaited = t->awaited == f ? NULL : t->awaited;
	f->is_awaited = false;
	announce_event();
}

struct file *find_file(int fd) { return (u32)fd < self->fd_room ? self->fds[fd].file : NULL; }

struct file *file_of(int fd) {
	struct file *f = find_file(fd);
	if (!f || f->flags & O_PATH) fail_call(-EBADF);
	return f;
}

static u32 fd_limit(void) { return min(self->limits[RLIMIT_NOFILE].rlim_cur, INT32_MAX); }

static u32 free_fd_from(u32 fd) {
	fd = max(fd, self->lowest_free_fd);
	while (find_file((int)fd)) fd++;
	return fd;
}

void need_free_fds(u32 count) {
	for (u32 fd = 0; count; count--, fd++) {
		fd = free_fd_from(fd);
		if (fd >= fd_limit()) fail_call(-EMFILE);
	}
}

static void make_room(struct process *p, u32 fd) {
	enum { FIRST_ROOM = 16 };
	if (fd < p->fd_room) return;
	if (fd >= MAX_FDS) need_real_kernel();
	u32 room = max(FIRST_ROOM, 2ul << (63 - __builtin_clzl(fd | 1)));
	struct descriptor *fds = allocate(room * sizeof *fds);
	copy(fds, p->fds, p->fd_room * sizeof *fds);
	release(p->fds, p->fd_room * sizeof *fds);
	p->fds = fds;
	p->fd_room = room;
}

long add_fd(struct file *f, u32 least, bool close_on_exec) {
	u32 fd = free_fd_from(least);
	if (fd >= fd_limit()) {
		drop_file(f);
		return -EMFILE;
	}
	make_room(self, fd);
	self->fds[fd] = (struct descriptor){f, close_on_exec};
	if (least <= self->lowest_free_fd) self->lowest_free_fd = fd + 1;
	return fd;
}

// Closing any descriptor of a file lifts the process's record locks on it.
static void close_fd(struct process *p, u32 fd) {
	struct file *f = p->fds[fd].file;
	if (!f) return;
	p->fds[fd].file = NULL;
	p->lowest_free_fd = min(p->lowest_free_fd, fd);
	if (f->node && !(f->flags & O_PATH)) unlock_all(p, f->node);
	drop_file(f);
}

long sys_close(int fd) {
	if (!find_file(fd)) return -EBADF;
	close_fd(self, fd);
	return 0;
}

long sys_close_range(u32 first, u32 last, u32 flags) {
	if (first > last || flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC)) return -EINVAL;
	if (flags & CLOSE_RANGE_UNSHARE && self->thread_count > 1) need_real_kernel();
	for (u32 fd = first; fd <= last && fd < self->fd_room; fd++) {
		if (flags & CLOSE_RANGE_CLOEXEC) self->fds[fd].close_on_exec = true;
		else close_fd(self, fd);
	}
	return 0;
}

void close_all_fds(struct process *p) {
	for (u32 fd = 0; fd < p->fd_room; fd++) close_fd(p, fd);
}

void copy_fds(struct process *to) {
	if (self->fd_room) make_room(to, self->fd_room - 1);
	for (u32 fd = 0; fd < self->fd_room; fd++) {
		to->fds[fd] = self->fds[fd];
		if (to->fds[fd].file) to->fds[fd].file->references++;
	}
}

long duplicate(int fd, u32 least, bool close_on_exec) {
	struct file *f = find_file(fd);
	if (!f) return -EBADF;
	if (least >= fd_limit()) return least ? -EINVAL : -EMFILE;
	if (least >= MAX_FDS) need_real_kernel();
	f->references++;
	return add_fd(f, least, close_on_exec);
}

long sys_dup(int fd) { return duplicate(fd, 0, false); }

long sys_dup3(int fd, int to, int flags) {
	if (fd == to || flags & ~O_CLOEXEC) return -EINVAL;
	if (!find_file(fd) || (u32)to >= fd_limit()) return -EBADF;
	if (to >= MAX_FDS) need_real_kernel();
	sys_close(to);
	return duplicate(fd, to, flags);
}

long sys_dup2(int fd, int to) { return fd != to ? sys_dup3(fd, to, 0) : find_file(fd) ? fd : -EBADF; }
