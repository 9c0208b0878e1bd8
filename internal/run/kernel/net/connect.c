// Listening, connecting and accepting.
#include "net.h"

void pair_sockets(struct socket *a, struct socket *b) {
	set_peer(a, b), a->remote = b->local, a->peer_owner = b->owner, a->is_connected = a->was_connected = true;
	set_peer(b, a), b->remote = a->local, b->peer_owner = a->owner, b->is_connected = b->was_connected = true;
}

void connect_to(struct socket *s, struct socket *listener, const struct address *to) {
	struct socket *end = new_socket(listener->family, listener->type), **last = &listener->backlog;
	end->local = listener->local, end->keeps_ip = listener->keeps_ip, end->had_ipv6 = listener->had_ipv6, end->progress = COMPLETED;
	end->owner = listener->owner, end->is_fuzzers = listener->is_fuzzers, end->connection = listener->connection;
	inherit_options(end, listener);
	if (is_ip(s)) bind_to(end, to);
	pair_sockets(s, end);
	while (*last) last = &(*last)->next_in_backlog;
	*last = end, listener->backlog_count++;
	socket_became(listener, POLL_IN);
}

struct socket *take_connection(struct socket *listener) {
	struct socket *s = listener->backlog;
	if (!s) return NULL;
	if (listener->backlog_count-- > listener->backlog_limit) announce_event(); // for a connect that waits
	listener->backlog = s->next_in_backlog;
	return s;
}

void stop_listening(struct socket *s) {
	for (struct socket *end; (end = take_connection(s)); close_socket(end)) {
		if (is_ip(end)) reset_connection(end);
		else end->peer->error = ECONNRESET;
	}
	s->is_listening = false;
}

long sys_listen(int fd, u32 backlog) {
	struct socket *s = socket_of(fd);
	if (!needs_connection(s)) return -EOPNOTSUPP;
	if (s->is_connected || (is_ip(s) ? s->progress != NOT_CALLED : !s->is_bound)) return -EINVAL;
	if (s->was_connected || s->is_caller) need_real_kernel(); // kernels differ in whether it may
	if (is_ip(s) && s->is_bound && !s->is_listening && is_port_taken(s, &s->local)) return -EADDRINUSE;
	bind_if_need_be(s);
	s->is_listening = true, s->backlog_limit = min(backlog, MAX_BACKLOG), s->owner = own_credentials();
	s->peer_owner = s->owner;
	return 0;
}

long sys_accept4(int fd, void *address, u32 *size, int flags) {
	file_of(fd);
	if (flags & ~(O_NONBLOCK | O_CLOEXEC)) return -EINVAL;
	need_free_fds(1);
	struct socket *listener = socket_of(fd);
	if (!needs_connection(listener)) return -EOPNOTSUPP;
	if (!listener->is_listening) return -EINVAL;
	look_at(listener);
	if (!listener->backlog) {
		if (listener->family == AF_UNIX && listener->read_shut && may_wait(listener, 0)) return -EINVAL;
		await_socket(listener, 0, SO_RCVTIMEO_OLD);
		return -EAGAIN;
	}
	const struct socket *s = listener->backlog;
	if (address && (int)*size < 0) return close_socket(take_connection(listener)), -EINVAL;
	write_address(s->family, is_ip(s) ? &s->remote : &s->peer->local, address, size);
	return open_socket(take_connection(listener), flags);
}

long sys_accept(int fd, void *address, u32 *size) { return sys_accept4(fd, address, size, 0); }

long sys_connect(int fd, const void *address, int size) {
	struct given_address given;
	file_of(fd), take_address(&given, address, size);
	struct socket *s = socket_of(fd);
	long result = given.size < sizeof given.family ? -EINVAL : s->protocol->connect(s, &given);
	if (result == -EAGAIN) await_socket(s, 0, SO_SNDTIMEO_OLD);
	return result;
}

long sys_shutdown(int fd, u32 how) {
	struct socket *s = socket_of(fd);
	if (!s->protocol->shutdown) return -EOPNOTSUPP;
	if (how > SHUT_RDWR) return -EINVAL;
	long result = s->protocol->shutdown(s, how != SHUT_WR, how != SHUT_RD);
	socket_changed(s);
	return result;
}
