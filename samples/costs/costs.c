// Reads settings, as in "name=some%20text" or "list=[1,[2,3]]", and does one more thing with them. The first six
// cost more than they should, and the last three only seem to.
//
//	costs rescan|lookup|memmove|backtrack|double|recurse|sort|capped|image FILE|PORT
//
// Given a port, it takes the settings from each client instead.
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { LONGEST = 16 << 20 };
static char *text;
static size_t size;
static volatile size_t sink;

// Looks for the end of each bracket, even if an earlier search has found that there is none.
APART void rescan(void) {
	for (size_t i = 0; i < size; i++) {
		if (text[i] != '[') continue;
		size_t end = i;
		while (end < size && text[end] != ']') end++;
		sink += end;
	}
}

// Keeps the keys in a list. A repeated one is found at once.
APART void lookup(void) {
	unsigned *keys = malloc(size * sizeof *keys), key = 0;
	size_t count = 0;
	for (size_t i = 0, k; i < size; i++) {
		if (text[i] == '=') {
			for (k = 0; k < count && keys[k] != key;) k++;
			if (k == count) keys[count++] = key;
			while (i < size && text[i] != '\n') i++;
		}
		key = text[i] == '\n' ? 0 : key * 31 + text[i];
	}
	sink = count;
	free(keys);
}

// Moves the rest of the text up for each escape.
APART void unescape(void) {
	for (size_t i = 0; i + 2 < size; i++) {
		if (text[i] != '%') continue;
		text[i] = (char)(text[i + 1] << 4 | (text[i + 2] & 15));
		memmove(text + i + 1, text + i + 3, size - i - 2);
		size -= 2;
	}
}

// Matches (\d|\d\d)*\] by trying both ways.
APART int backtrack(const char *at, int depth) {
	if (*at == ']' || depth > 200) return 1;
	if (*at < '0' || *at > '9') return 0;
	return backtrack(at + 1, depth + 1) || (at[1] >= '0' && at[1] <= '9' && backtrack(at + 2, depth + 1));
}

// Each comma doubles the table.
APART void double_up(void) {
	size_t length = 64;
	char *table = calloc(length, 1);
	for (size_t i = 0; table && i < size && length < 1ul << 30; i++) {
		if (text[i] != ',' || !(table = realloc(table, 2 * length))) continue;
		memcpy(table + length, table, length);
		sink += table[i % length];
		length *= 2;
	}
	free(table);
}

APART const char *recurse(const char *at) {
	while (*at && *at != ']') at = *at == '[' ? recurse(at + 1) : at + 1;
	sink++;
	return *at ? at + 1 : at;
}

static int by_byte(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

// Looks back for an opening bracket, but only so far.
APART void capped(void) {
	for (size_t i = 0; i < size; i++)
		for (size_t back = 1; text[i] == ']' && back <= i && back < 3000 && text[i - back] != '['; back++) sink++;
}

// Clears as many pixels as the settings ask for.
APART void image(void) {
	const char *width = strstr(text, "width="), *height = strstr(text, "height=");
	size_t area = width && height ? strtoul(width + 6, NULL, 10) * strtoul(height + 7, NULL, 10) : 0;
	char *pixels = area && area < 1ul << 30 ? malloc(area) : NULL;
	if (pixels) sink += *(volatile char *)memset(pixels, 1, area);
	free(pixels);
}

static void act(const char *how) {
	text[size] = 0;
	if (!strcmp(how, "rescan")) rescan();
	if (!strcmp(how, "lookup")) lookup();
	if (!strcmp(how, "memmove")) unescape();
	if (!strcmp(how, "backtrack") && strchr(text, '[')) sink = backtrack(strchr(text, '[') + 1, 0);
	if (!strcmp(how, "double")) double_up();
	if (!strcmp(how, "recurse")) recurse(text);
	if (!strcmp(how, "sort")) qsort(text, size, 1, by_byte);
	if (!strcmp(how, "capped")) capped();
	if (!strcmp(how, "image")) image();
}

static void serve(const char *how, int port) {
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) exit(2);
	for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
		size = 0;
		for (ssize_t got; (got = read(client, text + size, LONGEST - size)) > 0;) size += got;
		act(how);
	}
}

int main(int argc, char **argv) {
	if (argc != 3 || !(text = malloc(LONGEST + 1))) return 2;
	FILE *in = fopen(argv[2], "rb");
	if (!in) serve(argv[1], atoi(argv[2]));
	if (!in) return 2;
	size = fread(text, 1, LONGEST, in);
	act(argv[1]);
	return 0;
}
