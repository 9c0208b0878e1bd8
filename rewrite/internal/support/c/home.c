// A library finds the files beside it by asking the loader for its own path. These
// routines make the answer for a rewritten library the path of its original.
#include "text.h"

enum { AT_PHDR = 3, AT_PHNUM = 5, PT_DYNAMIC = 2, PT_PHDR = 6, DT_DEBUG = 21, RTLD_DI_LINKMAP = 2, RTLD_DI_ORIGIN = 6 };

// The public starts of the loader's structures.
struct link_map {
	uintptr_t bias;
	char *name;
	void *dynamic;
	struct link_map *next;
};

struct r_debug {
	int version;
	struct link_map *first;
};

struct segment {
	uint32_t type, flags;
	uint64_t offset, addr, rest[4];
};

// A pair is an entry of the auxiliary vector, or of a dynamic section.
struct pair {
	uint64_t key, value;
};

static uint64_t value_of(const struct pair *pairs, uint64_t key)
{
	while (pairs->key && pairs->key != key)
		pairs++;
	return pairs->key ? pairs->value : 0;
}

// folder_length counts the bytes of path up to and with its last slash.
static long folder_length(const char *path)
{
	long length = next_string(path) - path - 1;
	while (length > 0 && path[length - 1] != '/')
		length--;
	return length;
}

// original_of returns the path that a rewritten library stands for, or 0 for any other file.
static const char *original_of(const char *copy)
{
	const char *inside = copy, *libraries = next_string(config_at(support_config.paths));
	while (*inside && !after(inside, "/.spotfuzz/")) // target.MetaDir
		inside++;
	char path[PATH_MAX];
	if (!*inside || append(path, 0, copy) == PATH_MAX)
		return 0;
	long folder = folder_length(copy);
	for (const char *library = libraries; *library; library = next_string(next_string(library))) {
		const char *rest = after(copy + folder, next_string(library));
		if (rest && !*rest)
			return library;
	}
	// It was found through the link that has its soname.
	for (const char *library = libraries; *library; library = next_string(next_string(library)))
		if (append(path, folder, next_string(library)) < PATH_MAX && same_file(path, copy))
			return library;
	return 0;
}

static struct link_map *loaded_files(int argc, char **argv)
{
	// The auxiliary vector follows the environment, which the program may have shortened by now. Its keys are no addresses.
	const uint64_t *word = (uint64_t *)argv + argc;
	while (!*word || *word >= PATH_MAX)
		word++;
	const struct segment *segments = (void *)value_of((void *)word, AT_PHDR);
	uintptr_t bias = 0, dynamic = 0;
	for (uint64_t i = 0, count = value_of((void *)word, AT_PHNUM); i < count; i++) {
		if (segments[i].type == PT_PHDR)
			bias = (uintptr_t)segments - segments[i].addr;
		if (segments[i].type == PT_DYNAMIC)
			dynamic = segments[i].addr;
	}
	const struct r_debug *debug = dynamic ? (void *)value_of((void *)(bias + dynamic), DT_DEBUG) : 0;
	return debug ? debug->first : 0;
}

// support_rename runs before a library's DT_INIT, to which glibc passes the program's arguments. It changes
// the names in the loader's own list, so that all who ask get them: by dladdr, dl_iterate_phdr or a
// link_map, and from code that was moved or not. The rewriter pads the search path so that they fit.
__attribute__((no_caller_saved_registers))
void support_rename(int argc, char **argv)
{
	for (struct link_map *file = argv ? loaded_files(argc, argv) : 0; file; file = file->next) {
		const char *original = file->name ? original_of(file->name) : 0;
		if (original && next_string(original) - original <= next_string(file->name) - file->name)
			append(file->name, 0, original);
	}
}

// Other loaders keep their names, so for those the commonest question is answered here.
long support_dladdr(long address, const char **file, long c, long d, long e, function *real)
{
	long found = real(address, (long)file, c, d, e);
	if ((int)found && *file)
		*file = original_of(*file) ?: *file;
	return found;
}

// glibc keeps a library's folder apart from its name, where no one else can reach it.
long support_dlinfo(long handle, long request, char *answer, long d, long e, function *real)
{
	long failed = real(handle, request, (long)answer, d, e);
	struct link_map *file;
	if ((int)failed || (int)request != RTLD_DI_ORIGIN || (int)real(handle, RTLD_DI_LINKMAP, (long)&file, d, e))
		return failed;
	for (const char *library = next_string(config_at(support_config.paths)); *library; library = next_string(next_string(library))) {
		const char *rest = after(file->name, library);
		long length = folder_length(library);
		for (long i = 0; rest && !*rest && i < length; i++)
			answer[i] = i + 1 < length ? library[i] : '\0';
	}
	return failed;
}
