// A server that exits at EOF, with a digit for each read in its exit code. A message's first letter is a command.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *timer(void *unused) {
	usleep(20000);
	exit(7);
}

static void *tick(void *unused) {
	for (int i = 0; i < 60; i++) sleep(1);
	exit(9);
}

int main(void) {
	struct sockaddr_in at = {AF_INET, htons(80), {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0), code = 0;
	if (bind(listener, (struct sockaddr *)&at, sizeof at) || listen(listener, 1)) return 255;
	for (int client = accept(listener, NULL, NULL);;) {
		char message[2] = {0};
		ssize_t size = read(client, message, sizeof message);
		code = 10 * code + size + 1;
		if (size <= 0) return code;
		dprintf(client, "20%c %c\n", message[1] | '0', message[0]);
		if (message[0] == 'c') close(client), client = accept(listener, NULL, NULL);
		if (message[0] == 's') usleep(20000);
		if (message[0] == 'p') poll(NULL, 0, 2100);
		if (message[0] == 'l') sleep(100);
		if (message[0] == 'k')
			for (int i = 0; i < 110; i++) usleep(20000);
		if (message[0] == 'z') pthread_create(&(pthread_t){0}, NULL, tick, NULL), pause();
		if (message[0] == 't') pthread_create(&(pthread_t){0}, NULL, timer, NULL);
		if (message[0] == 'w') pause();
	}
}
