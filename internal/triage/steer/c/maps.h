// The task's mappings.
#pragma once
#include "task.h"

// Both texts are empty where no file is mapped.
static struct mapping {
	u64 start, end, offset;
	char *path, *name;
} mappings[1 << 16];
static u32 mapping_count;
#define EACH_MAPPING(m) for (const struct mapping *m = mappings; m < mappings + mapping_count; m++)
// The task that they are of, or 0 if they may have changed.
static int mapper;

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
static void read_mapping(char *line, struct mapping *m) {
	take_number(next_word(take_number(take_number(line, "", 16, &m->start), "-", 16, &m->end) + 1), "", 16, &m->offset);
	for (m->path = line; *m->path && *m->path != '/';) m->path++;
	for (line = m->name = m->path; *line; line++)
		if (*line == '/') m->name = line + 1;
	if (!starts(m->path, "/memfd:")) return;
	// Of the files in memory, only the shim counts as one.
	m->name = starts(m->name, "memfd:libspotfuzz-") ? m->name + length("memfd:") : line;
	m->name[word_end(m->name) - m->name] = 0;
}

static void list_mappings(void) {
	static char text[8 << 20];
	if (mapper == task) return;
	char *end = text + read_proc("maps", text, sizeof text), *line = text;
	mapper = task, mapping_count = 0;
	for (char *at = text; at < end && mapping_count < COUNT(mappings); at++)
		if (*at == '\n') *at = 0, read_mapping(line, &mappings[mapping_count++]), line = at + 1;
}
