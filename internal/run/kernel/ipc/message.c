// System V message queues.
#include "ipc.h"
// This one needs the other first.
#include <linux/msg.h>

struct mailbox {
	struct object object;
	struct message *first;
	struct msqid64_ds status; // less what the object has
};

// What a receiver asks for.
struct wish {
	long type;
	u64 room;
	int flags;
};

static STATE struct objects mailboxes;

struct message *new_message(long type, const void *text, u64 size) {
	struct message *m = NEW(struct message);
	if (!bytes_reserve(&m->text, size)) fail_call(-ENOMEM);
	copy(m->text.data, text, size);
	m->text.size = size;
	m->type = type;
	return m;
}

void delete_message(struct message *m) {
	bytes_free(&m->text);
	DELETE(m);
}

long sys_msgget(int key, int flags) {
	const struct object *old = find_key(&mailboxes, key, flags);
	if (old) return need_rights(&old->owner, flags), old->id;
	if (mailboxes.count == MSGMNI) return -ENOSPC;
	struct mailbox *box = NEW(struct mailbox);
	box->status.msg_qbytes = MSGMNB;
	return add_object(&mailboxes, &box->object, key, flags);
}

static bool is_wished(const struct wish *w, const struct message *m) {
	if (w->type > 0) return (m->type == w->type) != !!(w->flags & MSG_EXCEPT);
	return !w->type || (u64)m->type <= -(u64)w->type;
}

static bool fits(const struct wish *w, const struct message *m) { return m->text.size <= w->room || w->flags & MSG_NOERROR; }

static void note_received(struct mailbox *box, const struct thread *by) {
	box->status.msg_lrpid = by->process->pid;
	box->status.msg_rtime = seconds_now();
}

static bool hand_over(struct mailbox *box, struct message *m) {
	EACH_REQUEST(r, box) {
		const struct wish *w = (struct wish *)r->details;
		if (!is_wished(w, m)) continue;
		complete_request(r, fits(w, m) ? 0 : -E2BIG);
		if (r->result) continue;
		r->message = m;
		note_received(box, r->thread);
		return true;
	}
	return false;
}

long sys_msgsnd(int id, const struct msgbuf *given, u64 size, int flags) {
	long type = *(const volatile long *)&given->mtype;
	if (size > MSGMAX || id < 0 || type < 1) return -EINVAL;
	if (size) (void)((const volatile char *)given->mtext)[size - 1];
	struct mailbox *box = object_of(&mailboxes, id, TO_WRITE);
	struct msqid64_ds *status = &box->status;
	if (status->msg_cbytes + size > status->msg_qbytes || status->msg_qnum >= status->msg_qbytes) {
		if (flags & IPC_NOWAIT) return -EAGAIN;
		wait_for(NEVER, ON_EVENTS);
	}
	struct message *m = new_message(type, given->mtext, size), **last = &box->first;
	status->msg_lspid = self->pid;
	status->msg_stime = seconds_now();
	if (hand_over(box, m)) return 0;
	while (*last) last = &(*last)->next;
	*last = m;
	status->msg_qnum++;
	status->msg_cbytes += size;
	return 0;
}

// A negative type asks for the lowest.
static struct message *take_message(struct mailbox *box, const struct wish *w) {
	struct message **found = NULL;
	for (struct message **link = &box->first; *link && (!found || w->type < 0); link = &(*link)->next)
		if (is_wished(w, *link) && (!found || (*link)->type < (*found)->type)) found = link;
	if (!found) return NULL;
	struct message *m = *found;
	if (!fits(w, m)) fail_call(-E2BIG);
	*found = m->next;
	box->status.msg_qnum--;
	box->status.msg_cbytes -= m->text.size;
	note_received(box, current);
	announce_event();
	return m;
}

long sys_msgrcv(int id, struct msgbuf *out, u64 room, long type, int flags) {
	struct message *m = NULL;
	if (!current->request) {
		if (id < 0 || (long)room < 0) return -EINVAL;
		if (flags & MSG_COPY) need_real_kernel(); // only some kernels have it
		struct mailbox *box = object_of(&mailboxes, id, TO_READ);
		const struct wish wish = {type, room, flags};
		m = take_message(box, &wish);
		if (!m && flags & IPC_NOWAIT) return -ENOMSG;
		if (!m) post_request(box, &wish, sizeof wish);
	}
	if (!m) {
		struct completion r = await_request(NEVER, 0);
		if (r.result) return r.result;
		m = r.message;
	}
	u64 size = min(room, m->text.size);
	out->mtype = m->type;
	copy(out->mtext, m->text.data, size);
	delete_message(m);
	return (long)size;
}

static long describe_all(struct msginfo *out, bool as_used) {
	struct msginfo info = {MSGPOOL, MSGMAP, MSGMAX, MSGMNB, MSGMNI, MSGSSZ, MSGTQL, MSGSEG};
	if (as_used) info.msgpool = (int)mailboxes.count, info.msgmap = info.msgtql = 0;
	for (const struct object *o = mailboxes.first; o && as_used; o = o->next) {
		info.msgmap += (int)((struct mailbox *)o)->status.msg_qnum;
		info.msgtql += (int)((struct mailbox *)o)->status.msg_cbytes;
	}
	*out = info;
	return highest_index(&mailboxes);
}

static long describe(const struct mailbox *box, struct msqid64_ds *out) {
	*out = box->status;
	out->msg_perm = box->object.owner;
	out->msg_ctime = box->object.changed_at;
	return box->object.id;
}

void list_mailboxes(struct bytes *out, const struct subject *) {
	say(out, "key msqid perms cbytes qnum lspid lrpid uid gid cuid cgid stime rtime ctime\n");
	for (const struct object *o = mailboxes.first; o; o = o->next) {
		const struct msqid64_ds *s = &((struct mailbox *)o)->status;
		say_name(out, o);
		say(out, " %u %u %d %d", s->msg_cbytes, s->msg_qnum, (long)s->msg_lspid, (long)s->msg_lrpid);
		say_owner(out, o);
		say(out, " %d %d %d\n", s->msg_stime, s->msg_rtime, o->changed_at);
	}
}

static long change_mailbox(int id, struct msqid64_ds wanted) {
	struct mailbox *box = own_object(&mailboxes, id, CAP_SYS_ADMIN);
	if ((int)wanted.msg_qbytes > MSGMNB && !is_capable(CAP_SYS_RESOURCE)) return -EPERM;
	change_owner(&box->object, &wanted.msg_perm);
	box->status.msg_qbytes = (int)wanted.msg_qbytes;
	announce_event();
	return 0;
}

static long remove_mailbox(struct mailbox *box) {
	remove_object(&mailboxes, &box->object);
	for (struct message *m = box->first, *next; m; m = next) {
		next = m->next;
		delete_message(m);
	}
	DELETE(box);
	return 0;
}

long sys_msgctl(int id, int command, struct msqid64_ds *status) {
	if (id < 0) return -EINVAL;
	switch (command) {
	case IPC_INFO: case MSG_INFO: return describe_all((struct msginfo *)status, command == MSG_INFO);
	case IPC_STAT: return describe(object_of(&mailboxes, id, TO_READ), status), 0;
	case MSG_STAT: case MSG_STAT_ANY: return describe(object_at(&mailboxes, id, command == MSG_STAT ? TO_READ : 0), status);
	case IPC_SET: return change_mailbox(id, FETCH(status));
	case IPC_RMID: return remove_mailbox(own_object(&mailboxes, id, CAP_SYS_ADMIN));
	default: return -EINVAL;
	}
}
