// A fork server that speaks AFL's protocol. Its arguments are the words of its hello.
#include <signal.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMANDS = 198, REPLIES = 199, NEW_HELLO = 0x41464c01 };

static void say(unsigned word) {
	if (write(REPLIES, &word, 4) != 4) _exit(1);
}

static unsigned hear(void) {
	unsigned word;
	if (read(COMMANDS, &word, 4) != 4) _exit(1);
	return word;
}

// Each byte of the input is an edge, and some say how the run ends.
static int run(unsigned char *map) {
	for (unsigned char c; read(0, &c, 1) == 1;) {
		map[c]++;
		if (c == 'c') raise(SIGSEGV);
		if (c == 'h') pause();
		if (c == 'e') return 7;
	}
	return 0;
}

int main(int argc, char **argv) {
	if (argc == 1) return 3;
	unsigned char *map = shmat(atoi(getenv("__AFL_SHM_ID")), NULL, 0);
	for (int i = 1; i < argc; i++) {
		unsigned word = strtoul(argv[i], NULL, 16);
		say(word);
		if (i == 1 && word == NEW_HELLO && hear() != ~word) return 1;
	}
	for (int status;; say(status)) {
		hear();
		pid_t child = fork();
		if (!child) return run(map);
		say(child);
		waitpid(child, &status, 0);
	}
}
