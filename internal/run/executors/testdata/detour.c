// Loops 1,000 times before it reads its input. A 'u' makes a call that needs the real kernel.
#define _GNU_SOURCE
#include <sched.h>
#include <unistd.h>

int main(void) {
	for (volatile int i = 0; i < 1000; i++) {}
	char c = 0;
	return read(0, &c, 1) == 1 && c == 'u' ? unshare(CLONE_NEWUSER) : 0;
}
