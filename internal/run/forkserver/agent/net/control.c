// Control messages: files passed over Unix sockets, and what a program asks to be told of a packet.
#include <linux/ipv6.h>
#include <linux/time.h>

#include "net.h"

enum { SCM_RIGHTS = 1, SCM_CREDENTIALS };

struct cmsghdr {
	u64 size;
	int level, type;
	int data[];
};

static u64 aligned(u64 size) { return (size + 7) & ~7ul; }

// list_files finds the files that a message passes, and returns how many. A bad one fails the call.
static u32 list_files(const struct msghdr *m, struct file *files[MAX_PASSED_FILES]) {
	u32 count = 0;
	for (u64 at = 0; m->control && at + sizeof(struct cmsghdr) <= m->control_size;) {
		const struct cmsghdr *c = (const void *)(m->control + at);
		if (c->size < sizeof *c || c->size > m->control_size - at) fail_call(-EINVAL);
		u64 passed = c->level == SOL_SOCKET && c->type == SCM_RIGHTS ? (c->size - sizeof *c) / sizeof(int) : 0;
		if (count + passed > MAX_PASSED_FILES) fail_call(-EINVAL);
		for (u64 i = 0; i < passed; i++) files[count++] = file_of(c->data[i]);
		at += aligned(c->size);
	}
	return count;
}

void check_files(const struct msghdr *m) {
	struct file *files[MAX_PASSED_FILES];
	list_files(m, files);
}

void take_files(struct packet *p, const struct msghdr *m) {
	struct file *files[MAX_PASSED_FILES];
	p->file_count = list_files(m, files);
	if (!p->file_count) return;
	p->files = allocate(sizeof files);
	for (u32 i = 0; i < p->file_count; i++) (p->files[i] = files[i])->references++;
}

// put adds one control message, as far as there is room for it.
static void put(struct msghdr *m, u64 room, int level, int type, const void *data, u64 size) {
	u64 left = room - m->control_size, whole = sizeof(struct cmsghdr) + size;
	if (left < whole) m->flags |= MSG_CTRUNC;
	if (left < sizeof(struct cmsghdr)) return;
	struct cmsghdr *c = (void *)(m->control + m->control_size);
	*c = (struct cmsghdr){min(whole, left), level, type};
	copy(c->data, data, c->size - sizeof *c);
	m->control_size += min(aligned(whole), left);
}

static void give_files(struct packet *p, struct msghdr *m, u64 room, int flags) {
	u64 left = room - m->control_size, fitting = (left - min(left, sizeof(struct cmsghdr))) / sizeof(int);
	int fds[MAX_PASSED_FILES];
	u32 count = 0;
	for (u32 i = 0; i < p->file_count && p->files[i]; i++) {
		p->files[i]->references++;
		long fd = count < fitting ? add_fd(p->files[i], 0, flags & MSG_CMSG_CLOEXEC) : (drop_file(p->files[i]), -EMFILE);
		if (fd < 0) m->flags |= MSG_CTRUNC;
		else fds[count++] = fd;
		if (!(flags & MSG_PEEK)) drop_file(p->files[i]), p->files[i] = NULL;
	}
	if (count) put(m, room, SOL_SOCKET, SCM_RIGHTS, fds, count * sizeof *fds);
}

// give_arrival tells a UDP server when a datagram came, and at which address.
static void give_arrival(const struct socket *s, const struct packet *p, struct msghdr *m, u64 room) {
	if (option_is_on(s, SOL_SOCKET, SO_TIMESTAMP_OLD)) {
		struct __kernel_old_timeval time = timeval_of(read_clock(CLOCK_REALTIME));
		put(m, room, SOL_SOCKET, SO_TIMESTAMP_OLD, &time, sizeof time);
	} else if (option_is_on(s, SOL_SOCKET, SO_TIMESTAMPNS_OLD)) {
		struct __kernel_timespec time = timespec_of(read_clock(CLOCK_REALTIME));
		put(m, room, SOL_SOCKET, SO_TIMESTAMPNS_OLD, &time, sizeof time);
	}
	if (option_is_on(s, IPPROTO_IPV6, IPV6_RECVPKTINFO)) {
		struct in6_pktinfo info = {.ipi6_ifindex = LOOPBACK_INDEX};
		copy(&info.ipi6_addr, p->to.ip, sizeof p->to.ip);
		put(m, room, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
	}
	if (option_is_on(s, IPPROTO_IP, IP_PKTINFO) && is_ipv4(&p->to)) {
		struct in_addr to = *(const struct in_addr *)(p->to.ip + IPV4_AT);
		put(m, room, IPPROTO_IP, IP_PKTINFO, &(struct in_pktinfo){LOOPBACK_INDEX, to, to}, sizeof(struct in_pktinfo));
	}
	if (option_is_on(s, IPPROTO_IP, IP_RECVTTL) && is_ipv4(&p->to)) put(m, room, IPPROTO_IP, IP_TTL, &(int){HOPS}, sizeof(int));
	if (option_is_on(s, IPPROTO_IPV6, IPV6_RECVHOPLIMIT) && !is_ipv4(&p->to)) put(m, room, IPPROTO_IPV6, IPV6_HOPLIMIT, &(int){HOPS}, sizeof(int));
}

void give_control(const struct socket *s, struct packet *p, struct msghdr *m, u64 room, int flags) {
	if (is_ip(s) && s->type == SOCK_DGRAM) give_arrival(s, p, m, room);
	if (s->family == AF_UNIX && option_is_on(s, SOL_SOCKET, SO_PASSCRED)) put(m, room, SOL_SOCKET, SCM_CREDENTIALS, &p->sender, sizeof p->sender);
	if (p->files) give_files(p, m, room, flags);
}
