// inotify. No other process changes a file during a run, so the events are the run's own.
#include <linux/inotify.h>

#include "fs.h"

enum { MAX_EVENTS = 16384 }; // the default of fs.inotify.max_queued_events

struct inbox {
	struct queue queue;
	u32 count, last_size; // of the events, and of the newest
	int last_id;
};

struct node_watch {
	struct node_watch *next;
	struct file *file;
	struct node *node;
	int id;
	u32 mask;
};

STATE struct node_watch *node_watches;
static STATE u32 last_cookie;

static u32 size_of_event(const u8 *event) { return sizeof(struct inotify_event) + ((const struct inotify_event *)event)->len; }

// As on Linux, the cookies may differ.
static bool repeats_last(const struct inbox *box, const struct inotify_event *e) {
	if (!box->count) return false;
	const struct inotify_event *last = (void *)(queue_front(&box->queue) + queue_size(&box->queue) - box->last_size);
	return last->wd == e->wd && last->mask == e->mask && last->len == e->len && (!e->len || same_text(last->name, e->name));
}

static void post(struct file *f, int id, u32 mask, u32 cookie, const char *name) {
	static union { struct inotify_event head; u8 bytes[sizeof(struct inotify_event) + NAME_MAX + 1]; } e;
	struct inbox *box = f->data;
	zero(&e, sizeof e);
	e.head = (struct inotify_event){id, mask, cookie, *name ? (text_size(name) + sizeof e.head) & -sizeof e.head : 0};
	put_text((char *)e.bytes + sizeof e.head, name);
	if (repeats_last(box, &e.head)) return;
	if (box->count == MAX_EVENTS) need_real_kernel();
	struct iovec whole = {&e, box->last_size = size_of_event(e.bytes)};
	struct io io = io_of(&whole, 1);
	queue_put(&box->queue, &io, whole.iov_len);
	box->count++;
	file_changed(f);
	signal_ready(f, POLL_IN);
}

static void remove_watch(struct node_watch **link) {
	struct node_watch *w = *link;
	*link = w->next;
	DELETE(w);
}

// tell passes an event to the watches on one node. The name is that of a file in it, or empty.
static void tell(const struct node *watched, u32 mask, u32 cookie, const char *name, bool is_unlinked) {
	for (struct node_watch **link = &node_watches, *w; (w = *link);) {
		bool is_wanted = w->node == watched && w->mask & mask & IN_ALL_EVENTS && !(is_unlinked && w->mask & IN_EXCL_UNLINK);
		if (is_wanted) post(w->file, w->id, mask, cookie, name);
		if ((is_wanted && w->mask & IN_ONESHOT) || (w->node == watched && mask == IN_DELETE_SELF)) {
			post(w->file, w->id, IN_IGNORED, 0, "");
			remove_watch(link);
		} else {
			link = &w->next;
		}
	}
}

static u32 type_of(const struct node *n) { return is_folder(n) ? IN_ISDIR : 0; }

void tell_watches(const struct node *n, u32 event) {
	bool is_unlinked = !n->stat.st_nlink && event != IN_ATTRIB;
	// The event has the name by which the file was reached, and a node keeps only one.
	bool is_nameless = n->has_other_names || !*n->name;
	for (const struct node_watch *w = node_watches; w && is_nameless && n->parent && !n->is_memfd; w = w->next)
		if (is_folder(w->node) && w->mask & event && (n->has_other_names || w->node == n->parent)) need_real_kernel();
	if (n->parent && !n->is_memfd) tell(n->parent, event | type_of(n), 0, n->name, is_unlinked);
	tell(n, event | type_of(n), 0, "", is_unlinked);
}

void notify_name(const struct place *p, const struct node *n, u32 event) {
	last_cookie += event == IN_MOVED_FROM;
	tell(p->folder, event | type_of(n), event & IN_MOVE ? last_cookie : 0, p->name, false);
}

void notify_self(const struct node *n, u32 event) { tell(n, event == IN_ATTRIB ? event | type_of(n) : event, 0, "", false); }

void notify_if_gone(const struct node *n) {
	if (!node_watches || n->stat.st_nlink) return;
	EACH_PROCESS(p)
		if (p->cwd == n && !p->is_zombie) return;
	EACH_FILE(f)
		if (f->node == n) return;
	notify_self(n, IN_DELETE_SELF);
}

static long read_inbox(struct file *f, struct io *io) {
	struct inbox *box = f->data;
	long done = 0;
	if (!box->count) return -EAGAIN;
	for (u32 size; box->count && (size = size_of_event(queue_front(&box->queue))) <= io->left; box->count--) {
		done += (long)io_give(io, queue_front(&box->queue), size);
		queue_drop(&box->queue, size);
	}
	return done ?: -EINVAL;
}

static long unread_in_inbox(struct file *f) { return (long)queue_size(&((struct inbox *)f->data)->queue); }
static u32 poll_inbox(struct file *f) { return unread_in_inbox(f) ? READABLE : 0; }

static void close_inbox(struct file *f) {
	struct inbox *box = f->data;
	for (struct node_watch **link = &node_watches; *link;) {
		if ((*link)->file == f) remove_watch(link);
		else link = &(*link)->next;
	}
	bytes_free(&box->queue.bytes);
	DELETE(box);
}

const struct file_ops inotify_ops = {
	.read = read_inbox, .poll = poll_inbox, .unread = unread_in_inbox, .close = close_inbox, .mode = ANONYMOUS_MODE, .name = "anon_inode:inotify",
};

long sys_inotify_init1(int flags) {
	if (flags & ~(IN_CLOEXEC | IN_NONBLOCK)) return -EINVAL;
	struct file *f = new_file(&inotify_ops, O_RDONLY | flags);
	f->data = NEW(struct inbox);
	return add_fd(f, 0, flags & IN_CLOEXEC);
}

long sys_inotify_init(void) { return sys_inotify_init1(0); }

long sys_inotify_add_watch(int fd, const char *path, u32 mask) {
	const u32 known = IN_ALL_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK | IN_MASK_ADD | IN_MASK_CREATE | IN_ISDIR | IN_ONESHOT;
	if (!mask || mask & ~known) return -EINVAL;
	struct file *f = file_of(fd);
	if (f->ops != &inotify_ops || (mask & IN_MASK_ADD && mask & IN_MASK_CREATE)) return -EINVAL;
	struct node *n = node_at(AT_FDCWD, path, mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0);
	if (mask & IN_ONLYDIR && !is_folder(n)) return -ENOTDIR;
	if (!may(n, MAY_READ)) return -EACCES;
	if (n->kind == REAL) need_real_kernel();
	struct node_watch **link = &node_watches;
	while (*link && ((*link)->file != f || (*link)->node != n)) link = &(*link)->next;
	if (*link && mask & IN_MASK_CREATE) return -EEXIST;
	if (!*link) *(*link = NEW(struct node_watch)) = (struct node_watch){NULL, f, n, ++((struct inbox *)f->data)->last_id, 0};
	(*link)->mask = mask | (mask & IN_MASK_ADD ? (*link)->mask : 0);
	return (*link)->id;
}

long sys_inotify_rm_watch(int fd, int id) {
	struct file *f = file_of(fd);
	struct node_watch **link = &node_watches;
	while (*link && ((*link)->file != f || (*link)->id != id)) link = &(*link)->next;
	if (!*link) return -EINVAL;
	post(f, id, IN_IGNORED, 0, "");
	remove_watch(link);
	return 0;
}
