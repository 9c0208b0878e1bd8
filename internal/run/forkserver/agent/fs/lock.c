// File locks. They bind only the run's own processes, so parallel workers do not meet.
#include <linux/fs.h>

#include "fs.h"

// A lock's owner is an open file or, for a POSIX record lock, a process.
struct lock {
	struct lock *next;
	const struct node *node;
	const void *owner;
	u64 start, end;
	int type, pid;
	bool is_flock; // these do not meet record locks
};

static STATE struct lock *locks;

// Each look-up in a real folder makes another node for the same file.
static bool is_same_file(const struct node *a, const struct node *b) { return a->stat.st_ino == b->stat.st_ino && a->stat.st_dev == b->stat.st_dev; }

static bool overlaps(const struct lock *a, const struct lock *b) {
	return is_same_file(a->node, b->node) && a->is_flock == b->is_flock && a->start < b->end && b->start < a->end;
}

static const struct lock *obstacle(const struct lock *wanted) {
	for (const struct lock *l = locks; l && wanted->type != F_UNLCK; l = l->next)
		if (l->owner != wanted->owner && overlaps(l, wanted) && (l->type == F_WRLCK || wanted->type == F_WRLCK)) return l;
	return NULL;
}

static void add_lock(const struct lock *model, u64 start, u64 end) {
	if (start >= end || model->type == F_UNLCK) return;
	struct lock *l = NEW(struct lock);
	*l = *model;
	l->start = start;
	l->end = end;
	l->next = locks;
	locks = l;
}

static long set_lock(const struct lock *wanted, bool may_wait) {
	if (obstacle(wanted)) {
		if (!may_wait) return -EAGAIN;
		wait_for(NEVER, ON_EVENTS | RESTARTS);
	}
	struct lock *rest = locks;
	locks = NULL;
	for (struct lock *l = rest; l; l = rest) {
		rest = l->next;
		bool is_replaced = l->owner == wanted->owner && overlaps(l, wanted);
		add_lock(l, l->start, is_replaced ? wanted->start : l->end);
		if (is_replaced) add_lock(l, wanted->end, l->end);
		DELETE(l);
	}
	add_lock(wanted, wanted->start, wanted->end);
	announce_event();
	return 0;
}

void unlock_all(const void *owner, const struct node *n) {
	for (struct lock **link = &locks, *l; (l = *link);) {
		if (l->owner != owner || !is_same_file(l->node, n)) {
			link = &l->next;
			continue;
		}
		*link = l->next;
		DELETE(l);
		announce_event();
	}
}

long sys_flock(int fd, int operation) {
	struct file *f = file_of(fd);
	int kind = operation & ~LOCK_NB;
	if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN) return -EINVAL;
	struct lock wanted = {.node = node_of(f), .owner = f, .end = UINT64_MAX, .is_flock = true};
	wanted.type = kind == LOCK_SH ? F_RDLCK : kind == LOCK_EX ? F_WRLCK : F_UNLCK;
	return set_lock(&wanted, !(operation & LOCK_NB));
}

static struct lock lock_of(struct file *f, const struct flock *request, bool is_of_file) {
	struct lock l = {.node = node_of(f), .owner = is_of_file ? (void *)f : self, .type = request->l_type, .pid = is_of_file ? -1 : self->pid};
	if ((u32)request->l_whence > SEEK_END || (u32)l.type > F_UNLCK || (is_of_file && request->l_pid)) fail_call(-EINVAL);
	long start = request->l_start + (request->l_whence == SEEK_SET ? 0 : request->l_whence == SEEK_CUR ? f->position : (long)size_of(f->node));
	long size = request->l_len;
	if (start < 0 || start + (size < 0 ? size : 0) < 0) fail_call(-EINVAL);
	l.start = size < 0 ? start + size : start;
	l.end = !size ? UINT64_MAX : size < 0 ? (u64)start : (u64)start + size;
	return l;
}

long lock_records(struct file *f, int command, struct flock *request) {
	struct lock wanted = lock_of(f, request, command >= F_OFD_GETLK);
	if (command == F_GETLK || command == F_OFD_GETLK) {
		const struct lock *l = obstacle(&wanted);
		if (wanted.type == F_UNLCK) return -EINVAL;
		if (l) *request = (struct flock){(short)l->type, SEEK_SET, (long)l->start, l->end == UINT64_MAX ? 0 : (long)(l->end - l->start), l->pid};
		else request->l_type = F_UNLCK;
		return 0;
	}
	if ((wanted.type == F_RDLCK && !can_read(f)) || (wanted.type == F_WRLCK && !can_write(f))) return -EBADF;
	return set_lock(&wanted, command == F_SETLKW || command == F_OFD_SETLKW);
}
