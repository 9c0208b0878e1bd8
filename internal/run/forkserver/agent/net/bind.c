// Which socket has which address.
#include "net.h"

STATE struct socket *bound_sockets;
STATE static u32 ports_given;

// Linux's range of ports for sockets that ask for none.
enum { FIRST_PORT = 32768, PORTS = 28232 };

#define EACH_BOUND(s) for (struct socket *s = bound_sockets; s; s = s->next)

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
	s->local = local, s->is_bound = true;
	s->next = bound_sockets, bound_sockets = s;
}

void bind_if_need_be(struct socket *s) {
	if (s->is_bound || !is_ip(s)) return;
	u8 mapped = s->family == AF_INET ? 0xff : 0;
	bind_to(s, &(struct address){.family = s->family, .ip = {[10] = mapped, mapped}});
}

void unbind(struct socket *s) {
	struct socket **link = &bound_sockets;
	while (s->is_bound && *link != s) link = &(*link)->next;
	if (s->is_bound) *link = s->next;
}

// covers reports whether a socket that is bound to an IP address gets what is sent to another.
static bool covers(const struct socket *s, const struct address *bound, const struct address *to) {
	if (!is_any_ip(bound)) return same_ip(bound, to);
	return is_ipv4(bound) ? is_ipv4(to) : !is_ipv4(to) || !option_is_on(s, IPPROTO_IPV6, IPV6_V6ONLY);
}

static bool both_set(const struct socket *a, const struct socket *b, int option) {
	return option_is_on(a, SOL_SOCKET, option) && option_is_on(b, SOL_SOCKET, option);
}

static bool is_in_use(const struct socket *s, const struct address *a) {
	EACH_BOUND(other) {
		if (other->type != s->type || other->is_fuzzers) continue;
		if (s->family == AF_UNIX && same_address(&other->local, a)) return true;
		if (!is_ip(s) || !is_ip(other) || other->local.port != a->port) continue;
		bool may_share = both_set(s, other, SO_REUSEPORT) || (both_set(s, other, SO_REUSEADDR) && !other->is_listening);
		if (!may_share && (covers(other, &other->local, a) || covers(s, a, &other->local))) return true;
	}
	return false;
}

static bool is_in_files(const struct address *a) { return a->family == AF_UNIX && a->size && a->path[0]; }

static long walk_to(const struct address *a, int flags, struct place *out) {
	char path[sizeof a->path + 1] = {0};
	copy(path, a->path, a->size);
	return walk(AT_FDCWD, path, flags, out);
}

static long make_file(struct socket *s, const struct address *a) {
	struct place place;
	long error = walk_to(a, 0, &place);
	if (error) return error;
	if (place.node) return -EADDRINUSE;
	s->node = create(&place, S_IFSOCK | (0777 & ~self->umask), &error);
	return s->node ? 0 : error;
}

static bool is_multicast(const struct address *a) { return is_ipv4(a) ? a->ip[IPV4_AT] >= 224 : a->ip[0] == 0xff; }

long sys_bind(int fd, const void *address, int size) {
	struct socket *s = socket_of(fd);
	struct address a;
	long error = read_address(s->family, address, size, &a);
	if (error) return error;
	if (s->family == AF_NETLINK) {
		s->local.size = self->pid;
		return 0;
	}
	if (s->is_bound || (is_ip(s) && s->is_connected)) return -EINVAL;
	if (is_ip(s) && !is_local(&a) && !is_multicast(&a) && !option_is_on(s, IPPROTO_IP, IP_FREEBIND)) return -EADDRNOTAVAIL;
	error = is_in_files(&a) ? make_file(s, &a) : is_in_use(s, &a) ? -EADDRINUSE : 0;
	if (error) return error;
	bind_to(s, &a);
	s->is_chosen = !shared->socket.is_client && s->type == (int)shared->socket.type && same_address(&a, &fuzzed_address);
	return 0;
}

static bool takes_from(const struct socket *s, const struct socket *from) {
	if (needs_connection(s)) return s->is_listening;
	// A connected datagram socket hears only its peer.
	return !s->is_connected || (is_ip(s) ? s->remote.port == from->local.port : same_address(&s->remote, &from->local));
}

static long find_by_path(const struct socket *from, const struct address *to, struct socket **out) {
	struct place place;
	long error = walk_to(to, FOLLOW, &place);
	if (error) return error;
	if (!place.node) return -ENOENT;
	if (!may(place.node, MAY_WRITE)) return -EACCES;
	EACH_BOUND(s) {
		if (s->node != place.node) continue;
		*out = s;
		return s->type != from->type ? -EPROTOTYPE : takes_from(s, from) ? 0 : needs_connection(s) ? -ECONNREFUSED : -EPERM;
	}
	return -ECONNREFUSED;
}

long find_receiver(const struct socket *from, const struct address *to, struct socket **out) {
	if (is_ip(from) && !is_local(to)) return -ENETUNREACH;
	*out = NULL;
	EACH_BOUND(s) {
		if (s->type != from->type || !takes_from(s, from)) continue;
		// The fuzzer's socket has no file, and the fuzzer has no working folder.
		bool by_name = !is_in_files(to) || s->is_fuzzers || from->is_fuzzers;
		if (by_name && same_address(&s->local, to)) return *out = s, 0;
		if (is_ip(from) && is_ip(s) && s->local.port == to->port && covers(s, &s->local, to)) *out = s;
	}
	if (is_in_files(to)) return find_by_path(from, to, out);
	return *out ? 0 : -ECONNREFUSED;
}
