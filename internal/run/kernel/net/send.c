// Sending.
#include "net.h"

long skip_all(struct io *io) {
	long size = (long)io->left;
	io_skip(io, size);
	return size;
}

// send_some sends what it can without waiting.
static long send_some(struct socket *s, struct sending *what) {
	// An error is left for the next call once some of the data has gone.
	if (current->done && (s->error || s->write_shut)) return -EPIPE;
	long sent = s->protocol->send(s, what);
	if (sent == -EPIPE && s->type == SOCK_STREAM && !current->done && !(what->flags & MSG_NOSIGNAL)) raise_signal(SIGPIPE);
	return sent;
}

long write_socket(struct file *f, struct io *io) {
	struct socket *s = f->data;
	long total = 0, sent;
	while ((sent = send_some(s, &(struct sending){.io = io, .flags = total ? MSG_NOSIGNAL : 0})) > 0 && io->left && !s->error) total += sent;
	if (sent == -EAGAIN && !total && may_wait(s, 0) && option_value(s, SOL_SOCKET, SO_SNDTIMEO_OLD)) {
		await_socket(s, 0, SO_SNDTIMEO_OLD);
		fail_call(current->done ? (long)current->done : -EAGAIN);
	}
	return sent > 0 ? total + sent : total ?: sent;
}

static long send_message(struct socket *s, const struct msghdr *m, const struct given_address *to, int flags) {
	if (m->part_count > UIO_MAXIOV) return -EMSGSIZE;
	struct io io = io_of(m->parts, (long)m->part_count);
	if (flags & MSG_ZEROCOPY && option_is_on(s, SOL_SOCKET, SO_ZEROCOPY)) need_real_kernel();
	io_skip(&io, current->done);
	long sent;
	do {
		sent = send_some(s, &(struct sending){&io, to, current->done ? NULL : m, flags});
		if (sent == -EAGAIN) await_socket(s, flags, SO_SNDTIMEO_OLD);
		if (sent > 0) current->done += sent;
	} while (sent > 0 && io.left);
	sent = current->done ? (long)current->done : sent;
	current->done = 0;
	return sent;
}

long sys_sendmsg(int fd, const struct msghdr *m, int flags) {
	struct socket *s = socket_of(fd);
	struct given_address to;
	if (!m->name || !m->name_size) return send_message(s, m, NULL, flags);
	if ((int)m->name_size < 0) return -EINVAL;
	return send_message(s, m, take_address(&to, m->name, (int)min(m->name_size, sizeof to.bytes)), flags);
}

long sys_sendto(int fd, void *data, u64 size, int flags, const void *address, int address_size) {
	struct msghdr m = {.parts = &(struct iovec){data, min(size, INT32_MAX)}, .part_count = 1};
	struct socket *s = socket_of(fd);
	struct given_address to;
	// UDP goes by the pointer, and the others by the size.
	bool is_named = address && (address_size || s->protocol == &udp);
	return send_message(s, &m, is_named ? take_address(&to, address, address_size) : NULL, flags);
}

long sys_sendmmsg(int fd, struct mmsghdr *messages, u32 count, int flags) {
	socket_of(fd);
	if (!current->is_repeat) current->subject = messages;
	for (struct mmsghdr *next; (next = current->subject) < messages + min(count, UIO_MAXIOV); current->subject = next + 1) {
		long sent = sys_sendmsg(fd, &next->header, flags);
		if (sent < 0) return next - messages ?: sent;
		next->size = sent;
		if ((u64)sent < io_of(next->header.parts, (long)next->header.part_count).left) return next + 1 - messages;
	}
	return (struct mmsghdr *)current->subject - messages;
}
