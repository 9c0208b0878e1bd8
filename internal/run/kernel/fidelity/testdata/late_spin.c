// A thread works until it finds that it is being single-stepped, and only then waits in a loop that counts.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100 };

static atomic_int is_done;
static volatile long turns;

static void *finish(void *unused) {
	is_done = 1;
	return unused;
}

int main(void) {
	read(0, &(char){0}, 1);
	pthread_create(&(pthread_t){0}, NULL, finish, NULL);
	// One turn is longer than a look, so this is never taken for a spin-wait.
	for (long flags = 0; !(flags & TRAP_FLAG);) __asm__ volatile(".rept 100; pushf; or (%%rsp), %0; add $8, %%rsp; .endr" : "+r"(flags));
	while (!is_done) turns++;
	return turns > 100000;
}
