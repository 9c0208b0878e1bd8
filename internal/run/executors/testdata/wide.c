// Has many pages of counters. The input's first byte chooses one part of the code, and its second a process to run that in.
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;
#define TEN(x) x x x x x x x x x x
#define PART(n) case n: TEN(TEN(TEN(if (sink) sink++; if (sink) sink--;))) break;

int main(void) {
	char input[2] = {0};
	if (read(0, input, sizeof input) < 1) return 1;
	if (input[1] == 'c' && fork()) return wait(NULL) < 0;
	switch (input[0]) { PART('a') PART('b') PART('c') PART('d') PART('e') }
	return 0;
}
