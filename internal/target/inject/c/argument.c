// The input as an argument. Opening the input's file ends start-up, as it does in
// any program, so the executors need to know nothing of this.
#include "runtime.h"

void attach_program(long *stack);

static u64 length_of(const char *text, u64 limit) {
	u64 length = 0;
	while (length < limit && text[length]) length++;
	return length;
}

static bool is_room(const char *text) {
	for (const char *mark = ABI_ARGUMENT_MARK; *mark; mark++, text++)
		if (*text != *mark) return false;
	return true;
}

static void fill(char *room) {
	char *path = room + sizeof ABI_ARGUMENT_MARK - 1, *rest = room + ABI_MAX_ARGUMENT;
	for (char *c = path; c < rest; c++) {
		if (*c != '\n') continue;
		*c = '\0';
		break;
	}
	long fd = sys(open, path, O_RDONLY | O_CLOEXEC);
	long size = sys(read, fd, room, ABI_MAX_ARGUMENT);
	if (failed(size)) quit(127);
	sys(close, fd);
	copy(room + length_of(room, size), rest, length_of(rest, PAGE) + 1);
}

void start_program(long *stack) {
	// The room is found first, so that it costs the runs nothing.
	char **argv = (char **)stack + 1, *room = NULL;
	for (long i = 1; i < stack[0]; i++)
		for (char *at = argv[i]; *at && !room; at++)
			if (is_room(at) && length_of(at, ABI_MAX_ARGUMENT) == ABI_MAX_ARGUMENT) room = at;
	attach_program(stack);
	if (room) fill(room);
}
