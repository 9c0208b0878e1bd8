// A socket's life, and its face as an open file.
#include <linux/netlink.h>

#include "net.h"

struct socket *new_socket(int family, int type) {
	struct socket *s = NEW(struct socket);
	s->family = family, s->type = type;
	s->owner = (struct ucred){self->pid, effective_user(), effective_group()};
	s->peer_owner = (struct ucred){0, -1, -1};
	return s;
}

void socket_changed(struct socket *s) {
	if (s->file) file_changed(s->file);
}

void signal_socket(const struct socket *s, int reason) {
	if (s->file) signal_ready(s->file, reason);
}

long take_error(struct socket *s) {
	long error = -s->error;
	s->error = 0;
	return error;
}

void await_socket(struct socket *s, int flags, int option) {
	if (flags & MSG_DONTWAIT || s->file->flags & O_NONBLOCK) return;
	const struct __kernel_old_timeval *limit = option_value(s, SOL_SOCKET, option);
	u64 nanos = limit ? limit->tv_sec * SECOND + limit->tv_usec * 1000 : 0;
	u64 deadline = nanos ? deadline_after(nanos) : NEVER;
	if (now < deadline) wait_for_file(s->file, deadline);
}

// leave_peer tells the other end that this one has gone. Data that was never read makes that a reset.
static void leave_peer(struct socket *s) {
	struct socket *peer = s->peer;
	peer->peer = NULL;
	if (needs_connection(s)) {
		peer->read_shut = true;
		peer->write_shut |= s->family == AF_UNIX || s->first;
		if (s->first) peer->error = ECONNRESET;
	}
	socket_changed(peer);
	if (needs_connection(s)) signal_socket(peer, peer->write_shut ? POLL_HUP : POLL_IN);
}

void close_socket(struct socket *s) {
	if (s->peer) leave_peer(s);
	unbind(s);
	while (s->first) drop_packet(s);
	while (s->backlog) close_socket(take_connection(s));
	DELETE(s);
}

static void close_file(struct file *f) { close_socket(f->data); }

static u32 poll_socket(struct file *f) {
	struct socket *s = f->data;
	look_at(s);
	if (s->is_listening) return s->backlog ? READABLE : 0;
	u32 events = s->first ? READABLE : 0;
	if (s->error) events |= POLLERR;
	if (s->read_shut) events |= READABLE | POLLRDHUP;
	if ((s->read_shut && s->write_shut) || (needs_connection(s) && !s->is_connected)) events |= POLLHUP;
	if (!s->peer || s->write_shut || has_room(s->peer)) events |= WRITABLE | (needs_connection(s) && is_ip(s) ? 0 : POLLWRBAND);
	return events;
}

static long unread_bytes(struct file *f) {
	struct socket *s = f->data;
	if (s->is_listening) return -EINVAL;
	look_at(s);
	if (needs_connection(s)) return s->unread;
	return s->first ? s->first->bytes.size : 0;
}

static const struct file_ops socket_ops = {
	.read = read_socket, .write = write_socket, .poll = poll_socket, .unread = unread_bytes, .ioctl = socket_ioctl, .close = close_file,
	.mode = S_IFSOCK | 0777, .name = "socket:[1]",
};

struct socket *socket_of(int fd) {
	struct file *f = file_of(fd);
	if (f->ops != &socket_ops) fail_call(-ENOTSOCK);
	return f->data;
}

long open_socket(struct socket *s, int flags) {
	s->file = new_file(&socket_ops, O_RDWR | (flags & O_NONBLOCK));
	s->file->data = s;
	return add_fd(s->file, 0, flags & O_CLOEXEC);
}

// checked_type returns the type of a socket that can be made. For any other, the call fails.
static int checked_type(int family, int type_and_flags, int protocol) {
	int type = type_and_flags & SOCK_TYPE_MASK;
	if (type_and_flags & ~(SOCK_TYPE_MASK | O_NONBLOCK | O_CLOEXEC)) fail_call(-EINVAL);
	switch (family) {
	case AF_UNIX:
		if (protocol && protocol != AF_UNIX) fail_call(-EPROTONOSUPPORT);
		if (type == SOCK_RAW) return SOCK_DGRAM;
		if (type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET) return type;
		break;
	case AF_INET:
	case AF_INET6:
		if (type == SOCK_RAW) fail_call(-EPERM);
		if (type != SOCK_STREAM && type != SOCK_DGRAM) break;
		if (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP)) fail_call(-EPROTONOSUPPORT);
		return type;
	case AF_NETLINK:
		if (type != SOCK_RAW && type != SOCK_DGRAM) break;
		if (protocol != NETLINK_ROUTE) fail_call(-EPROTONOSUPPORT);
		return type;
	default:
		fail_call(-EAFNOSUPPORT);
	}
	fail_call(-ESOCKTNOSUPPORT);
}

long sys_socket(int family, int type, int protocol) {
	int plain_type = checked_type(family, type, protocol);
	start_conversation();
	return open_socket(new_socket(family, plain_type), type);
}

long sys_socketpair(int family, int type, int protocol, int *fds) {
	int plain_type = checked_type(family, type, protocol);
	if (family != AF_UNIX) return -EOPNOTSUPP;
	need_free_fds(2);
	fds[0] = fds[1] = -1; // a bad pointer fails before anything is made
	struct socket *a = new_socket(family, plain_type), *b = new_socket(family, plain_type);
	pair_sockets(a, b);
	fds[0] = open_socket(a, type);
	fds[1] = open_socket(b, type);
	return 0;
}
