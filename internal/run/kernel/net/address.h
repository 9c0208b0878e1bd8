// The addresses of sockets, and the routes to them.
#pragma once
#include <linux/in.h>
#include <linux/in6.h>

#include "../core/core.h"

#pragma GCC visibility push(hidden)

struct socket;

// A struct sockaddr as the program gave it, with zeros after its end.
struct given_address {
	union {
		u16 family;
		struct sockaddr_in in4;
		struct sockaddr_in6 in6;
		u8 bytes[128];
	};
	u32 size;
};

// An address of any family. An IPv4 one is kept in its IPv6 form, ::ffff:a.b.c.d.
enum { IPV4_AT = 12 };
struct address {
	u16 family; // AF_UNSPEC if there is none
	u16 port;   // in network order
	u32 size;   // of the path, without a final NUL; or a netlink socket's id
	union {
		u8 ip[16];
		char path[108]; // starts with a NUL if it is abstract
	};
};

// address.c

// take_address copies one from the program. If it cannot, the call fails.
struct given_address *take_address(struct given_address *out, const void *from, int size);
// read_address takes one for a socket of a family. It returns 0 or an error.
long read_address(int family, const struct given_address *given, struct address *out);
// write_address gives one to the program, unless to is NULL.
void write_address(int family, const struct address *a, void *to, u32 *size);
bool same_address(const struct address *a, const struct address *b);
bool same_ip(const struct address *a, const struct address *b);
bool is_ipv4(const struct address *a);
bool is_any_ip(const struct address *a);
struct address any_ip(int family);

// route.c

// is_local reports whether an IP address is one of the host's own.
bool is_local(const struct address *a);
bool is_multicast(const struct address *a);
bool is_broadcast(const struct address *a);
bool is_only_ipv6(const struct socket *s);
// reachable turns the wildcard address into loopback, as connecting to it does.
struct address reachable(struct address a);
// source_for is the address that the host uses to reach one of its own.
struct address source_for(const struct address *to, u16 port);
// find_route settles where a socket's packets for an address go, and where they are from. It returns 0 or an error.
long find_route(const struct socket *s, struct address *to, struct address *from);
// is_joined reports whether the host takes a multicast group's packets.
bool is_joined(const struct address *group);

#pragma GCC visibility pop
