// A small parser after a costly start-up: argv[1] milliseconds, and argv[2] MiB filled.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv) {
	if (argc < 3) return 2;
	while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000)) {}
	size_t size = (atol(argv[2]) << 20) + 4096;
	volatile char *table = memset(malloc(size), 1, size);
	int words = 0;
	for (char word[32]; scanf("%31s", word) == 1; words++) table[word[0] & 127] += printf("%d %s\n", words, word);
	free((char *)table);
	return 0;
}
