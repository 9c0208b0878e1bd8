// A program for any processor that gets more code as it runs. Its input is "SEED COUNT", or a character set to convert to.
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 16, ROOM = 64 << 20 };

__attribute__((noinline, noipa)) static int one(void) { return 1; }

static uint8_t *new_room(void) { return mmap(NULL, ROOM, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

// Each copy lies at an address that no other seed has.
static int make(uint8_t *room, unsigned seed, unsigned count) {
	uintptr_t mode = 0;
#ifdef __arm__
	mode = (uintptr_t)one & 1;
#endif
	uint8_t *start = room + seed * count * SIZE % (ROOM / 2), *end = start + count * SIZE;
	for (uint8_t *at = start; at < end; at += SIZE) memcpy(at, (uint8_t *)one - mode, SIZE);
	__builtin___clear_cache((char *)start, (char *)end);
	unsigned sum = 0;
	for (uint8_t *at = start; at < end; at += SIZE) sum += ((int (*)(void))(at + mode))();
	return sum == count ? 7 : 1;
}

static int convert(const char *name) {
	char text[] = "\xc3\xa9", result[8] = "", *from = text, *to = result;
	iconv(iconv_open(name, "UTF-8"), &from, &(size_t){2}, &to, &(size_t){sizeof result});
	return (uint8_t)*result;
}

int main(void) {
	uint8_t *room = new_room();
	char line[64] = "";
	unsigned seed, count;
	fgets(line, sizeof line, stdin);
	return sscanf(line, "%u %u", &seed, &count) == 2 ? make(seed % 2 ? new_room() : room, seed, count) : *line ? convert(line) : 0;
}
