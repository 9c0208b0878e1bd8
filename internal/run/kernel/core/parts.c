// The parts of a run's input, as package input writes them: the records of the extra ones, and then the main ones.
#include "core.h"

struct input input, extras;

void take_input(u32 index) {
	const u8 *start = shared->inputs + shared->batch[index].offset;
	extras = (struct input){start, shared->extras_size[index]};
	input = (struct input){start + extras.size, shared->batch[index].size - extras.size};
}

bool next_extra(const char *kind, struct extra *out) {
	while (out->end < extras.size) {
		const char *its_kind = (const char *)extras.data + out->end;
		out->name = its_kind + text_size(its_kind) + 1;
		const u8 *length = (const u8 *)out->name + text_size(out->name) + 1;
		out->size = *(const u32 *)length, out->data = length + sizeof(u32);
		out->end = (u64)(out->data - extras.data) + out->size;
		if (same_text(its_kind, kind)) return true;
	}
	return false;
}

static u64 start_of(const char *kind) {
	struct extra first = {0};
	return next_extra(kind, &first) ? (u64)((const u8 *)first.name - extras.data) - text_size(kind) - 1 : extras.size;
}

u64 settings_size(void) { return min(start_of("order"), start_of("file")); }
