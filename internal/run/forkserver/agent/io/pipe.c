// Pipes, named and not.
#include "../fs/fs.h"

enum { DEFAULT_CAPACITY = 64 << 10, MAX_CAPACITY = 1 << 20 };

struct pipe {
	struct queue queue;
	u64 capacity;
	u32 readers, writers;
	u32 opened[2]; // how often a FIFO has been, for reading and for writing
	struct end *ends;
	struct node *fifo;
};

struct end {
	struct pipe *pipe;
	struct file *file;
	struct end *next;
};

static const struct file_ops pipe_ops;

static struct pipe *pipe_of(const struct file *f) { return ((struct end *)f->data)->pipe; }

static void changed(const struct pipe *p, bool for_readers, bool for_writers) {
	for (const struct end *e = p->ends; e; e = e->next)
		if ((for_readers && can_read(e->file)) || (for_writers && can_write(e->file))) file_changed(e->file);
}

static long read_pipe(struct file *f, struct io *io) {
	struct pipe *p = pipe_of(f);
	if (!queue_size(&p->queue)) return p->writers && io->left ? -EAGAIN : 0;
	u64 size = io_give(io, queue_front(&p->queue), queue_size(&p->queue));
	queue_drop(&p->queue, size);
	changed(p, false, true);
	return (long)size;
}

static u64 room_in(const struct pipe *p) { return p->capacity - min(p->capacity, queue_size(&p->queue)); }

static long write_pipe(struct file *f, struct io *io) {
	struct pipe *p = pipe_of(f);
	if (!io->left) return 0;
	if (!p->readers) {
		raise_signal(SIGPIPE);
		return -EPIPE;
	}
	for (const struct end *e = p->ends; e; e = e->next)
		if (e->file->is_frozen && can_read(e->file)) need_frozen();
	// A write of up to PIPE_BUF bytes is never split.
	u64 size = min(io->left, room_in(p));
	if (!size || (size < io->left && io->left <= PIPE_BUF)) return -EAGAIN;
	queue_put(&p->queue, io, size);
	changed(p, true, false);
	return (long)size;
}

static u32 poll_pipe(struct file *f) {
	const struct pipe *p = pipe_of(f);
	u32 events = 0;
	if (can_read(f)) events |= (queue_size(&p->queue) ? READABLE : 0) | (!p->writers && p->opened[1] ? POLLHUP : 0);
	if (can_write(f)) events |= (room_in(p) >= PIPE_BUF ? WRITABLE : 0) | (p->readers ? 0 : POLLERR);
	return events;
}

static long unread_in_pipe(struct file *f) { return (long)queue_size(&pipe_of(f)->queue); }

static void close_pipe(struct file *f) {
	struct pipe *p = pipe_of(f);
	struct end **link = &p->ends, *end = f->data;
	while (*link != end) link = &(*link)->next;
	*link = end->next;
	DELETE(end);
	p->readers -= can_read(f);
	p->writers -= can_write(f);
	changed(p, true, true);
	if (p->ends) return;
	bytes_free(&p->queue.bytes);
	if (p->fifo) p->fifo->target = NULL;
	DELETE(p);
}

static void make_pipe_real(struct file *f) {
	struct pipe *p = pipe_of(f);
	int real[2] = {-1, -1};
	need_room(!sys(pipe, real));
	sys(fcntl, real[1], F_SETPIPE_SZ, p->capacity);
	sys(write, real[1], queue_front(&p->queue), queue_size(&p->queue));
	for (const struct end *e = p->ends; e; e = e->next) become_real(e->file, (int)sys(dup, real[can_write(e->file)]));
	sys(close, real[0]);
	sys(close, real[1]);
	announce_event(); // those who wait for it must now wait in another way
}

static const struct file_ops pipe_ops = {
	.read = read_pipe, .write = write_pipe, .poll = poll_pipe, .unread = unread_in_pipe,
	.close = close_pipe, .make_real = make_pipe_real, .mode = PIPE_MODE, .name = "pipe",
};

static struct pipe *new_pipe(void) {
	struct pipe *p = NEW(struct pipe);
	p->capacity = DEFAULT_CAPACITY;
	return p;
}

static struct file *new_end(struct pipe *p, int flags) {
	struct file *f = new_file(&pipe_ops, flags);
	struct end *end = f->data = NEW(struct end);
	*end = (struct end){p, f, p->ends};
	p->ends = end;
	p->readers += can_read(f);
	p->writers += can_write(f);
	p->opened[0] += can_read(f);
	p->opened[1] += can_write(f);
	return f;
}

long sys_pipe2(int *out, int flags) {
	if (flags & ~(O_CLOEXEC | O_NONBLOCK | O_DIRECT)) return -EINVAL;
	need_free_fds(2);
	*(volatile long *)out = *(volatile long *)out; // a bad pointer fails the call before it makes anything
	struct pipe *p = new_pipe();
	out[0] = (int)add_fd(new_end(p, O_RDONLY | flags), 0, flags & O_CLOEXEC);
	out[1] = (int)add_fd(new_end(p, O_WRONLY | flags), 0, flags & O_CLOEXEC);
	return 0;
}

long sys_pipe(int *out) { return sys_pipe2(out, 0); }

// Opening one end waits until the other has been opened. current->subject is the file meanwhile.
long open_fifo(struct node *node, int flags) {
	if (!current->is_repeat) {
		struct pipe *p = node->target;
		if ((flags & O_ACCMODE) == O_WRONLY && flags & O_NONBLOCK && !(p && p->readers)) return -ENXIO;
		if (!p) {
			change(node);
			p = node->target = new_pipe();
			p->fifo = node;
		}
		struct file *f = current->subject = new_end(p, flags | O_LARGEFILE);
		f->node = node;
		open_node(node);
		announce_event();
		current->done = can_read(f) ? p->opened[1] - p->writers : p->opened[0] - p->readers;
	}
	struct file *f = current->subject;
	bool has_partner = f->ops != &pipe_ops || pipe_of(f)->opened[can_read(f)] != current->done;
	if (!has_partner && !(flags & O_NONBLOCK)) {
		if (due_signal()) drop_file(f);
		wait_for(NEVER, ON_EVENTS | RESTARTS);
	}
	return add_fd(f, 0, flags & O_CLOEXEC);
}

long pipe_size(struct file *f, long new_size) {
	if (f->ops != &pipe_ops) return -EBADF;
	struct pipe *p = pipe_of(f);
	if (!new_size) return (long)p->capacity;
	u64 capacity = PAGE;
	while (capacity < (u64)new_size) capacity *= 2;
	if (capacity > MAX_CAPACITY) return -EPERM;
	if (capacity < queue_size(&p->queue)) return -EBUSY;
	p->capacity = capacity;
	changed(p, false, true);
	return (long)capacity;
}
