// The parts of /proc that describe the process. The real kernel's would describe the agent's.
#include "fs.h"

static STATE struct node *self_node, *fds_node;
// The snapshot worker's protections split mappings, so runs see the list as it was at the start point.
static STATE struct bytes saved_maps;

static struct node *lasting_folder(struct node *parent, const char *name, const char *path, u8 kind) {
	struct stat st;
	if (sys(stat, path, &st)) return NULL;
	struct node *n = host_node(parent, name, path, &st);
	n->kind = kind;
	return n;
}

void proc_start(void) {
	struct node *proc = NULL;
	if (find_name(self->root, "proc", &proc) || !proc) return;
	self_node = lasting_folder(proc, "self", "/proc/self", PROC_SELF);
	if (self_node) fds_node = lasting_folder(self_node, "fd", "/proc/self/fd", PROC_FDS);
}

static struct node *text_link(struct node *folder, const char *text) {
	struct node *link = new_node(folder, S_IFLNK | 0777);
	u64 size = text_size(text);
	link->bytes = (struct bytes){allocate(size), size, 0};
	copy(link->bytes.data, text, size);
	link->stat.st_nlink = 1;
	return link;
}

static struct node *link_to(struct node *folder, struct node *target) {
	char text[PATH_MAX + sizeof " (deleted)"];
	if (target->kind == PROC_FILE) {
		const struct file_ops *ops = ((struct file *)target->target)->ops;
		char *end = put_text(text, ops->name);
		if (ops->mode & S_IFMT) put_text(put_number(put_text(end, ":["), target->stat.st_ino), "]");
	} else if (!target->parent && target->origin && *target->origin->path) { // an inherited file
		long size = sys(readlink, target->origin->path, text, PATH_MAX);
		text[failed(size) ? 0 : size] = '\0';
	} else {
		put_text(put_text(text, path_of(target)), target->stat.st_nlink ? "" : " (deleted)");
	}
	struct node *link = text_link(folder, text);
	link->kind = PROC_LINK;
	link->target = target;
	return link;
}

static void read_maps(struct bytes *out) {
	long real = sys(open, "/proc/self/maps", O_RDONLY);
	read_whole((int)real, false, out);
	sys(close, real);
}

void proc_at_start_point(void) { read_maps(&saved_maps); }

static struct node *maps_file(struct node *folder) {
	struct node *n = new_node(folder, S_IFREG | 0444);
	if (phase == STARTING) read_maps(&n->bytes);
	else n->bytes = saved_maps;
	n->stat.st_size = (long)n->bytes.size;
	return n;
}

bool find_in_proc(struct node *folder, const char *name, struct node **out) {
	long number = parse_number(name);
	char pid[16];
	if (folder->kind == PROC_FDS) {
		struct file *f = number < 0 ? NULL : find_file((int)number);
		*out = f ? link_to(folder, node_of(f)) : NULL;
		return true;
	}
	if (folder->kind == PROC && (same_text(name, "self") || same_text(name, "thread-self"))) {
		put_number(pid, self->pid);
		*out = text_link(folder, pid);
	} else if (folder->kind == PROC && number > 0 && (find_process((int)number) || find_thread((int)number))) {
		*out = self_node;
	} else if (folder->kind == PROC_SELF && same_text(name, "fd")) {
		*out = fds_node;
	} else if (folder->kind == PROC_SELF && same_text(name, "cwd")) {
		*out = link_to(folder, self->cwd);
	} else if (folder->kind == PROC_SELF && same_text(name, "maps")) {
		*out = maps_file(folder);
	}
	return *out;
}
