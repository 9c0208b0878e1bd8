// Addresses, between the program's struct sockaddr and ours.
#include <linux/netlink.h>

#include "net.h"

enum { FAMILY_SIZE = 2, MAX_ADDRESS_SIZE = 128, OLD_IPV6_SIZE = 24 };

static bool same_bytes(const void *a, const void *b, u64 size) {
	for (u64 i = 0; i < size; i++)
		if (((const u8 *)a)[i] != ((const u8 *)b)[i]) return false;
	return true;
}

static const u8 mapped_prefix[IPV4_AT] = {[10] = 0xff, 0xff}, no_ip[16], loopback6[16] = {[15] = 1}, loopback4[4] = {127, 0, 0, 1};

bool is_ipv4(const struct address *a) { return same_bytes(a->ip, mapped_prefix, IPV4_AT); }
bool is_any_ip(const struct address *a) { return is_ipv4(a) ? same_bytes(a->ip + IPV4_AT, no_ip, 4) : same_bytes(a->ip, no_ip, 16); }
bool same_ip(const struct address *a, const struct address *b) { return same_bytes(a->ip, b->ip, sizeof a->ip); }

bool same_address(const struct address *a, const struct address *b) {
	if (!a->family || !b->family || (a->family == AF_UNIX) != (b->family == AF_UNIX)) return false;
	if (a->family == AF_UNIX) return a->size == b->size && same_bytes(a->path, b->path, a->size);
	return a->port == b->port && same_ip(a, b);
}

static bool is_loopback(const struct address *a) { return is_ipv4(a) ? a->ip[IPV4_AT] == 127 : same_bytes(a->ip, loopback6, 16); }

bool is_local(const struct address *a) {
	return is_any_ip(a) || is_loopback(a) || (fuzzed_address.family > AF_UNIX && same_ip(a, &fuzzed_address));
}

static struct address as_loopback(struct address a) {
	if (is_ipv4(&a)) copy(a.ip + IPV4_AT, loopback4, sizeof loopback4);
	else copy(a.ip, loopback6, sizeof loopback6);
	return a;
}

struct address reachable(struct address a) { return a.family != AF_UNIX && is_any_ip(&a) ? as_loopback(a) : a; }

struct address source_for(const struct address *to, u16 port) {
	struct address from = is_loopback(to) ? as_loopback(*to) : *to;
	from.port = port;
	return from;
}

static long read_path(const char *path, u32 size, struct address *out) {
	if (size > sizeof out->path) return -EINVAL;
	copy(out->path, path, size);
	// An abstract name is all of its bytes.
	if (size && !path[0]) out->size = size;
	while (out->size < size && path[out->size]) out->size++;
	return 0;
}

long read_address(int family, const void *from, int size, struct address *out) {
	if (size < FAMILY_SIZE || size > MAX_ADDRESS_SIZE) return -EINVAL;
	const struct sockaddr_in *in4 = from;
	const struct sockaddr_in6 *in6 = from;
	*out = (struct address){.family = family};
	switch (family) {
	case AF_UNIX:
		return in4->sin_family == AF_UNIX ? read_path((const char *)from + FAMILY_SIZE, size - FAMILY_SIZE, out) : -EINVAL;
	case AF_INET:
		if (size < (int)sizeof *in4) return -EINVAL;
		// Old programs leave the family of the wildcard address unset.
		if (in4->sin_family != AF_INET && (in4->sin_family || in4->sin_addr.s_addr)) return -EAFNOSUPPORT;
		copy(out->ip, mapped_prefix, IPV4_AT);
		copy(out->ip + IPV4_AT, &in4->sin_addr, 4);
		break;
	case AF_INET6:
		if (size < OLD_IPV6_SIZE) return -EINVAL;
		if (in4->sin_family != AF_INET6) return -EAFNOSUPPORT;
		copy(out->ip, &in6->sin6_addr, 16);
		break;
	default:
		return size < (int)sizeof(struct sockaddr_nl) || in4->sin_family != family ? -EINVAL : 0;
	}
	out->port = in4->sin_port;
	return 0;
}

void write_address(int family, const struct address *a, void *to, u32 *size) {
	if (!to) return;
	if ((int)*size < 0) fail_call(-EINVAL);
	union {
		struct sockaddr_in in4;
		struct sockaddr_in6 in6;
		struct sockaddr_nl netlink;
		u8 bytes[MAX_ADDRESS_SIZE];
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
		full_size = sizeof out.in6;
		break;
	default:
		out.netlink.nl_pid = a->size;
		full_size = sizeof out.netlink;
	}
	copy(to, &out, min(*size, full_size));
	*size = full_size;
}

long sys_getsockname(int fd, void *address, u32 *size) {
	struct socket *s = socket_of(fd);
	if (!address) return -EFAULT;
	write_address(s->family, &s->local, address, size);
	return 0;
}

long sys_getpeername(int fd, void *address, u32 *size) {
	struct socket *s = socket_of(fd);
	if (!s->is_connected && s->family != AF_NETLINK) return -ENOTCONN;
	if (!address) return -EFAULT;
	write_address(s->family, &s->remote, address, size);
	return 0;
}
