// The markers. Each look-up makes one afresh, so they need no place in a folder, which may be read-only.
#include "sinks.h"

const char marker_file[] = ABI_MARKER_FILE, marker_command[] = ABI_MARKER_COMMAND;
static const char marker_box[] = ABI_MARKER_BOX;

void touch_marker(u32 touch) {
	shared->sinks.touched = touch;
	end_run(0);
}

static bool leads_to(struct node *top, const char *path, const struct node *folder) {
	struct node *cwd = self->cwd;
	struct place p;
	u64 listed = shared->sinks.size;
	self->cwd = top;
	bool leads = top && !walk(AT_FDCWD, path, FOLLOW, &p) && p.node == folder;
	self->cwd = cwd;
	shared->sinks.size = listed;
	return leads;
}

// The process's own may be a chroot's, which has no marker.
static struct node *machines_root(void) {
	struct node *n = self->root;
	while (n->parent) n = n->parent;
	return n;
}

static bool holds_files(struct node *top, const struct node *folder) {
	return leads_to(top, ABI_MARKER_FOLDER, folder) || leads_to(top, ABI_OTHER_MARKER_FOLDER, folder);
}

static bool is_marker_folder(const struct node *folder) { return holds_files(machines_root(), folder) || holds_files(sysroot_node, folder); }

static bool is_command_folder(const struct node *folder) {
	return leads_to(machines_root(), ABI_COMMAND_FOLDER, folder) || leads_to(machines_root(), ABI_OTHER_COMMAND_FOLDER, folder);
}

static struct node *new_marker(struct node *folder, const char *name, u32 mode) {
	struct node *n = new_node(folder, S_IFREG | mode);
	n->name = name;
	n->stat.st_ino = (u64)name; // a program may check that it has opened the file which it has looked at
	n->stat.st_nlink = 1;
	n->stat.st_size = sizeof ABI_MARKER_TEXT - 1;
	n->bytes = (struct bytes){(u8 *)ABI_MARKER_TEXT, n->stat.st_size, 0};
	return n;
}

static struct node *new_box(struct node *folder) {
	struct node *n = new_node(folder, S_IFDIR | 0777);
	n->name = marker_box;
	n->stat.st_nlink = 2;
	return n;
}

static bool names_file(const struct node *folder, const char *name) {
	return folder->name == marker_box || (starts_with(name, marker_file) && is_marker_folder(folder));
}

// Firmware makes its /tmp or /var/tmp as it boots, so an unpacked root may lack it.
static struct node *supply_folder(struct node *parent) {
	if (!sysroot_node || is_read_only(parent) || (parent != sysroot_node && !leads_to(sysroot_node, "var", parent))) return NULL;
	struct node *n = new_node(parent, S_IFDIR | S_ISVTX | 0777);
	n->stat.st_nlink = 2;
	set_name(parent, ABI_MARKER_FOLDER, n);
	return n;
}

struct node *find_marker(struct node *folder, const char *name) {
	if (names_file(folder, name)) return new_marker(folder, marker_file, 0666);
	if (same_text(name, marker_box) && is_marker_folder(folder)) return new_box(folder);
	if (same_text(name, marker_command) && is_command_folder(folder)) return new_marker(folder, marker_command, 0755);
	return same_text(name, ABI_MARKER_FOLDER) ? supply_folder(folder) : NULL;
}

void watch_name(const struct place *p) {
	if (names_file(p->folder, p->name) || (starts_with(p->name, ABI_MARKER_NEW) && is_marker_folder(p->folder))) touch_marker(ABI_MARKER_WRITTEN);
}
