// Routing netlink, by which getifaddrs and getaddrinfo learn of the interfaces. The real kernel
// answers each question once. Nothing changes meanwhile, so there is never any news.
#include <linux/rtnetlink.h>

#include "net.h"

enum { LONGEST_REQUEST = 256, LONGEST_PACKET = 4096, KEPT_SIZE = 8 * LONGEST_PACKET };

// The packets of all answers lie one after another. An empty one ends each answer.
struct kept {
	u64 key, size;
	u8 bytes[];
};
static _Alignas(8) u8 kept[KEPT_SIZE];
static u64 kept_size;

static struct kept *after(const struct kept *k) { return (struct kept *)(k->bytes + ((k->size + 7) & ~7ul)); }

static const struct kept *answer_to(const struct socket *s, const void *request, u64 size) {
	u64 key = digest(s->options ? s->options->key : 0, request, size);
	struct kept *k = (void *)kept;
	for (; (u8 *)k < kept + kept_size; k = after(k))
		if (k->key == key) return k;
	if (kept_size > KEPT_SIZE / 2) kept_size = 0, k = (void *)kept;
	const struct kept *first = k;
	int real = open_shadow(s);
	long got = sys(sendto, real, request, size);
	for (; got > 0 && got <= LONGEST_PACKET && k->bytes + LONGEST_PACKET + sizeof *k <= kept + KEPT_SIZE; k = after(k)) {
		got = sys(recvfrom, real, k->bytes, LONGEST_PACKET, MSG_TRUNC);
		*k = (struct kept){key, got < 0 ? 0 : got};
	}
	sys(close, real);
	if (got != -EAGAIN) need_real_kernel();
	kept_size = (u8 *)k - kept;
	return first;
}

// address_answer puts in what was left out of the question.
static void address_answer(struct packet *p, const struct nlmsghdr *request, u32 port) {
	int left = (int)p->bytes.size;
	for (struct nlmsghdr *h = (void *)p->bytes.data; NLMSG_OK(h, left); h = NLMSG_NEXT(h, left)) {
		h->nlmsg_seq = request->nlmsg_seq, h->nlmsg_pid = port;
		if (h->nlmsg_type == NLMSG_ERROR) ((struct nlmsgerr *)NLMSG_DATA(h))->msg = *request;
	}
}

static bool is_taken(u32 port) {
	EACH_BOUND(s)
		if (s->family == AF_NETLINK && s->local.size == port) return true;
	return false;
}

// A process's first socket has its pid for a port, and the others negative numbers.
static void take_port(struct socket *s, u32 port) {
	enum { FIRST_SPARE = -4097 };
	if (s->is_bound) return;
	if (!port) port = self->pid;
	for (u32 spare = FIRST_SPARE; is_taken(port); spare--) port = spare;
	s->local.size = port;
	bind_to(s, &s->local);
}

static long bind_netlink(struct socket *s, const struct given_address *given) {
	const struct sockaddr_nl *a = (const void *)given->bytes;
	if (given->size < sizeof *a || given->family != AF_NETLINK || (s->is_bound && a->nl_pid != s->local.size)) return -EINVAL;
	if (!s->is_bound && a->nl_pid && is_taken(a->nl_pid)) return -EADDRINUSE;
	take_port(s, a->nl_pid);
	*(u32 *)s->local.ip = a->nl_groups;
	return 0;
}

static long check_destination(const struct given_address *given) {
	const struct sockaddr_nl *a = (const void *)given->bytes;
	if (given->size < sizeof *a || given->family != AF_NETLINK) return -EINVAL;
	if (a->nl_pid || a->nl_groups) need_real_kernel();
	return 0;
}

static long connect_netlink(struct socket *s, const struct given_address *given) {
	return given->family == AF_UNSPEC ? 0 : check_destination(given) ?: (take_port(s, 0), 0);
}

static long send_netlink(struct socket *s, struct sending *what) {
	union {
		struct nlmsghdr header;
		u8 bytes[LONGEST_REQUEST];
	} request = {0};
	u64 size = what->io->left;
	long error = what->flags & MSG_OOB ? -EOPNOTSUPP : !size ? -ENODATA : what->to ? check_destination(what->to) : 0;
	if (error) return error;
	if (size > sizeof request || s->unread > BUFFER_SIZE) need_real_kernel();
	io_take(what->io, &request, size);
	struct nlmsghdr header = request.header;
	bool is_alone = size < NLMSG_ALIGN((u64)header.nlmsg_len) + sizeof header || !*(u32 *)(request.bytes + NLMSG_ALIGN(header.nlmsg_len));
	if (!is_alone || header.nlmsg_type % 4 != RTM_GETLINK % 4) need_real_kernel(); // it may change something
	take_port(s, 0);
	request.header.nlmsg_seq = request.header.nlmsg_pid = 0;
	for (const struct kept *k = answer_to(s, &request, size); k->size; k = after(k)) {
		struct iovec part = {(void *)k->bytes, k->size};
		struct packet *p = new_packet(&(struct io){.part = &part, .left = k->size}, k->size);
		address_answer(p, &header, s->local.size);
		add_packet(s, p);
	}
	return (long)size;
}

static u32 netlink_writable(const struct socket *) { return WRITABLE | POLLWRBAND; }

const struct protocol netlink = {bind_netlink, connect_netlink, send_netlink, NULL, netlink_writable, NULL};
