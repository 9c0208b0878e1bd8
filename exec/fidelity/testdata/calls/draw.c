#include "random.h"

#include <stdarg.h>

enum { MAX_CHOICES = 256 };

static uint64_t state;
static int passed, chosen; // of the present step's MAYBEs
static char described[100];

void seed(const char *group) { state = (uint64_t)atoi(getenv("SEED") ?: "0") << 32 | hash(group, strlen(group)); }

unsigned below(unsigned limit) {
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

int is_drawn(void) { return passed++ == chosen; }

void draw(int steps, void (*step)(void)) {
	passed = 0, chosen = -1, step(); // only to count them
	int choices = passed, deck[MAX_CHOICES];
	if (choices > MAX_CHOICES) abort();
	for (int i = 0; i < choices; i++) deck[i] = i;
	for (int i = 0; i < steps; i++) {
		int top = i % choices, other = top + below(choices - top);
		chosen = deck[other], deck[other] = deck[top], deck[top] = chosen;
		passed = 0, step();
	}
}

void operands(const char *format, ...) {
	va_list list;
	va_start(list, format);
	vsnprintf(described, sizeof described, format, list);
	va_end(list);
}

void record_step(long value, const char *file, int line, const char *call) {
	static char texts[MAX_RECORDS][200];
	static int count;
	int error = errno;
	char *text = texts[count % MAX_RECORDS];
	snprintf(text, sizeof *texts, "step %d: %.70s with %s", count++, call, described);
	errno = error;
	record(value, file, line, text);
}
