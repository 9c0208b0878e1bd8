// Making and ending connections.
#include "net.h"

void pair_sockets(struct socket *a, struct socket *b) {
	a->peer = b, a->remote = b->local, a->peer_owner = b->owner, a->is_connected = true;
	b->peer = a, b->remote = a->local, b->peer_owner = a->owner, b->is_connected = true;
}

// choose_source gives an IP socket the address from which it reaches another.
static void choose_source(struct socket *s, const struct address *to) {
	bind_if_need_be(s);
	if (!is_ip(s) || !is_any_ip(&s->local)) return;
	s->local = source_for(to, s->local.port);
	s->has_chosen_source = true;
}

void connect_to(struct socket *s, struct socket *listener, const struct address *to) {
	choose_source(s, to);
	struct socket *end = new_socket(listener->family, listener->type), **last = &listener->backlog;
	end->local = is_ip(s) ? *to : listener->local;
	end->options = listener->options, end->owner = listener->owner, end->is_fuzzers = listener->is_fuzzers;
	pair_sockets(s, end);
	while (*last) last = &(*last)->next_in_backlog;
	*last = end, listener->backlog_count++;
	socket_changed(listener);
	signal_socket(listener, POLL_IN);
}

struct socket *take_connection(struct socket *listener) {
	struct socket *s = listener->backlog;
	if (s) listener->backlog = s->next_in_backlog, listener->backlog_count--;
	return s;
}

// The backlog that the program asks for is only a hint, to Linux too.
long sys_listen(int fd) {
	struct socket *s = socket_of(fd);
	if (!needs_connection(s)) return -EOPNOTSUPP;
	if (s->is_connected || (s->family == AF_UNIX && !s->is_bound)) return -EINVAL;
	bind_if_need_be(s);
	s->is_listening = true;
	return 0;
}

long sys_accept4(int fd, void *address, u32 *size, int flags) {
	if (flags & ~(O_NONBLOCK | O_CLOEXEC)) return -EINVAL;
	struct socket *listener = socket_of(fd);
	if (!needs_connection(listener)) return -EOPNOTSUPP;
	if (!listener->is_listening) return -EINVAL;
	need_free_fds(1);
	look_at(listener);
	if (!listener->backlog) {
		await_socket(listener, 0, SO_RCVTIMEO_OLD);
		return -EAGAIN;
	}
	write_address(listener->family, &listener->backlog->remote, address, size);
	return open_socket(take_connection(listener), flags);
}

long sys_accept(int fd, void *address, u32 *size) { return sys_accept4(fd, address, size, 0); }

static long connect_datagrams(struct socket *s, const struct address *to) {
	struct socket *receiver;
	long error = s->family == AF_NETLINK ? 0 : find_receiver(s, to, &receiver);
	// UDP learns that nobody listens only when it sends.
	if (error && !(is_ip(s) && error == -ECONNREFUSED)) return error;
	choose_source(s, to);
	if (s->peer) s->peer->peer = NULL;
	s->peer = NULL, s->remote = *to, s->is_connected = true;
	return 0;
}

static long connect_stream(struct socket *s, const struct address *to) {
	if (s->is_connecting) {
		s->is_connecting = s->read_shut = s->write_shut = false;
		return s->is_connected ? 0 : take_error(s) ?: -ECONNABORTED;
	}
	if (s->is_connected || s->is_listening) return s->is_listening && !is_ip(s) ? -EINVAL : -EISCONN;
	struct socket *listener;
	long error = find_receiver(s, to, &listener);
	if (!error && listener->backlog_count >= MAX_BACKLOG) error = is_ip(s) ? -ETIMEDOUT : -EAGAIN;
	if (!error) connect_to(s, listener, to);
	socket_changed(s);
	// On loopback the handshake is over by now, but TCP tells that only when asked again.
	if (!is_ip(s) || !(s->file->flags & O_NONBLOCK) || error == -ENETUNREACH) return error;
	s->is_connecting = true, s->error = -error;
	s->read_shut = s->write_shut = error;
	return -EINPROGRESS;
}

static long disconnect(struct socket *s) {
	if (s->has_chosen_source) zero(s->local.ip + (s->family == AF_INET ? IPV4_AT : 0), s->family == AF_INET ? 4 : 16);
	s->is_connected = s->has_chosen_source = false;
	return 0;
}

long sys_connect(int fd, const void *address, int size) {
	struct socket *s = socket_of(fd);
	if (size >= 2 && *(const u16 *)address == AF_UNSPEC && !needs_connection(s)) return disconnect(s);
	// An IPv6 socket for datagrams takes IPv4 addresses as they are.
	bool is_mixed = s->family == AF_INET6 && s->type == SOCK_DGRAM && size >= 2 && *(const u16 *)address == AF_INET;
	struct address to;
	long error = read_address(is_mixed ? AF_INET : s->family, address, size, &to);
	if (error) return error;
	to = reachable(to);
	return needs_connection(s) ? connect_stream(s, &to) : connect_datagrams(s, &to);
}

void shut_writing(struct socket *s) {
	s->write_shut = true;
	if (!s->peer || !needs_connection(s)) return;
	s->peer->read_shut = true;
	socket_changed(s->peer);
	signal_socket(s->peer, s->peer->write_shut ? POLL_HUP : POLL_IN);
}

long sys_shutdown(int fd, u32 how) {
	if (is_real_socket(fd)) return need_fork(), sys(shutdown, file_of(fd)->real, how);
	struct socket *s = socket_of(fd);
	if (how > SHUT_RDWR) return -EINVAL;
	if (is_ip(s) && !s->is_connected && !s->is_listening) return -ENOTCONN;
	if (how != SHUT_RD) shut_writing(s);
	if (how != SHUT_WR) {
		s->read_shut = true, s->is_listening = false;
		if (s->peer && s->family == AF_UNIX && needs_connection(s)) s->peer->write_shut = true, socket_changed(s->peer);
	}
	socket_changed(s);
	return 0;
}
