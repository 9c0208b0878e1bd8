// Routing netlink, by which getifaddrs and getaddrinfo learn that there is only loopback.
#include <linux/rtnetlink.h>

#include "net.h"

// An answer is one or more netlink messages, which go in one packet.
struct answer {
	const struct nlmsghdr *request;
	u32 port, size;
	struct nlmsghdr *last;
	u32 words[64];
};

static void *add(struct answer *a, const void *data, u32 size) {
	u8 *at = (u8 *)a->words + a->size;
	copy(at, data, size);
	a->size += NLMSG_ALIGN(size);
	if (a->last) a->last->nlmsg_len = (u8 *)a->words + a->size - (u8 *)a->last;
	return at;
}

static void add_message(struct answer *a, u16 type, const void *body, u32 size) {
	struct nlmsghdr header = {0, type, type == NLMSG_ERROR ? 0 : NLM_F_MULTI, a->request->nlmsg_seq, a->port};
	a->last = NULL;
	a->last = add(a, &header, sizeof header);
	add(a, body, size);
}

static void add_attribute(struct answer *a, u16 type, const void *value, u16 size) {
	add(a, &(struct rtattr){RTA_LENGTH(size), type}, sizeof(struct rtattr));
	add(a, value, size);
}

static void add_link(struct answer *a) {
	struct ifinfomsg link = {.ifi_type = LOOPBACK_HARDWARE, .ifi_index = LOOPBACK_INDEX, .ifi_flags = LOOPBACK_FLAGS};
	add_message(a, RTM_NEWLINK, &link, sizeof link);
	add_attribute(a, IFLA_IFNAME, "lo", sizeof "lo");
	add_attribute(a, IFLA_MTU, &(u32){LOOPBACK_MTU}, sizeof(u32));
	add_attribute(a, IFLA_ADDRESS, (u8[6]){0}, 6);
}

static void add_addresses(struct answer *a, u8 family) {
	if (family != AF_INET6) {
		static const u8 loopback[4] = {127, 0, 0, 1};
		add_message(a, RTM_NEWADDR, &(struct ifaddrmsg){AF_INET, 8, IFA_F_PERMANENT, RT_SCOPE_HOST, LOOPBACK_INDEX}, sizeof(struct ifaddrmsg));
		add_attribute(a, IFA_ADDRESS, loopback, sizeof loopback);
		add_attribute(a, IFA_LOCAL, loopback, sizeof loopback);
		add_attribute(a, IFA_LABEL, "lo", sizeof "lo");
	}
	if (family != AF_INET) {
		add_message(a, RTM_NEWADDR, &(struct ifaddrmsg){AF_INET6, 128, IFA_F_PERMANENT, RT_SCOPE_HOST, LOOPBACK_INDEX}, sizeof(struct ifaddrmsg));
		add_attribute(a, IFA_ADDRESS, (u8[16]){[15] = 1}, 16);
	}
}

long ask_netlink(struct socket *s, struct io *io) {
	struct { struct nlmsghdr header; u8 family; } request = {0};
	long size = io->left;
	io_take(io, &request, sizeof request);
	io_skip(io, io->left);
	if (size < (long)sizeof request.header) return size;
	if (!has_room(s)) return -ENOBUFS;
	if (!s->local.size) s->local.size = self->pid; // it keeps its id in a child
	struct answer a = {.request = &request.header, .port = s->local.size};
	if ((request.header.nlmsg_flags & NLM_F_DUMP) != NLM_F_DUMP || request.header.nlmsg_type % 4 != RTM_GETLINK % 4) {
		// Nothing can be changed, and there is no route to look up.
		struct nlmsgerr error = {request.header.nlmsg_type == RTM_GETROUTE ? -ENETUNREACH : -EPERM, request.header};
		add_message(&a, NLMSG_ERROR, &error, sizeof error);
	} else {
		if (request.header.nlmsg_type == RTM_GETLINK) add_link(&a);
		if (request.header.nlmsg_type == RTM_GETADDR) add_addresses(&a, request.family);
		add_message(&a, NLMSG_DONE, &(int){0}, sizeof(int));
	}
	struct packet *p = NEW(struct packet);
	struct iovec answer = {a.words, a.size};
	fill_packet(p, &(struct io){.part = &answer, .left = a.size}, a.size);
	add_packet(s, p);
	return size;
}
