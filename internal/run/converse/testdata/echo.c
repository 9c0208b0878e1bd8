// A server, or a client, on loopback that echoes each read. Its arguments are its role and tcp or udp.
#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

static void serve(int s) {
	for (;;) {
		char text[64];
		struct sockaddr_in from;
		socklen_t size = sizeof from;
		ssize_t n = recvfrom(s, text, sizeof text, 0, (void *)&from, &size);
		if (n <= 0 || text[0] == 'q') return;
		if (text[0] == 'x') _exit(0);
		if (text[0] == 'w') sleep(1);
		if (text[0] != 's') sendto(s, text, n, 0, size ? (void *)&from : NULL, size);
	}
}

int main(int argc, char **argv) {
	int udp = !strcmp(argv[2], "udp"), s = socket(AF_INET, udp ? SOCK_DGRAM : SOCK_STREAM, 0);
	struct sockaddr_in at = {AF_INET, htons(7007), {htonl(INADDR_LOOPBACK)}};
	if (!strcmp(argv[1], "connect")) {
		if (connect(s, (void *)&at, sizeof at)) return 1;
		serve(s);
		return 0;
	}
	if (bind(s, (void *)&at, sizeof at)) return 1;
	while (udp) serve(s);
	listen(s, 1);
	for (int c; (c = accept(s, NULL, NULL)) >= 0; close(c)) serve(c);
}
