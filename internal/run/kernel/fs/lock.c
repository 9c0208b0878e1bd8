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

static bool overlaps(const struct lock *a, const struct lock *b) {
	return is_same_file(a->node, b->node) && a->is_flock == b->is_flock && a->start < b->end && b->start < a->end;
}

static bool are_kin(const struct lock *a, const struct lock *b) { return a->owner == b->owner && a->is_flock == b->is_flock && is_same_file(a->node, b->node); }

static const struct lock *obstacle(const struct lock *wanted) {
	for (const struct lock *l = locks; l && wanted->type != F_UNLCK; l = l->next)
		if (l->owner != wanted->owner && overlaps(l, wanted) && (l->type == F_WRLCK || wanted->type == F_WRLCK)) return l;
	return NULL;
}

// As on Linux, an owner's locks on a file lie together and in order, and a new owner's go last.
static void add_lock(const struct lock *model, u64 start, u64 end) {
	if (start >= end || model->type == F_UNLCK) return;
	struct lock **link = &locks, *l = NEW(struct lock);
	while (*link && !are_kin(*link, model)) link = &(*link)->next;
	while (*link && are_kin(*link, model) && (*link)->start < start) link = &(*link)->next;
	*l = *model;
	l->start = start;
	l->end = end;
	l->next = *link;
	*link = l;
}

// A thread that waits for a record lock has it as its subject.
static const struct lock *awaited_by(const void *process) {
	EACH_THREAD(t)
		if (t->process == process && t->in_call && t->is_repeat && call_number(&t->regs) == __NR_fcntl && (int)call_argument(&t->regs, 1) == F_SETLKW) return t->subject;
	return NULL;
}

static bool would_deadlock(const struct lock *wanted) {
	enum { LONGEST_CYCLE = 10 }; // that Linux looks for
	const struct lock *l = wanted;
	for (int i = 0; i < LONGEST_CYCLE && l && (l = obstacle(l)); i++, l = awaited_by(l->owner))
		if (l->owner == wanted->owner) return true;
	return false;
}

static long set_lock(struct lock wanted, bool may_wait) {
	if (obstacle(&wanted)) {
		if (!may_wait) return -EAGAIN;
		if (wanted.owner == self && would_deadlock(&wanted)) return -EDEADLK;
		if (!current->is_repeat) *(struct lock *)(current->subject = NEW(struct lock)) = wanted;
		wait_for(NEVER, ON_EVENTS | RESTARTS);
	}
	// The locks that it replaces are emptied first, and go last, so that their owner keeps its place.
	struct lock head = {0}, tail = {0};
	for (struct lock *l = locks; l; l = l->next) {
		if (!are_kin(l, &wanted) || l->start > wanted.end || wanted.start > l->end) continue;
		if (l->type == wanted.type) wanted.start = min(wanted.start, l->start), wanted.end = max(wanted.end, l->end);
		if (l->start < wanted.start) head = *l;
		if (l->end > wanted.end) tail = *l;
		l->type = F_UNLCK;
	}
	add_lock(&head, head.start, min(head.end, wanted.start));
	add_lock(&wanted, wanted.start, wanted.end);
	add_lock(&tail, max(tail.start, wanted.end), tail.end);
	for (struct lock **link = &locks, *l; (l = *link);) {
		if (l->type != F_UNLCK) link = &l->next;
		else *link = l->next, DELETE(l);
	}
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

// A lock of another type is given up before the new one is tried.
long sys_flock(int fd, int operation) {
	int kind = operation & ~LOCK_NB;
	if (operation & LOCK_MAND) return 0;
	if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN) return -EINVAL;
	struct file *f = file_of(fd);
	if (kind != LOCK_UN && !can_read(f) && !can_write(f)) return -EBADF;
	struct lock wanted = {.node = node_of(f), .owner = f, .end = UINT64_MAX, .type = F_UNLCK, .is_flock = true};
	if (!current->is_repeat) set_lock(wanted, false);
	wanted.type = kind == LOCK_SH ? F_RDLCK : kind == LOCK_EX ? F_WRLCK : F_UNLCK;
	return set_lock(wanted, !(operation & LOCK_NB));
}

// A lock that reaches this far has no end.
#define ENDLESS (1ul << 63)

static struct lock lock_of(struct file *f, struct flock request, bool is_of_file) {
	struct lock l = {.node = node_of(f), .owner = is_of_file ? (void *)f : self, .type = request.l_type, .pid = is_of_file ? -1 : self->pid};
	if ((u32)request.l_whence > SEEK_END) fail_call(-EINVAL);
	long start = request.l_whence == SEEK_SET ? 0 : request.l_whence == SEEK_CUR ? f->position : (long)size_of(f->node), size = request.l_len;
	if (request.l_start > INT64_MAX - start) fail_call(-EOVERFLOW);
	start += request.l_start;
	if (start < 0 || start + (size < 0 ? size : 0) < 0) fail_call(-EINVAL);
	if (size > 0 && size - 1 > INT64_MAX - start) fail_call(-EOVERFLOW);
	if ((u32)l.type > F_UNLCK) fail_call(-EINVAL);
	l.start = size < 0 ? start + size : start;
	l.end = !size ? ENDLESS : size < 0 ? (u64)start : (u64)start + size;
	return l;
}

// F_OFD_GETLK with F_UNLCK asks for the file's own lock.
static long report_lock(const struct lock *wanted, struct flock *request) {
	const struct lock *l = wanted->type == F_UNLCK ? locks : obstacle(wanted);
	while (wanted->type == F_UNLCK && l && !(are_kin(l, wanted) && overlaps(l, wanted))) l = l->next;
	if (l) *request = (struct flock){(short)l->type, SEEK_SET, (long)l->start, l->end == ENDLESS ? 0 : (long)(l->end - l->start), l->pid};
	else request->l_type = F_UNLCK;
	return 0;
}

long lock_records(struct file *f, int command, struct flock *request) {
	bool is_of_file = command >= F_OFD_GETLK, asks = command == F_GETLK || command == F_OFD_GETLK;
	if (command == F_GETLK && request->l_type != F_RDLCK && request->l_type != F_WRLCK) return -EINVAL;
	struct lock wanted = lock_of(f, *request, is_of_file);
	if (!asks && ((wanted.type == F_RDLCK && !can_read(f)) || (wanted.type == F_WRLCK && !can_write(f)))) return -EBADF;
	if (is_of_file && request->l_pid) return -EINVAL;
	return asks ? report_lock(&wanted, request) : set_lock(wanted, command == F_SETLKW || command == F_OFD_SETLKW);
}
