// Socket options. Most only tune a network that is not there, so they are just remembered.
#include <linux/tcp.h>

#include "net.h"

// Options form a list that is only ever added to, so an accepted socket shares its listener's.
struct option {
	const struct option *next;
	int level, name;
	u32 size;
	u8 value[20];
};

static const struct option *find_option(const struct socket *s, int level, int name) {
	const struct option *o = s->options;
	while (o && (o->level != level || o->name != name)) o = o->next;
	return o;
}

const void *option_value(const struct socket *s, int level, int name) {
	const struct option *o = find_option(s, level, name);
	return o ? o->value : NULL;
}

bool option_is_on(const struct socket *s, int level, int name) {
	const int *value = option_value(s, level, name);
	return value && *value;
}

static long check_level(const struct socket *s, int level) {
	enum { SOL_NETLINK = 270 };
	if (level == SOL_SOCKET || (level == SOL_NETLINK && s->family == AF_NETLINK)) return 0;
	if (s->family == AF_UNIX) return -EOPNOTSUPP;
	bool has_level = level == IPPROTO_IP || level == (s->type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP) || (level == IPPROTO_IPV6 && s->family == AF_INET6);
	return is_ip(s) && has_level ? 0 : -ENOPROTOOPT;
}

static bool is_buffer_size(int level, int name) { return level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF); }

// size_of_value is that of an int, but for the few options that take a struct.
static u32 size_of_value(int level, int name) {
	if (level == SOL_SOCKET && (name == SO_RCVTIMEO_OLD || name == SO_SNDTIMEO_OLD)) return sizeof(struct __kernel_old_timeval);
	return level == SOL_SOCKET && name == SO_LINGER ? 2 * sizeof(int) : sizeof(int);
}

long sys_setsockopt(int fd, int level, int name, const void *value, int size) {
	struct socket *s = socket_of(fd);
	long error = size < 0 ? -EINVAL : check_level(s, level);
	if (error) return error;
	if (level == SOL_SOCKET && name != SO_BINDTODEVICE && (u32)size < size_of_value(level, name)) return -EINVAL;
	if (level == SOL_SOCKET && (name == SO_TYPE || name == SO_ERROR || name == SO_ACCEPTCONN)) return -ENOPROTOOPT;
	if (level == IPPROTO_TCP && name == TCP_ULP) return -ENOENT; // the kernel has no TLS
	struct option wanted = {s->options, level, name, min(size, sizeof wanted.value), {0}};
	copy(wanted.value, value, wanted.size);
	// Linux doubles a buffer's size, for its own bookkeeping.
	if (is_buffer_size(level, name)) *(u32 *)wanted.value = 2 * min(*(u32 *)wanted.value, BUFFER_SIZE);
	struct option *o = NEW(struct option);
	*o = wanted, s->options = o;
	return 0;
}

static int default_value(struct socket *s, int level, int name) {
	enum { LOOPBACK_SEGMENT = 32768 };
	if (is_buffer_size(level, name)) return BUFFER_SIZE;
	if (level == IPPROTO_TCP && name == TCP_MAXSEG) return LOOPBACK_SEGMENT;
	if ((level == IPPROTO_IP && name == IP_MTU) || (level == IPPROTO_IPV6 && name == IPV6_MTU)) return LOOPBACK_MTU - (level == IPPROTO_IP);
	if ((level == IPPROTO_IP && name == IP_TTL) || (level == IPPROTO_IPV6 && name == IPV6_UNICAST_HOPS)) return HOPS;
	if (level != SOL_SOCKET) return 0;
	switch (name) {
	case SO_TYPE: return s->type;
	case SO_DOMAIN: return s->family;
	case SO_PROTOCOL: return !is_ip(s) ? 0 : s->type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
	case SO_ACCEPTCONN: return s->is_listening;
	case SO_ERROR: return -take_error(s);
	case SO_RCVLOWAT: case SO_SNDLOWAT: return 1;
	}
	return 0;
}

static u8 tcp_state(const struct socket *s) {
	enum { ESTABLISHED = 1, CLOSE = 7, CLOSE_WAIT, LISTEN = 10 };
	if (!s->is_connected) return s->is_listening ? LISTEN : CLOSE;
	return s->read_shut ? CLOSE_WAIT : ESTABLISHED;
}

static long give(void *to, int *room, const void *value, u32 size) {
	*room = min(*room, size);
	copy(to, value, *room);
	return 0;
}

long sys_getsockopt(int fd, int level, int name, void *value, int *size) {
	struct socket *s = socket_of(fd);
	long error = *size < 0 ? -EINVAL : check_level(s, level);
	if (error) return error;
	const struct option *o = find_option(s, level, name);
	if (o) return give(value, size, o->value, o->size);
	if (level == SOL_SOCKET && name == SO_PEERCRED) return give(value, size, is_ip(s) ? &(struct ucred){0, -1, -1} : &s->peer_owner, sizeof(struct ucred));
	if (level == SOL_SOCKET && (name == SO_PEERSEC || name == SO_PEERGROUPS)) return -ENOPROTOOPT;
	if (level == IPPROTO_TCP && name == TCP_INFO) return give(value, size, &(struct tcp_info){.tcpi_state = tcp_state(s)}, sizeof(struct tcp_info));
	if ((level == IPPROTO_IP && name == IP_OPTIONS) || (level == SOL_SOCKET && name == SO_BINDTODEVICE)) return give(value, size, "", 0);
	return give(value, size, (int[4]){default_value(s, level, name)}, size_of_value(level, name));
}
