// Another program cannot see the overlay. So before one is executed, the input and
// the scratch folder, which is TMPDIR, are written to disk and become real.
// The executor empties the folder again after the run.
#include "fs.h"

static void export_node(struct node *n, const char *path);

static void export_folder(struct node *folder) {
	for (const struct name *name = folder->names; name; name = name->next_in_folder) {
		const char *path = host_path(folder, name->text);
		char *kept = allocate(text_size(path) + 1);
		put_text(kept, path);
		if (name->node) export_node(name->node, kept);
		else sys(unlink, kept);
	}
	change(folder);
	folder->names = NULL;
	folder->kind = REAL;
}

static void export_node(struct node *n, const char *path) {
	u32 mode = n->stat.st_mode & 07777;
	change(n);
	if (!n->origin) {
		n->origin = NEW(struct origin);
		n->origin->path = path;
	}
	if (is_folder(n)) {
		sys(mkdir, path, mode);
		export_folder(n);
	} else if (is_link(n)) {
		char target[PATH_MAX] = {0};
		struct bytes text = link_target(n);
		copy(target, text.data, text.size);
		sys(symlink, target, path);
	} else if (is_regular(n) && !n->real) {
		long real = own_real(sys(open, path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
		if (failed(real) || copy_contents(n, (int)real)) return;
		n->real = (int)real;
		n->kind = REAL;
	}
}

void export_scratch(void) {
	if (!scratch_node || scratch_node->kind == REAL) return;
	shared->notes.littered = true;
	if (input_node->stat.st_nlink && !find_changed(input_node->parent, input_node->name)) export_node(input_node, input_node->origin->path);
	export_folder(scratch_node);
}
