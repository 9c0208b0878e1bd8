// Which socket has which port.
#include "net.h"

STATE struct socket *bound_sockets;
STATE static u32 ports_given;

// Linux's range of ports for sockets that ask for none.
enum { FIRST_PORT = 32768, PORTS = 28232 };

static u16 free_port(void) {
	for (u32 tries = 0; tries < PORTS; tries++) {
		u16 port = __builtin_bswap16(FIRST_PORT + ports_given++ % PORTS);
		bool is_taken = false;
		EACH_BOUND(other) is_taken |= other->local.port == port;
		if (!is_taken) return port;
	}
	fail_call(-EADDRINUSE);
}

// free_name makes up an abstract name of five hexadecimal digits, as Linux does.
static void free_name(struct address *a) {
	u32 number = ports_given++;
	for (a->size = 1; a->size < 6; number /= 16) a->path[a->size++] = "0123456789abcdef"[number % 16];
}

void bind_to(struct socket *s, const struct address *a) {
	struct address local = *a;
	if (is_ip(s) && !local.port) local.port = free_port();
	if (s->family == AF_UNIX && !local.size) free_name(&local);
	s->local = local, s->is_bound = true, s->is_late = has_met;
	s->next = bound_sockets, bound_sockets = s;
}

void bind_if_need_be(struct socket *s) {
	if (s->is_bound || (s->family == AF_UNIX && s->local.size)) return;
	s->local.port = 0;
	bind_to(s, &s->local);
}

void forget_ip(struct socket *s) {
	struct address any = any_ip(s->family);
	copy(s->local.ip, any.ip, sizeof any.ip);
}

void unbind(struct socket *s) {
	struct socket **link = &bound_sockets;
	while (s->is_bound && *link != s) link = &(*link)->next;
	if (s->is_bound) *link = s->next;
	s->is_bound = false;
}

// covers reports whether a socket that is bound to an IP address gets what is sent to another.
static bool covers(const struct socket *s, const struct address *bound, const struct address *to) {
	if (!is_any_ip(bound)) return same_ip(bound, to);
	return is_ipv4(bound) ? is_ipv4(to) : !is_ipv4(to) || !is_only_ipv6(s);
}

static bool both_set(const struct socket *a, const struct socket *b, int option) {
	return option_is_on(a, SOL_SOCKET, option) && option_is_on(b, SOL_SOCKET, option);
}

bool is_port_taken(const struct socket *s, const struct address *a) {
	EACH_BOUND(other) {
		if (other == s || other->protocol != s->protocol || other->local.port != a->port) continue;
		if (other->is_fuzzers || (other->expiry && other->expiry < now)) continue;
		bool may_share = both_set(s, other, SO_REUSEPORT) || (both_set(s, other, SO_REUSEADDR) && !other->is_listening);
		if (!may_share && (covers(other, &other->local, a) || covers(s, a, &other->local))) return true;
	}
	return false;
}

static bool may_bind(const struct socket *s, const struct address *a) {
	return is_local(a) || is_multicast(a) || is_broadcast(a) || option_is_on(s, IPPROTO_IP, IP_FREEBIND) || option_is_on(s, IPPROTO_IPV6, IPV6_FREEBIND) ||
	       option_is_on(s, IPPROTO_IP, IP_TRANSPARENT) || option_is_on(s, IPPROTO_IPV6, IPV6_TRANSPARENT);
}

long bind_ip(struct socket *s, const struct given_address *given) {
	struct given_address meant = *given;
	// Old programs leave the family of the wildcard address unset.
	if (s->family == AF_INET && !meant.family && !meant.in4.sin_addr.s_addr) meant.family = AF_INET;
	struct address a;
	long error = read_address(s->family, &meant, &a);
	if (error) return error;
	bool is_late = s->is_bound || s->is_connected;
	if (s->family == AF_INET6 && (is_late || (is_ipv4(&a) ? is_only_ipv6(s) : is_multicast(&a) && s->type == SOCK_STREAM))) return -EINVAL;
	if (!may_bind(s, &a)) return -EADDRNOTAVAIL;
	if (is_late) return -EINVAL;
	if (a.port && is_port_taken(s, &a)) return forget_ip(s), -EADDRINUSE;
	bind_to(s, &a);
	s->keeps_ip |= !is_any_ip(&a), s->keeps_port = a.port, s->had_ipv6 |= !is_any_ip(&a) && !is_ipv4(&a);
	note_bound(s, &a);
	return 0;
}

void note_bound(struct socket *s, const struct address *asked) {
	s->is_chosen = !shared->socket.is_client && s->type == (int)shared->socket.type && same_address(asked, &fuzzed_address);
}

bool takes_packet(const struct socket *s, int type, const struct address *from, const struct address *to) {
	if (!is_ip(s) || s->type != type || s->local.port != to->port || !covers(s, &s->local, to)) return false;
	if (type == SOCK_STREAM) return s->is_listening;
	return !s->is_connected || (same_ip(&s->remote, from) && (!s->remote.port || s->remote.port == from->port));
}

// As in Linux, a definite address counts most, then a connection, and then the packet's own version of IP.
static int score(const struct socket *s) { return 4 * !is_any_ip(&s->local) + 2 * s->is_connected + (s->family == AF_INET); }

struct socket *find_by_port(int type, const struct address *from, const struct address *to) {
	struct socket *best = NULL;
	EACH_BOUND(s)
		if (takes_packet(s, type, from, to) && (!best || score(s) > score(best))) best = s;
	return best;
}

long sys_bind(int fd, const void *address, int size) {
	struct socket *s = socket_of(fd);
	return s->protocol->bind(s, take_address(&(struct given_address){0}, address, size));
}
