// Which file each piece of code comes from.
#include "plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct abi_emulator_place own_place;
struct abi_emulator_place *place = &own_place;

// The option lists how the runtime libraries' names start, each followed by a space.
static bool is_runtime(const char *path) {
	const char *name = strrchr(path, '/');
	for (const char *prefix = option("RUNTIME"), *end; name && (end = strchr(prefix, ' ')); prefix = end + 1)
		if (strncmp(name + 1, prefix, end - prefix) == 0)
			return true;
	return false;
}

static void read_region(struct abi_emulator_region *r, uintptr_t host) {
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	bool found = false;
	for (size_t room = 0; !found && maps && getline(&line, &room, maps) > 0;) {
		*r->path = 0;
		found = sscanf(line, "%lx-%lx %*s %lx %*s %*s %479[^\n]", &r->start, &r->end, &r->offset, r->path) >= 3 &&
		        r->start <= host && host < r->end;
	}
	if (!found)
		*r = (struct abi_emulator_region){.start = host, .end = host + 1};
	r->counted = !is_runtime((char *)r->path);
	free(line);
	if (maps)
		fclose(maps);
}

const struct abi_emulator_region *region_at(uintptr_t host) {
	enum { ROOM = sizeof place->regions / sizeof *place->regions };
	for (size_t i = 0; i < place->count && i < ROOM; i++)
		if (place->regions[i].start <= host && host < place->regions[i].end)
			return &place->regions[i];
	struct abi_emulator_region *r = &place->regions[place->count++ % ROOM];
	read_region(r, host);
	return r;
}
