// A function whose runs enter the kernel in one way or another, or not at all.
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char *guarded;
static int next_fd;

static void open_guarded(int sig) { mprotect(guarded, 1, PROT_READ | PROT_WRITE); }

__attribute__((noinline)) int parse(const char *data, size_t size) {
	if (size && *data == 'd' && dup(0) != next_fd) abort();
	if (size && *data == 'f') ++*guarded;
	if (size && *data == 'c') *(volatile int *)8 = 1;
	return 0;
}

int main(int argc, char **argv) {
	guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_guarded, .sa_flags = SA_RESETHAND}, NULL);
	close(next_fd = dup(0));
	return parse(argv[0], argc - 1);
}
