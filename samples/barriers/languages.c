// Lexers that run on tables, and languages whose structure no single comparison shows.
#include <stdio.h>

#include "barriers.h"

static size_t word_seed(u8 *out) { return put_text(out, "20") - out; }

// A keyword is recognised by a table that is filled as the program runs.
BARRIER(keyword_table, word_seed) {
	static u8 next[32][256];
	static const u8 shifted[] = "yzmpqipojtu"; // so that the word is no string of the program
	enum { LAST = sizeof shifted - 1 };
	for (int i = 0; i < LAST; i++) next[i][HIDE(shifted[i]) - 1] = i + 1;
	memset(next[LAST], LAST, sizeof next[LAST]);
	unsigned state = 0;
	for (size_t i = 0; i < n; i++) state = next[state][in[i]];
	if (HIDE(state / LAST)) abort();
}

enum { OTHER, DIGIT, DASH, COLON, TEE, ZED, CLASSES };
#define STEP(state, class) [(state) * CLASSES + (class)] = ((state) + 1) * CLASSES

// As generators write them: bytes map to classes, and rows of 16-bit states lie in one array. It takes 20-1-2T3:4Z.
BARRIER(packed_lexer, word_seed) {
	static const u8 class_of[256] = {['0' ... '9'] = DIGIT, ['-'] = DASH, [':'] = COLON, ['T'] = TEE, ['Z'] = ZED};
	static const u16 next[13 * CLASSES] = {
		STEP(1, DIGIT), STEP(2, DIGIT), STEP(3, DASH), STEP(4, DIGIT), STEP(5, DASH), STEP(6, DIGIT), STEP(7, TEE),
		STEP(8, DIGIT), STEP(9, COLON), STEP(10, DIGIT), STEP(11, ZED), [12 * CLASSES ... 13 * CLASSES - 1] = 12 * CLASSES,
	};
	unsigned row = CLASSES;
	for (size_t i = 0; i < n; i++) row = next[row + class_of[in[i]]];
	if (HIDE(row / (12 * CLASSES))) abort();
}

static const char *rest;

static int take(const char *word) {
	size_t size = strlen(word);
	rest += strspn(rest, " \n");
	if (strncmp(rest, word, size) || (u8)rest[size] > ' ') return 0;
	rest += size;
	return 1;
}

static void need(const char *word) {
	if (!take(word)) exit(1);
}

// block reports whether it has a statement that lies in over 20 loops and 20 tests.
static int block(int loops, int tests) {
	for (int deep = 0;;) {
		int loop = take("while"), test = !loop && take("if");
		if (!loop && !test && !take("print")) return deep;
		need("x");
		deep |= (20 - loops) >> 16 & (20 - tests) >> 16;
		if (!loop && !test) continue;
		need(loop ? "do" : "then");
		deep |= block(loops + loop, tests + test);
		need(loop ? "done" : "fi");
	}
}

static size_t blocks_seed(u8 *out) { return put_text(out, "while x do print x done if x then print x fi print x\n") - out; }

// Blocks open and close with keywords, and only a valid program is run.
BARRIER(keyword_blocks, blocks_seed) {
	rest = (const char *)in;
	int deep = block(0, 0);
	need("");
	if (deep) abort();
}

static u32 hash(const char *name) {
	u32 h = 0;
	while (*name) h = (h ^ *name++) * 2654435761u, h ^= h >> 13;
	return h;
}

// elements returns how deeply one known name is nested.
static int elements(void) {
	static const char *const volatile names[] = {"table", "caption", "marquee", "section", "footer"};
	char open[16], close[16];
	int most = 0;
	for (int size = 0; sscanf(rest, " <%15[a-z]>%n", open, &size) == 1 && size; size = 0) {
		rest += size, size = 0;
		int inside = elements() + (hash(open) == hash(names[2]));
		if (sscanf(rest, " </%15[a-z]>%n", close, &size) != 1 || !size || hash(open) != hash(close)) exit(1);
		rest += size, most += (inside - most) * (inside > most);
	}
	return most;
}

static size_t tags_seed(u8 *out) { return put_text(out, "<table><footer></footer></table>\n<section></section>\n") - out; }

// Needs a name that the seed lacks, 20 deep, with every tag matched.
BARRIER(matching_tags, tags_seed) {
	rest = (const char *)in;
	if (HIDE(elements() / 20)) abort();
}
