// Usage: misuse KIND SIZE ALIGN. It misuses one block, amid correct use of many others.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// churn allocates and frees some 10 MiB, which empties the quarantine.
static void churn(unsigned seed) {
	static struct { unsigned char *data; size_t size; } kept[64];
	for (int step = 0; step < 2000; step++) {
		int i = rand_r(&seed) % 64, how = rand_r(&seed) % 4;
		size_t size = 1 + rand_r(&seed) % (1 << rand_r(&seed) % 18), old = kept[i].size;
		if (old && (kept[i].data[0] != i || kept[i].data[old - 1] != i)) exit(1);
		if (how) free(kept[i].data);
		unsigned char *p = !how ? realloc(kept[i].data, size) : how == 1 ? calloc(size, 1) : how == 2 ? malloc(size) : memalign(16 << i % 10, size);
		if (how == 1 ? p[0] || p[size - 1] : !how && old && p[0] != i) exit(2);
		kept[i].data = memset(p, i, kept[i].size = size);
	}
}

int main(int argc, char **argv) {
	size_t size = atol(argv[2]), align = atol(argv[3]);
	churn(size);
	char *volatile p = align ? memalign(align, size) : malloc(size), local;
	volatile char *bytes = p;
	switch (argv[1][0]) {
	case 'o': bytes[size] = 1; free(p); _exit(0);
	case 'O': bytes[size + 15] = 1; return 0;
	case 'u': bytes[-1] = 1; free(p); _exit(0);
	case 'U': bytes[-24] = 1; return 0;
	case 'f': free(p); bytes[0] = 1; churn(1); _exit(0);
	case 'F': free(p); bytes[size < 1024 ? size - 1 : 1023] = 1; return 0;
	case 'r': p = realloc(p, size + 1); bytes[0] = 1; return 0;
	case 'd': free(p); free(p); _exit(0);
	case 'i': free(p + 16); _exit(0);
	case 'I': p = &local; free(p); _exit(0);
	}
	for (int i = 0; i < 40; i++) p = realloc(p, ++size), p[size - 1] = 1;
	free(strdup(argv[0]));
	churn(1);
}
