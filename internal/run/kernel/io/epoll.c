// epoll. A wait asks each watched file how it is, which is quick for the few that a run has.
#include <linux/eventpoll.h>

#include "io.h"

struct watch {
	struct watch *next;
	struct file *file;
	int fd;
	u32 events;
	u64 data;
	u32 due;  // the events to report, during a wait
	u64 turn; // its place in the order of edges, or 0 if it has been found idle since its last
};

struct set {
	struct watch *first;
	struct file *file;
	struct set *next;
};

static STATE struct set *sets;
static STATE u64 turns;
static const struct file_ops epoll_ops;

#define EVENT_BITS (~(u32)(EPOLLET | EPOLLONESHOT | EPOLLWAKEUP | EPOLLEXCLUSIVE))

// Polling a file can give it an edge. A real file's edges are not seen.
static u32 due_events(struct watch *w) {
	u32 events = w->events & EVENT_BITS ? poll_file(w->file) & w->events & EVENT_BITS : 0;
	if (!events) w->turn = 0;
	else if (!w->turn && (!(w->events & EPOLLET) || w->file->ops == &real_ops)) w->turn = ++turns;
	return w->turn ? events : 0;
}

static u32 poll_set(struct file *f) {
	for (struct watch *w = ((struct set *)f->data)->first; w; w = w->next)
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

static const struct file_ops epoll_ops = {.poll = poll_set, .close = close_set, .mode = ANONYMOUS_MODE, .name = "anon_inode:[eventpoll]"};

static bool has_waiter(const struct set *set) {
	EACH_THREAD(t) {
		u32 call = call_number(&t->regs);
		if (t->is_waiting && t->subject == set && (call == __NR_epoll_wait || call == __NR_epoll_pwait || call == __NR_epoll_pwait2)) return true;
	}
	return false;
}

// Of the exclusive watches, none is woken after one that a thread waits for, unless the change may be a hang-up.
void wake_watches(const struct file *f, u32 events) {
	bool is_taken = false;
	for (const struct set *set = sets; set; set = set->next) {
		for (struct watch *w = set->first; w; w = w->next) {
			if (w->file != f || !(w->events & events & EVENT_BITS) || (is_taken && w->events & EPOLLEXCLUSIVE)) continue;
			is_taken |= w->events & EPOLLEXCLUSIVE && !(events & POLLHUP) && !w->turn && has_waiter(set);
			if (!w->turn) w->turn = ++turns;
			if (set->file->watch_count) wake_watches(set->file, POLLIN);
		}
	}
}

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

// depth_below counts the sets in the longest chain from a file down. A chain that reaches the top set is endless.
static u32 depth_below(const struct file *f, const struct file *top) {
	enum { ENDLESS = 100 };
	if (f->ops != &epoll_ops) return 0;
	u32 depth = f == top ? ENDLESS : 0;
	for (const struct watch *w = ((struct set *)f->data)->first; w && depth < ENDLESS; w = w->next) depth = max(depth, depth_below(w->file, top));
	return depth + 1;
}

static bool may_be_exclusive(int operation, const struct file *f, u32 events) {
	return operation == EPOLL_CTL_ADD && f->ops != &epoll_ops && !(events & ~(EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLWAKEUP | EPOLLET | EPOLLEXCLUSIVE));
}

long sys_epoll_ctl(int set_fd, int operation, int fd, const struct epoll_event *given) {
	enum { MAX_NESTED = 4 };
	struct epoll_event event = {0};
	if (operation != EPOLL_CTL_DEL) copy(&event, given, sizeof event);
	struct file *set_file = file_of(set_fd), *f = file_of(fd);
	if (!f->ops->poll) return -EPERM;
	if (set_file->ops != &epoll_ops || set_file == f) return -EINVAL;
	if (operation != EPOLL_CTL_ADD && operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL) return -EINVAL;
	if (event.events & EPOLLEXCLUSIVE && !may_be_exclusive(operation, f, event.events)) return -EINVAL;
	struct watch **link = &((struct set *)set_file->data)->first;
	while (*link && ((*link)->file != f || (*link)->fd != fd)) link = &(*link)->next;
	if (operation == EPOLL_CTL_ADD) {
		if (depth_below(f, set_file) > MAX_NESTED) return -ELOOP;
		if (*link) return -EEXIST;
		*link = NEW(struct watch);
		f->watch_count++;
	} else if (!*link) {
		return -ENOENT;
	} else if (operation == EPOLL_CTL_DEL) {
		remove_watch(link);
		return 0;
	} else if ((*link)->events & EPOLLEXCLUSIVE) {
		return -EINVAL;
	}
	struct watch *w = *link;
	*w = (struct watch){w->next, f, fd, event.events | EPOLLERR | EPOLLHUP, event.data, 0, w->turn};
	// It is an edge if the file is ready. Polling a socket or a real file has effects, so those are left for the next wait.
	bool may_be_ready = S_ISSOCK(f->ops->mode) || f->ops == &real_ops || poll_file(f) & w->events;
	if (may_be_ready && !w->turn) {
		w->turn = ++turns;
		file_became(set_file, POLLIN);
	}
	announce_event();
	return 0;
}

static struct watch *first_due(const struct set *set) {
	struct watch *first = NULL;
	for (struct watch *w = set->first; w; w = w->next)
		if (w->due && (!first || w->turn < first->turn)) first = w;
	return first;
}

// Files are reported in the order in which they became ready. One that stays ready goes to the back.
static long wait_on_set(int fd, struct epoll_event *out, int room, u64 nanos) {
	const struct file *f = file_of(fd);
	if (room <= 0 || (u64)room > INT32_MAX / sizeof *out || f->ops != &epoll_ops) return -EINVAL;
	u64 deadline = deadline_after(nanos);
	const struct set *set = current->subject = f->data;
	int count = 0, due = 0;
	begin_polling();
	for (struct watch *w = set->first; w; w = w->next) due += (w->due = due_events(w)) != 0;
	while (count < room && count < due) {
		struct watch *w = first_due(set);
		out[count++] = (struct epoll_event){w->due, w->data};
		w->due = 0;
		w->turn = w->events & (EPOLLET | EPOLLONESHOT) ? 0 : ++turns;
		if (w->events & EPOLLONESHOT) w->events &= ~EVENT_BITS;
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
	u64 nanos = timeout ? nanos_of(timeout) : NEVER;
	wait_under_mask(mask, mask_size);
	return wait_on_set(fd, out, room, nanos);
}
