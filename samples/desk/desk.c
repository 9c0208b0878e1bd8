// A server with one bug for each thing that a conversation can have. Its argument says which is there:
// ticket, client, port, backend, admin, reset, idle, stranger, or fork for the last in a server that forks.
// With backend-udp, backend-unix or backend-unixgram, the back end has such a socket.
// With backend-pool or backend-pool-unix, it connects there once, as it starts.
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { MOST = 8, PORT = 7171, ADMIN_PORT, BACK_END_PORT };
static struct pollfd waits[2 + MOST];
static struct client { int is_in, is_writing, data; char id[24]; in_addr_t ip; time_t spoke; } clients[2 + MOST];
static struct client *locker;
static const char *mode;
static int pooled;
static int *volatile nowhere;

static int in_mode(const char *name) { return !strcmp(mode, name); }
static void bug(const char *name) { if (in_mode(name)) *nowhere = 0; }
static struct sockaddr *at(int port) {
	static struct sockaddr_in a;
	a = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	return (void *)&a;
}
static int listen_on(int port) {
	int s = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(s, at(port), sizeof(struct sockaddr_in)) || listen(s, MOST)) exit(1);
	return s;
}
static int reach_back_end(int *s) {
	const struct sockaddr_un name = {AF_UNIX, "back.sock"};
	int is_unix = !!strstr(mode, "unix");
	*s = socket(is_unix ? AF_UNIX : AF_INET, strstr(mode, "udp") || strstr(mode, "gram") ? SOCK_DGRAM : SOCK_STREAM, 0);
	if (!is_unix) return !connect(*s, at(BACK_END_PORT), sizeof(struct sockaddr_in));
	return !bind(*s, (void *)&name, sizeof name.sun_family) && !connect(*s, (void *)&name, sizeof name); // it needs a name to be answered
}
static char *take(int fd) {
	static char text[256];
	text[0] = 0;
	ssize_t n = read(fd, text, sizeof text - 1);
	if (n > 0) text[n] = 0, errno = 0;
	return n > 0 ? text : NULL;
}
// It takes the same path for any id, so that no comparison shows the right one.
static int is_id(const struct client *c, const char *given) {
	unsigned a = 0, b = 0;
	for (const char *p = c->id; *p; p++) a = a * 31 + *p;
	for (; *given > ' '; given++) b = b * 31 + *given;
	return c->is_in && a == b;
}

static void serve(int fd, struct client *c, char *line) {
	unsigned long long random;
	if (getrandom(&random, sizeof random, 0) < 0) exit(1);
	if (!strncmp(line, "LOGIN ", 6)) {
		if (!(c->is_in = !strncmp(line + 6, "secret", 6))) return dprintf(fd, "530 Login \033incorrect\r\n"), (void)shutdown(fd, SHUT_WR);
		snprintf(c->id, sizeof c->id, "%llx", random >> random % 8);
		dprintf(fd, "230 hello%.*s id=%s ok\r\n", (int)(random % 5), "!!!!", c->id);
	} else if (!c->is_in) {
		dprintf(fd, "530 log in first\r\n");
	} else if (!strncmp(line, "USE ", 4)) {
		if (!is_id(c, line + 4)) return (void)dprintf(fd, "403 no such session\r\n");
		const char *verb = line + 4 + strcspn(line + 4, " ");
		if (!strncmp(verb, " drop", 5)) bug("ticket");
		if (!strncmp(verb, " keep", 5)) c->is_writing = 0;
		dprintf(fd, "200 used\r\n");
	} else if (!strncmp(line, "LOCK", 4)) {
		if (locker && locker != c) bug("client");
		if (c->ip >> 24 != 127) bug("stranger");
		locker = c, c->is_writing = 1;
		dprintf(fd, "200 locked\r\n");
	} else if (!strncmp(line, "PASV", 4) && !c->data) {
		struct sockaddr_in a;
		getsockname(c->data = listen_on(0), (void *)&a, &(socklen_t){sizeof a});
		dprintf(fd, "229 port %d\r\n", ntohs(a.sin_port));
	} else if (!strncmp(line, "STOR", 4) && c->data) {
		int data = poll(&(struct pollfd){c->data, POLLIN, 0}, 1, 60000) ? accept(c->data, NULL, NULL) : -1;
		if ((line = take(data)) && !strncmp(line, "BOOM", 4)) bug("port");
		close(data), close(c->data), c->data = 0;
		dprintf(fd, line ? "226 stored\r\n" : "425 no data\r\n");
	} else if (!strncmp(line, "FETCH", 5)) {
		int s = pooled, is_up = pooled || reach_back_end(&s);
		if (is_up && dprintf(s, "GET / HTTP/1.0\r\n\r\n") && (line = take(s)) && !strncmp(line, "HTTP/1.1 418", 12) && !strncmp(mode, "backend", 7)) bug(mode);
		if (!pooled) close(s);
		dprintf(fd, is_up ? "200 fetched\r\n" : "502 no back end\r\n");
	} else {
		dprintf(fd, "500 what\r\n");
	}
}

static void hang_up(int i) {
	if (locker == &clients[i]) locker = NULL;
	close(waits[i].fd), waits[i].fd = -1;
}

int main(int argc, char **argv) {
	mode = argc > 1 ? argv[1] : "ticket";
	if (strstr(mode, "pool") && !reach_back_end(&pooled)) return 1;
	for (int i = 0; i < 2 + MOST; i++) waits[i] = (struct pollfd){i < 2 ? listen_on(PORT + i) : -1, POLLIN, 0};
	while (poll(waits, 2 + MOST, 1000) >= 0) {
		if (waits[1].revents) {
			int fd = accept(waits[1].fd, NULL, NULL);
			char *line = take(fd);
			if (line && !strncmp(line, "HALT", 4)) bug("admin");
			close(fd);
		}
		for (int i = 2; i < 2 + MOST; i++) {
			char *line;
			if (waits[i].fd < 0) {
				struct sockaddr_in from;
				if (!waits[0].revents) continue;
				waits[i].fd = accept(waits[0].fd, (void *)&from, &(socklen_t){sizeof from}), waits[0].revents = 0;
				if (in_mode("fork") && fork()) { hang_up(i); continue; }
				if (in_mode("fork")) waits[0].fd = waits[1].fd = -1, mode = "stranger";
				clients[i] = (struct client){.ip = ntohl(from.sin_addr.s_addr), .spoke = time(NULL)};
				dprintf(waits[i].fd, "220 desk\r\n");
			} else if (!waits[i].revents) {
				if (time(NULL) - clients[i].spoke < (in_mode("idle") ? 3 : 300)) continue;
				if (clients[i].is_writing) bug("idle");
				hang_up(i);
			} else if ((line = take(waits[i].fd))) {
				clients[i].spoke = time(NULL);
				serve(waits[i].fd, &clients[i], line);
			} else {
				if (errno == ECONNRESET && clients[i].is_writing) bug("reset");
				hang_up(i), errno = 0;
				if (waits[0].fd < 0) return 0;
			}
		}
		if (waits[0].revents) close(accept(waits[0].fd, NULL, NULL)); // there is no room
	}
}
