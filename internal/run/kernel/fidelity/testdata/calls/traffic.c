// Random traffic among a few sockets that never wait. It keeps clear of what depends on the size of the kernel's own structures.
#include "sockets.h"

enum { FIRST = 20, SLOTS = 5, PASSED = 19, ROUNDS = 24, ROUND_STEPS = 150 };

// The present round's sockets.
static int family, type, first_port;
static int broken_pipes;
static char was_connected[CLOSED + 1];

static void count_pipe(int sig) { broken_pipes++; }
static int is_tcp(void) { return family != AF_UNIX && type == SOCK_STREAM; }

static long place(int made, int fd) {
	if (made < 0) return -1;
	if (is_tcp()) set_option(made, IPPROTO_TCP, TCP_NODELAY, 1);
	was_connected[fd] = 0;
	return fcntl(made, F_SETFL, O_NONBLOCK), dup2(made, fd), close(made);
}

// An option is set only here if Linux looks at it at moments that differ from version to version.
static long renew(int fd) {
	int made = socket(family == AF_INET6 && !below(3) ? AF_INET : family, type, 0);
	if (family == AF_UNIX && !below(4)) set_option(made, SOL_SOCKET, SO_PASSCRED, 1);
	if (is_tcp() && below(2)) set_option(made, SOL_SOCKET, SO_REUSEADDR, 1);
	if (family == AF_INET6 && !below(4)) set_option(made, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	return place(made, fd);
}

static long renew_pair(int fd, int other) {
	int ends[2];
	return connect_pair(family, type, ends), place(ends[0], fd), place(ends[1], other);
}

static struct name name_at(int fd) {
	struct name n = {.size = sizeof n.any};
	return getsockname(fd, (void *)&n.any, &n.size), n;
}

static int is_mapped(struct name n) { return n.any.ss_family == AF_INET || IN6_IS_ADDR_V4MAPPED(&n.in6.sin6_addr); }

static struct name any_name(int fd) {
	struct name n;
	int port = first_port + below(2);
	if (family == AF_UNIX) n = name_of(ONE_OF(char *, "one", "one", "two", "@one", "@one", "@one@", "old", "none/one", ""), 0);
	else if (name_at(fd).any.ss_family == AF_INET) n = name_of(ONE_OF(char *, "0.0.0.0", "127.0.0.1", "127.0.0.1", "127.0.0.2"), port);
	else n = name_of(ONE_OF(char *, "::", "::", "::1", "::1", "::ffff:127.0.0.1"), port);
	int spoiled = below(24);
	if (spoiled == 0) n.size = ONE_OF(int, 0, 1, 8, 200);
	if (spoiled == 1) n.any.ss_family = AF_UNSPEC;
	if (spoiled == 2) n.any.ss_family = AF_APPLETALK;
	return n;
}

// is_simulated leaves out what the real kernel is asked to do: a change of IP's version, and TCP from a fixed port, which may meet itself.
static int is_simulated(int fd, struct name to) {
	struct name own = name_at(fd);
	if (family == AF_UNIX || to.any.ss_family == AF_UNSPEC && is_tcp()) return 1;
	if (is_tcp() && (unsigned)(ntohs(own.in4.sin_port) - first_port) < 2) return 0;
	return own.any.ss_family == AF_INET || IN6_IS_ADDR_UNSPECIFIED(&own.in6.sin6_addr) || is_mapped(own) == is_mapped(to);
}

static long accept_as(int fd, int other, int flags) {
	struct name from = {.size = sizeof from.any};
	int made = flags ? accept4(fd, (void *)&from.any, &from.size, flags) : syscall(SYS_accept, fd, &from.any, &from.size);
	return made < 0 ? -1 : (flags = fcntl(made, F_GETFD), place(made, other), name_hash(from) + flags);
}

static struct {
	struct mmsghdr list[2];
	struct iovec parts[2][2];
	struct name names[2];
	long control[2][32];
} m;

static struct msghdr *message(int i, int size, int room) {
	m.parts[i][0] = (struct iovec){buffer + 200 * i, size / 2}, m.parts[i][1] = (struct iovec){buffer + 200 * i + size / 2, size - size / 2};
	m.names[i] = (struct name){0}, memset(m.control[i], 0, sizeof m.control[i]);
	m.list[i] = (struct mmsghdr){{.msg_name = &m.names[i], .msg_namelen = 128, .msg_iov = m.parts[i], .msg_iovlen = 2, .msg_control = room ? m.control[i] : NULL, .msg_controllen = room}};
	return &m.list[i].msg_hdr;
}

static struct msghdr *outgoing(int i, int size, const struct name *to) {
	struct msghdr *h = message(i, size, 64);
	struct cmsghdr *c = CMSG_FIRSTHDR(h);
	int *data = (int *)CMSG_DATA(c), count = 1;
	h->msg_name = to ? (void *)&to->any : NULL, h->msg_namelen = to ? to->size : 0;
	switch (below(8)) {
	case 0: case 1: c->cmsg_level = SOL_SOCKET, c->cmsg_type = SCM_RIGHTS, count = 2, data[0] = PASSED, data[1] = ONE_OF(int, PASSED, PASSED, CLOSED); break;
	case 2: c->cmsg_level = SOL_SOCKET, c->cmsg_type = SCM_CREDENTIALS, count = 2 + below(2), data[0] = getpid(), data[1] = getuid(), data[2] = getgid(); break;
	case 3: c->cmsg_level = IPPROTO_IP, c->cmsg_type = ONE_OF(int, IP_TTL, IP_TOS), data[0] = ONE_OF(int, 0, 8, 300); break;
	case 4: c->cmsg_level = IPPROTO_IPV6, c->cmsg_type = ONE_OF(int, IPV6_HOPLIMIT, IPV6_TCLASS), data[0] = ONE_OF(int, c->cmsg_type == IPV6_TCLASS ? 0 : -1, 8, 300); break;
	case 5: c->cmsg_level = IPPROTO_IP, c->cmsg_type = IP_PKTINFO, count = 3, data[1] = family == AF_INET ? inet_addr("127.0.0.2") : 0; break;
	default: return h->msg_controllen = 0, h;
	}
	c->cmsg_len = below(16) ? CMSG_LEN(4 * count) : 3, h->msg_controllen = CMSG_SPACE(4 * count);
	return h;
}

// arrived is a hash of what a message holds, without times, pids and ports that vary.
static long arrived(int i, long size) {
	struct msghdr *h = &m.list[i].msg_hdr;
	if (size < 0) return -1;
	for (char *at = h->msg_control; at && at + CMSG_LEN(0) <= (char *)h->msg_control + h->msg_controllen; at += CMSG_ALIGN(((struct cmsghdr *)at)->cmsg_len)) {
		struct cmsghdr *c = (void *)at;
		int *data = (int *)CMSG_DATA(c), count = (c->cmsg_len - CMSG_LEN(0)) / 4;
		if (c->cmsg_level != SOL_SOCKET) continue;
		if (c->cmsg_type == SCM_CREDENTIALS && count) data[0] = data[0] == getpid();
		else while (count--) data[count] = c->cmsg_type == SCM_RIGHTS ? data[count] + 100 * fcntl(data[count], F_GETFD) + close(data[count]) : 0;
	}
	m.names[i].size = h->msg_namelen;
	long sum = name_hash(m.names[i]) % 997 * 1000 + hash(m.control[i], sizeof m.control[i]) % 997;
	return (((sum * 1000 + hash(buffer + 200 * i, 200) % 997) * 1000 + h->msg_controllen) * 1000 + (unsigned)h->msg_flags % 997) * 1000 + size;
}

static long unread(int fd, int request) {
	int size;
	return ioctl(fd, request, &size) ?: size;
}

static long tcp_state(int fd) {
	long state = option(fd, IPPROTO_TCP, TCP_INFO);
	return state < 0 ? -1 : (state &= 0xff) == TCP_FIN_WAIT1 ? TCP_FIN_WAIT2 : state; // a FIN's acknowledgement may be delayed
}

static void traffic_step(void) {
	static const int switches[][2] = {
		{IPPROTO_IP, IP_PKTINFO}, {IPPROTO_IP, IP_RECVTTL}, {IPPROTO_IP, IP_RECVTOS}, {IPPROTO_IP, IP_RECVERR}, {SOL_SOCKET, SO_TIMESTAMP},
		{IPPROTO_IPV6, IPV6_RECVPKTINFO}, {IPPROTO_IPV6, IPV6_RECVHOPLIMIT}, {IPPROTO_IPV6, IPV6_RECVTCLASS}, {IPPROTO_IPV6, IPV6_RECVERR},
	};
	int fd = below(40) ? FIRST + below(SLOTS) : ONE_OF(int, PASSED, CLOSED), other = FIRST + below(SLOTS), size = ONE_OF(int, 0, 1, 7, 7, 100), room = ONE_OF(int, 0, 8, 20, 24, 256, 256, 256);
	int flags = ONE_OF(int, 0, 0, 0, 0, MSG_PEEK, MSG_TRUNC, MSG_WAITALL, MSG_PEEK | MSG_WAITALL, MSG_CMSG_CLOEXEC, MSG_ERRQUEUE, MSG_OOB);
	int sending = ONE_OF(int, 0, 0, MSG_NOSIGNAL, MSG_EOR, MSG_DONTWAIT, type == SOCK_STREAM ? 0 : MSG_OOB), is_socket = fd >= FIRST && fd != CLOSED;
	const int *o = switches[below(sizeof switches / sizeof *switches)];
	struct name n = any_name(fd), its = name_at(other), to = below(2) || is_tcp() && !option(other, SOL_SOCKET, SO_ACCEPTCONN) ? n : its;
	if (!is_simulated(fd, to)) to.size = 1;
	const struct name *named = type == SOCK_DGRAM && below(3) || !below(12) ? &to : NULL;
	long all = broken_pipes;
	for (int i = 0; i < SLOTS; i++) all = all * 4096 + events_of(FIRST + i) % 1024 + (events_of(FIRST + i) & POLLRDHUP) / 8;
	for (int i = FIRST; is_tcp() && i < FIRST + SLOTS; i++) was_connected[i] |= own_name(SYS_getpeername, i, 128) >= 0;
	R(all & LONG_MAX);
	memset(buffer, 'a' + below(26), 400);
	operands("kind=%d,%d fd=%d,%d size=%d flags=%#x,%#x room=%d n=%lx to=%lx%s", family, type, fd, other, size, flags, sending, room, *(long *)&n + n.size * 16, *(long *)&to + to.size * 16, named ? "" : "-");
	MAYBE(is_socket ? renew(fd) : 0);
	MAYBE(is_socket ? renew_pair(fd, other) : 0);
	MAYBE(is_socket ? (renew(fd), n = any_name(fd), bind(fd, AT(n)) ?: listen(fd, is_tcp() ? 200 : size % 2)) : 0);
	MAYBE(bind(fd, AT(n)));
	MAYBE(is_tcp() && was_connected[fd] && tcp_state(fd) == TCP_CLOSE ? 0 : listen(fd, 200)); // kernels differ in that
	MAYBE(was_connected[fd] = 1, connect(fd, AT(to)));
	MAYBE(renew(other), was_connected[other] = 1, to = name_at(fd), to.size *= is_socket && is_simulated(other, to) && (!is_tcp() || option(fd, SOL_SOCKET, SO_ACCEPTCONN)), connect(other, AT(to)));
	MAYBE(accept_as(fd, other, 0));
	MAYBE(accept_as(fd, other, ONE_OF(int, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_NONBLOCK, 1)));
	MAYBE(below(2) ? shutdown(fd, below(4)) : unlink("one"));
	MAYBE(own_name(SYS_getsockname, fd, ONE_OF(int, 128, 128, 128, 2, 0, -1)));
	MAYBE(own_name(SYS_getpeername, fd, 128));
	MAYBE(write(fd, buffer, size));
	MAYBE(sendto(fd, buffer, type == SOCK_DGRAM && room == 8 && !option(fd, IPPROTO_IP, IP_RECVERR) && family == AF_INET ? 65508 : size, sending, named ? (void *)named : NULL, to.size));
	MAYBE(syscall(SYS_sendmsg, fd, outgoing(0, size, named), sending));
	MAYBE(outgoing(0, size, named), outgoing(1, 3, named), size = syscall(SYS_sendmmsg, fd, m.list, 2, sending), size < 0 ? -1 : size + 10 * m.list[0].msg_len);
	MAYBE(hash(buffer, read(fd, buffer, size)));
	MAYBE(message(0, size, 0), arrived(0, recvfrom(fd, buffer, size, flags, (void *)m.names, &m.list[0].msg_hdr.msg_namelen)));
	for (int i = 0; i < 2; i++) MAYBE(arrived(0, syscall(SYS_recvmsg, fd, message(0, size, room), flags)));
	MAYBE(message(0, size, room), message(1, 9, 256), size = syscall(SYS_recvmmsg, fd, m.list, 2, flags, NULL), size < 0 ? -1 : size + arrived(0, m.list[0].msg_len) + (size > 1 ? arrived(1, m.list[1].msg_len) : 0));
	MAYBE(unread(fd, FIONREAD));
	MAYBE(option(fd, SOL_SOCKET, SO_ERROR));
	MAYBE(is_tcp() ? tcp_state(fd) : option(fd, SOL_SOCKET, SO_PEERCRED) == getpid());
	for (int i = 0; i < 2; i++)
		MAYBE(type == SOCK_DGRAM ? set_option(fd, o[0], o[1], !!size) : setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){!size}, sizeof(struct linger)));
}

static void traffic(const int *families, const int *types) {
	handle(SIGPIPE, count_pipe, 0), dup2(open("/dev/null", O_RDWR), PASSED);
	for (int round = 0; round < ROUNDS; round++) {
		family = families[round % 2], type = types[round % 3], first_port = 7000 + 2 * round;
		for (int i = 0; i < SLOTS; i++) renew(FIRST + i);
		unlink("one"), unlink("two");
		draw(ROUND_STEPS, traffic_step);
	}
}

GROUP(random_unix_sockets) { traffic((int[]){AF_UNIX, AF_UNIX}, (int[]){SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET}); }
GROUP(random_tcp) { traffic((int[]){AF_INET, AF_INET6}, (int[]){SOCK_STREAM, SOCK_STREAM, SOCK_STREAM}); }
GROUP(random_udp) { traffic((int[]){AF_INET, AF_INET6}, (int[]){SOCK_DGRAM, SOCK_DGRAM, SOCK_DGRAM}); }
