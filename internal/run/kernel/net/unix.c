// Unix sockets. One that has been closed is still its peer's peer.
#include "net.h"

enum {
	MAX_QUEUED = 10,    // datagrams from strangers: net.unix.max_dgram_qlen
	LONGEST_PIECE = 36544, // of a stream, in one packet
};

// A socket that asks for its peers' credentials is given a name, so that they can answer.
static void name_if_need_be(struct socket *s) {
	if (option_is_on(s, SOL_SOCKET, SO_PASSCRED)) bind_if_need_be(s);
}

// find_peer also notes an address at which a back end could be.
static long find_peer(const struct socket *s, const struct address *to, struct socket **out) {
	long error = find_by_name(s, to, out);
	if (error == -ENOENT || error == -ECONNREFUSED) note_attempt(s, to);
	return error;
}

static long connect_stream(struct socket *s, const struct given_address *given) {
	struct address to;
	struct socket *listener;
	long error = read_address(AF_UNIX, given, &to) ?: (name_if_need_be(s), find_peer(s, &to, &listener));
	if (error) return error;
	if (!listener->is_listening || listener->read_shut) return -ECONNREFUSED;
	if (listener->backlog_count > listener->backlog_limit) return -EAGAIN;
	if (s->is_connected || s->is_listening) return s->is_connected ? -EISCONN : -EINVAL;
	s->owner = own_credentials();
	connect_to(s, listener, &to);
	socket_changed(s);
	return 0;
}

// change_peer drops what the old one had sent, and tells it so if it is connected in turn.
static void change_peer(struct socket *s, struct socket *peer) {
	struct socket *old = s->peer;
	if (old && old != peer && s->first) {
		drop_packets(s);
		if (!old->is_closed && old->peer == s) old->error = ECONNRESET, socket_became(old, POLL_ERR);
	}
	set_peer(s, peer);
	s->is_connected = peer;
	announce_event();
}

static bool may_send(const struct socket *s, const struct socket *to) { return !to->peer || to->peer == s; }

static long connect_datagrams(struct socket *s, const struct given_address *given) {
	struct address to;
	struct socket *peer = NULL;
	long error = given->family == AF_UNSPEC ? 0 : read_address(AF_UNIX, given, &to) ?: (name_if_need_be(s), find_peer(s, &to, &peer));
	if (error) return error;
	if (peer && !may_send(s, peer)) return -EPERM;
	change_peer(s, peer);
	return 0;
}

static long deliver(struct socket *s, struct socket *to, struct io *io, u64 size, const struct extras *extras) {
	if (to->is_fuzzers) return to->connection ? hear_reply(to, &s->local, io) : skip_all(io);
	struct packet *p = new_packet(io, size);
	sign_packet(p, s, to, extras);
	add_packet(to, p);
	return (long)size;
}

static bool is_crowded(const struct socket *s, const struct socket *to) { return to != s && to->peer != s && to->packet_count > MAX_QUEUED; }

static long send_datagram(struct socket *s, struct sending *what) {
	enum { RESERVE = 32 };
	const struct extras *extras = read_extras(s, what, NULL);
	if (extras->error) return extras->error;
	if (what->flags & MSG_OOB) return -EOPNOTSUPP;
	struct address name;
	struct socket *to = s->peer;
	bool is_named = what->to && s->type == SOCK_DGRAM;
	long error = is_named ? read_address(AF_UNIX, what->to, &name) : 0;
	if (error) return error;
	name_if_need_be(s);
	if (what->io->left > buffer_size(s, SO_SNDBUF) - RESERVE) return -EMSGSIZE;
	if (s->error || s->write_shut) return take_error(s) ?: -EPIPE;
	if (s->charged >= buffer_size(s, SO_SNDBUF)) return -EAGAIN;
	if ((error = is_named ? find_peer(s, &name, &to) : to ? 0 : -ENOTCONN)) return error;
	if (!may_send(s, to)) return -EPERM;
	if (to->is_closed) return s->type == SOCK_SEQPACKET ? -EPIPE : (change_peer(s, NULL), -ECONNREFUSED);
	if (to->read_shut) return -EPIPE;
	return is_crowded(s, to) ? -EAGAIN : deliver(s, to, what->io, what->io->left, extras);
}

static long send_stream(struct socket *s, struct sending *what) {
	if (s->type == SOCK_SEQPACKET) return take_error(s) ?: s->is_connected ? send_datagram(s, what) : -ENOTCONN;
	const struct extras *extras = read_extras(s, what, NULL);
	if (extras->error) return extras->error;
	if (what->flags & MSG_OOB && !(what->io->left && s->peer && s->peer->is_fuzzers)) need_real_kernel();
	if (what->to) return s->is_connected ? -EISCONN : -EOPNOTSUPP;
	if (!s->peer) return -ENOTCONN;
	if (s->write_shut) return -EPIPE;
	if (!what->io->left) return 0;
	if (s->peer->read_shut || s->peer->is_closed) return -EPIPE;
	u64 room = buffer_size(s, SO_SNDBUF);
	return s->charged >= room ? -EAGAIN : deliver(s, s->peer, what->io, min(what->io->left, min(room / 2, LONGEST_PIECE)), extras);
}

static long shut_unix(struct socket *s, bool reads, bool writes) {
	s->read_shut |= reads, s->write_shut |= writes;
	if (!s->peer || !needs_connection(s)) return 0;
	s->peer->read_shut |= writes, s->peer->write_shut |= reads;
	socket_became(s->peer, s->peer->write_shut ? POLL_HUP : POLL_IN);
	return 0;
}

static u32 unix_writable(const struct socket *s) {
	if (s->is_listening || 4 * s->charged > buffer_size(s, SO_SNDBUF)) return 0;
	return s->type == SOCK_DGRAM && open_peer(s) && s->peer->peer != s && s->peer->packet_count > MAX_QUEUED ? 0 : WRITABLE | POLLWRBAND;
}

static void leave_unix(struct socket *s) {
	if (s->peer && needs_connection(s) && (s->unread || s->packet_count > 1)) s->peer->error = ECONNRESET;
	shut_unix(s, true, true);
	set_peer(s, NULL);
}

const struct protocol unix_stream = {bind_unix, connect_stream, send_stream, shut_unix, unix_writable, leave_unix};
const struct protocol unix_datagrams = {bind_unix, connect_datagrams, send_datagram, shut_unix, unix_writable, leave_unix};
