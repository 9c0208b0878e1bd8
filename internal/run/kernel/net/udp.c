// UDP on loopback.
#include "net.h"

static long disconnect(struct socket *s) {
	if (!s->keeps_ip) forget_ip(s);
	if (!s->keeps_port) unbind(s), s->local.port = 0;
	s->is_connected = false, s->remote.port = 0;
	return 0;
}

// An IPv6 socket takes IPv4 addresses as they are.
static int family_for(const struct socket *s, const struct given_address *given) { return given->family == AF_INET ? AF_INET : s->family; }

static long connect_udp(struct socket *s, const struct given_address *given) {
	if (given->family == AF_UNSPEC) return disconnect(s);
	bind_if_need_be(s);
	if (given->family == AF_INET && is_only_ipv6(s)) return -EAFNOSUPPORT;
	struct address to, from;
	long error = read_address(family_for(s, given), given, &to);
	if (error) return error;
	if ((error = find_route(s, &to, &from))) return note_attempt(s, &to), error;
	if (is_any_ip(&s->local)) s->local = from;
	s->remote = to, s->is_connected = true;
	return 0;
}

static long read_destination(const struct socket *s, const struct given_address *given, struct address *to) {
	if (given && given->size < sizeof given->family) return -EINVAL;
	if (!given || (s->family == AF_INET6 && given->family == AF_UNSPEC)) return *to = s->remote, !s->is_connected ? -EDESTADDRREQ : s->family == AF_INET6 && is_ipv4(to) && !to->port ? -EINVAL : 0;
	struct given_address meant = *given;
	if (meant.family == AF_UNSPEC) meant.family = AF_INET;
	long error = read_address(family_for(s, &meant), &meant, to);
	if (!error && is_ipv4(to) && is_only_ipv6(s)) error = -ENETUNREACH;
	if (error) return *to = any_ip(s->family), s->family == AF_INET6 && error == -EAFNOSUPPORT ? -EINVAL : error;
	return to->port ? 0 : -EINVAL;
}

static bool keeps_errors(const struct socket *s, const struct address *to) {
	return s->family == AF_INET6 && !is_ipv4(to) ? option_is_on(s, IPPROTO_IPV6, IPV6_RECVERR) : option_is_on(s, IPPROTO_IP, IP_RECVERR);
}

static struct packet *with_header(const struct packet *header, struct io io, u64 size) {
	struct packet *p = new_packet(&io, size);
	p->from = header->from, p->to = header->to, p->hops = header->hops, p->traffic_class = header->traffic_class;
	return p;
}

static void deliver(struct socket *to, const struct packet *header, const struct io *io, bool is_segmented) {
	if (to->is_fuzzers) {
		struct io rest = *io;
		hear_reply(to, &header->from, &rest);
	} else if (is_segmented) {
		need_real_kernel();
	} else if (to->unread + to->packet_count * PACKET_COST <= buffer_size(to, SO_RCVBUF)) {
		add_packet(to, with_header(header, *io, io->left));
	}
}

// refuse is ICMP's answer that nobody is at a port. It goes to the socket that a reply would go to.
static void refuse(const struct packet *header, const struct io *io) {
	enum { QUOTED_4 = 520, QUOTED_6 = 1184, MOST_KEPT = 256 }; // what fits in an ICMP message; and in a socket
	struct socket *s = find_by_port(SOCK_DGRAM, &header->to, &header->from);
	if (!s || (!s->is_connected && !keeps_errors(s, &header->to))) return;
	struct packet **last = &s->errors;
	u32 kept = 0;
	for (; *last; last = &(*last)->next) kept++;
	if (keeps_errors(s, &header->to) && kept < MOST_KEPT) *last = with_header(header, *io, min(io->left, is_ipv4(&header->to) ? QUOTED_4 : QUOTED_6));
	s->error = ECONNREFUSED;
	socket_became(s, POLL_ERR);
}

static void fill_header(const struct socket *s, const struct extras *extras, struct packet *header) {
	bool is_v4 = is_ipv4(&header->to), is_group = is_multicast(&header->to);
	int level = is_v4 ? IPPROTO_IP : IPPROTO_IPV6;
	int hops = option_or(s, level, is_v4 ? (is_group ? IP_MULTICAST_TTL : IP_TTL) : is_group ? IPV6_MULTICAST_HOPS : IPV6_UNICAST_HOPS, -1);
	if (extras->hops >= 0) hops = extras->hops;
	header->hops = hops >= 0 ? hops : is_group ? 1 : HOPS;
	int traffic_class = extras->traffic_class >= 0 ? extras->traffic_class : option_or(s, level, is_v4 ? IP_TOS : IPV6_TCLASS, 0);
	header->traffic_class = !is_v4 && traffic_class < 0 ? 0 : traffic_class;
	if (extras->has_source) copy(header->from.ip, extras->source, sizeof extras->source);
	if (is_any_ip(&header->from)) header->from = source_for(&header->to, header->from.port);
}

static long send_udp(struct socket *s, struct sending *what) {
	enum { MOST_IN_A_CALL = 0xffff, MOST_IN_IPV6 = 65527 };
	if (what->flags & (MSG_MORE | MSG_PROBE)) need_real_kernel();
	bind_if_need_be(s);
	struct packet header = {0};
	long error = read_destination(s, what->to, &header.to);
	bool is_v4 = s->family == AF_INET || is_ipv4(&header.to);
	if (is_v4 && what->io->left > MOST_IN_A_CALL) return -EMSGSIZE;
	if (is_v4 && what->flags & MSG_OOB) return -EOPNOTSUPP;
	if (error) return error;
	note_attempt(s, &header.to);
	const struct extras *extras = read_extras(s, what, &header.to);
	if (extras->has_source && is_ipv4(&header.to) && is_any_ip(&header.to)) copy(header.to.ip, extras->source, sizeof extras->source), header.to = reachable(header.to);
	if ((error = extras->error ?: find_route(s, &header.to, &header.from))) return error;
	if (what->io->left > (is_v4 ? ABI_MAX_DATAGRAM : MOST_IN_IPV6)) {
		if (keeps_errors(s, &header.to)) need_real_kernel();
		return -EMSGSIZE;
	}
	if (s->error || s->write_shut) return take_error(s) ?: -EPIPE;
	fill_header(s, extras, &header);
	if (is_local(&header.to)) {
		struct socket *to = find_by_port(SOCK_DGRAM, &header.from, &header.to);
		if (to) deliver(to, &header, what->io, extras->is_segmented);
		else refuse(&header, what->io);
	} else if (is_broadcast(&header.to) || is_joined(&header.to)) {
		EACH_BOUND(to)
			if (takes_packet(to, SOCK_DGRAM, &header.from, &header.to)) deliver(to, &header, what->io, extras->is_segmented);
	}
	return skip_all(what->io);
}

static long shut_udp(struct socket *s, bool reads, bool writes) {
	s->read_shut |= reads, s->write_shut |= writes;
	return s->is_connected ? 0 : -ENOTCONN;
}

static u32 udp_writable(const struct socket *) { return WRITABLE | POLLWRBAND; }

const struct protocol udp = {bind_ip, connect_udp, send_udp, shut_udp, udp_writable, NULL};
