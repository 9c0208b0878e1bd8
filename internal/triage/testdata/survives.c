// Lives through faults. Its argument says which it makes by design, and its input what else happens.
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static char input[256];
static int *volatile null;
static sigjmp_buf resume;

APART void probe(void) { __builtin_trap(); }
APART void peek(void) { *null = 1; }
APART void first_bug(void) { *null = 2; }
APART void second_bug(void) { if (!null) __builtin_trap(); }
APART void on_probe(int signal) { siglongjmp(resume, 1); }
APART void on_anything(int signal) { siglongjmp(resume, 2); }

static void in_child(void (*function)(void)) {
	if (!fork()) function(), _exit(0);
	wait(NULL);
}

static void under(void (*handler)(int), void (*function)(void)) {
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
	if (!sigsetjmp(resume, 1)) function();
	signal(SIGSEGV, SIG_DFL);
}

#define WHEN(name) if (!strcmp(input, name))

int main(int argc, char **argv) {
	char room[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
	read(0, input, sizeof input - 1);
	if (!strcmp(argv[1], "child")) in_child(probe);
	if (!strcmp(argv[1], "jump")) under(on_probe, peek);
	WHEN("peek") under(on_probe, peek);
	WHEN("peek elsewhere") under(on_probe, first_bug);
	WHEN("caught") under(on_anything, first_bug);
	WHEN("parent") first_bug();
	WHEN("other child") in_child(second_bug);
	return 0;
}
