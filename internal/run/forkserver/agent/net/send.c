// Sending.
#include "net.h"

// deliver moves at most size bytes to another socket, with any files that the message passes.
static long deliver(struct socket *s, struct socket *to, const struct address *at, struct io *io, u64 size, const struct msghdr *m) {
	if (to->is_fuzzers) {
		// The fuzzer answers whoever spoke last.
		if (!needs_connection(s) && shared->socket.is_client) to->remote = is_ip(s) ? source_for(at, s->local.port) : s->local;
		return hear_reply(io);
	}
	if (to->file && to->file->is_frozen) need_frozen();
	if (!has_room(to)) {
		if (s->family == AF_UNIX || needs_connection(s)) return -EAGAIN;
		io_skip(io, size); // UDP drops it
		return size;
	}
	struct packet *p = new_packet(s, at);
	fill_packet(p, io, size);
	if (m && s->family == AF_UNIX) take_files(p, m);
	add_packet(to, p);
	return size;
}

static long send_connected(struct socket *s, struct io *io, const struct msghdr *m) {
	if (s->error) return take_error(s);
	if (!s->is_connected) return is_ip(s) ? -EPIPE : -ENOTCONN;
	if (s->write_shut) return -EPIPE;
	if (s->type == SOCK_STREAM && !io->left) return 0;
	if (s->type != SOCK_STREAM && io->left > BUFFER_SIZE) return -EMSGSIZE;
	u64 size = min(io->left, BUFFER_SIZE);
	if (s->peer) return deliver(s, s->peer, &s->remote, io, size, m);
	// TCP's first write to a closed peer succeeds, and brings back a reset.
	s->write_shut = true;
	io_skip(io, size);
	return size;
}

static long send_datagram(struct socket *s, struct io *io, const struct msghdr *m) {
	struct address to = s->remote;
	bool is_named = m && m->name && m->name_size;
	bool is_mixed = is_named && s->family == AF_INET6 && *(const u16 *)m->name == AF_INET;
	long error = is_named ? read_address(is_mixed ? AF_INET : s->family, m->name, m->name_size, &to) : 0;
	if (error) return error;
	if (!is_named && !s->is_connected) return is_ip(s) ? -EDESTADDRREQ : -ENOTCONN;
	if (io->left > (is_ip(s) ? ABI_MAX_DATAGRAM : BUFFER_SIZE)) return -EMSGSIZE;
	if (s->write_shut) return -EPIPE;
	if (s->error) return take_error(s);
	bind_if_need_be(s);
	struct socket *receiver = s->peer;
	if (is_named || !receiver) {
		if (is_ip(s) && !to.port) return -EINVAL;
		to = reachable(to);
		error = to.family ? find_receiver(s, &to, &receiver) : -ECONNREFUSED;
	}
	if (!error) return deliver(s, receiver, &to, io, io->left, m);
	if (!is_ip(s) || error != -ECONNREFUSED) return error;
	// The datagram goes, and a connected socket is told by ICMP that nobody was there.
	if (s->is_connected || option_is_on(s, IPPROTO_IP, IP_RECVERR)) s->error = ECONNREFUSED, socket_changed(s), signal_socket(s, POLL_ERR);
	long size = io->left;
	io_skip(io, size);
	return size;
}

// send_some sends what it can without waiting. m is NULL for a plain write.
static long send_some(struct socket *s, struct io *io, const struct msghdr *m, int flags) {
	if (s->family == AF_NETLINK) return ask_netlink(s, io);
	long sent = needs_connection(s) ? send_connected(s, io, m) : send_datagram(s, io, m);
	if (sent == -EPIPE && s->type == SOCK_STREAM && !(flags & MSG_NOSIGNAL)) raise_signal(SIGPIPE);
	return sent;
}

long write_socket(struct file *f, struct io *io) {
	long sent = send_some(f->data, io, NULL, 0);
	if (sent == -EAGAIN && option_value(f->data, SOL_SOCKET, SO_SNDTIMEO_OLD) && !current->done) {
		await_socket(f->data, 0, SO_SNDTIMEO_OLD);
		fail_call(-EAGAIN);
	}
	return sent;
}

static long send_message(int fd, const struct msghdr *m, int flags) {
	if (is_real_socket(fd)) return move_on_real(fd, m, flags, true);
	struct socket *s = socket_of(fd);
	struct io io = io_of(m->parts, m->part_count);
	if (flags & MSG_OOB && s->type != SOCK_STREAM) return -EOPNOTSUPP;
	if (s->family == AF_UNIX) check_files(m);
	if (flags & MSG_FASTOPEN && s->type == SOCK_STREAM && !s->is_connected) {
		long error = sys_connect(fd, m->name, m->name_size);
		if (!s->is_connected) return error;
	}
	io_skip(&io, current->done);
	long sent;
	do {
		sent = send_some(s, &io, current->done ? NULL : m, flags);
		if (sent == -EAGAIN) await_socket(s, flags, SO_SNDTIMEO_OLD);
		if (sent > 0) current->done += sent;
	} while (sent > 0 && io.left);
	sent = current->done ? (long)current->done : sent;
	current->done = 0;
	return sent;
}

long sys_sendmsg(int fd, const struct msghdr *m, int flags) { return send_message(fd, m, flags); }

long sys_sendto(int fd, void *data, u64 size, int flags, void *address, u32 address_size) {
	return send_message(fd, &(struct msghdr){address, address_size, &(struct iovec){data, size}, 1, NULL, 0, 0}, flags);
}

long sys_sendmmsg(int fd, struct mmsghdr *messages, u32 count, int flags) {
	u32 done = 0;
	for (; done < min(count, UIO_MAXIOV); done++) {
		// Only the first may wait, since a call that waits is made again from its start.
		long sent = send_message(fd, &messages[done].header, done ? flags | MSG_DONTWAIT : flags);
		if (sent < 0) return done ? done : sent;
		messages[done].size = sent;
	}
	return done;
}
