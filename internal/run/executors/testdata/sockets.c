// Makes socket calls, and lists what they return. With no input it prints the list.
// Given one, it exits with the number of the first line that differs, or 0.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static char expected[1 << 16], buffer[1 << 20], *rest = expected;
static int line, pipes;

static long note(const char *call, long result) {
	char text[512];
	int size = snprintf(text, sizeof text, "%s = %ld %s\n", call, result, result < 0 ? strerror(errno) : "");
	line++;
	if (!*expected) fputs(text, stdout);
	else if (strncmp(rest, text, size)) exit(line);
	rest += size;
	return result;
}
#define T(call) note(#call, (long)(call))
#define AT(address) (struct sockaddr *)&(address), sizeof(address)

static void on_pipe(int sig) { pipes++; }
static struct sockaddr_in v4(int port) { return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}; }

// events gives the real kernel a moment, in case it has put off a packet.
static int events(int fd) {
	struct pollfd p = {fd, POLLIN | POLLOUT | POLLRDHUP};
	usleep(2000);
	poll(&p, 1, 0);
	return p.revents;
}

static int option(int fd, int level, int name) {
	int value = 0;
	return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) ?: value;
}

static int unread(int fd) {
	int size;
	return ioctl(fd, FIONREAD, &size) ?: size;
}

static void making(void) {
	struct stat st;
	T(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP)), T(socket(AF_INET, 0x7001, 0)), T(socket(200, SOCK_STREAM, 0));
	T(socketpair(AF_INET, SOCK_STREAM, 0, (int[2]){0})), T(listen(0, 1)), T(listen(99, 1));
	int s = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	T(fstat(s, &st) ?: S_ISSOCK(st.st_mode)), T(lseek(s, 0, SEEK_SET)), T(events(s)), T(read(s, buffer, 1)), T(write(s, "x", 1)), T(pipes);
	T(accept(s, NULL, NULL)), T(shutdown(s, SHUT_WR)), T(getpeername(s, (void *)buffer, &(socklen_t){16}));
	T(option(s, SOL_SOCKET, SO_TYPE)), T(option(s, SOL_SOCKET, SO_PROTOCOL)), T(option(s, IPPROTO_TCP, TCP_NODELAY));
	T(setsockopt(s, IPPROTO_TCP, TCP_NODELAY, &s, 4)), T(!option(s, IPPROTO_TCP, TCP_NODELAY)), T(setsockopt(s, SOL_SOCKET, SO_KEEPALIVE, &s, 1));
	T(setsockopt(s, SOL_SOCKET, SO_RCVBUF, &(int){8192}, 4)), T(option(s, SOL_SOCKET, SO_RCVBUF)), T(setsockopt(s, IPPROTO_IPV6, IPV6_V6ONLY, &s, 4));
}

static void tcp(void) {
	struct sockaddr_in at = v4(80), closed = v4(81), seen;
	struct sockaddr_in6 any = {AF_INET6, htons(80)}, seen6;
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0), six = socket(AF_INET6, SOCK_STREAM, 0);
	T(bind(server, (void *)&at, 4)), T(bind(server, NULL, 16)), T(bind(server, AT(at))), T(bind(server, AT(closed))), T(bind(client, AT(at))), T(bind(six, AT(any)));
	T(connect(client, AT(at))), T(listen(server, 4)), T(events(server)), T(connect(client, AT(at))), T(connect(client, AT(at))), T(events(server));
	int peer = T(accept4(server, (void *)&seen, &(socklen_t){16}, SOCK_NONBLOCK));
	T(seen.sin_addr.s_addr), T(getsockname(peer, (void *)&seen, &(socklen_t){16}) ?: ntohs(seen.sin_port));
	T(read(peer, buffer, 9)), T(write(client, "one", 3)), T(send(client, "two", 3, 0)), T(events(peer)), T(unread(peer));
	T(recv(peer, buffer, 2, MSG_PEEK)), T(recv(peer, buffer, 1, MSG_TRUNC)), T(read(peer, NULL, 2)), T(read(peer, buffer, 9)), T(buffer[0]);
	T(setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 5000}, 16)), T(read(client, buffer, 1));
	T(shutdown(client, SHUT_WR)), T(events(peer)), T(read(peer, buffer, 9)), T(send(client, "x", 1, MSG_NOSIGNAL)), T(pipes);
	T(write(peer, "unread", 6)), T(events(client)), T(close(client)), T(events(peer));

	client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	T(connect(client, AT(closed))), T(events(client)), T(option(client, SOL_SOCKET, SO_ERROR)), T(option(client, SOL_SOCKET, SO_ERROR));
	any.sin6_port = at.sin_port = htons(82), client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	T(bind(six, AT(any))), T(listen(six, 1)), T(connect(client, AT(at))), T(events(client)), T(connect(client, AT(at)));
	peer = T(accept(six, (void *)&seen6, &(socklen_t){sizeof seen6}));
	T(IN6_IS_ADDR_V4MAPPED(&seen6.sin6_addr)), T(close(peer)), T(events(client)), T(write(client, "x", 1)), usleep(2000), T(write(client, "x", 1)), T(pipes);
}

static void udp(void) {
	struct sockaddr_in at = v4(53), any = {AF_INET, htons(53)}, closed = v4(54), from;
	int server = socket(AF_INET, SOCK_DGRAM, 0), client = socket(AF_INET, SOCK_DGRAM, 0);
	char control[64];
	struct msghdr m = {&from, sizeof from, &(struct iovec){buffer, 2}, 1, control, sizeof control};
	T(bind(server, AT(any))), T(listen(server, 1)), T(setsockopt(server, IPPROTO_IP, IP_PKTINFO, &server, 4)), T(send(client, "x", 1, 0));
	T(sendto(client, buffer, 65508, 0, AT(at))), T(sendto(client, "query", 5, 0, AT(at))), T(sendto(client, "", 0, 0, AT(at))), T(events(server)), T(unread(server));
	T(recvmsg(server, &m, 0)), T(m.msg_flags), T(m.msg_controllen), T(from.sin_addr.s_addr), T(((struct in_pktinfo *)CMSG_DATA(CMSG_FIRSTHDR(&m)))->ipi_addr.s_addr);
	T(recv(server, buffer, 9, 0)), T(recv(server, buffer, 9, MSG_DONTWAIT)), T(sendto(server, "answer", 6, 0, AT(from))), T(recv(client, buffer, 1, MSG_TRUNC));
	T(connect(client, AT(closed))), T(send(client, "x", 1, 0)), T(events(client)), T(recv(client, buffer, 9, 0));
}

static void local(void) {
	struct sockaddr_un at = {AF_UNIX, "socket"}, abstract = {AF_UNIX, "\0name"}, seen;
	socklen_t size = sizeof seen;
	struct ucred who;
	int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0), other = socket(AF_UNIX, SOCK_DGRAM, 0), pair[2], passed[2];
	T(connect(client, AT(at))), T(connect(client, AT(abstract))), T(listen(server, 1)), T(bind(server, AT(at))), T(bind(other, AT(at))), T(connect(client, AT(at)));
	T(listen(server, 1)), T(connect(other, AT(at))), T(connect(client, AT(at))), T(getpeername(client, (void *)&seen, &size) ?: size);
	int peer = T(accept(server, (void *)&seen, &size));
	T(size), T(getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){sizeof who}) ?: who.pid == getpid()), T(option(peer, IPPROTO_TCP, TCP_NODELAY));
	T(write(client, "unread", 6)), T(close(peer)), T(events(client)), T(read(client, buffer, 1)), T(read(client, buffer, 1)), T(write(client, "x", 1)), T(pipes);
	T(unlink("socket")), T(bind(other, AT(abstract))), T(sendto(other, "self", 4, 0, AT(abstract))), T(read(other, buffer, 9));

	struct { struct cmsghdr header; int fd; } rights = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}, 99};
	struct msghdr m = {NULL, 0, &(struct iovec){buffer, 4}, 1, &rights, sizeof rights};
	T(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair)), T(pipe(passed)), T(sendmsg(pair[0], &m, 0)), rights.fd = passed[1];
	T(sendmsg(pair[0], &m, 0)), T(write(pair[0], "next", 4)), T(close(passed[1])), T(recvmsg(pair[1], &m, 0)), T(write(rights.fd, "x", 1)), T(read(passed[0], buffer, 9));

	// More than a socket holds, from a child, and then to another program.
	T(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	if (!fork()) _exit(send(pair[0], buffer, sizeof buffer, 0) != sizeof buffer);
	T(recv(pair[1], buffer, sizeof buffer, MSG_WAITALL)), T(wait(passed) < 0 ?: passed[0]);
	T(send(pair[1], "early", 5, 0));
	if (!fork()) dup2(pair[0], 0), dup2(pair[0], 1), close(pair[1]), execlp("cat", "cat", NULL), _exit(1);
	T(close(pair[0])), T(send(pair[1], "late", 4, 0)), T(shutdown(pair[1], SHUT_WR)), T(recv(pair[1], buffer, 20, MSG_WAITALL)), T(wait(passed) < 0 ?: passed[0]);
}

static void host(void) {
	struct ifaddrs *all;
	struct addrinfo *found;
	struct ifreq lo = {"lo"}, missing = {"eth9"};
	int s = socket(AF_INET, SOCK_DGRAM, 0);
	T(getifaddrs(&all));
	for (; all; all = all->ifa_next)
		if (!strcmp(all->ifa_name, "lo")) T(all->ifa_addr->sa_family);
	T(if_nametoindex("lo")), T(ioctl(s, SIOCGIFFLAGS, &lo) ?: lo.ifr_flags), T(ioctl(s, SIOCGIFMTU, &lo) ?: lo.ifr_mtu), T(ioctl(s, SIOCGIFMTU, &missing));
	// A child's requests are answered under the id that its parent bound.
	int netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), status;
	struct nlmsghdr request[2] = {{sizeof request, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP}};
	T(bind(netlink, AT((struct sockaddr_nl){AF_NETLINK})));
	if (!fork()) _exit(send(netlink, request, sizeof request, 0) < 0 || recv(netlink, request, sizeof request, 0) < 0 || request->nlmsg_pid != getppid());
	T(wait(&status) < 0 ?: status), T(ioctl(s, FIOASYNC, &(int){1}));
	T(getaddrinfo(NULL, "80", &(struct addrinfo){.ai_flags = AI_ADDRCONFIG}, &found) ?: found->ai_family);
}

int main(void) {
	if (read(0, expected, sizeof expected - 1) < 0) return 255;
	signal(SIGPIPE, on_pipe);
	making(), tcp(), udp(), local(), host();
	return 0;
}
