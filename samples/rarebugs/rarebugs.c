// Memory errors that one input in 100,000 triggers, with no branch to announce them.
// The argument chooses the kind. None crashes by itself.
//
//	spotfuzz fuzz --heap-check --until-crash -- ./rarebugs read
#include <emmintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef ONE_IN
#define ONE_IN 100000
#endif

enum { SIZE = 24 };

static volatile long sink;

// is_rare gives 1 or 0 by arithmetic alone, so that no comparison leads a solver to it.
static long is_rare(const unsigned char *input, size_t size) {
	unsigned long hash = 1;
	for (size_t i = 0; i < size; i++) hash = (hash ^ hash >> 29 ^ input[i]) * 0x9e3779b97f4a7c15;
	volatile unsigned long residue = (hash >> 24) % ONE_IN;
	return (residue + 1) / ONE_IN;
}

static char *filled(size_t size) { return memset(malloc(size), 'a', size); }

__attribute__((noipa)) static void peek(const char *p, long at) { sink = p[at]; }

__attribute__((noipa)) static void read_frame(long rare) {
	char frame[SIZE] = "";
	peek(frame, SIZE - 1 + rare);
}

int main(int argc, char **argv) {
	unsigned char input[16] = "";
	if (argc != 2 || read(0, input, sizeof input) < 0) return 2;
	long rare = is_rare(input, sizeof input);
	char *p = filled(SIZE), *other = filled(SIZE), *volatile both[] = {p, other}, copy[2 * SIZE];
#define KIND(name) else if (!strcmp(argv[1], name))
	if (0) {}
	KIND("read") peek(p, SIZE - 1 + rare);
	KIND("write") both[0][SIZE - 1 + rare] = 0;
	KIND("before") peek(p, -rare);
	KIND("far") peek(other, 1000 * rare);
	KIND("vector") sink = _mm_movemask_epi8(_mm_loadu_si128((void *)(p + SIZE - 16 + rare)));
	KIND("freed") free(other), peek(both[rare], 0);
	KIND("moved") sink = (long)realloc(other, 2 * SIZE), peek(both[rare], 0);
	KIND("memcpy") peek(memcpy(copy, both[0], SIZE + rare), 0);
	KIND("strlen") p[SIZE - 1] = rare, sink = strlen(both[0]);
	KIND("frame") read_frame(rare);
	KIND("uninitialised") {
		both[1] = malloc(SIZE), p[0] = input[0];
		if (both[rare][0] & 1) puts("odd");
	}
	else return 2;
	return 0;
}
