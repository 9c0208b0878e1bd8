// A function with one bug for each first byte. Those in capitals misuse the heap, and do not crash.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))

static int ready;
__attribute__((constructor)) static void construct(void) { ready = 1; }

APART int item(const volatile char *block, long index) { return block[index]; }

APART int parse(int unused, const char *data, size_t size) {
	char *volatile block = malloc(13);
	memset(block, 'x', 13);
	switch (size && ready ? *data : 0) {
	case 'e': return item(data, size);
	case 'w': return item(block, 0x18000000);
	case 'O': return item(block, 13);
	case 'U': return item(block, -1);
	case 'F': return free(block), item(block, 3);
	case 'S': return strcmp(block, "xxxxxxxxxxxxxxxxx") + 1;
	case 'R': return read(open("/dev/zero", O_RDONLY), block, 14), free(block), 0;
	}
	return 0;
}

int main(void) {
	char input[8] = "";
	return parse(0, input, read(0, input, sizeof input)) & 0;
}
