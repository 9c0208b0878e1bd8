// A server with one bug, and each way of starting. Its argument says which: inetd, inetd-udp, inetd-wait, systemd,
// systemd-udp, systemd-accept, late, shut, loading, fork, or real, which the simulated kernel cannot start.
// With filter it only reads stdin, as a shell does.
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static const char *mode;
static int *volatile nowhere;
static volatile int is_ready = 1;
static int is_in;

static int in_mode(const char *name) { return !strcmp(mode, name); }
static void need(int holds, const char *what) { if (!holds) fprintf(stderr, "started: %s\n", what), exit(1); }

static const char *answer(const char *line) {
	if (!is_ready) return "503 starting up\r\n";
	if (!strncmp(line, "HI", 2)) return is_in = 1, "230 hello\r\n";
	if (!is_in) return "530 say HI first\r\n";
	if (!strncmp(line, "DROP", 4)) *nowhere = 0;
	return !strncmp(line, "NOTE ", 5) ? "250 noted\r\n" : !strncmp(line, "QUIT", 4) ? "221 bye\r\n" : "500 what\r\n";
}

static void serve(int from, int to) {
	char line[256];
	is_in = 0;
	for (ssize_t n; (n = read(from, line, sizeof line - 1)) > 0;) line[n] = 0, dprintf(to, "%s", answer(line));
}

// As netkit's tftpd does, it gives up unless the first datagram is there.
static void serve_datagrams(int fd, int flags) {
	for (;; flags = 0) {
		char line[256] = "";
		struct sockaddr_storage from;
		socklen_t size = sizeof from;
		need(recvfrom(fd, line, sizeof line - 1, flags, (void *)&from, &size) >= 0, "no datagram");
		const char *reply = answer(line);
		sendto(fd, reply, strlen(reply), 0, (void *)&from, size);
	}
}

static void accept_all(int listener) {
	signal(SIGCHLD, SIG_IGN);
	for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
		if (in_mode("shut") && !is_ready) dprintf(fd, "421 try later\r\n");
		else if (!in_mode("fork")) serve(fd, fd);
		else if (!fork()) serve(fd, fd), exit(0);
	}
	need(0, "cannot accept");
}

// It reports more often than a socket's queue holds.
static void take_from_systemd(void) {
	const char *pid = getenv("LISTEN_PID"), *count = getenv("LISTEN_FDS"), *name = getenv("NOTIFY_SOCKET");
	need(pid && atoi(pid) == getpid() && count && atoi(count) == 1 && name && *name == '@', "no socket from systemd");
	struct sockaddr_un to = {.sun_family = AF_UNIX};
	strncpy(to.sun_path + 1, name + 1, sizeof to.sun_path - 2);
	int s = socket(AF_UNIX, SOCK_DGRAM, 0);
	for (int i = 0; i < 20; i++) need(sendto(s, "READY=1", 7, 0, (void *)&to, offsetof(struct sockaddr_un, sun_path) + strlen(name)) == 7, "cannot notify");
}

static void *load(void *unused) {
	for (volatile unsigned i = 0; in_mode("loading") && i < 20000000; i++) {}
	if (!in_mode("loading")) usleep(400000);
	is_ready = 1;
	return unused;
}

static int has_peer(int fd) { return !getpeername(fd, (void *)&(struct sockaddr_storage){0}, &(socklen_t){sizeof(struct sockaddr_storage)}); }

int main(int argc, char **argv) {
	mode = argc > 1 ? argv[1] : "inetd";
	if (!strncmp(mode, "systemd", 7)) take_from_systemd();
	if (in_mode("filter")) return has_peer(0), serve(0, 1), 0;
	if (in_mode("inetd")) return need(has_peer(0), "stdin is no socket"), serve(0, 1), 0;
	if (in_mode("systemd-accept")) return need(has_peer(3), "no connection"), serve(3, 3), 0;
	if (in_mode("inetd-udp")) serve_datagrams(0, MSG_DONTWAIT);
	if (in_mode("systemd-udp")) serve_datagrams(3, 0);
	if (in_mode("inetd-wait")) accept_all(0);
	if (in_mode("systemd")) accept_all(3);
	int s = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in at = {.sin_family = AF_INET, .sin_port = htons(7272), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	need(!bind(s, (void *)&at, sizeof at) && !listen(s, 8), "cannot listen");
	if (in_mode("real")) syscall(SYS_kcmp, 0, 0, 0, 0, 0);
	else if (!in_mode("fork")) is_ready = 0, pthread_create(&(pthread_t){0}, NULL, load, NULL);
	accept_all(s);
}
