// Gives one function of the C library, named on stdin, a block that is a byte too small. With a + it is large enough.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile long sink, size = 8, room = 100;
static int ends[2];

// Optimised, it ends in a jump.
APART long receive(char *p) { return recv(ends[1], p, room, 0); }

APART int by_list(const char *text, const char *format, ...) {
	va_list list;
	va_start(list, format);
	int count = vsscanf(text, format, list);
	va_end(list);
	return count;
}

int main(void) {
	static char word[64], other[100];
	if (!fgets(word, sizeof word, stdin) || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends)) return 1;
	int sound = word[0] == '+', n;
	char *volatile p, *volatile next;
	struct iovec pieces[2];
	struct mmsghdr m = {{.msg_iov = pieces, .msg_iovlen = 2}};
	// Each case starts with seven digits and, if there is room, a NUL; and with a message of eight bytes to receive.
#define ON(name) \
	p = memcpy(malloc(size - !sound), "1234567", size - !sound), pieces[0] = (struct iovec){other, 0}, pieces[1] = (struct iovec){p, size}; \
	if ((sound || !strcmp(word, name)) && write(ends[0], "abcdefgh", 8) && (sink = 1))
#define DRAIN while (recv(ends[1], other, sizeof other, MSG_DONTWAIT) > 0) {}
	ON("send") send(ends[0], p, size, 0);
	ON("sendto") sendto(ends[0], p, size, 0, NULL, 0);
	ON("writev") sink = writev(ends[0], pieces, 2);
	DRAIN
	ON("sendmsg") sendmsg(ends[0], &m.msg_hdr, 0);
	ON("sendmmsg") sendmmsg(ends[0], &m, 1, 0);
	DRAIN
	ON("recv") sink = recv(ends[1], p, room, 0);
	ON("recv in a wrapper") sink = receive(p);
	ON("recvfrom") sink = recvfrom(ends[1], p, room, 0, NULL, NULL);
	ON("readv") pieces[1].iov_len = room, sink = readv(ends[1], pieces, 2);
	ON("recvmsg") pieces[1].iov_len = room, recvmsg(ends[1], &m.msg_hdr, 0);
	ON("recvmmsg") pieces[1].iov_len = room, recvmmsg(ends[1], &m, 1, 0, NULL);
	ON("getsockopt") getsockopt(ends[0], SOL_SOCKET, SO_LINGER, p, &(socklen_t){room});
	ON("poll") poll(sound ? memset(p, 0, 8) : p, 1, 0);
	ON("sscanf from") sink = sscanf(p, "%d", &n);
	DRAIN
	ON("sscanf %s") sink = sscanf("1 2 3 4 5 ]x abcdefg", "%d %*d %d%n %d %d %[]x] %s %s", &n, &n, &n, &n, &n, other, p, p - 1);
	ON("sscanf %ld") sink = sscanf("1.5 2", "%lf %ld", (double *)other, (long *)p);
	ON("vsscanf") by_list("1 abcdefgh", "%d %7[a-z]", &n, p);
	ON("printf") sink = snprintf(other, sizeof other, "%Lf %f %s", 1.0L, 1.0, p);
	DRAIN
	ON("strtol") sink = strtol(p, NULL, 10);
	ON("strtok") sink = (long)strtok(p, ",");
	ON("strsep") next = p, sink = (long)strsep((char **)&next, ",");
	ON("strcasestr") sink = (long)strcasestr(p, "x");
	ON("open") sink = open(p, O_RDONLY);
	DRAIN
	ON("memccpy") sink = (long)memccpy(p, "abcdefg,", ',', room);
	ON("strftime") sink = strftime(p, room, "%Y-%m", &(struct tm){0});
	ON("inet_ntop") sink = (long)inet_ntop(AF_INET, "\1\2\3\4", p, room);
	ON("setvbuf") setvbuf(stdout, p, _IOFBF, 1024), printf("%d", 1234), printf("%d", 5678);
	// What only seems to go too far.
	ON("") p[1] = ',', sink = strtol(p, NULL, 0) + writev(-1, NULL, size) + sendmsg(-1, NULL, 0) + recv(-1, p, room, 0);
	return 0;
}
