// Paths in a root, as in root.go. This machine's top folder is written as "".
#pragma once
#include "tracee.h"

enum { PATH_SIZE = 4096, ROOM = 4 * PATH_SIZE, MAX_LINKS = 40 };
enum { TYPE = 0170000, REGULAR = 0100000, LINK = 0120000 };
enum reach { NOTHING, FOLDERS, WHOLE };

static const char *root;
// It is put before each path that is looked at.
static char view[64];

static bool within(const char *path, const char *folder) { return starts(path, folder) && (!path[length(folder)] || path[length(folder)] == '/'); }

static const char *past_slashes(const char *path) {
	while (*path == '/') path++;
	return path;
}

static const char *top_of(const char *path) {
	path = past_slashes(path);
	return within(path, "proc") || within(path, "dev") || within(path, "sys") ? "" : root;
}

static enum reach walk(char *at, const char *from, const char *path, bool follow) {
	char seen[ROOM], todo[2 * PATH_SIZE], target[2 * PATH_SIZE], *end = put(at, same(from, "/") ? "" : from);
	bool is_confined = *path == '/' && same(at, root);
	for (u32 links = 0; *(path = past_slashes(path));) {
		char *folder_end = end;
		if (within(path, ".") || within(path, "..")) {
			if (path[1] == '.' && !(is_confined && same(at, root)))
				while (end > at && *--end != '/') {}
			*end = 0;
			path += 1 + (path[1] == '.');
			continue;
		}
		for (*end++ = '/'; *path && *path != '/';) *end++ = *path++;
		*end = 0;
		struct stat st = {0};
		put(put(seen, view), at);
		long error = sys(lstat, seen, &st);
		bool is_proc = same(at, "/proc"); // only the kernel can follow its links
		if (is_proc || error || (*path && (st.st_mode & TYPE) == REGULAR) || links++ > MAX_LINKS || length(path) >= PATH_SIZE) {
			put(end, path);
			return is_proc ? WHOLE : error == -ENOENT && !*past_slashes(path) ? FOLDERS : NOTHING;
		}
		if ((st.st_mode & TYPE) != LINK || (!*path && !follow)) {
			links--;
			continue;
		}
		long size = sys(readlink, seen, target, PATH_SIZE - 1);
		put(target + (failed(size) ? 0 : size), path);
		put(todo, target);
		path = todo;
		*(end = folder_end) = 0;
		is_confined |= within(at, root);
		if (*path == '/') end = put(at, within(at, root) ? top_of(path) : "");
	}
	if (!*at) put(at, "/");
	return WHOLE;
}

static void resolve(char *real, const char *folder, const char *path, bool follow) {
	char in_root[ROOM];
	enum reach reached = *path == '/' ? walk(in_root, top_of(path), path, follow) : NOTHING;
	if (reached == WHOLE || (reached == FOLDERS && starts(path, "/etc/ld.so.")) || (walk(real, *path == '/' ? "" : folder, path, follow) != WHOLE && reached == FOLDERS))
		put(real, in_root);
}
