// The calls that move bytes between a pipe and another file without the program seeing them.
#include "../fs/fs.h"
#include "pipe.h"

enum { DOES_NOT_WAIT = 2 /* SPLICE_F_NONBLOCK */, SPLICE_FLAGS = 0xf };

static NORETURN void wait_or_fail(bool waits) {
	if (waits) wait_for(NEVER, ON_EVENTS | RESTARTS);
	fail_call(-EAGAIN);
}

static void need_bytes(const struct pipe *p, bool waits) {
	if (!p->used && p->writers) wait_or_fail(waits);
}

static void need_slot(const struct pipe *p, bool waits) {
	if (!has_readers(p)) fail_call(-EPIPE);
	if (is_full(p)) wait_or_fail(waits);
}

static long copy_slots(struct pipe *from, struct pipe *to, u64 size, bool moves, bool waits) {
	if (from == to) return -EINVAL;
	need_bytes(from, waits);
	need_slot(to, waits);
	struct iovec all = {(void *)queue_front(&from->queue), queue_size(&from->queue)};
	struct io io = io_of(&all, 1);
	u64 done = 0;
	for (u32 i = 0; i < from->used && done < size && !is_full(to); i++) {
		struct slot slot = *slot_at(from, i);
		if (!moves || slot.size > size - done) slot = (struct slot){min(slot.size, size - done), 0, slot.is_packet};
		add_slot(to, &io, slot);
		done += slot.size;
	}
	u32 used = from->used;
	if (moves) consume(from, done);
	if (done) tell_ends(to, POLL_IN, true);
	if (from->used != used) tell_ends(from, POLL_OUT, true);
	return (long)done;
}

// A regular file gives each of its pages a slot.
long splice_to_pipe(struct file *from, long *position, struct pipe *to, u64 size, bool waits) {
	need_slot(to, waits);
	if (size && !gives_pages(from)) return -EINVAL;
	u64 done = 0;
	while (done < size && !is_full(to)) {
		static u8 page[PAGE];
		struct iovec part = {page, min(size - done, PAGE - (from->ops == &regular_ops ? *position % PAGE : 0))};
		struct io io = io_of(&part, 1);
		io.position = position;
		if (done && !(poll_file(from) & POLLIN)) break;
		long got = read_file(from, &io);
		if (got <= 0 && !done) return got;
		if (got <= 0) break;
		io = io_of(&part, 1);
		add_slot(to, &io, (struct slot){got, 0, false});
		done += got;
		if ((u64)got < part.iov_len) break;
	}
	if (done) tell_ends(to, POLL_IN, true);
	return (long)done;
}

static long splice_from_pipe(struct pipe *from, struct file *to, long *position, u64 size, bool waits) {
	if (to->flags & O_APPEND || !takes_pages(to)) return -EINVAL;
	need_bytes(from, waits);
	if (!from->used) return 0;
	long put = put_bytes(to, position, queue_front(&from->queue), min(size, queue_size(&from->queue)));
	if (put == -EAGAIN && !(to->flags & O_NONBLOCK)) wait_for_file(to, NEVER);
	if (put <= 0) return put;
	u32 used = from->used;
	consume(from, put);
	if (from->used != used) tell_ends(from, POLL_OUT, true);
	return put;
}

// position_in returns the position to use in the file that is not a pipe.
static long *position_in(struct file *f, long *given, u64 size) {
	if (given && !f->ops->seek) fail_call(-EINVAL);
	check_span(given ? *given : f->position, size);
	return given ?: &f->position;
}

static bool may_wait(u32 flags, const struct file *a, const struct file *b) { return !(flags & DOES_NOT_WAIT) && !((a->flags | b->flags) & O_NONBLOCK); }

long sys_splice(int from_fd, long *from_position, int to_fd, long *to_position, u64 size, u32 flags) {
	if (!size) return 0;
	if (flags & ~SPLICE_FLAGS) return -EINVAL;
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	struct pipe *source = pipe_of(from), *sink = pipe_of(to);
	if (from->ops == &real_ops || to->ops == &real_ops) need_real_kernel();
	if ((source && from_position) || (sink && to_position)) return -ESPIPE;
	if (from_position) need_writable(from_position, sizeof *from_position);
	if (to_position) need_writable(to_position, sizeof *to_position);
	if (!can_read(from) || !can_write(to)) return -EBADF;
	if (source && sink) return copy_slots(source, sink, size, true, may_wait(flags, from, to));
	if (source) return splice_from_pipe(source, to, position_in(to, to_position, size), size, may_wait(flags, from, from));
	if (!sink) return -EINVAL;
	// Whether the flag covers a blocking socket depends on its protocol.
	if (!may_wait(flags, to, to) && S_ISSOCK(from->ops->mode) && !(from->flags & O_NONBLOCK) && !(poll_file(from) & (POLLIN | POLLHUP))) need_real_kernel();
	return splice_to_pipe(from, position_in(from, from_position, size), sink, size, may_wait(flags, to, to));
}

long sys_tee(int from_fd, int to_fd, u64 size, u32 flags) {
	if (flags & ~SPLICE_FLAGS) return -EINVAL;
	if (!size) return 0;
	struct file *from = file_of(from_fd), *to = file_of(to_fd);
	if (from->ops == &real_ops || to->ops == &real_ops) need_real_kernel();
	if (!can_read(from) || !can_write(to)) return -EBADF;
	return pipe_of(from) && pipe_of(to) ? copy_slots(pipe_of(from), pipe_of(to), size, false, may_wait(flags, from, to)) : -EINVAL;
}

// Each page that a buffer touches takes a slot.
static long lend_pages(struct pipe *to, struct io *io) {
	u64 size = io->left;
	while (io->left && !is_full(to)) {
		struct io ahead = *io;
		struct iovec piece = io_next(&ahead, PAGE);
		add_slot(to, io, (struct slot){min(piece.iov_len, PAGE - (u64)piece.iov_base % PAGE), 0, false});
	}
	tell_ends(to, POLL_IN, true);
	return (long)(size - io->left);
}

long sys_vmsplice(int fd, const struct iovec *parts, long count, u32 flags) {
	if (flags & ~SPLICE_FLAGS) return -EINVAL;
	struct file *f = file_of(fd);
	if (f->ops == &real_ops) need_real_kernel();
	if (!can_read(f) && !can_write(f)) return -EBADF;
	struct io io = io_of(parts, count);
	struct pipe *p = pipe_of(f);
	if (!io.left || !p) return io.left ? -EBADF : 0;
	if (can_write(f)) {
		need_slot(p, !(flags & DOES_NOT_WAIT));
		return lend_pages(p, &io);
	}
	need_bytes(p, !(flags & DOES_NOT_WAIT));
	u64 size = io_give(&io, queue_front(&p->queue), queue_size(&p->queue)), used = p->used;
	consume(p, size);
	if (p->used != used) tell_ends(p, POLL_OUT, true);
	return (long)size;
}
