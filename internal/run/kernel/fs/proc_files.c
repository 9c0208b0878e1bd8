// The files of /proc whose text is made when they are read from their start.
#include <linux/fs.h>
#include <linux/time.h>

#include "../ipc/ipc.h"
#include "../mem/mem.h"
#include "proc.h"

// A PROC_TEXT node's target. Only the real kernel can open one that has no describe.
struct text {
	void (*describe)(struct bytes *out, const struct subject *s);
	int id, fd;
};

static void describe_name(struct bytes *out, const struct subject *s) { say(out, "%s\n", name_of(s)); }

// The list has the youngest first.
static void add_children(struct bytes *out, const struct subject *s, const struct process *p) {
	if (p->next) add_children(out, s, p->next);
	if (p->parent == s->process && p->parent_thread == s->id) say(out, "%d ", (long)p->pid);
}

static void describe_children(struct bytes *out, const struct subject *s) { add_children(out, s, processes); }

static void add_from_image(struct bytes *out, const struct subject *s, struct bytes text) {
	if (!s->process->is_zombie) say(out, "%S", text.data, text.size);
}

static void describe_arguments(struct bytes *out, const struct subject *s) { add_from_image(out, s, s->process->image.arguments); }
static void describe_environment(struct bytes *out, const struct subject *s) { add_from_image(out, s, s->process->image.environment); }
static void describe_auxiliary(struct bytes *out, const struct subject *s) { add_from_image(out, s, s->process->image.auxiliary); }

static void describe_in_detail(struct bytes *out, const struct subject *s) {
	if (is_space_saved || s->process->space != this_space) need_real_kernel();
	add_real_text(out, "/proc/self/smaps");
}

static void describe_descriptor(struct bytes *out, const struct subject *s) {
	const struct descriptor *d = (u32)s->fd < s->process->fd_room ? &s->process->fds[s->fd] : NULL;
	if (!d || !d->file) fail_call(-ENOENT);
	const struct node *n = node_of(d->file);
	if (!(n->stat.st_mode & S_IFMT) && !pid_in(d->file)) need_real_kernel(); // each kind has lines of its own
	say(out, "pos:\t%d\nflags:\t0%o\nmnt_id:\t0\nino:\t%u\n", d->file->position, (long)(d->file->flags | (d->close_on_exec ? O_CLOEXEC : 0)), n->stat.st_ino);
	if (pid_in(d->file)) say(out, "Pid:\t%d\n", find_process(pid_in(d->file)) ? (long)pid_in(d->file) : -1l);
}

static void describe_uptime(struct bytes *out, const struct subject *) {
	u64 hundredths = read_clock(CLOCK_BOOTTIME) / (SECOND / 100);
	say(out, "%u.%2u %u.00\n", hundredths / 100, hundredths % 100, hundredths / 200);
}

static struct node *text_node(struct node *folder, u32 mode, struct text text) {
	struct node *n = new_node(folder, mode);
	n->kind = PROC_TEXT;
	n->stat.st_nlink = 1;
	n->target = NEW(struct text);
	*(struct text *)n->target = text;
	return n;
}

struct node *real_only(struct node *folder, u32 mode) { return text_node(folder, mode, (struct text){0}); }
struct node *descriptor_file(struct node *folder, int id, int fd) { return text_node(folder, S_IFREG | 0444, (struct text){describe_descriptor, id, fd}); }

struct named_text {
	const char *name;
	u32 mode;
	void (*describe)(struct bytes *, const struct subject *);
};

static struct node *find_text(struct node *folder, const char *name, int id, const struct named_text *files) {
	while (files->name && !same_text(name, files->name)) files++;
	return files->name ? text_node(folder, S_IFREG | files->mode, (struct text){files->describe, id, 0}) : NULL;
}

struct node *system_file(struct node *folder, const char *name) {
	static const struct named_text top[] = {{"uptime", 0444, describe_uptime}, {0}};
	static const struct named_text ipc[] = {{"shm", 0444, list_segments}, {"sem", 0444, list_sets}, {"msg", 0444, list_mailboxes}, {0}};
	return find_text(folder, name, self->pid, folder->kind == PROC_IPC ? ipc : top);
}

struct node *process_file(struct node *folder, const char *name, int id) {
	static const struct named_text files[] = {
		{"stat", 0444, describe_stat}, {"statm", 0444, describe_statm}, {"status", 0444, describe_status}, {"limits", 0444, describe_limits},
		{"maps", 0444, describe_maps}, {"smaps", 0444, describe_in_detail}, {"comm", 0644, describe_name}, {"children", 0444, describe_children},
		{"cmdline", 0444, describe_arguments}, {"environ", 0400, describe_environment}, {"auxv", 0400, describe_auxiliary},
		{"mem", 0600, NULL}, {"pagemap", 0400, NULL}, {"numa_maps", 0444, NULL}, {"smaps_rollup", 0444, NULL}, {"syscall", 0400, NULL},
		{"wchan", 0444, NULL}, {"timers", 0444, NULL}, {"timerslack_ns", 0666, NULL}, {"personality", 0400, NULL}, {0},
	};
	if (same_text(name, "map_files")) need_real_kernel();
	return find_text(folder, name, id, files);
}

static struct subject subject_of(const struct text *text) {
	struct subject s = {find_owner(text->id), find_thread(text->id), text->id, text->fd};
	if (!s.process) fail_call(-ESRCH);
	return s;
}

// The file's data is its text.
static long read_text(struct file *f, struct io *io) {
	const struct text *text = f->node->target;
	struct bytes *made = f->data;
	if (!*io->position || !made->size) {
		struct subject s = subject_of(text);
		struct bytes fresh = {0}; // the call may start again half way
		text->describe(&fresh, &s);
		bytes_free(made);
		*made = fresh;
	}
	u64 skipped = min(*io->position, made->size);
	long size = (long)io_give(io, made->data + skipped, made->size - skipped);
	*io->position += size;
	return size;
}

static long write_text(struct file *f, struct io *io) {
	const struct text *text = f->node->target;
	struct subject s = subject_of(text);
	char name[sizeof current->name] = {0};
	long size = (long)io->left;
	if (text->describe != describe_name || s.process != self) return -EINVAL;
	io_take(io, name, sizeof name - 1);
	if (s.thread) set_thread_name(s.thread, name, sizeof name);
	return size;
}

static long seek_text(struct file *f, long offset, int whence) {
	if (whence == SEEK_CUR) offset += f->position;
	if (offset < 0 || whence > SEEK_CUR) return -EINVAL;
	return f->position = offset;
}

static long control_text(struct file *, u32 request, void *) {
	enum { PROCFS_IOCTL_MAGIC = 'f' };
	if ((request >> 8 & 0xff) == PROCFS_IOCTL_MAGIC) need_real_kernel();
	return -ENOTTY;
}

static void close_text(struct file *f) {
	bytes_free(f->data);
	DELETE((struct bytes *)f->data);
}

static const struct file_ops text_ops = {.read = read_text, .write = write_text, .seek = seek_text, .ioctl = control_text, .close = close_text};

long open_in_proc(struct node *n, int flags) {
	if (!((struct text *)n->target)->describe) need_real_kernel();
	long fd = open_file(n, &text_ops, flags);
	find_file((int)fd)->data = NEW(struct bytes);
	return fd;
}
