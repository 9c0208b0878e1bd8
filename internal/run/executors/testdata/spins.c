// Turns a loop as often as its input says.
#include <stdio.h>

int main(void) {
	volatile long done = 0;
	long turns;
	if (scanf("%ld", &turns) != 1) return 2;
	while (done < turns) done++;
	return 0;
}
