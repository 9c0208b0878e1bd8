// Looks for command injection and path traversal, in the runs that the executor asks this of. They list what an input could
// steer, and find markers where no input should lead. No other run has a marker, or pays more than the test of a flag.
#pragma once
#include "fs.h"

#pragma GCC visibility push(hidden)

static inline bool watches_sinks(void) { return shared->sinks.wanted && phase != STARTING; }

// sinks.c

void list_path(const char *path, u64 size);
// watch_command comes before a file is executed. Each of the arguments ends in a NUL.
void watch_command(struct node *file, const char *path, struct bytes arguments);

// markers.c

extern const char marker_file[], marker_command[];
// find_marker stands in for a name that a folder lacks. It returns NULL for any but a marker's.
struct node *find_marker(struct node *folder, const char *name);
// watch_name comes before a name is made or removed.
void watch_name(const struct place *p);
NORETURN void touch_marker(u32 touch);

#pragma GCC visibility pop
