#include "random.h"

#include <stdarg.h>

enum { MAX_CHOICES = 256 };

static uint64_t state;
static int passed, chosen; // of the present step's MAYBEs
static char described[100];
static int to_parent; // in a process of draw_apart's

struct step {
	long value;
	const char *file;
	int line, error;
	char text[200];
};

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

static void keep(const struct step *step) {
	static struct step steps[MAX_RECORDS];
	static int count;
	struct step *kept = &steps[count++ % MAX_RECORDS];
	*kept = *step, errno = step->error;
	record(kept->value, kept->file, kept->line, kept->text);
}

void record_step(long value, const char *file, int line, const char *call) {
	static int count;
	struct step step = {value, file, line, errno};
	snprintf(step.text, sizeof step.text, "step %d: %.70s with %s", count++, call, described);
	to_parent ? (void)write(to_parent, &step, sizeof step) : keep(&step);
}

void draw_apart(int rounds, int steps, void (*step)(void)) {
	for (int ends[2]; rounds--; state = ~state, below(1)) {
		pipe(ends);
		pid_t child = CHILD(to_parent = ends[1], draw(steps, step));
		close(ends[1]);
		for (struct step done; read(ends[0], &done, sizeof done) > 0;) keep(&done);
		close(ends[0]), R(status_of(child));
	}
}
