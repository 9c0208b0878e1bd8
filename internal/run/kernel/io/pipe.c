// Pipes, named and not.
#include "pipe.h"

#include "../fs/fs.h"

enum { DEFAULT_SLOTS = 16 };

struct end {
	struct pipe *pipe;
	struct file *file;
	struct end *next;
	u32 writers_before; // a reader sees a hang-up only once there has been a writer since it opened
};

static const struct file_ops pipe_ops;

struct pipe *pipe_of(const struct file *f) { return f->ops == &pipe_ops ? ((struct end *)f->data)->pipe : NULL; }

void tell_ends(const struct pipe *p, int reason, bool is_edge) {
	for (const struct end *e = p->ends; e; e = e->next) {
		if (!(reason == POLL_IN ? can_read(e->file) : can_write(e->file))) continue;
		if (is_edge) file_became(e->file, reason == POLL_IN ? READABLE : WRITABLE);
		signal_ready(e->file, reason);
	}
}

void add_slot(struct pipe *p, struct io *io, struct slot slot) {
	queue_put(&p->queue, io, slot.size);
	*slot_at(p, p->used++) = slot;
}

void consume(struct pipe *p, u64 size) {
	queue_drop(&p->queue, size);
	for (; p->used && size >= slot_at(p, 0)->size; p->first++, p->used--) size -= slot_at(p, 0)->size;
	slot_at(p, 0)->size -= size;
}

bool has_readers(const struct pipe *p) {
	for (const struct end *e = p->ends; e; e = e->next)
		if (e->file->is_frozen && can_read(e->file)) need_frozen();
	if (!p->readers) raise_signal(SIGPIPE);
	return p->readers;
}

// A packet ends a read, and what is left of it is lost.
static long read_pipe(struct file *f, struct io *io) {
	struct pipe *p = pipe_of(f);
	if (!io->left) return 0;
	if (!p->used && p->writers && !((f->flags ^ io->flipped) & O_NONBLOCK)) return -EAGAIN;
	bool was_full = is_full(p), is_packet = false;
	u64 held = 0;
	for (u32 i = 0; i < p->used && held < io->left && !is_packet; i++) {
		held += slot_at(p, i)->size;
		is_packet = slot_at(p, i)->is_packet;
	}
	u64 size = io_give(io, queue_front(&p->queue), held);
	consume(p, is_packet ? held : size);
	tell_ends(p, POLL_OUT, was_full && !is_full(p));
	return size || !p->writers ? (long)size : -EAGAIN;
}

// What is over a whole number of pages goes in the last slot if it fits, and the rest in new ones.
static long write_pipe(struct file *f, struct io *io) {
	struct pipe *p = pipe_of(f);
	u64 size = io->left, odd = size % PAGE;
	if (!size) return 0;
	bool is_read = has_readers(p), is_packet = f->flags & O_DIRECT;
	struct slot *last = slot_at(p, p->used - 1);
	if (is_read && p->used && odd && odd <= last->room) {
		queue_put(&p->queue, io, odd);
		last->size += odd;
		last->room -= odd;
	}
	while (is_read && io->left && !is_full(p)) add_slot(p, io, (struct slot){min(io->left, PAGE), is_packet ? 0 : PAGE - min(io->left, PAGE), is_packet});
	// A write that goes on waiting has nothing new to tell.
	if (size != io->left || !current->is_repeat) tell_ends(p, POLL_IN, true);
	return size != io->left ? (long)(size - io->left) : is_read ? -EAGAIN : -EPIPE;
}

static u32 poll_pipe(struct file *f) {
	const struct end *end = f->data;
	const struct pipe *p = end->pipe;
	u32 events = 0;
	if (can_read(f)) events |= (p->used ? READABLE : 0) | (!p->writers && p->opened[1] != end->writers_before ? POLLHUP : 0);
	if (can_write(f)) events |= (is_full(p) ? 0 : WRITABLE) | (p->readers ? 0 : POLLERR);
	return events;
}

static void change_ends(const struct pipe *p, bool for_readers, bool for_writers) {
	for (const struct end *e = p->ends; e; e = e->next)
		if ((for_readers && can_read(e->file)) || (for_writers && can_write(e->file))) file_changed(e->file);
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
	if (!p->readers != !p->writers) {
		change_ends(p, true, true);
		tell_ends(p, p->readers ? POLL_IN : POLL_OUT, false);
	}
	if (p->ends) return;
	bytes_free(&p->queue.bytes);
	if (p->fifo) p->fifo->target = NULL;
	DELETE(p);
}

static const struct file_ops pipe_ops = {
	.read = read_pipe, .write = write_pipe, .poll = poll_pipe, .unread = unread_in_pipe,
	.close = close_pipe, .mode = PIPE_MODE, .name = "pipe",
};

static struct pipe *new_pipe(void) {
	struct pipe *p = NEW(struct pipe);
	p->capacity = DEFAULT_SLOTS;
	return p;
}

static struct file *new_end(struct pipe *p, int flags) {
	struct file *f = new_file(&pipe_ops, flags);
	struct end *end = f->data = NEW(struct end);
	*end = (struct end){p, f, p->ends, p->opened[1] - p->writers};
	p->ends = end;
	p->readers += can_read(f);
	p->writers += can_write(f);
	p->opened[0] += can_read(f);
	p->opened[1] += can_write(f);
	return f;
}

long sys_pipe2(int *out, int flags) {
	if (flags & ~(O_CLOEXEC | O_NONBLOCK | O_DIRECT | O_EXCL)) return -EINVAL;
	if (flags & O_EXCL) need_real_kernel(); // O_NOTIFICATION_PIPE
	need_free_fds(2);
	need_writable(out, 2 * sizeof *out);
	struct pipe *p = new_pipe();
	out[0] = (int)add_fd(new_end(p, O_RDONLY | (flags & ~O_DIRECT)), 0, flags & O_CLOEXEC);
	out[1] = (int)add_fd(new_end(p, O_WRONLY | flags), 0, flags & O_CLOEXEC);
	return 0;
}

long sys_pipe(int *out) { return sys_pipe2(out, 0); }

// Opening one end waits until the other has been opened. current->subject is the file meanwhile.
long open_fifo(struct node *node, int flags) {
	if (!current->is_repeat) {
		struct pipe *p = node->target;
		if ((flags & O_ACCMODE) == O_ACCMODE) return -EINVAL;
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
	notify(node, IN_OPEN);
	return add_fd(f, 0, flags & O_CLOEXEC);
}

long reopen_pipe(const struct file *f, int flags) {
	if (!pipe_of(f)) need_real_kernel();
	if ((flags & O_ACCMODE) == O_ACCMODE) return -EINVAL;
	struct file *other = new_end(pipe_of(f), flags | O_LARGEFILE);
	((struct end *)other->data)->writers_before = 0;
	return add_fd(other, 0, flags & O_CLOEXEC);
}

long pipe_size(struct file *f, bool sets, u32 size) {
	struct pipe *p = pipe_of(f);
	if (f->ops == &real_ops) need_real_kernel();
	if (!p) return -EBADF;
	if (!sets) return (long)(p->capacity * PAGE);
	if (size > 1u << 31) return -EINVAL;
	u32 capacity = 1;
	while (capacity * PAGE < size) capacity *= 2;
	if (capacity > MAX_SLOTS && is_capable(CAP_SYS_RESOURCE)) need_real_kernel();
	if (capacity > MAX_SLOTS) return -EPERM;
	if (capacity < p->used) return -EBUSY;
	p->capacity = capacity;
	change_ends(p, false, true);
	return (long)(capacity * PAGE);
}
