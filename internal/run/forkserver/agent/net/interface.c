// The ioctls of sockets, most of which ask about the one interface.
#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "net.h"

// The kernel's struct ifreq and struct ifconf, whose header needs libc's.
struct ifreq {
	char name[16];
	union {
		struct sockaddr_in address;
		int number;
		u16 flags;
		u8 room[24];
	};
};
struct ifconf {
	int size;
	struct ifreq *list;
};

static struct sockaddr_in ipv4(u32 address) { return (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {__builtin_bswap32(address)}}; }

static long list_interfaces(struct ifconf *c) {
	bool fits = c->size >= (int)sizeof *c->list;
	if (c->list && fits) *c->list = (struct ifreq){"lo", {.address = ipv4(INADDR_LOOPBACK)}};
	c->size = !c->list || fits ? sizeof *c->list : 0;
	return 0;
}

static long describe_interface(u32 request, struct ifreq *r) {
	if (request == SIOCGIFNAME ? r->number != LOOPBACK_INDEX : !same_text(r->name, "lo")) return -ENODEV;
	switch (request) {
	case SIOCGIFNAME: put_text(r->name, "lo"); break;
	case SIOCGIFINDEX: r->number = LOOPBACK_INDEX; break;
	case SIOCGIFFLAGS: r->flags = LOOPBACK_FLAGS; break;
	case SIOCGIFMTU: r->number = LOOPBACK_MTU; break;
	case SIOCGIFADDR: r->address = ipv4(INADDR_LOOPBACK); break;
	case SIOCGIFNETMASK: r->address = ipv4(IN_CLASSA_NET); break;
	case SIOCGIFBRDADDR: r->address = ipv4(INADDR_ANY); break;
	case SIOCGIFHWADDR: r->address = (struct sockaddr_in){.sin_family = LOOPBACK_HARDWARE}; break;
	}
	return 0;
}

long socket_ioctl(struct file *f, u32 request, void *argument) {
	const struct socket *s = f->data;
	switch (request) {
	case SIOCOUTQ:
		*(int *)argument = s->family == AF_UNIX && s->peer ? s->peer->unread : 0;
		return 0;
	case SIOCATMARK:
	case SIOCOUTQNSD:
		*(int *)argument = 0;
		return 0;
	case FIOASYNC: // no SIGIO is ever sent; its users poll as well
	case FIOSETOWN:
		return 0;
	case SIOCGIFCONF:
		return list_interfaces(argument);
	case SIOCGIFNAME: case SIOCGIFINDEX: case SIOCGIFFLAGS: case SIOCGIFMTU:
	case SIOCGIFADDR: case SIOCGIFNETMASK: case SIOCGIFBRDADDR: case SIOCGIFHWADDR:
		return describe_interface(request, argument);
	}
	return -ENOTTY;
}
