// Overflows a global table. With fixed addresses the heap lies behind it, so the program lives on, to wait or to exit.
#include <stdio.h>
#include <unistd.h>

static volatile char table[64];

__attribute__((noipa)) void overflow(long index) { table[index] = 1; }

int main(void) {
	int how = getchar();
	overflow(100 << 10);
	if (how == 'w') pause();
	_exit(0);
}
