// Crashes under several frames, each with room for stale return addresses.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static int *volatile null;
static volatile int sink;

APART void litter(int depth) { depth ? litter(depth - 1) : (void)fflush(NULL), sink++; }

APART void inner(int how) {
	volatile char room[200];
	room[0] = how;
	if (how == 'a') abort();
	*null = room[0];
}

APART void middle(int how) {
	volatile char room[300];
	room[0] = how, inner(room[0]), sink++;
}

APART void outer(int how) { middle(how), sink++; }

int main(void) {
	void (*volatile call)(int) = outer;
	int how = getchar();
	litter(40), call(how), sink++;
	return 0;
}
