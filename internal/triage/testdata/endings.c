// Ends in the way that its input names.
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static char input[4096];
static int *volatile null;
static volatile int sink;
static sigjmp_buf resume;
static char *page;

APART void *fault(void *unused) { *null = 1; return unused; }
APART void smash(const char *from, size_t size) { char small[16]; memcpy(small, from, size); puts(small); }
APART void leave(int signal) { fprintf(stderr, "caught %d\n", signal); exit(1); }
APART void reraise(int number) { signal(number, SIG_DFL); raise(number); }
APART void give_up(int signal) { abort(); }
APART void jump_out(int signal) { siglongjmp(resume, signal); }
APART void repair(int signal) { mprotect(page, 4096, PROT_READ | PROT_WRITE); }
APART int descend(int n) { volatile char pad[100] = {n}; return n < 0 ? 0 : descend(n + 1) + pad[0]; }
APART void *descend_in_thread(void *unused) { descend(0); return unused; }
APART void first_check(void) { assert(sink); sink++; }
APART void second_check(void) { assert(sink); sink--; }

static void handle(void (*handler)(int), int flags) {
	static char room[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void in_thread(void *(*function)(void *)) {
	pthread_t thread;
	pthread_create(&thread, NULL, function, NULL);
	pthread_join(thread, NULL);
}

#define WHEN(name) if (!strcmp(input, name))

int main(void) {
	size_t size = read(0, input, sizeof input - 1);
	if (input[0] == '>') smash(input + 1, size - 1);
	WHEN("null") fault(NULL);
	WHEN("thread") in_thread(fault);
	WHEN("child") fork() ? (void)wait(NULL) : (void)fault(NULL);
	WHEN("orphan") if (!fork()) { setsid(); pause(); }
	WHEN("handler exits") { handle(leave, 0); fault(NULL); }
	WHEN("handler raises") { handle(reraise, 0); fault(NULL); }
	WHEN("handler aborts") { handle(give_up, SA_ONSTACK); fault(NULL); }
	WHEN("handler jumps") { handle(jump_out, 0); if (!sigsetjmp(resume, 1)) fault(NULL); }
	WHEN("handler repairs") {
		handle(repair, SA_ONSTACK);
		page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		*(volatile char *)page = 1;
	}
	WHEN("recursion") descend(0);
	WHEN("recursion in thread") in_thread(descend_in_thread);
	WHEN("recursion with handler") { handle(leave, 0); descend(0); }
	WHEN("recursion with own stack") { handle(leave, SA_ONSTACK); descend(0); }
	WHEN("wild read") sink = *(volatile int *)0x4141414141414141;
	WHEN("wild copy") memset((void *)0x7000000000, 0, size * 20);
	WHEN("null call") ((void (*)(void))null)();
	WHEN("wild call") { void (*volatile f)(void) = (void *)0x4141414141414141; f(); }
	WHEN("assert 1") first_check();
	WHEN("assert 2") second_check();
	WHEN("double free") { void *volatile p = malloc(8); free(p); free(p); }
	WHEN("trap") __builtin_trap();
	WHEN("pipe") raise(SIGPIPE);
	WHEN("exit") return 7;
	WHEN("sleep") sleep(2), fault(NULL);
	WHEN("hang") pause();
	return 0;
}
