// barriers          lists the barriers
// barriers NAME     parses stdin
// barriers NAME -   writes a seed
#include <stdio.h>
#include <unistd.h>

#include "barriers.h"

static struct barrier barriers[128];
static int count;

void add_barrier(struct barrier b) { barriers[count++] = b; }

size_t letters(u8 *out) {
	for (int i = 0; i < 96; i++) out[i] = 'a' + i * 7 % 26;
	return 96;
}

size_t zeros(u8 *out) {
	memset(out, 0, 200);
	return 200;
}

void ladder(const u8 *p) {
	static volatile int step;
	if (p[0] == 'B' && ++step && p[1] == 'U' && ++step && p[2] == 'G' && ++step && p[3] == '!') abort();
}

int main(int argc, char **argv) {
	static u8 data[2 * LONGEST];
	for (struct barrier *b = barriers; b < barriers + count; b++) {
		if (argc == 1) puts(b->name);
		if (argc == 1 || strcmp(argv[1], b->name)) continue;
		if (argc > 2) return !fwrite(data, b->seed(data), 1, stdout);
		ssize_t n = read(0, data, LONGEST);
		if (n > 0) b->parse(data, n);
		return 0;
	}
	return argc > 1;
}
