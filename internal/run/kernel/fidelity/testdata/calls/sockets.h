// What the groups for sockets share. They run in a network namespace that has only loopback.
#pragma once
#include "random.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#define AT(a) (struct sockaddr *)&(a).any, (a).size

struct name {
	union {
		struct sockaddr_storage any;
		struct sockaddr_in in4;
		struct sockaddr_in6 in6;
		struct sockaddr_un local;
	};
	socklen_t size;
};

// name_of takes an IPv4 or IPv6 address, or else a path in which "@" stands for a NUL.
struct name name_of(const char *text, int port);
// name_hash leaves out a port or a name that the kernel has picked.
long name_hash(struct name name);
// own_name makes the call getsockname or getpeername, with so much room.
long own_name(long call, int fd, socklen_t room);
// option reads an int.
long option(int fd, int level, int name);
long set_option(int fd, int level, int name, int value);
long events_of(int fd);
// connect_pair makes two sockets that are connected, and block.
void connect_pair(int family, int type, int ends[2]);
