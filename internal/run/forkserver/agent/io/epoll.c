// epoll. A wait asks each watched file how it is, which is quick for the few that a run has.
#include <linux/eventpoll.h>

#include "io.h"

struct watch {
	struct watch *next;
	struct file *file;
	int fd;
	u32 events;
	u64 data;
	bool is_fresh;    // it has been added or changed, which counts as an edge
	u32 changes_seen; // the file's, at the last report
};

struct set {
	struct watch *first;
	struct file *file;
	struct set *next;
};

static STATE struct set *sets;
static const struct file_ops epoll_ops;

#define EVENT_BITS (~(u32)(EPOLLET | EPOLLONESHOT | EPOLLWAKEUP | EPOLLEXCLUSIVE))

static u32 due_events(const struct watch *w) {
	u32 events = w->events & EVENT_BITS ? poll_file(w->file) & w->events & EVENT_BITS : 0;
	bool has_edge = w->is_fresh || w->changes_seen != w->file->changes || w->file->ops == &real_ops || w->file->ops == &epoll_ops;
	return has_edge || !(w->events & EPOLLET) ? events : 0;
}

static u32 poll_set(struct file *f) {
	for (const struct watch *w = ((struct set *)f->data)->first; w; w = w->next)
		if (due_events(w)) return READABLE;
	return 0;
}

static void remove_watch(struct watch **link) {
	struct watch *w = *link;
	*link = w->next;
	w->file->watch_count--;
	DELETE(w);
}

static void close_set(struct file *f) {
	struct set *set = f->data, **link = &sets;
	while (set->first) remove_watch(&set->first);
	while (*link != set) link = &(*link)->next;
	*link = set->next;
	DELETE(set);
}

static const struct file_ops epoll_ops = {.poll = poll_set, .close = close_set, .mode = 0600, .name = "anon_inode:[eventpoll]"};

void forget_watches(struct file *f) {
	for (struct set *set = sets; set && f->watch_count; set = set->next) {
		for (struct watch **link = &set->first; *link;) {
			if ((*link)->file == f) remove_watch(link);
			else link = &(*link)->next;
		}
	}
}

long sys_epoll_create1(int flags) {
	if (flags & ~EPOLL_CLOEXEC) return -EINVAL;
	struct file *f = new_file(&epoll_ops, O_RDWR);
	struct set *set = f->data = NEW(struct set);
	*set = (struct set){NULL, f, sets};
	sets = set;
	return add_fd(f, 0, flags);
}

long sys_epoll_create(int size) { return size > 0 ? sys_epoll_create1(0) : -EINVAL; }

static bool leads_to(const struct file *from, const struct file *to) {
	if (from == to) return true;
	for (const struct watch *w = from->ops == &epoll_ops ? ((struct set *)from->data)->first : NULL; w; w = w->next)
		if (leads_to(w->file, to)) return true;
	return false;
}

long sys_epoll_ctl(int set_fd, int operation, int fd, const struct epoll_event *given) {
	struct epoll_event event = operation == EPOLL_CTL_DEL ? (struct epoll_event){0} : *given;
	struct file *set_file = file_of(set_fd), *f = file_of(fd);
	if (!f->ops->poll) return -EPERM;
	if (set_file->ops != &epoll_ops || set_file == f) return -EINVAL;
	if (operation != EPOLL_CTL_ADD && operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL) return -EINVAL;
	struct watch **link = &((struct set *)set_file->data)->first;
	while (*link && ((*link)->file != f || (*link)->fd != fd)) link = &(*link)->next;
	if (operation == EPOLL_CTL_ADD) {
		if (*link) return -EEXIST;
		if (leads_to(f, set_file)) return -ELOOP;
		*link = NEW(struct watch);
		f->watch_count++;
	} else if (!*link) {
		return -ENOENT;
	} else if (operation == EPOLL_CTL_DEL) {
		remove_watch(link);
		return 0;
	}
	**link = (struct watch){(*link)->next, f, fd, event.events | EPOLLERR | EPOLLHUP, event.data, true, 0};
	announce_event();
	return 0;
}

// If there was no room for all, the next wait starts with those that were left out.
static void rotate(struct set *set, struct watch *last_reported) {
	struct watch *tail = last_reported;
	while (tail->next) tail = tail->next;
	if (tail == last_reported) return;
	tail->next = set->first;
	set->first = last_reported->next;
	last_reported->next = NULL;
}

static long wait_on_set(int fd, struct epoll_event *out, int room, u64 nanos) {
	if (room <= 0) return -EINVAL;
	const struct file *f = file_of(fd);
	if (f->ops != &epoll_ops) return -EINVAL;
	u64 deadline = deadline_after(nanos);
	struct set *set = f->data;
	int count = 0;
	begin_polling();
	for (struct watch *w = set->first; w; w = w->next) {
		u32 events = due_events(w);
		if (!events) continue;
		out[count++] = (struct epoll_event){events, w->data};
		w->is_fresh = false;
		w->changes_seen = w->file->changes;
		if (w->events & EPOLLONESHOT) w->events &= ~EVENT_BITS;
		if (count < room) continue;
		rotate(set, w);
		break;
	}
	if (!count && deadline > now) wait_for_files(deadline);
	return count;
}

long sys_epoll_wait(int fd, struct epoll_event *out, int room, int millis) { return wait_on_set(fd, out, room, nanos_of_millis(millis)); }

long sys_epoll_pwait(int fd, struct epoll_event *out, int room, int millis, const u64 *mask, u64 mask_size) {
	wait_under_mask(mask, mask_size);
	return wait_on_set(fd, out, room, nanos_of_millis(millis));
}

long sys_epoll_pwait2(int fd, struct epoll_event *out, int room, const struct __kernel_timespec *timeout, const u64 *mask, u64 mask_size) {
	wait_under_mask(mask, mask_size);
	return wait_on_set(fd, out, room, timeout ? nanos_of(timeout) : NEVER);
}
