// Receiving.
#include "net.h"

// receive_stream takes bytes from as many packets as fit. Passed files end a read, as on Linux.
static long receive_stream(struct socket *s, struct io *io, int flags) {
	bool discards = flags & MSG_TRUNC && is_ip(s);
	u64 total = 0;
	for (struct packet *p = s->first, *next; p && io->left; p = next) {
		if (total && p->files) break;
		u64 size = min(p->bytes.size - p->taken, io->left);
		if (discards) io_skip(io, size);
		else io_give(io, p->bytes.data + p->taken, size);
		total += size, next = p->files ? NULL : p->next;
		if (flags & MSG_PEEK) continue;
		p->taken += size, s->unread -= size;
		if (p->taken == p->bytes.size) drop_packet(s);
	}
	return total;
}

static long receive_packet(struct socket *s, struct io *io, struct msghdr *m, int flags) {
	u64 size = s->first->bytes.size, given = io_give(io, s->first->bytes.data, size);
	if (m && given < size) m->flags |= MSG_TRUNC;
	if (!(flags & MSG_PEEK)) drop_packet(s);
	return flags & MSG_TRUNC ? size : given;
}

// describe tells the program where the next packet is from, and what comes with it.
static void describe(struct socket *s, struct msghdr *m, int flags) {
	u64 room = m->control ? m->control_size : 0;
	m->control_size = m->flags = 0;
	bool has_name = s->first && (s->family == AF_UNIX ? s->first->from.size : s->type != SOCK_STREAM);
	if (has_name) write_address(s->family, &s->first->from, m->name, &m->name_size);
	else if (m->name) m->name_size = 0;
	if (s->first) give_control(s, s->first, m, room, flags);
}

// receive_some takes what there is without waiting. m is NULL for a plain read.
static long receive_some(struct socket *s, struct io *io, struct msghdr *m, int flags) {
	if (needs_connection(s) && !s->is_connected && !s->error) return s->family == AF_UNIX && s->type == SOCK_STREAM ? -EINVAL : -ENOTCONN;
	look_at(s);
	if (s->error && (!s->first || !needs_connection(s))) return take_error(s);
	if (!s->first && !s->read_shut) return -EAGAIN;
	if (m) describe(s, m, flags);
	if (!s->first) return 0;
	bool was_full = !has_room(s);
	long size = s->type == SOCK_STREAM ? receive_stream(s, io, flags) : receive_packet(s, io, m, flags);
	if (was_full && s->peer) socket_changed(s->peer), signal_socket(s->peer, POLL_OUT);
	if (was_full) announce_event();
	return size;
}

long read_socket(struct file *f, struct io *io) {
	if (!io->left) return 0;
	long size = receive_some(f->data, io, NULL, 0);
	if (size == -EAGAIN && option_value(f->data, SOL_SOCKET, SO_RCVTIMEO_OLD)) {
		await_socket(f->data, 0, SO_RCVTIMEO_OLD);
		fail_call(-EAGAIN);
	}
	return size;
}

long sys_recvmsg(int fd, struct msghdr *m, int flags) {
	if (is_real_socket(fd)) return m->name_size = m->control_size = m->flags = 0, move_on_real(fd, m, flags, false);
	struct socket *s = socket_of(fd);
	struct io io = io_of(m->parts, m->part_count);
	if (flags & MSG_OOB) return s->type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
	if (flags & MSG_ERRQUEUE) return -EAGAIN;
	bool wants_all = flags & MSG_WAITALL && !(flags & MSG_PEEK) && s->type == SOCK_STREAM;
	io_skip(&io, current->done);
	long size;
	do {
		size = receive_some(s, &io, current->done ? NULL : m, flags);
		if (size == -EAGAIN) await_socket(s, flags, SO_RCVTIMEO_OLD);
		if (size > 0) current->done += size;
	} while (wants_all && size > 0 && io.left);
	size = current->done ? (long)current->done : size;
	current->done = 0;
	return size;
}

long sys_recvfrom(int fd, void *data, u64 size, int flags, void *address, u32 *address_size) {
	struct msghdr m = {address, address ? *address_size : 0, &(struct iovec){data, size}, 1, NULL, 0, 0};
	long result = sys_recvmsg(fd, &m, flags);
	if (result >= 0 && address) *address_size = m.name_size;
	return result;
}

// sys_recvmmsg returns what is there once anything is, as it does with MSG_WAITFORONE.
long sys_recvmmsg(int fd, struct mmsghdr *messages, u32 count, int flags) {
	u32 done = 0;
	for (; done < min(count, UIO_MAXIOV); done++) {
		long size = sys_recvmsg(fd, &messages[done].header, done ? flags | MSG_DONTWAIT : flags);
		if (size < 0) return done ? done : size;
		messages[done].size = size;
	}
	return done;
}
