// The ioctls of sockets. Those that ask about interfaces are the real kernel's to answer.
#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "net.h"

// The kernel's struct ifreq and struct ifconf, whose header needs libc's.
struct ifreq { u8 bytes[40]; };
struct ifconf {
	int size;
	struct ifreq *list;
};

static long ask_kernel(const struct socket *s, u32 request, void *argument) {
	int real = open_shadow(&(struct socket){.family = s->family, .type = s->type});
	long result = sys(ioctl, real, request, argument);
	sys(close, real);
	return result;
}

static long list_interfaces(const struct socket *s, struct ifconf *c) {
	struct ifreq list[32];
	struct ifconf ours = {c->size < (int)sizeof list ? c->size : (int)sizeof list, c->list ? list : NULL};
	long result = ask_kernel(s, SIOCGIFCONF, &ours);
	if (result) return result;
	if (c->list) copy(c->list, list, ours.size);
	c->size = ours.size;
	return 0;
}

static long describe_interface(const struct socket *s, u32 request, struct ifreq *r) {
	struct ifreq ours = *r;
	return ask_kernel(s, request, &ours) ?: (*r = ours, 0);
}

// unsent is SIOCOUTQ. Loopback takes all that TCP and UDP send at once.
static long unsent(const struct socket *s, int *out) {
	if (s->family == AF_NETLINK) return -ENOTTY;
	if (s->protocol == &tcp && s->is_listening) return -EINVAL;
	*out = (int)s->charged;
	return 0;
}

long socket_ioctl(struct file *f, u32 request, void *argument) {
	enum { SOCKET_REQUESTS = 0x89, WIRELESS_REQUESTS = 0x8b };
	const struct socket *s = f->data;
	switch (request) {
	case SIOCOUTQ: return unsent(s, argument);
	case SIOCOUTQNSD: return s->protocol == &tcp ? unsent(s, argument) : -ENOTTY;
	case SIOCATMARK: return s->protocol == &tcp || s->family == AF_UNIX ? *(int *)argument = 0 : -ENOTTY;
	case SIOCGIFCONF:
		return list_interfaces(s, argument);
	case SIOCGIFNAME: case SIOCGIFINDEX: case SIOCGIFFLAGS: case SIOCGIFMTU: case SIOCGIFMETRIC: case SIOCGIFTXQLEN: case SIOCGIFMAP:
	case SIOCGIFADDR: case SIOCGIFNETMASK: case SIOCGIFBRDADDR: case SIOCGIFDSTADDR: case SIOCGIFHWADDR:
		return describe_interface(s, request, argument);
	}
	if (request >> 8 == SOCKET_REQUESTS || request >> 8 == WIRELESS_REQUESTS) need_real_kernel();
	return -ENOTTY;
}
