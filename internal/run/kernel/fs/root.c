// The fixed points of the file system: its root, the working folder, the input and the real folders.
#include "fs.h"

struct node *input_node, *scratch_node;

static struct node *node_of_path(const char *path) {
	struct place p;
	return walk(AT_FDCWD, path, FOLLOW, &p) ? NULL : p.node;
}

// A working folder that has been removed, or whose parents are closed to us, has no path.
static struct node *working_folder(void) {
	char path[PATH_MAX];
	struct stat st;
	struct node *n = sys(getcwd, path, sizeof path) > 0 ? node_of_path(path) : NULL;
	return n || sys(stat, "/proc/self/cwd", &st) ? n : host_node(self->root, "", "/proc/self/cwd", &st);
}

bool files_start(void) {
	struct stat st;
	if (sys(stat, "/", &st)) return false;
	// The program's limit on the size of files is kept by counting, and must not bind the overlay's memfds.
	struct rlimit size = {self->limits[RLIMIT_FSIZE].rlim_max, self->limits[RLIMIT_FSIZE].rlim_max};
	sys(setrlimit, RLIMIT_FSIZE, &size);
	origins_start();
	self->root = self->cwd = host_node(NULL, "", "", &st);
	proc_start();
	self->cwd = working_folder() ?: self->root;
	input_node = node_of_path((char *)shared->input_path);
	scratch_node = node_of_path((char *)shared->scratch_path);
	if (*shared->sysroot) sysroot_node = node_of_path((char *)shared->sysroot);
	if (!input_node || !inputs_start()) return false;
	for (const char *path = (char *)shared->real_folders; *path; path += text_size(path) + 1) {
		struct node *n = node_of_path(path);
		if (n && n != input_node) n->kind = REAL;
	}
	// Folders that were looked up on the way may lie in a real one.
	mark_real_folders();
	set_input_files();
	return true;
}
