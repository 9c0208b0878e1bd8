// POSIX message queues.
#include <linux/mqueue.h>
#include <linux/time.h>

#include "ipc.h"

// The defaults of fs.mqueue, which bind a process without CAP_SYS_RESOURCE, and the kernel's own limits.
enum { USUAL_COUNT = 10, USUAL_SIZE = 8192, MOST_COUNT = 65536, MOST_SIZE = 16 << 20, MOST_QUEUES = 256 };

struct mqueue {
	struct mqueue *next;
	struct ipc64_perm owner;
	struct mq_attr attributes;
	struct message *first;
	u32 references; // its name, and the files
	int listener;   // the process that mq_notify named
	sigevent_t notice;
	char name[NAME_MAX + 1];
};

static STATE struct mqueue *queues;
static STATE u64 queue_count, bytes_charged;

// RLIMIT_MSGQUEUE counts the kernel's own records too.
static u64 cost_of(const struct mq_attr *a) {
	enum { RECORD_SIZE = 48 };
	return a->mq_maxmsg * (a->mq_msgsize + RECORD_SIZE) + min(a->mq_maxmsg, MQ_PRIO_MAX) * RECORD_SIZE;
}

static void drop_queue(struct mqueue *q) {
	if (--q->references) return;
	for (struct message *m = q->first, *next; m; m = next) {
		next = m->next;
		delete_message(m);
	}
	queue_count--;
	bytes_charged -= cost_of(&q->attributes);
	DELETE(q);
}

static u32 poll_queue(struct file *f) {
	const struct mqueue *q = f->data;
	return (q->first ? READABLE : 0) | (q->attributes.mq_curmsgs < q->attributes.mq_maxmsg ? WRITABLE : 0);
}

static void close_queue(struct file *f) {
	struct mqueue *q = f->data;
	if (current && q->listener == self->pid) q->listener = 0;
	drop_queue(q);
}

static long read_queue(struct file *, struct io *) { need_real_kernel(); }

static const struct file_ops queue_ops = {.read = read_queue, .poll = poll_queue, .close = close_queue, .mode = S_IFREG | 0600, .name = "mqueue"};

static void queue_changed(const struct mqueue *q) {
	EACH_FILE(f)
		if (f->data == q) file_changed(f);
}

static struct mqueue **find_queue(const char *name) {
	u64 size = text_size(name);
	if (!size) fail_call(-ENOENT);
	for (u64 i = 0; i < size && size < PATH_MAX; i++)
		if (name[i] == '/' || is_dots(name)) fail_call(-EACCES);
	if (size > NAME_MAX) fail_call(-ENAMETOOLONG);
	struct mqueue **link = &queues;
	while (*link && !same_text((*link)->name, name)) link = &(*link)->next;
	return link;
}

static struct mqueue *new_queue(const char *name, u32 mode, struct mq_attr wanted) {
	bool is_free = is_capable(CAP_SYS_RESOURCE);
	if (queue_count >= MOST_QUEUES && !is_free) fail_call(-ENOSPC);
	if ((u64)wanted.mq_maxmsg - 1 >= (is_free ? MOST_COUNT : USUAL_COUNT) || (u64)wanted.mq_msgsize - 1 >= (is_free ? MOST_SIZE : USUAL_SIZE)) fail_call(-EINVAL);
	if (bytes_charged + cost_of(&wanted) > self->limits[RLIMIT_MSGQUEUE].rlim_cur) fail_call(-EMFILE);
	struct mqueue *q = NEW(struct mqueue);
	q->owner = new_owner(IPC_PRIVATE, (int)(mode & ~self->umask));
	q->attributes.mq_maxmsg = wanted.mq_maxmsg;
	q->attributes.mq_msgsize = wanted.mq_msgsize;
	q->references = 1;
	put_text(q->name, name);
	queue_count++;
	bytes_charged += cost_of(&wanted);
	return q;
}

long sys_mq_open(const char *name, int flags, u32 mode, const struct mq_attr *given) {
	const int rights[] = {[O_RDONLY] = TO_READ, [O_WRONLY] = TO_WRITE, [O_RDWR] = TO_READ | TO_WRITE};
	struct mq_attr wanted = given ? FETCH(given) : (struct mq_attr){.mq_maxmsg = USUAL_COUNT, .mq_msgsize = USUAL_SIZE};
	struct mqueue **link = find_queue(name);
	need_free_fds(1);
	if (*link) {
		if (flags & O_CREAT && flags & O_EXCL) return -EEXIST;
		if ((flags & O_ACCMODE) == O_ACCMODE) return -EINVAL;
		if (!is_capable(CAP_DAC_OVERRIDE)) need_rights(&(*link)->owner, rights[flags & O_ACCMODE]);
	} else {
		if (!(flags & O_CREAT)) return -ENOENT;
		*link = new_queue(name, mode, wanted);
	}
	struct file *f = new_file(&queue_ops, flags);
	f->data = *link;
	(*link)->references++;
	return add_fd(f, 0, true);
}

long sys_mq_unlink(const char *name) {
	struct mqueue **link = find_queue(name), *q = *link;
	if (!q) return -ENOENT;
	if (q->owner.uid != effective_user() && !is_capable(CAP_FOWNER)) return -EPERM;
	*link = q->next;
	drop_queue(q);
	return 0;
}

static struct file *queue_file(int fd) {
	struct file *f = file_of(fd);
	if (f->ops != &queue_ops) fail_call(-EBADF);
	return f;
}

static u64 deadline_of(const struct __kernel_timespec *time) { return time ? deadline_at(CLOCK_REALTIME, nanos_of(time)) : NEVER; }

static void tell_listener(struct mqueue *q) {
	struct process *p = find_process(q->listener);
	q->listener = 0;
	if (!p || q->notice.sigev_notify != SIGEV_SIGNAL || !q->notice.sigev_signo) return;
	siginfo_t info = sent_by_self(q->notice.sigev_signo, SI_MESGQ);
	info.si_value = q->notice.sigev_value;
	signal_process(p, &info);
}

long sys_mq_timedsend(int fd, const void *text, u64 size, u32 priority, const struct __kernel_timespec *time) {
	u64 deadline = deadline_of(time);
	if (priority >= MQ_PRIO_MAX) return -EINVAL;
	const struct file *f = queue_file(fd);
	struct mqueue *q = f->data;
	if (!can_write(f)) return -EBADF;
	if (size > (u64)q->attributes.mq_msgsize) return -EMSGSIZE;
	if (size) (void)((const volatile char *)text)[size - 1];
	if (q->attributes.mq_curmsgs == q->attributes.mq_maxmsg) {
		if (f->flags & O_NONBLOCK || deadline <= now) return f->flags & O_NONBLOCK ? -EAGAIN : -ETIMEDOUT;
		wait_for(deadline, ON_EVENTS | RESTARTS);
	}
	if (f->is_frozen) need_frozen();
	struct message *m = new_message(priority, text, size), **link = &q->first;
	struct wait_request *receiver = next_request(q, NULL);
	if (receiver) {
		receiver->message = m;
		return complete_request(receiver, 0), 0;
	}
	while (*link && (*link)->type >= m->type) link = &(*link)->next;
	m->next = *link;
	*link = m;
	if (!q->attributes.mq_curmsgs++) tell_listener(q);
	queue_changed(q);
	return 0;
}

// take_first returns NULL once it has posted a request.
static struct message *take_first(const struct file *f, u64 room) {
	struct mqueue *q = f->data;
	struct message *m = q->first;
	if (!can_read(f)) fail_call(-EBADF);
	if (room < (u64)q->attributes.mq_msgsize) fail_call(-EMSGSIZE);
	if (!m && f->flags & O_NONBLOCK) fail_call(-EAGAIN);
	if (!m) return post_request(q, NULL, 0), NULL;
	q->first = m->next;
	q->attributes.mq_curmsgs--;
	queue_changed(q);
	return m;
}

long sys_mq_timedreceive(int fd, void *out, u64 room, u32 *priority, const struct __kernel_timespec *time) {
	u64 deadline = current->request ? current->deadline : deadline_of(time);
	struct message *m = current->request ? NULL : take_first(queue_file(fd), room);
	if (!m) m = await_request(deadline, RESTARTS).message;
	if (!m) return -ETIMEDOUT;
	long size = (long)m->text.size;
	if (priority) *priority = m->type;
	copy(out, m->text.data, size);
	delete_message(m);
	return size;
}

long sys_mq_notify(int fd, const sigevent_t *given) {
	sigevent_t notice = given ? FETCH(given) : (sigevent_t){.sigev_notify = SIGEV_NONE};
	if ((u32)notice.sigev_notify > SIGEV_THREAD || (notice.sigev_notify == SIGEV_SIGNAL && (u32)notice.sigev_signo >= SIGNALS)) return -EINVAL;
	if (notice.sigev_notify == SIGEV_THREAD) need_real_kernel(); // it goes through netlink
	struct mqueue *q = queue_file(fd)->data;
	const struct process *listener = find_process(q->listener);
	if (given && listener && !listener->is_zombie) return -EBUSY;
	if (given) q->notice = notice;
	if (given || listener == self) q->listener = given ? self->pid : 0;
	return 0;
}

long sys_mq_getsetattr(int fd, const struct mq_attr *new, struct mq_attr *old) {
	long wanted = new ? FETCH(new).mq_flags : 0;
	if (wanted & ~O_NONBLOCK) return -EINVAL;
	struct file *f = queue_file(fd);
	struct mq_attr previous = ((struct mqueue *)f->data)->attributes;
	previous.mq_flags = f->flags & O_NONBLOCK;
	if (new) f->flags = (f->flags & ~O_NONBLOCK) | (int)wanted;
	if (old) *old = previous;
	return 0;
}
