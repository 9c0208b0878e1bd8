// The control messages that a program receives: files passed over Unix sockets, and what it asks to be told of a packet.
#include <linux/ipv6.h>
#include <linux/time.h>

#include "net.h"

// put adds one control message, as far as there is room for it.
static void put(struct receipt *r, int level, int type, const void *data, u64 size) {
	u64 left = r->room - r->used, whole = sizeof(struct cmsghdr) + size;
	if (left < whole) r->flags |= MSG_CTRUNC;
	if (left < sizeof(struct cmsghdr)) return;
	struct cmsghdr *c = (void *)(r->control + r->used);
	*c = (struct cmsghdr){min(whole, left), level, type};
	copy(c->data, data, c->size - sizeof *c);
	r->used += min((whole + 7) & ~7ul, left);
}

// offer is put, if the program has set the option.
static void offer(const struct socket *s, struct receipt *r, int level, int option, int type, const void *data, u64 size) {
	if (option_is_on(s, level, option)) put(r, level, type, data, size);
}

static void give_files(const struct packet *p, struct receipt *r, int flags) {
	u64 left = r->room - r->used, fitting = (left - min(left, sizeof(struct cmsghdr))) / sizeof(int);
	int fds[MAX_PASSED_FILES];
	u32 count = 0;
	for (; count < min(p->file_count, fitting); count++) {
		p->files[count]->references++;
		if ((fds[count] = (int)add_fd(p->files[count], 0, flags & MSG_CMSG_CLOEXEC)) < 0) break;
	}
	if (count < p->file_count) r->flags |= MSG_CTRUNC;
	if (count) put(r, SOL_SOCKET, SCM_RIGHTS, fds, count * sizeof *fds);
}

// The two options for time stamps share one switch, so the last to be set decides.
static void give_time(const struct socket *s, struct receipt *r) {
	const struct option *o = s->options;
	while (o && (o->level != SOL_SOCKET || (o->name != SO_TIMESTAMP_OLD && o->name != SO_TIMESTAMPNS_OLD))) o = o->next;
	if (!o || !*(const int *)o->value) return;
	struct __kernel_timespec time = timespec_of(read_clock(CLOCK_REALTIME));
	if (o->name == SO_TIMESTAMP_OLD) time.tv_nsec /= 1000;
	put(r, SOL_SOCKET, o->name, &time, sizeof time);
}

static void give_header(const struct socket *s, const struct packet *p, struct receipt *r) {
	bool is_v4 = is_ipv4(&p->to);
	struct in6_pktinfo info = {.ipi6_ifindex = is_v4 && !p->has_arrival ? 0 : LOOPBACK_INDEX};
	struct sockaddr_in6 to;
	u32 size = sizeof to;
	copy(&info.ipi6_addr, p->to.ip, sizeof p->to.ip);
	write_address(is_v4 ? AF_INET : AF_INET6, &p->to, &to, &size);
	offer(s, r, IPPROTO_IPV6, IPV6_RECVPKTINFO, IPV6_PKTINFO, &info, sizeof info);
	if (is_v4) {
		struct in_pktinfo old = {.ipi_ifindex = info.ipi6_ifindex};
		if (p->has_arrival) copy(&old.ipi_spec_dst, (is_local(&p->to) ? p->to : source_for(&p->to, 0)).ip + IPV4_AT, 4);
		copy(&old.ipi_addr, p->to.ip + IPV4_AT, 4);
		offer(s, r, IPPROTO_IP, IP_PKTINFO, IP_PKTINFO, &old, sizeof old);
		offer(s, r, IPPROTO_IP, IP_RECVTTL, IP_TTL, &(int){p->hops}, sizeof(int));
		offer(s, r, IPPROTO_IP, IP_RECVTOS, IP_TOS, &p->traffic_class, 1);
		offer(s, r, IPPROTO_IP, IP_RECVORIGDSTADDR, IP_ORIGDSTADDR, &to, size);
	} else {
		offer(s, r, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, IPV6_HOPLIMIT, &(int){p->hops}, sizeof(int));
		offer(s, r, IPPROTO_IPV6, IPV6_RECVTCLASS, IPV6_TCLASS, &(int){p->traffic_class}, sizeof(int));
		offer(s, r, IPPROTO_IPV6, IPV6_2292PKTINFO, IPV6_2292PKTINFO, &info, sizeof info);
		offer(s, r, IPPROTO_IPV6, IPV6_RECVORIGDSTADDR, IPV6_ORIGDSTADDR, &to, size);
	}
}

void give_control(const struct socket *s, struct packet *p, struct receipt *r, int flags) {
	if (s->options && p && (s->type != SOCK_STREAM || is_ip(s)) && s->family != AF_NETLINK) give_time(s, r);
	if (s->options && p && s->protocol == &udp) give_header(s, p, r);
	if (s->family == AF_UNIX) offer(s, r, SOL_SOCKET, SO_PASSCRED, SCM_CREDENTIALS, p ? &p->credentials : &(struct ucred){0}, sizeof(struct ucred));
	if (p && p->files) give_files(p, r, flags);
}

// The kernel's header for this needs libc's.
struct sock_extended_err {
	u32 error;
	u8 origin, type, code, unused[9];
};

void give_error(const struct socket *s, struct packet *p, struct receipt *r) {
	enum { SO_EE_ORIGIN_ICMP = 2, SO_EE_ORIGIN_ICMP6, UNREACHABLE_4 = 3, PORT_4 = 3, UNREACHABLE_6 = 1, PORT_6 = 4, CONTROL_CLASS = 0xc0, TOS_BITS = 0x1e };
	bool is_v4 = is_ipv4(&p->to);
	// The header is that of ICMP's message, which the packet's destination sent to its source.
	struct packet icmp = {.to = p->from, .has_arrival = true, .hops = HOPS, .traffic_class = is_v4 ? CONTROL_CLASS | (p->traffic_class & TOS_BITS) : 0};
	struct address offender = p->to;
	struct {
		struct sock_extended_err error;
		struct sockaddr_in6 offender;
	} report = {.error = {ECONNREFUSED, is_v4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6, is_v4 ? UNREACHABLE_4 : UNREACHABLE_6, is_v4 ? PORT_4 : PORT_6, {0}}};
	u32 size = sizeof report.offender;
	offender.port = 0, icmp.to.port = p->to.port;
	write_address(s->family, &offender, &report.offender, &size);
	give_time(s, r);
	give_header(s, &icmp, r);
	put(r, s->family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6, s->family == AF_INET ? IP_RECVERR : IPV6_RECVERR, &report, sizeof report.error + size);
}
