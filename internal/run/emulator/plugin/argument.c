// The input as an argument. QEMU does not say where the guest's stack is, so the
// room is looked for in all memory. QEMU's own copies of it may be filled too.
#include "plugin.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COPIES = 8, MARK_SIZE = sizeof ABI_ARGUMENT_MARK - 1 };
static char *rooms[MAX_COPIES];
static size_t room_count;
static char input_path[PATH_MAX];

static void search(char *start, char *end) {
	for (char *room; room_count < MAX_COPIES && (room = memmem(start, end - start, ABI_ARGUMENT_MARK, MARK_SIZE)); start = room + 1)
		if (end - room > ABI_MAX_ARGUMENT && strnlen(room, ABI_MAX_ARGUMENT) == ABI_MAX_ARGUMENT && room[ABI_MAX_ARGUMENT - 1] == ABI_ARGUMENT_PAD)
			rooms[room_count++] = room;
}

void argument_find(void) {
	FILE *maps = *option("ARGUMENT") ? fopen("/proc/self/maps", "re") : NULL;
	if (!maps)
		return;
	char *line = NULL, modes[5];
	uintptr_t start, end, inode;
	for (size_t size = 0; getline(&line, &size, maps) > 0;)
		if (sscanf(line, "%lx-%lx %4s %*s %*s %lu", &start, &end, modes, &inode) == 4 && !inode && strcmp(modes, "rw-p") == 0)
			search((char *)start, (char *)end);
	free(line);
	fclose(maps);
	if (!room_count)
		_exit(1);
	memcpy(input_path, rooms[0] + MARK_SIZE, strcspn(rooms[0] + MARK_SIZE, "\n") % PATH_MAX);
}

void argument_fill(void) {
	int fd = room_count ? open(input_path, O_RDONLY | O_CLOEXEC) : -1;
	for (size_t i = 0; i < room_count; i++) {
		char *room = rooms[i], *rest = room + ABI_MAX_ARGUMENT;
		ssize_t size = pread(fd, room, ABI_MAX_ARGUMENT, 0);
		memmove(room + strnlen(room, size < 0 ? 0 : size), rest, strlen(rest) + 1);
	}
	if (fd >= 0)
		close(fd);
}
