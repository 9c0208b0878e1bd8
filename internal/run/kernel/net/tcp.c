// TCP on loopback, where every segment has arrived by the time that the call returns.
#include "net.h"

// What the two buffers of a connection grow to hold, unless the program has set their sizes.
enum { WINDOW = 2560 << 10 };

static u64 window(const struct socket *s) {
	bool is_set = option_value(s, SOL_SOCKET, SO_SNDBUF);
	return is_set ? buffer_size(s, SO_SNDBUF) + buffer_size(s->peer, SO_RCVBUF) : WINDOW;
}

// linger_on keeps the port of the side that closed first, as TIME_WAIT does for a minute.
static void linger_on(const struct socket *s) {
	struct socket *ghost = new_socket(s->family, s->type);
	ghost->options = s->options, ghost->remote = s->remote, ghost->expiry = now + 60 * SECOND;
	bind_to(ghost, &s->local);
}

// finish moves a socket to the state CLOSE.
static void finish(struct socket *s) {
	s->is_connected = false, s->read_shut = s->write_shut = true;
	if (!s->keeps_port || s->is_closed) unbind(s);
	socket_became(s, s->error ? POLL_ERR : POLL_HUP);
}

static void part(struct socket *s) {
	struct socket *peer = hold(s->peer);
	finish(s), finish(peer);
	set_peer(peer, NULL), set_peer(s, NULL);
	let_go(peer);
}

static int reset_error(const struct socket *s) { return s->got_fin && !s->sent_fin ? EPIPE : ECONNRESET; }

void reset_connection(struct socket *s) {
	if (!s->is_connected) return;
	s->peer->error = reset_error(s->peer);
	part(s);
}

static void send_fin(struct socket *s) {
	if (!s->is_connected || s->sent_fin) return;
	struct socket *peer = s->peer;
	s->sent_fin = peer->got_fin = peer->read_shut = true;
	socket_became(peer, peer->write_shut ? POLL_HUP : POLL_IN);
	if (!s->got_fin) return;
	if (!s->is_fuzzers && !peer->is_fuzzers) linger_on(peer);
	part(s);
}

static void disconnect(struct socket *s) {
	if (s->is_connected) s->error = ECONNRESET;
	reset_connection(s);
	stop_listening(s);
	drop_packets(s);
	if (!s->keeps_port) unbind(s);
	if (!s->keeps_ip) forget_ip(s);
	s->read_shut = s->write_shut = s->got_fin = s->sent_fin = false, s->progress = NOT_CALLED, s->remote.port = 0;
	socket_changed(s);
}

static long shut_tcp(struct socket *s, bool reads, bool writes) {
	if (s->progress == IN_PROGRESS) s->progress = s->is_connected ? COMPLETED : SPOILED;
	if (s->is_listening) return reads ? disconnect(s), 0 : 0;
	s->read_shut |= reads, s->write_shut |= writes;
	if (!s->is_connected) return -ENOTCONN;
	if (writes) send_fin(s);
	return 0;
}

// has_twin reports whether another connection, or what is left of one, has the same two ends.
static bool has_twin(const struct socket *s, const struct address *to) {
	EACH_BOUND(other)
		if (other != s && other->protocol == &tcp && other->local.port == s->local.port && same_address(&other->remote, to)) return true;
	return false;
}

static long begin_connecting(struct socket *s, const struct given_address *given) {
	struct address to, from;
	long error = s->is_listening ? -EISCONN : read_address(s->family, given, &to) ?: (note_attempt(s, &to), find_route(s, &to, &from));
	if (error) return error;
	struct socket *listener = find_by_port(SOCK_STREAM, &from, &to);
	// A full backlog drops the SYN, which is sent again later. A socket may also meet its own.
	if (listener && listener->backlog_count > listener->backlog_limit) need_real_kernel();
	if (s->keeps_port && (same_address(&from, &to) || has_twin(s, &to))) need_real_kernel();
	s->local = from, s->error = 0, s->progress = IN_PROGRESS, s->is_caller = true, s->sent = s->received = 0;
	bind_if_need_be(s);
	// The signal of the handshake's end interrupts a call that waits for it.
	if (s->file && s->file->flags & FASYNC && may_wait(s, 0)) need_real_kernel();
	if (listener && s->file) signal_ready(s->file, POLL_OUT);
	if (listener) connect_to(s, listener, &to);
	else s->error = ECONNREFUSED, finish(s);
	if (listener) shut_tcp(s->peer, listener->read_shut, listener->write_shut); // it may have been shut before it listened
	socket_changed(s);
	return 0;
}

static long connect_tcp(struct socket *s, const struct given_address *given) {
	if (given->family == AF_UNSPEC) return disconnect(s), 0;
	if (s->progress >= COMPLETED) return s->progress == COMPLETED ? -EISCONN : -EINVAL;
	if (s->progress == NOT_CALLED) {
		// The handshake is over at once, but a socket that does not wait is told so only when it asks again.
		long error = begin_connecting(s, given) ?: may_wait(s, 0) ? 0 : -EINPROGRESS;
		if (error) return error;
	}
	s->progress = COMPLETED;
	if (s->is_connected) return 0;
	long error = take_error(s) ?: -ECONNABORTED;
	disconnect(s);
	return error;
}

static long send_tcp(struct socket *s, struct sending *what) {
	if (what->flags & MSG_FASTOPEN && !current->done) {
		if (what->to && what->to->family == AF_UNSPEC) return -EOPNOTSUPP;
		// With no cookie from an earlier connection, the data waits for the handshake.
		long error = what->to || s->progress != NOT_CALLED ? connect_tcp(s, what->to ?: &(struct given_address){.family = s->family}) : -EINVAL;
		if (error) return error;
	}
	if (!s->is_connected || s->sent_fin) return take_error(s) ?: -EPIPE;
	if (read_extras(s, what, &s->remote)->error) return -EINVAL;
	if (s->error || s->write_shut) return take_error(s) ?: -EPIPE;
	struct socket *peer = s->peer;
	if (!what->io->left) return 0;
	if (peer->is_closed || (peer->read_shut && peer->sent_fin)) {
		// The first write to a peer that has gone succeeds, and brings back a reset.
		peer->error = ECONNRESET;
		s->error = reset_error(s);
		part(s);
		return skip_all(what->io);
	}
	if (peer->is_fuzzers) return s->sent += what->io->left, hear_reply(peer, &s->local, what->io);
	if (what->flags & MSG_OOB) need_real_kernel();
	if (peer->unread >= window(s)) return -EAGAIN;
	u64 size = min(what->io->left, window(s) - peer->unread);
	add_packet(peer, new_packet(what->io, size));
	s->sent += size;
	return (long)size;
}

static u32 tcp_writable(const struct socket *s) { return !s->peer || s->write_shut || s->peer->is_fuzzers || s->peer->unread < window(s) ? WRITABLE : 0; }

static void leave_tcp(struct socket *s) {
	const struct { int is_on, seconds; } *linger = option_value(s, SOL_SOCKET, SO_LINGER);
	if (s->first || (linger && linger->is_on && !linger->seconds)) reset_connection(s);
	else send_fin(s);
}

const struct protocol tcp = {bind_ip, connect_tcp, send_tcp, shut_tcp, tcp_writable, leave_tcp};
