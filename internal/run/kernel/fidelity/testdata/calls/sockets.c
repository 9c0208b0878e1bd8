// Sockets that wait, and the kinds, options and interfaces that there are.
#include "sockets.h"

#include <ifaddrs.h>
#include <net/if.h>

struct name name_of(const char *text, int port) {
	struct name n = {.in4.sin_port = htons(port)};
	struct in_addr ip;
	if (inet_pton(AF_INET, text, &ip)) return n.in4.sin_family = AF_INET, n.in4.sin_addr = ip, n.size = sizeof n.in4, n;
	if (inet_pton(AF_INET6, text, &n.in6.sin6_addr)) return n.in6.sin6_family = AF_INET6, n.size = sizeof n.in6, n;
	n = (struct name){.local.sun_family = AF_UNIX, .size = 2 + strlen(text)};
	for (int i = 0; text[i]; i++) n.local.sun_path[i] = text[i] == '@' ? 0 : text[i];
	return n;
}

long name_hash(struct name n) {
	if (n.any.ss_family != AF_UNIX && ntohs(n.in4.sin_port) >= 32768) n.in4.sin_port = 1;
	if (n.any.ss_family == AF_UNIX && n.size == 8 && !n.local.sun_path[0]) memset(n.local.sun_path, 0, 6);
	return hash(&n.any, sizeof n.local) % 100000 * 1000 + n.size;
}

long own_name(long call, int fd, socklen_t room) {
	struct name n = {.size = room};
	return syscall(call, fd, &n.any, &n.size) ?: name_hash(n);
}

long option(int fd, int level, int name) {
	int value = 0;
	return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) ?: (unsigned)value + 0L;
}

long set_option(int fd, int level, int name, int value) { return setsockopt(fd, level, name, &value, sizeof value); }

long events_of(int fd) {
	struct pollfd one = {fd, POLLIN | POLLOUT | POLLPRI | POLLRDHUP | POLLWRBAND};
	return poll(&one, 1, 0), one.revents;
}

void connect_pair(int family, int type, int ends[2]) {
	if (family == AF_UNIX) return (void)socketpair(family, type, 0, ends);
	struct name at = name_of(family == AF_INET ? "127.0.0.1" : "::1", 0), from = at;
	int server = socket(family, type, 0);
	bind(server, AT(at)), listen(server, 1), getsockname(server, (void *)&at.any, &at.size);
	connect(ends[0] = socket(family, type, 0), AT(at)), getsockname(ends[0], (void *)&from.any, &from.size);
	if (type == SOCK_DGRAM) connect(ends[1] = server, AT(from));
	else ends[1] = accept(server, NULL, NULL), close(server), set_option(ends[0], IPPROTO_TCP, TCP_NODELAY, 1), set_option(ends[1], IPPROTO_TCP, TCP_NODELAY, 1);
}

static void on_signal(int sig) {}

GROUP(sockets_that_wait) {
	int ends[2];
	struct mmsghdr three[3] = {0};
	struct iovec nine = {buffer, 9};
	for (int i = 0; i < 3; i++) three[i].msg_hdr.msg_iov = &nine, three[i].msg_hdr.msg_iovlen = 1;
	handle(SIGALRM, on_signal, SA_RESTART);
	for (int family = AF_UNIX; family <= AF_INET; family++) {
		connect_pair(family, SOCK_STREAM, ends), write(ends[0], "one", 3);
		pid_t writer = family == AF_INET ? CHILD(nap(5), write(ends[0], "two", 3)) : CHILD();
		R(recv(ends[1], buffer, 6, MSG_PEEK | MSG_WAITALL)), status_of(writer);
		tick(1), R(recv(ends[1], buffer, 9, MSG_WAITALL));
		setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){5}, sizeof(struct timeval));
		R(recv(ends[1], buffer, 9, 0)), R(read(ends[1], buffer, 9)), tick(0);
		setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 4000}, sizeof(struct timeval));
		write(ends[0], "x", 1), R(recv(ends[1], buffer, 9, MSG_PEEK | MSG_WAITALL)), R(recv(ends[1], buffer, 9, MSG_WAITALL)), R(read(ends[1], buffer, 9));

		connect_pair(family, SOCK_DGRAM, ends), write(ends[0], "one", 3);
		writer = CHILD(nap(5), write(ends[0], "second", 6), write(ends[0], "", 0), write(ends[0], "4", 1));
		R(recvmmsg(ends[1], three, 3, 0, NULL)), R(three[1].msg_len), status_of(writer), R(recvmmsg(ends[1], three, 3, MSG_WAITFORONE, NULL));
		shutdown(ends[1], SHUT_RD), R(recv(ends[1], buffer, 9, 0));
	}
	// A program may write far more to itself over TCP than over a Unix socket before it reads.
	connect_pair(AF_INET, SOCK_STREAM, ends);
	for (int i = 0; i < 4; i++) R(write(ends[0], buffer, sizeof buffer));
	// Only so many connections wait to be accepted.
	struct name at = name_of("@crowded", 0);
	int server = socket(AF_UNIX, SOCK_STREAM, 0);
	bind(server, AT(at)), listen(server, 0), R(connect(socket(AF_UNIX, SOCK_STREAM, 0), AT(at)));
	pid_t taker = CHILD(nap(5), accept(server, NULL, NULL));
	R(connect(socket(AF_UNIX, SOCK_STREAM, 0), AT(at))), status_of(taker);
}

GROUP(tcp_figures) {
	int ends[2];
	struct { unsigned char state, rest[7]; uint32_t rto, ato, mss, more[25]; uint64_t acked, received; } info;
	socklen_t size = sizeof buffer;
	connect_pair(AF_INET, SOCK_STREAM, ends), write(ends[0], "four", 4), read(ends[1], buffer, 4);
	R(getsockopt(ends[1], IPPROTO_TCP, TCP_INFO, buffer, &size) ?: size);
	memcpy(&info, buffer, sizeof info);
	R(info.state), R(info.rto >= 200000), R(info.mss > 30000), R(info.received), R(option(ends[1], IPPROTO_TCP, TCP_MAXSEG) > 30000), R(option(ends[1], IPPROTO_IP, IP_MTU));
}

GROUP(forked_urgent_data) {
	int ends[2];
	connect_pair(AF_INET, SOCK_STREAM, ends);
	R(send(ends[0], "ab!", 3, MSG_OOB)), R(events_of(ends[1])), R(read(ends[1], buffer, 9)), R(sockatmark(ends[1])), R(recv(ends[1], buffer, 9, MSG_OOB)), R(buffer[0]);
}

static volatile int heard, heard_code;

static void hear_signal(int sig, siginfo_t *info, void *context) { heard++, heard_code = info->si_code; }

static void own(int fd, int sig) {
	sigaction(sig, &(struct sigaction){.sa_sigaction = hear_signal, .sa_flags = SA_SIGINFO}, NULL);
	fcntl(fd, F_SETOWN, getpid()), fcntl(fd, F_SETSIG, sig);
}

GROUP(signal_of_connecting) {
	struct name at = name_of("127.0.0.1", 7300);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	R(bind(listener, AT(at)));
	for (int i = 0; i < 2; i++, listen(listener, 1)) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		own(fd, SIGIO), fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK);
		R(connect(fd, AT(at))), R(heard), R(heard_code);
	}
}

GROUP(forked_signal_of_urgent_data) {
	int ends[2];
	connect_pair(AF_INET, SOCK_STREAM, ends), own(ends[1], SIGURG);
	R(send(ends[0], "!", 1, MSG_OOB)), R(heard);
}

GROUP(forked_default_traffic_class) {
	int ends[2], *value;
	struct cmsghdr control[2] = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = IPPROTO_IPV6, .cmsg_type = IPV6_TCLASS}};
	struct msghdr h = {.msg_iov = &(struct iovec){buffer, 1}, .msg_iovlen = 1, .msg_control = control, .msg_controllen = CMSG_SPACE(sizeof(int))};
	connect_pair(AF_INET6, SOCK_DGRAM, ends), set_option(ends[1], IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
	*(value = (int *)CMSG_DATA(control)) = -1;
	R(sendmsg(ends[0], &h, 0)), R(recvmsg(ends[1], &h, 0)), R(*value);
}

GROUP(forked_rare_option) {
	int ends[2];
	connect_pair(AF_INET, SOCK_STREAM, ends);
	R(set_option(ends[1], SOL_SOCKET, SO_RCVLOWAT, 4)), write(ends[0], "ab", 2), R(events_of(ends[1]));
}

enum { FIRST = 20, SLOTS = 4 };

// ask_routing returns a hash of the headers of the answer, and of the first bytes after each.
static long ask_routing(int fd, int type, int flags, int family, int index) {
	struct { uint32_t size; uint16_t type, flags; uint32_t number, port; int family, index, rest[2]; } request = {sizeof request, type, flags, below(9), 0, family, index};
	struct { uint16_t family, unused; uint32_t port, groups; } own;
	if (option(fd, SOL_SOCKET, SO_DOMAIN) != AF_NETLINK || option(fd, SOL_SOCKET, SO_RCVBUF) < 100000) return 0;
	long sum = send(fd, &request, sizeof request, 0);
	getsockname(fd, (void *)&own, &(socklen_t){sizeof own});
	for (long size; (size = recv(fd, buffer, sizeof buffer, 0)) > 0;) {
		for (uint32_t *h = (void *)buffer; (char *)h < buffer + size; h += (*h + 3) / 4)
			h[3] = h[3] == own.port, sum = sum * 3 + hash(h, *h < 28 ? *h : 28);
	}
	return sum & INT_MAX;
}

static long ask_interface(int fd, int request, const char *name) {
	struct ifreq r = {.ifr_ifindex = 1};
	strcpy(r.ifr_name, name);
	return ioctl(fd, request, &r) ?: hash(&r, sizeof r);
}

static long read_option(int fd, int level, int name, socklen_t size) {
	return getsockopt(fd, level, name, memset(buffer, 0, 64), &size) ?: hash(buffer, 64) + size;
}

static void kind_step(void) {
	static const int options[][2] = {
		{SOL_SOCKET, SO_REUSEADDR}, {SOL_SOCKET, SO_KEEPALIVE}, {SOL_SOCKET, SO_SNDBUF}, {SOL_SOCKET, SO_RCVBUF}, {SOL_SOCKET, SO_LINGER}, {SOL_SOCKET, SO_RCVTIMEO},
		{SOL_SOCKET, SO_TYPE}, {SOL_SOCKET, SO_PROTOCOL}, {SOL_SOCKET, SO_ERROR}, {SOL_SOCKET, SO_SNDLOWAT}, {SOL_SOCKET, SO_REUSEPORT}, {SOL_SOCKET, SO_PASSCRED},
		{SOL_SOCKET, SO_PEERCRED}, {SOL_SOCKET, SO_ACCEPTCONN}, {SOL_SOCKET, 9999}, {IPPROTO_IP, IP_TTL}, {IPPROTO_IP, IP_TOS}, {IPPROTO_IP, IP_MTU_DISCOVER},
		{IPPROTO_IP, IP_MTU}, {IPPROTO_IP, IP_MULTICAST_TTL}, {IPPROTO_IP, 9999}, {IPPROTO_IPV6, IPV6_V6ONLY}, {IPPROTO_IPV6, IPV6_UNICAST_HOPS}, {IPPROTO_IPV6, 9999},
		{IPPROTO_TCP, TCP_NODELAY}, {IPPROTO_TCP, TCP_KEEPIDLE}, {IPPROTO_TCP, TCP_MAXSEG}, {IPPROTO_TCP, TCP_DEFER_ACCEPT}, {IPPROTO_TCP, 9999}, {IPPROTO_UDP, 9999}, {9999, 1},
	};
	const int *o = options[below(sizeof options / sizeof *options)];
	int fd = FIRST + below(SLOTS), family = ONE_OF(int, AF_UNIX, AF_INET, AF_INET, AF_INET6, AF_NETLINK, AF_UNSPEC, 9999), ends[2], made;
	int type = ONE_OF(int, SOCK_STREAM, SOCK_DGRAM, SOCK_DGRAM, SOCK_RDM, 15, SOCK_STREAM | 0x100) | SOCK_NONBLOCK | ONE_OF(int, 0, SOCK_CLOEXEC);
	int protocol = family == AF_NETLINK ? ONE_OF(int, 0, 0, 99) : ONE_OF(int, 0, 0, 0, IPPROTO_TCP, IPPROTO_UDP, -1);
	int size = ONE_OF(int, 4, 4, 4, 16, 16, 8, 1, 0, -1), value[4] = {ONE_OF(int, 0, 1, 1, 2, 300, 100000, -1, -2), 0, ONE_OF(int, 0, 5000, 2000000)};
	operands("fd=%d kind=%d,%#x,%d option=%d,%d size=%d value=%d", fd, family, type, protocol, o[0], o[1], size, value[0]);
	MAYBE((made = syscall(SYS_socket, family, type, protocol)) < 0 ? -1 : (dup2(made, fd), size = fcntl(made, F_GETFD), close(made), size));
	MAYBE(syscall(SYS_socketpair, family, type, protocol, size < 0 ? BAD : ends) ?: close(ends[0]) + close(ends[1]));
	for (int i = 0; i < 3; i++) MAYBE(setsockopt(fd, o[0], o[1], value, size) ?: read_option(fd, o[0], o[1], 16));
	for (int i = 0; i < 2; i++) MAYBE(read_option(fd, o[0], o[1], size));
	MAYBE(ask_routing(fd, ONE_OF(int, 18, 18, 22, 26, 250), ONE_OF(int, 1, 5, 0x301, 0x301), ONE_OF(int, 0, AF_INET, AF_INET6), below(3))); // links, addresses, routes
	MAYBE(ask_interface(fd, ONE_OF(int, SIOCGIFFLAGS, SIOCGIFMTU, SIOCGIFADDR, SIOCGIFNETMASK, SIOCGIFINDEX, SIOCGIFNAME, SIOCGIFHWADDR), ONE_OF(char *, "lo", "lo", "eth9")));
	MAYBE(events_of(fd));
}

GROUP(random_socket_kinds) { draw(2500, kind_step); }
