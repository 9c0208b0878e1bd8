// Overflows that no new edge announces. "nearmisses KIND FILE" parses a file, and "nearmisses KIND" prints an ordinary one.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 3000, LONGEST = 1 << 20 };
static unsigned char *data;
static size_t size;

#define PARSER __attribute__((noinline)) static void
#define KEEP(table) __asm__ volatile("" : : "r"(table) : "memory")

static uint32_t number(size_t at, int width) {
	uint32_t value = 0;
	while (width--) value = value << 8 | data[at++];
	return value;
}

static char *next_line(char **rest) {
	char *line = *rest, *end = strchr(line, '\n');
	if (!end) return NULL;
	*end = 0, *rest = end + 1;
	return line;
}

// Tables of 3,000 rows, which nothing checks.

struct row { long key, value; };

__attribute__((noinline)) static void fill(struct row *table) {
	char *rest = (char *)data;
	size_t n = 0;
	for (char *line; (line = next_line(&rest));) {
		if (strncmp(line, "item ", 5)) return;
		table[n].key = line[5], table[n++].value = strtol(line + 5, NULL, 10);
	}
	KEEP(table);
}

PARSER lines(void) { fill(malloc(ROWS * sizeof(struct row))); }

PARSER stack(void) {
	struct row table[ROWS];
	fill(table);
}

PARSER global(void) {
	static long table[ROWS];
	size_t n = 0;
	for (size_t at = 0; at + 3 <= size && data[at] == 'G'; at += 3) table[n++] = number(at + 1, 2);
	KEEP(table);
}

// Each record has a tag and a length.
PARSER tagged(void) {
	char(*table)[24] = malloc(ROWS * sizeof *table);
	size_t n = 0;
	for (size_t at = 4; !memcmp(data, "TAGS", 4) && at + 2 <= size && data[at] == 0xa7 && data[at + 1] >= 8 && data[at + 1] <= 24; at += 2 + data[at + 1])
		memcpy(table[n++], data + at + 2, data[at + 1]);
	KEEP(table);
}

PARSER distinct(void) {
	char(*table)[16] = calloc(ROWS, sizeof *table), *rest = (char *)data;
	size_t n = 0;
	for (char *line, *end; (line = next_line(&rest)) && (end = strchr(line, '=')) && end - line < 16;) {
		size_t i = 0;
		for (*end = 0; i < n && strcmp(table[i], line);) i++;
		if (i == n) strcpy(table[n++], line);
	}
	KEEP(table);
}

// The count must agree with the length, and the ids must differ.
PARSER counted(void) {
	uint32_t *table = malloc(ROWS * sizeof *table), count = number(6, 2);
	if (memcmp(data, "CNT1", 4) || size != 12 + count * 20ul) return;
	for (size_t n = 0; n < count; n++) {
		uint32_t id = number(14 + 20 * n, 4);
		for (size_t i = 0; i < n; i++)
			if (table[i] == id) return;
		if (data[12 + 20 * n] != 'R') return;
		table[n] = id;
	}
	KEEP(table);
}

// The check of the count is wrong by one.
PARSER listed(void) {
	long *table = malloc(ROWS * sizeof *table), count, n = 0;
	char *rest = (char *)data, *line = next_line(&rest);
	if (!line || sscanf(line, "points %ld", &count) != 1 || count - 1 > ROWS) return;
	for (long x, y; n < count && (line = next_line(&rest)) && sscanf(line, "%ld,%ld", &x, &y) == 2;) table[n++] = x ^ y;
	KEEP(table);
}

// The table grows, but only so far.
PARSER growing(void) {
	long *table = NULL;
	size_t n = 0, room = 0;
	for (char *word = strtok((char *)data, " "); word; word = strtok(NULL, " ")) {
		if (n == room && room < ROWS) table = realloc(table, (room += 10) * sizeof *table);
		if (*word == '#') table[n++] = word[1];
	}
	KEEP(table);
}

// Indexes that are sums. The noise makes any one value as bad as another for most bytes.

static unsigned char noise(size_t i) { return (i + 1) * 2654435761u >> 13; }

static void store(size_t length, long index) {
	int *table = malloc(length * sizeof *table), *neighbour = malloc(length * sizeof *table);
	table[index] = 1;
	KEEP(table);
	KEEP(neighbour);
}

PARSER rising(void) {
	long sum = 0;
	for (size_t i = 0; i < 256 && i < size; i++) sum += data[i] ^ noise(i);
	store(62000, sum);
}

PARSER falling(void) {
	long sum = 7500;
	for (size_t i = 0; i < 128; i += 2) sum += (data[i] ^ noise(i)) - data[i + 1] - 1;
	store(40000, sum + 8000);
}

// A step of one byte may land in the next block.
PARSER weighted(void) {
	long sum = 0;
	for (size_t i = 0; i < 64; i++) sum += (i % 16 + 1) * (unsigned char)(data[4 + 3 * i] + noise(i));
	if (!memcmp(data, "SUMS", 4)) store(16000, sum / 8);
}

PARSER modulo(void) {
	long sum = 0;
	for (size_t i = 0; i < 200; i++) sum += (data[i] ^ noise(i)) * (i % 5 * 9 + 1);
	store(900000, sum % 900001);
}

PARSER digits(void) {
	long sum = 0;
	for (size_t i = 0; i < 300 && data[i] >= '0' && data[i] <= '9'; i++) sum += (data[i] - '0' + noise(i)) % 10;
	store(2500, sum);
}

// The input must also grow to ten times its length.
PARSER longer(void) {
	long sum = 0;
	for (size_t i = 0; i < 1000 && i < size; i++) sum += data[i] ^ noise(i);
	store(220000, sum);
}

#define SEED(text) text, sizeof text - 1
#define TEN(text) text text text text text text text text text text
#define PROSE "An ordinary sentence, which is neither very long nor in any way odd. It has a second part, too.\n"

static const struct {
	const char *name;
	void (*parse)(void);
	const char *seed;
	size_t size;
} kinds[] = {
	{"lines", lines, SEED("item 12 apples\nitem 7 pears\n")},
	{"stack", stack, SEED("item 12 apples\nitem 7 pears\n")},
	{"global", global, SEED("G12G34")},
	{"tagged", tagged, SEED("TAGS\xa7\x0asome bytes\xa7\x0dthe next ones")},
	{"distinct", distinct, SEED("name=Ada\ncity=London\n")},
	{"counted", counted, SEED("CNT1\1\0\0\3\0\0\0\0R\0\0\0\0\1first record..R\0\0\0\0\2second record.R\0\0\0\0\3third record..")},
	{"listed", listed, SEED("points 3\n10,20\n30,45\n7,8\n")},
	{"growing", growing, SEED("some #tags in a #text\n")},
	{"rising", rising, SEED(PROSE PROSE PROSE)},
	{"falling", falling, SEED(PROSE PROSE)},
	{"weighted", weighted, SEED("SUMS" PROSE PROSE PROSE)},
	{"modulo", modulo, SEED(PROSE PROSE PROSE)},
	{"digits", digits, SEED(TEN("314159265358979323846264338327"))},
	{"longer", longer, SEED(PROSE)},
};

int main(int argc, char **argv) {
	for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++) {
		if (strcmp(argv[1], kinds[i].name)) continue;
		if (argc == 2) return !fwrite(kinds[i].seed, kinds[i].size, 1, stdout);
		data = calloc(LONGEST + 1, 1);
		FILE *file = fopen(argv[2], "rb");
		if (!file) break;
		size = fread(data, 1, LONGEST, file);
		kinds[i].parse();
		return 0;
	}
	return 2;
}
