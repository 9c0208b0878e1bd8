// The folders and links of /proc that describe processes. Each is made when it is looked up.
#include "../image/image.h"
#include "proc.h"

// The host's /proc/self, which has the files that are the same for every process.
static STATE struct node *real_self;
static STATE int real_parent;

void proc_start(void) {
	struct node *proc = NULL;
	struct stat st;
	real_parent = (int)sys(getppid);
	if (!find_name(self->root, "proc", &proc) && proc && !sys(stat, "/proc/self", &st)) real_self = host_node(proc, "self", "/proc/self", &st);
}

static int id_of(const struct node *folder) { return (int)(u64)folder->target; }

static struct node *new_folder(struct node *parent, const char *name, u8 kind, int id) {
	struct node *n = NEW(struct node);
	char *kept = allocate(text_size(name) + 1);
	put_text(kept, name);
	*n = (struct node){.stat = real_self->stat, .kind = kind, .parent = parent, .name = kept, .origin = real_self->origin, .target = (void *)(u64)id};
	n->stat.st_ino = (u64)id << 8 | kind;
	n->stat.st_uid = find_owner(id)->credentials.user[EFFECTIVE_ID];
	n->stat.st_gid = find_owner(id)->credentials.group[EFFECTIVE_ID];
	// Programs count their threads by this.
	if (kind == PROC_TASKS) n->stat.st_nlink = 2 + max(find_owner(id)->thread_count, 1);
	return n;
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

static struct node *find_namespace(struct node *folder, const char *name) {
	char path[NAME_MAX + sizeof "/proc/self/ns/"], text[64];
	put_text(put_text(path, "/proc/self/ns/"), name);
	long size = sys(readlink, path, text, sizeof text - 1);
	if (failed(size)) return NULL;
	text[size] = '\0';
	struct node *link = text_link(folder, text), *target = real_only(folder, S_IFREG | 0444);
	sys(stat, path, &target->stat);
	link->kind = PROC_LINK;
	link->target = target;
	return link;
}

static struct node *find_in_process(struct node *folder, const char *name, const struct process *p) {
	static const struct { char name[8]; u8 kind; } folders[] = {{"fd", PROC_FDS}, {"fdinfo", PROC_FD_TEXTS}, {"task", PROC_TASKS}, {"ns", PROC_NAMESPACES}};
	for (u32 i = 0; i < COUNT(folders); i++)
		if (same_text(name, folders[i].name)) return new_folder(folder, name, folders[i].kind, id_of(folder));
	if (same_text(name, "cwd")) return link_to(folder, p->cwd);
	if (same_text(name, "root")) return link_to(folder, p->root);
	if (same_text(name, "exe")) return link_to(folder, shown_program(p->image.file));
	struct node *n = process_file(folder, name, id_of(folder));
	if (!n) find_on_host(real_self, name, &n);
	return n;
}

// Of the host's processes, a run sees only init and its own parent.
static bool find_at_top(struct node *folder, const char *name, struct node **out) {
	char text[32];
	long id = parse_number(name);
	if (same_text(name, "self") || same_text(name, "thread-self")) {
		char *end = put_number(text, self->pid);
		if (*name == 't') put_number(put_text(end, "/task/"), current->tid);
		*out = text_link(folder, text);
	} else if (id > 0 && find_owner((int)id)) {
		*out = new_folder(folder, name, PROC_PROCESS, (int)id);
	} else if (id > 0 && is_outside((int)id)) {
		put_number(text, id == first_parent ? real_parent : id);
		find_on_host(folder, text, out);
	} else if (same_text(name, "sysvipc")) {
		*out = new_folder(folder, name, PROC_IPC, self->pid);
	} else if (id < 0) {
		*out = system_file(folder, name);
	}
	return *out || id >= 0;
}

bool find_in_proc(struct node *folder, const char *name, struct node **out) {
	if (folder->kind == PROC) return real_self && find_at_top(folder, name, out);
	const struct process *p = find_owner(id_of(folder));
	long number = parse_number(name);
	struct file *f = p && (u64)number < p->fd_room ? p->fds[number].file : NULL;
	switch (p ? folder->kind : PLAIN) {
	case PROC_PROCESS: *out = find_in_process(folder, name, p); break;
	case PROC_FDS: *out = f ? link_to(folder, node_of(f)) : NULL; break;
	case PROC_FD_TEXTS: *out = f ? descriptor_file(folder, p->pid, (int)number) : NULL; break;
	case PROC_TASKS: *out = number > 0 && find_owner((int)number) == p ? new_folder(folder, name, PROC_PROCESS, (int)number) : NULL; break;
	case PROC_IPC: *out = system_file(folder, name); break;
	case PROC_NAMESPACES: *out = find_namespace(folder, name); break;
	default: *out = NULL;
	}
	return true;
}

static void add_number(struct bytes *list, long number, u32 mode) {
	char name[16];
	put_number(name, number);
	add_to_listing(list, name, number + 1, mode);
}

// The list has the youngest first.
static void add_processes(struct bytes *list, const struct process *p) {
	if (p->next) add_processes(list, p->next);
	add_number(list, p->pid, S_IFDIR);
}

bool list_in_proc(const struct node *folder, struct bytes *list) {
	if (folder->kind == PROC) return add_processes(list, processes), false;
	const struct process *p = find_owner(id_of(folder));
	if (!p) fail_call(-ENOENT);
	if (folder->kind == PROC_NAMESPACES || folder->kind == PROC_IPC) need_real_kernel();
	for (u32 fd = 0; fd < p->fd_room && (folder->kind == PROC_FDS || folder->kind == PROC_FD_TEXTS); fd++)
		if (p->fds[fd].file) add_number(list, fd, folder->kind == PROC_FDS ? S_IFLNK : S_IFREG);
	EACH_THREAD(t)
		if (folder->kind == PROC_TASKS && t->process == p) add_number(list, t->tid, S_IFDIR);
	return folder->kind != PROC_PROCESS;
}
