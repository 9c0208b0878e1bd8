// The parts of /proc that describe the process. The real kernel's would describe the agent's.
#include "fs.h"

static STATE struct node *self_node, *fds_node, *tasks_node;

// Runs see these files as they were at the start point. Later they would differ from
// run to run, and the snapshot worker's protections split mappings.
enum { MAPS, STATUS, STAT, STATM, TEXTS };
static const char text_names[TEXTS][8] = {"maps", "status", "stat", "statm"};
static STATE struct bytes saved_texts[TEXTS];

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
	if (!self_node) return;
	fds_node = lasting_folder(self_node, "fd", "/proc/self/fd", PROC_FDS);
	tasks_node = lasting_folder(self_node, "task", "/proc/self/task", PROC_TASKS);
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

static void read_text(int which, struct bytes *out) {
	char path[32];
	put_text(put_text(path, "/proc/self/"), text_names[which]);
	long real = sys(open, path, O_RDONLY);
	read_whole((int)real, false, out);
	sys(close, real);
}

void proc_at_start_point(void) {
	for (int which = 0; which < TEXTS; which++) read_text(which, &saved_texts[which]);
}

// set_number replaces the digits after the first label in a text.
static void set_number(struct bytes *text, const char *label, u64 number) {
	struct bytes changed = {0};
	u64 start = 0, size = text_size(label);
	while (start + size < text->size && !starts_with((char *)text->data + start, label)) start++;
	if (start + size >= text->size || !bytes_reserve(&changed, text->size + sizeof "4294967295")) return;
	u64 end = start += size;
	while (end < text->size && text->data[end] >= '0' && text->data[end] <= '9') end++;
	copy(changed.data, text->data, start);
	u8 *rest = (u8 *)put_number((char *)changed.data + start, number);
	copy(rest, text->data + end, text->size - end);
	changed.size = rest - changed.data + text->size - end;
	bytes_free(text);
	*text = changed;
}

static struct node *text_file(struct node *folder, int which) {
	struct node *n = new_node(folder, S_IFREG | 0444);
	if (phase == STARTING) read_text(which, &n->bytes);
	else n->bytes = (struct bytes){saved_texts[which].data, saved_texts[which].size, 0};
	if (which == STAT) set_number(&n->bytes, "", self->pid);
	if (which == STATUS) {
		set_number(&n->bytes, "\nTgid:\t", self->pid);
		set_number(&n->bytes, "\nPid:\t", self->pid);
		set_number(&n->bytes, "\nThreads:\t", self->thread_count);
	}
	n->stat.st_size = (long)n->bytes.size;
	return n;
}

static struct node *find_in_self(const char *name) {
	if (same_text(name, "fd")) return fds_node;
	if (same_text(name, "task")) return tasks_node;
	if (same_text(name, "exe")) return link_to(self_node, self->image.file);
	if (same_text(name, "cwd")) return link_to(self_node, self->cwd);
	for (int which = 0; which < TEXTS; which++)
		if (same_text(name, text_names[which])) return text_file(self_node, which);
	return NULL;
}

bool find_in_proc(struct node *folder, const char *name, struct node **out) {
	long number = parse_number(name);
	char pid[16];
	if (folder->kind == PROC_FDS) {
		struct file *f = number < 0 ? NULL : find_file((int)number);
		*out = f ? link_to(folder, node_of(f)) : NULL;
		return true;
	}
	if (folder->kind == PROC_TASKS) { // a thread's folder is much like its process's
		*out = number > 0 && find_thread((int)number) ? self_node : NULL;
		return true;
	}
	if (folder->kind == PROC && (same_text(name, "self") || same_text(name, "thread-self"))) {
		put_number(pid, self->pid);
		*out = text_link(folder, pid);
	} else if (folder->kind == PROC && number > 0 && (find_process((int)number) || find_thread((int)number))) {
		*out = self_node;
	} else if (folder->kind == PROC_SELF) {
		*out = find_in_self(name);
	}
	return *out;
}
