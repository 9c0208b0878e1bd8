// The least that a fork server can do. Preloaded, it forks at main for as many
// runs as a word on stdin asks, and answers with a word on stdout.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static int (*program)(int, char **, char **);

static int serve(int argc, char **argv, char **envp) {
	int answers = dup(1), null = open("/dev/null", O_WRONLY), runs;
	dup2(null, 1), dup2(null, 2);
	while (read(0, &runs, sizeof runs) == sizeof runs) {
		for (; runs > 0; runs--, wait(NULL))
			if (!fork()) return program(argc, argv, envp);
		if (write(answers, &runs, sizeof runs) < 0) break;
	}
	_exit(0);
}

int __libc_start_main(void *main, int argc, char **argv, void *a, void *b, void *c, void *d) {
	int (*next)(void *, int, char **, void *, void *, void *, void *) = dlsym(RTLD_NEXT, "__libc_start_main");
	program = main;
	return next(serve, argc, argv, a, b, c, d);
}
