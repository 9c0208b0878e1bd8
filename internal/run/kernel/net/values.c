// Reading options. Most read as on a new socket with the same settings; these are the rest.
#include <linux/tcp.h>

#include "net.h"

// What loopback's connections start with: half of the first window, and the MTU less the headers.
enum { FIRST_SEGMENT = 32741, LARGEST_SEGMENT = 65483 };

u64 buffer_size(const struct socket *s, int name) {
	int size = BUFFER_SIZE;
	if (option_value(s, SOL_SOCKET, name) || option_value(s, SOL_SOCKET, name == SO_SNDBUF ? SO_SNDBUFFORCE : SO_RCVBUFFORCE))
		ask_option(s, SOL_SOCKET, name, &size, &(int){sizeof size});
	return size;
}

static long give(void *to, int *room, const void *value, u32 size) {
	if (*room < 0) return -EINVAL;
	*room = (int)min(*room, size);
	copy(to, value, *room);
	return 0;
}

static long give_number(void *to, int *room, int number) { return give(to, room, &number, sizeof number); }

static u8 tcp_state(const struct socket *s) {
	enum { ESTABLISHED = 1, FIN_WAIT2 = 5, CLOSE = 7, CLOSE_WAIT, LISTEN = 10 };
	if (!s->is_connected) return s->is_listening ? LISTEN : CLOSE;
	return s->got_fin ? CLOSE_WAIT : s->sent_fin ? FIN_WAIT2 : ESTABLISHED;
}

// describe_tcp fills in what a program may divide by or wait for, with the figures of an idle connection on loopback.
static long describe_tcp(const struct socket *s, void *to, int *room) {
	enum { ROUND_TRIP_MICROS = 40, LEAST_TIME_OUT_MICROS = 204000, FIRST_WINDOW = 65536, SMALLEST_SEGMENT = 536 };
	union {
		struct tcp_info info;
		u8 bytes[MAX_OPTION_SIZE];
	} out;
	int size = sizeof out;
	struct tcp_info *i = &out.info;
	zero(&out, sizeof out);
	ask_option(s, IPPROTO_TCP, TCP_INFO, &out, &size);
	i->tcpi_state = tcp_state(s), i->tcpi_last_data_sent = i->tcpi_last_data_recv = i->tcpi_last_ack_recv = 0;
	if (s->is_listening) i->tcpi_unacked = s->backlog_count, i->tcpi_sacked = s->backlog_limit;
	if (s->is_connected) {
		i->tcpi_options = TCPI_OPT_TIMESTAMPS | TCPI_OPT_SACK | TCPI_OPT_WSCALE;
		i->tcpi_rto = LEAST_TIME_OUT_MICROS, i->tcpi_rtt = i->tcpi_min_rtt = ROUND_TRIP_MICROS, i->tcpi_rttvar = ROUND_TRIP_MICROS / 2;
		i->tcpi_snd_mss = FIRST_SEGMENT, i->tcpi_rcv_mss = SMALLEST_SEGMENT, i->tcpi_advmss = LARGEST_SEGMENT, i->tcpi_pmtu = LOOPBACK_MTU - is_ipv4(&s->remote);
		i->tcpi_rcv_space = i->tcpi_rcv_ssthresh = LARGEST_SEGMENT, i->tcpi_snd_wnd = FIRST_WINDOW;
		i->tcpi_bytes_received = s->received + s->got_fin, i->tcpi_bytes_sent = s->sent, i->tcpi_bytes_acked = s->sent + s->sent_fin + s->is_caller;
	}
	return give(to, room, &out, size);
}

static long give_peer(const struct socket *s, void *to, int *room) {
	const struct socket *named = s->family == AF_UNIX ? s->peer : s->remote.port ? s : NULL;
	if (!named) return -ENOTCONN;
	struct given_address a = {.size = sizeof a.bytes};
	write_address(s->family, is_ip(s) ? &s->remote : &named->local, a.bytes, &a.size);
	return (u32)*room > a.size ? -EINVAL : give(to, room, a.bytes, a.size);
}

static long give_groups(void *to, int *room) {
	u32 size = self->credentials.group_count * sizeof(u32);
	if (*room >= 0 && (u32)*room < size) return *room = (int)size, -ERANGE;
	return give(to, room, self->credentials.groups, size);
}

static long ask_general(struct socket *s, int name, void *value, int *size) {
	enum { SO_PEERPIDFD = 77 }; // newer than our headers
	bool knows_peer = s->family == AF_UNIX && s->peer_owner.pid;
	if (*size < 0) return -EINVAL;
	switch (name) {
	case SO_ERROR: return give_number(value, size, (int)-take_error(s));
	case SO_ACCEPTCONN: return give_number(value, size, s->is_listening);
	case SO_PEERNAME: return s->family == AF_NETLINK ? ask_option(s, SOL_SOCKET, name, value, size) : give_peer(s, value, size);
	case SO_PEERCRED: return give(value, size, knows_peer ? &s->peer_owner : &(struct ucred){0, -1, -1}, sizeof(struct ucred));
	case SO_PEERGROUPS: return knows_peer ? give_groups(value, size) : -ENODATA;
	case SO_PEERPIDFD: return -ENOPROTOOPT; // its users do without it, as on Linux 6.4
	case SO_COOKIE: need_real_kernel();
	}
	return ask_option(s, SOL_SOCKET, name, value, size);
}

long sys_getsockopt(int fd, int level, int name, void *value, int *size) {
	struct socket *s = socket_of(fd);
	if (level == SOL_SOCKET) return ask_general(s, name, value, size);
	if (s->protocol == &tcp && level == IPPROTO_TCP) {
		if (name == TCP_INFO) return describe_tcp(s, value, size);
		if (name == TCP_MAXSEG && s->is_connected) return give_number(value, size, (int)min(option_or(s, level, name, 0) ?: FIRST_SEGMENT, FIRST_SEGMENT));
		if (name == TCP_ZEROCOPY_RECEIVE) need_real_kernel();
	}
	if (is_ip(s) && level == IPPROTO_IP && name == IP_MTU && s->is_connected) return give_number(value, size, LOOPBACK_MTU - is_ipv4(&s->remote));
	if (s->family == AF_INET6 && level == IPPROTO_IPV6) {
		if (name == IPV6_V6ONLY && s->had_ipv6) return give_number(value, size, true);
		if (name == IPV6_MTU && s->is_connected) return give_number(value, size, LOOPBACK_MTU - is_ipv4(&s->remote));
		if (name == IPV6_PATHMTU) need_real_kernel();
	}
	if (is_ip(s) && level != IPPROTO_TCP && (name == MCAST_MSFILTER || (level == IPPROTO_IP && name == IP_MSFILTER))) need_real_kernel(); // it reads its buffer
	return ask_option(s, level, name, value, size);
}
