// Addresses, between the program's struct sockaddr and ours.
#include <linux/netlink.h>

#include "net.h"

enum { FAMILY_SIZE = 2, OLD_IPV6_SIZE = 24 };

static const u8 mapped_prefix[IPV4_AT] = {[10] = 0xff, 0xff}, no_ip[16];

bool is_ipv4(const struct address *a) { return same_bytes(a->ip, mapped_prefix, IPV4_AT); }
bool is_any_ip(const struct address *a) { return is_ipv4(a) ? same_bytes(a->ip + IPV4_AT, no_ip, 4) : same_bytes(a->ip, no_ip, 16); }
bool same_ip(const struct address *a, const struct address *b) { return same_bytes(a->ip, b->ip, sizeof a->ip); }

bool same_address(const struct address *a, const struct address *b) {
	if (!a->family || !b->family || (a->family == AF_UNIX) != (b->family == AF_UNIX)) return false;
	if (a->family == AF_UNIX) return a->size == b->size && same_bytes(a->path, b->path, a->size);
	return a->port == b->port && same_ip(a, b);
}

struct address any_ip(int family) {
	struct address a = {.family = family};
	if (family == AF_INET) copy(a.ip, mapped_prefix, IPV4_AT);
	return a;
}

struct given_address *take_address(struct given_address *out, const void *from, int size) {
	if ((u32)size > sizeof out->bytes) fail_call(-EINVAL);
	*out = (struct given_address){.size = size};
	copy(out->bytes, from, size);
	return out;
}

static long read_path(const char *path, u32 size, struct address *out) {
	if (size > sizeof out->path) return -EINVAL;
	copy(out->path, path, size);
	// An abstract name is all of its bytes.
	if (size && !path[0]) out->size = size;
	while (out->size < size && path[out->size]) out->size++;
	return 0;
}

long read_address(int family, const struct given_address *given, struct address *out) {
	*out = any_ip(family);
	if (family == AF_UNIX) {
		if (given->size <= FAMILY_SIZE || given->family != AF_UNIX) return -EINVAL;
		return read_path((const char *)given->bytes + FAMILY_SIZE, given->size - FAMILY_SIZE, out);
	}
	if (given->size < (family == AF_INET ? sizeof given->in4 : OLD_IPV6_SIZE)) return -EINVAL;
	if (given->family != family) return -EAFNOSUPPORT;
	if (family == AF_INET) copy(out->ip + IPV4_AT, &given->in4.sin_addr, 4);
	else copy(out->ip, &given->in6.sin6_addr, 16);
	out->port = given->in4.sin_port;
	return 0;
}

static bool has_scope(const struct address *a) {
	enum { LINK_SCOPE = 2 };
	return a->ip[0] == 0xff ? (a->ip[1] & 0xf) <= LINK_SCOPE : a->ip[0] == 0xfe && (a->ip[1] & 0xc0) == 0x80;
}

void write_address(int family, const struct address *a, void *to, u32 *size) {
	if (!to) return;
	if ((int)*size < 0) fail_call(-EINVAL);
	union {
		struct sockaddr_in in4;
		struct sockaddr_in6 in6;
		struct sockaddr_nl netlink;
		u8 bytes[sizeof(struct given_address)];
	} out = {.bytes = {family}};
	u32 full_size;
	switch (family) {
	case AF_UNIX:
		copy(out.bytes + FAMILY_SIZE, a->path, a->size);
		full_size = FAMILY_SIZE + a->size + (a->size && a->path[0]);
		break;
	case AF_INET:
		out.in4.sin_port = a->port;
		copy(&out.in4.sin_addr, a->ip + IPV4_AT, 4);
		full_size = sizeof out.in4;
		break;
	case AF_INET6:
		out.in6.sin6_port = a->port;
		copy(&out.in6.sin6_addr, a->ip, 16);
		out.in6.sin6_scope_id = has_scope(a) ? LOOPBACK_INDEX : 0;
		full_size = sizeof out.in6;
		break;
	default:
		out.netlink.nl_pid = a->size, out.netlink.nl_groups = *(const u32 *)a->ip;
		full_size = sizeof out.netlink;
	}
	copy(to, &out, min(*size, full_size));
	*size = full_size;
}

static long tell_address(const struct socket *s, const struct address *a, void *to, u32 *size) {
	if (!to && (int)*size > 0) return -EFAULT;
	write_address(s->family, a, to ?: size, size); // with no room, nothing is copied
	return 0;
}

long sys_getsockname(int fd, void *address, u32 *size) {
	const struct socket *s = socket_of(fd);
	return tell_address(s, &s->local, address, size);
}

long sys_getpeername(int fd, void *address, u32 *size) {
	const struct socket *s = socket_of(fd);
	if (s->family == AF_UNIX) return s->peer ? tell_address(s, &s->peer->local, address, size) : -ENOTCONN;
	if (is_ip(s) && (!s->is_connected || !s->remote.port)) return -ENOTCONN;
	return tell_address(s, &s->remote, address, size);
}
