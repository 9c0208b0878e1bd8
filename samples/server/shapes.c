// One protocol behind each shape of server and client:
//
//	shapes blocking|poll|select|epoll|spin|thread|pool|process|prefork|daemon|oneshot|client  NETWORK  HOST|PATH  [PORT]
//
// It takes each read for one message, and crashes on HELO, AUTH, MODE, LOCK, DROP in that order.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *shape;
static int type, state;
static int *volatile nowhere;

#define IS(name) (!strcmp(shape, name))
#define SAYS(word) (!strncmp(message, word, 4))

static int must(int result, const char *what) {
	if (result < 0) perror(what), exit(1);
	return result;
}

__attribute__((noinline)) static const char *answer(const char *message) {
	if (SAYS("HELO")) return state = 1, "250 hello\n";
	if (state == 1 && SAYS("AUTH")) return state = 2, "235 welcome\n";
	if (state == 2 && SAYS("MODE")) return state = 3, "251 set\n";
	if (state == 3 && SAYS("LOCK")) return state = 4, "252 locked\n";
	if (state == 4 && SAYS("DROP")) *nowhere = 1;
	return SAYS("NOOP") ? "200 ok\n" : "500 what\n";
}

// step serves one message, and returns 0 once the peer has gone.
static int step(int fd) {
	char message[64] = {0};
	struct sockaddr_storage from;
	socklen_t size = sizeof from;
	ssize_t got = recvfrom(fd, message, sizeof message - 1, 0, (struct sockaddr *)&from, &size);
	if (got < 0) return errno == EAGAIN;
	if (got == 0 && type != SOCK_DGRAM) return 0;
	const char *reply = answer(message);
	sendto(fd, reply, strlen(reply), MSG_NOSIGNAL, type == SOCK_DGRAM ? (struct sockaddr *)&from : NULL, type == SOCK_DGRAM ? size : 0);
	return 1;
}

static void *serve(void *fd) {
	while (step((long)fd)) {}
	close((long)fd);
	return NULL;
}

static long next(int listener) { return type == SOCK_DGRAM ? listener : must(accept(listener, NULL, NULL), "accept"); }

static void *work(void *listener) {
	for (;;) serve((void *)next((long)listener));
}

// await returns the one of two descriptors that can be read. The second may be -1.
static int await(int listener, int client) {
	if (IS("select")) {
		fd_set set;
		FD_ZERO(&set);
		FD_SET(listener, &set);
		if (client >= 0) FD_SET(client, &set);
		select((client > listener ? client : listener) + 1, &set, NULL, NULL, NULL);
		return FD_ISSET(listener, &set) ? listener : client;
	}
	struct pollfd fds[] = {{listener, POLLIN}, {client, POLLIN}};
	while (poll(fds, 2, 100) == 0) {}
	return fds[0].revents ? listener : client;
}

static void multiplex(int listener) {
	int epoll = epoll_create1(0), client = -1;
	struct epoll_event event = {EPOLLIN, {.fd = listener}};
	epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event);
	for (;;) {
		int ready = IS("epoll") ? (epoll_wait(epoll, &event, 1, -1), event.data.fd) : await(listener, client);
		if (ready == listener && type != SOCK_DGRAM) {
			client = must(accept4(listener, NULL, NULL, SOCK_NONBLOCK), "accept4");
			epoll_ctl(epoll, EPOLL_CTL_ADD, client, &(struct epoll_event){EPOLLIN, {.fd = client}});
		} else if (!step(ready)) {
			close(ready), client = -1;
		}
	}
}

static void run_server(long listener) {
	pthread_t thread;
	if (IS("daemon")) must(daemon(0, 0), "daemon");
	if (IS("poll") || IS("select") || IS("epoll")) multiplex(listener);
	if (IS("pool")) pthread_create(&thread, NULL, work, (void *)listener), pthread_join(thread, NULL);
	if (IS("prefork") && must(fork(), "fork")) exit(wait(NULL) < 0);
	if (IS("process")) signal(SIGCHLD, SIG_IGN);
	for (;;) {
		long client = next(listener);
		if (IS("spin")) fcntl(client, F_SETFL, O_NONBLOCK);
		if (IS("thread")) pthread_create(&thread, NULL, serve, (void *)client), pthread_detach(thread);
		else if (IS("oneshot")) step(client), close(client);
		else if (!IS("process")) serve((void *)client);
		else if (must(fork(), "fork")) close(client);
		else close(listener), serve((void *)client), _exit(0);
	}
}

int main(int argc, char **argv) {
	shape = argv[1];
	type = !strcmp(argv[2], "udp") || !strcmp(argv[2], "unixgram") ? SOCK_DGRAM : !strcmp(argv[2], "unixpacket") ? SOCK_SEQPACKET : SOCK_STREAM;
	struct sockaddr_un path = {AF_UNIX};
	struct addrinfo *found = &(struct addrinfo){.ai_family = AF_UNIX, .ai_addr = (struct sockaddr *)&path, .ai_addrlen = 2 + strlen(argv[3])};
	if (argc == 4) strcpy(path.sun_path, argv[3]), path.sun_path[0] *= argv[3][0] != '@';
	else if (getaddrinfo(argv[3], argv[4], &(struct addrinfo){.ai_socktype = type}, &found)) return fputs("unknown host\n", stderr), 1;
	long fd = must(socket(found->ai_family, type, 0), "socket");
	if (IS("client")) {
		if (argc == 4 && type == SOCK_DGRAM) must(bind(fd, found->ai_addr, 2), "bind"); // to a name of the kernel's choice
		must(connect(fd, found->ai_addr, found->ai_addrlen), "connect");
		must(write(fd, "ready\n", 6), "write");
		serve((void *)fd);
		return 0;
	}
	must(bind(fd, found->ai_addr, found->ai_addrlen), "bind");
	if (type != SOCK_DGRAM) must(listen(fd, 8), "listen");
	run_server(fd);
}
