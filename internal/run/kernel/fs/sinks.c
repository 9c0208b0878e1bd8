// Lists the paths that a run uses, and the commands that it executes.
#include "sinks.h"

static void list(u8 kind, const char *text, u64 size) {
	u64 at = shared->sinks.size;
	if (at > sizeof shared->sinks.text || size + 2 > sizeof shared->sinks.text - at) return;
	shared->sinks.text[at] = kind;
	copy(shared->sinks.text + at + 1, text, size);
	shared->sinks.text[at + 1 + size] = '\0';
	shared->sinks.size = at + size + 2;
}

void list_path(const char *path, u64 size) { list(ABI_SINK_PATH, path, size); }

static bool is_script(struct node *file) {
	char head[sizeof "#!"] = "";
	struct iovec part = {head, sizeof head - 1};
	struct io io = io_of(&part, 1);
	return is_regular(file) && read_node(file, &io, 0) > 0 && same_text(head, "#!");
}

void watch_command(struct node *file, const char *path, struct bytes arguments) {
	if (file->name == marker_command) touch_marker(ABI_MARKER_RAN);
	list(is_script(file) ? ABI_SINK_SCRIPT : ABI_SINK_PROGRAM, path, text_size(path));
	EACH_TEXT(text, arguments) list(ABI_SINK_ARGUMENT, text, text_size(text));
}
