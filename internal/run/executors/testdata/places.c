// Has places to name with --entry, --exit and --function.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

APART int parse(int flags, size_t size, const char *data) {
	if (size && data[0] == '!') abort();
	return size && data[0] == '>' ? data[size] : flags;
}

APART void idle(void) {
	for (;;) pause();
}

APART void serve(void) {
	char text[16];
	parse(0, read(0, text, sizeof text), text);
	idle();
}

int main(void) { serve(); }
