// Where an IP packet can go. The routes are those that package converse gives the original.
#include "net.h"

static const u8 loopback6[16] = {[15] = 1}, loopback4[4] = {127, 0, 0, 1};

static bool is_loopback(const struct address *a) { return is_ipv4(a) ? a->ip[IPV4_AT] == 127 : same_bytes(a->ip, loopback6, 16); }
bool is_multicast(const struct address *a) { return is_ipv4(a) ? a->ip[IPV4_AT] >> 4 == 0xe : a->ip[0] == 0xff; }

bool is_broadcast(const struct address *a) {
	return is_ipv4(a) && (a->ip[IPV4_AT] == 127 || a->ip[IPV4_AT] == 255) && same_bytes(a->ip + IPV4_AT + 1, "\xff\xff\xff", 3);
}

bool is_local(const struct address *a) {
	if (is_multicast(a) || is_broadcast(a)) return false;
	return is_any_ip(a) || is_loopback(a) || is_peers(a);
}

bool is_only_ipv6(const struct socket *s) {
	return s->family == AF_INET6 && (option_is_on(s, IPPROTO_IPV6, IPV6_V6ONLY) || s->had_ipv6);
}

static struct address as_loopback(struct address a) {
	if (is_ipv4(&a)) copy(a.ip + IPV4_AT, loopback4, sizeof loopback4);
	else copy(a.ip, loopback6, sizeof loopback6);
	return a;
}

struct address reachable(struct address a) { return a.family != AF_UNIX && is_any_ip(&a) ? as_loopback(a) : a; }

struct address source_for(const struct address *to, u16 port) {
	struct address from = is_local(to) && !is_loopback(to) ? *to : as_loopback(*to);
	from.port = port;
	return from;
}

// names_interface reports whether a socket needs no route to leave by loopback.
static bool names_interface(const struct socket *s) {
	return option_is_on(s, SOL_SOCKET, SO_BINDTODEVICE) || option_is_on(s, SOL_SOCKET, SO_BINDTOIFINDEX) ||
	       option_value(s, IPPROTO_IP, IP_MULTICAST_IF) || option_is_on(s, IPPROTO_IP, IP_UNICAST_IF);
}

long find_route(const struct socket *s, struct address *to, struct address *from) {
	bool has_source = !is_any_ip(&s->local) && is_local(&s->local);
	if (is_ipv4(to) && is_only_ipv6(s)) return -ENETUNREACH;
	// Linux makes up odd addresses for a socket of one version that sends to the other.
	if (is_ipv4(to) != is_ipv4(&s->local) && (has_source || is_ipv4(&s->local))) need_real_kernel();
	if (is_any_ip(to) && is_ipv4(to) && has_source) copy(to->ip, s->local.ip, sizeof to->ip);
	*to = reachable(*to);
	*from = has_source ? s->local : source_for(to, s->local.port);
	if (is_local(to)) return 0;
	bool is_group = is_multicast(to) || is_broadcast(to);
	if (is_group && s->type == SOCK_STREAM) return -ENETUNREACH;
	if (!is_loopback(to) && !(is_group && shared->socket.type)) {
		if (is_ipv4(to) && (names_interface(s) || (is_group && has_source))) need_real_kernel();
		return -ENETUNREACH;
	}
	return is_broadcast(to) && !option_is_on(s, SOL_SOCKET, SO_BROADCAST) ? -EACCES : 0;
}

// membership is 1 for an option that joins a group, -1 for one that leaves it, and 0 for any other.
static int membership(const struct option *o, const struct address *group) {
	enum { GROUP_AT = 8 }; // in a struct group_req
	bool is_v4 = is_ipv4(group);
	if (o->level != (is_v4 ? IPPROTO_IP : IPPROTO_IPV6)) return 0;
	bool is_request = o->name == MCAST_JOIN_GROUP || o->name == MCAST_LEAVE_GROUP;
	bool joins = o->name == MCAST_JOIN_GROUP || o->name == (is_v4 ? IP_ADD_MEMBERSHIP : IPV6_ADD_MEMBERSHIP);
	if (!is_request && !joins && o->name != (is_v4 ? IP_DROP_MEMBERSHIP : IPV6_DROP_MEMBERSHIP)) return 0;
	u64 at = !is_request ? 0 : GROUP_AT + (is_v4 ? offsetof(struct sockaddr_in, sin_addr) : offsetof(struct sockaddr_in6, sin6_addr));
	bool is_same = is_v4 ? same_bytes(o->value + at, group->ip + IPV4_AT, 4) : same_bytes(o->value + at, group->ip, 16);
	return !is_same ? 0 : joins ? 1 : -1;
}

bool is_joined(const struct address *group) {
	static const u8 all_hosts[4] = {224, 0, 0, 1}, all_nodes[16] = {0xff, 2, [15] = 1};
	if (is_ipv4(group) ? same_bytes(group->ip + IPV4_AT, all_hosts, 4) : same_bytes(group->ip, all_nodes, 16)) return true;
	if (fuzzed_address.family > AF_UNIX && same_ip(group, &fuzzed_address)) return true;
	EACH_BOUND(s) {
		const struct option *o = s->options;
		while (o && !membership(o, group)) o = o->next;
		if (o && membership(o, group) > 0) return true;
	}
	return false;
}
