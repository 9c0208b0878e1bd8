// Setting options. The real kernel says whether a setting is valid. One that then changes what
// a socket does, and is not simulated, sends the run there.
#include <linux/netlink.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#include "net.h"

const void *option_value(const struct socket *s, int level, int name) {
	const struct option *o = s->options;
	while (o && (o->level != level || o->name != name)) o = o->next;
	return o ? o->value : NULL;
}

int option_or(const struct socket *s, int level, int name, int usual) {
	const int *value = option_value(s, level, name);
	return value ? *value : usual;
}

bool option_is_on(const struct socket *s, int level, int name) { return option_or(s, level, name, 0); }

#define LIST(...) {__VA_ARGS__, 0}

static bool is_listed(const u8 *list, int name) {
	while (*list && *list != name) list++;
	return *list;
}

// is_known has the options that are simulated, and those that only tune a network that is not there.
static bool is_known(int level, int name) {
	static const u8 general[] = LIST(SO_DEBUG, SO_REUSEADDR, SO_DONTROUTE, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF, SO_SNDBUFFORCE, SO_RCVBUFFORCE, SO_KEEPALIVE,
		SO_OOBINLINE, SO_NO_CHECK, SO_PRIORITY, SO_LINGER, SO_BSDCOMPAT, SO_REUSEPORT, SO_PASSCRED, SO_PASSSEC, SO_RCVTIMEO_OLD, SO_SNDTIMEO_OLD, SO_BINDTODEVICE,
		SO_BINDTOIFINDEX, SO_TIMESTAMP_OLD, SO_TIMESTAMPNS_OLD, SO_MARK, SO_RXQ_OVFL, SO_BUSY_POLL, SO_MAX_PACING_RATE, SO_INCOMING_CPU, SO_ZEROCOPY);
	static const u8 ipv4[] = LIST(IP_TOS, IP_TTL, IP_RECVOPTS, IP_RETOPTS, IP_PKTINFO, IP_MTU_DISCOVER, IP_RECVERR, IP_RECVTTL, IP_RECVTOS, IP_FREEBIND,
		IP_TRANSPARENT, IP_RECVORIGDSTADDR, IP_BIND_ADDRESS_NO_PORT, IP_MULTICAST_IF, IP_MULTICAST_TTL, IP_MULTICAST_LOOP, IP_MULTICAST_ALL,
		IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_LEAVE_GROUP, IP_UNICAST_IF, IP_LOCAL_PORT_RANGE);
	static const u8 ipv6[] = LIST(IPV6_V6ONLY, IPV6_RECVPKTINFO, IPV6_2292PKTINFO, IPV6_RECVHOPLIMIT, IPV6_RECVTCLASS, IPV6_TCLASS, IPV6_UNICAST_HOPS,
		IPV6_MULTICAST_IF, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_LOOP, IPV6_MULTICAST_ALL, IPV6_ADD_MEMBERSHIP, IPV6_DROP_MEMBERSHIP, MCAST_JOIN_GROUP,
		MCAST_LEAVE_GROUP, IPV6_MTU_DISCOVER, IPV6_MTU, IPV6_RECVERR, IPV6_DONTFRAG, IPV6_FREEBIND, IPV6_TRANSPARENT, IPV6_RECVORIGDSTADDR,
		IPV6_ADDR_PREFERENCES, IPV6_UNICAST_IF, IPV6_AUTOFLOWLABEL);
	static const u8 stream[] = LIST(TCP_NODELAY, TCP_MAXSEG, TCP_CORK, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_SYNCNT, TCP_LINGER2, TCP_DEFER_ACCEPT,
		TCP_WINDOW_CLAMP, TCP_QUICKACK, TCP_CONGESTION, TCP_THIN_LINEAR_TIMEOUTS, TCP_THIN_DUPACK, TCP_USER_TIMEOUT, TCP_FASTOPEN, TCP_FASTOPEN_KEY,
		TCP_FASTOPEN_CONNECT, TCP_NOTSENT_LOWAT);
	static const u8 routing[] = LIST(NETLINK_ADD_MEMBERSHIP, NETLINK_DROP_MEMBERSHIP, NETLINK_BROADCAST_ERROR, NETLINK_NO_ENOBUFS, NETLINK_CAP_ACK,
		NETLINK_EXT_ACK, NETLINK_GET_STRICT_CHK);
	switch (level) {
	case SOL_SOCKET: return is_listed(general, name);
	case IPPROTO_IP: return is_listed(ipv4, name);
	case IPPROTO_IPV6: return is_listed(ipv6, name);
	case IPPROTO_TCP: return is_listed(stream, name);
	case IPPROTO_UDP: return name == UDP_GRO;
	case SOL_NETLINK: return is_listed(routing, name);
	}
	return false;
}

// changes_nothing reports whether a setting of any other option leaves it as it starts.
static bool changes_nothing(int level, int name, const u8 *value, int size) {
	if (level == SOL_SOCKET && name == SO_RCVLOWAT) return *(const u32 *)value <= 1;
	if (level == SOL_SOCKET && name == SO_PEEK_OFF) return *(const int *)value < 0;
	while (size && !value[size - 1]) size--;
	return !size;
}

// is_cumulative reports whether each setting adds to those before it.
static bool is_cumulative(int level, int name) {
	if (level == SOL_NETLINK) return name == NETLINK_ADD_MEMBERSHIP || name == NETLINK_DROP_MEMBERSHIP;
	if (level == IPPROTO_IP && (name == IP_ADD_MEMBERSHIP || name == IP_DROP_MEMBERSHIP)) return true;
	if (level == IPPROTO_IPV6 && (name == IPV6_ADD_MEMBERSHIP || name == IPV6_DROP_MEMBERSHIP)) return true;
	return (level == IPPROTO_IP || level == IPPROTO_IPV6) && (name == MCAST_JOIN_GROUP || name == MCAST_LEAVE_GROUP);
}

static const struct option *with(const struct option *list, int level, int name, const void *value, u32 size) {
	struct option *o = allocate(sizeof *o + max(size, sizeof(struct __kernel_old_timeval)));
	*o = (struct option){list, digest((list ? list->key : 0) + ((u64)level << 48 | (u64)name << 16 | size), value, size), level, name, size};
	copy(o->value, value, size);
	return o;
}

static const struct option *without(const struct option *o, int level, int name) {
	if (!o || (o->level == level && o->name == name)) return o ? o->next : NULL;
	const struct option *rest = without(o->next, level, name);
	return rest == o->next ? o : with(rest, o->level, o->name, o->value, o->size);
}

void inherit_options(struct socket *s, const struct socket *listener) {
	if (is_ip(s)) s->options = without(without(listener->options, IPPROTO_TCP, TCP_DEFER_ACCEPT), IPPROTO_TCP, TCP_FASTOPEN);
	else if (option_is_on(listener, SOL_SOCKET, SO_PASSCRED)) s->options = with(NULL, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
}

// refusal is the error for a valid setting, where that depends on the socket's past or on the simulated user.
static long refusal(const struct socket *s, int level, int name, int value) {
	enum { HIGHEST_PRIORITY = 6 };
	if (level == IPPROTO_IPV6 && name == IPV6_V6ONLY && s->is_bound) return -EINVAL;
	if (level == IPPROTO_TCP && name == TCP_FASTOPEN && s->is_connected) return -EINVAL;
	if (level == IPPROTO_TCP && name == TCP_FASTOPEN_CONNECT && (s->is_connected || s->is_listening)) return -EINVAL;
	if (!effective_user()) return 0;
	if (level == SOL_SOCKET && name == SO_DEBUG) return value ? -EACCES : 0;
	if (level == SOL_SOCKET && (name == SO_SNDBUFFORCE || name == SO_RCVBUFFORCE || name == SO_MARK)) return -EPERM;
	if (level == SOL_SOCKET && name == SO_PRIORITY && (u32)value > HIGHEST_PRIORITY) return -EPERM;
	return value && ((level == IPPROTO_IP && name == IP_TRANSPARENT) || (level == IPPROTO_IPV6 && name == IPV6_TRANSPARENT)) ? -EPERM : 0;
}

long sys_setsockopt(int fd, int level, int name, const void *given, int size) {
	enum { MOST_OPTIONS = 256 };
	struct socket *s = socket_of(fd);
	if (size < 0) return -EINVAL;
	// OpenSSL offers every socket to the kernel's TLS, and does without it.
	if (s->protocol == &tcp && level == IPPROTO_TCP && name == TCP_ULP) return -ENOENT;
	// A filter holds a pointer, and what is larger, such as a firewall's rules, is not the socket's own.
	bool is_filter = level == SOL_SOCKET && (name == SO_ATTACH_FILTER || name == SO_ATTACH_BPF || name == SO_ATTACH_REUSEPORT_CBPF || name == SO_ATTACH_REUSEPORT_EBPF);
	if (is_filter || size > MAX_OPTION_SIZE) need_real_kernel();
	_Alignas(8) u8 value[MAX_OPTION_SIZE];
	*(u64 *)value = 0;
	copy(value, given, size);
	long error = try_option(s, level, name, value, size) ?: refusal(s, level, name, *(int *)value);
	if (error) return error;
	if (!is_known(level, name) && !changes_nothing(level, name, value, size)) need_real_kernel();
	u32 count = 0;
	for (const struct option *o = s->options; o; o = o->next) count++;
	if (count == MOST_OPTIONS) need_real_kernel();
	s->options = with(is_cumulative(level, name) ? s->options : without(s->options, level, name), level, name, value, size);
	bool stops_errors = !*(int *)value && ((level == IPPROTO_IP && name == IP_RECVERR) || (level == IPPROTO_IPV6 && name == IPV6_RECVERR));
	for (struct packet *p; stops_errors && (p = s->errors); free_packet(p)) s->errors = p->next;
	return 0;
}
