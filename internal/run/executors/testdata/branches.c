// Takes the branch that its input's first byte names.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;
static char text[2];

APART static void *inner(void *unused) {
	if (text[1] == '!')
		sink++;
	return unused;
}

int main(int argc, char **argv) {
	// A file that is opened before the input is read, and read after.
	int self = open(argv[0], O_RDONLY);
	char magic = 0;
	if (read(argc > 1 ? open(argv[1], O_RDONLY) : 0, text, sizeof text) < 0 || read(self, &magic, 1) != 1 || magic != 0x7f)
		return 99;
	pthread_t thread;
	switch (text[0]) {
	case 'l':
		for (int i = 0; i < text[1]; i++)
			sink++;
		return 1;
	case 't':
		pthread_create(&thread, NULL, inner, NULL);
		return pthread_join(thread, NULL);
	case 'f':
		if (fork() == 0)
			return inner(NULL) != NULL;
		return wait(NULL) < 0;
	case 'w':
		return fork() ? wait(NULL) < 0 : *(volatile int *)(long)sink;
	case 'd':
		return daemon(1, 1) + *(volatile int *)(long)sink;
	case 'x':
		return system("exit 5") >> 8;
	case 'c':
		return *(volatile int *)(long)sink;
	case 'a':
		abort();
	case 'k':
		return kill(0, SIGKILL);
	case 'h':
		for (;;)
			sink++;
	}
	return 0;
}
