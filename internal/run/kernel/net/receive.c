// Receiving.
#include "net.h"

// ends_read reports whether a Unix stream's packet cannot be joined to the one before it.
static bool ends_read(const struct socket *s, const struct ucred *first, const struct packet *p) {
	return s->family == AF_UNIX && option_is_on(s, SOL_SOCKET, SO_PASSCRED) && !same_bytes(first, &p->credentials, sizeof *first);
}

// receive_stream takes bytes from as many packets as fit. It sets is_last if the call must end with them.
static long receive_stream(struct socket *s, struct io *io, struct receipt *r, int flags, bool *is_last) {
	bool discards = flags & MSG_TRUNC && is_ip(s), was_writable = !s->peer || s->peer->protocol->writable(s->peer);
	bool sees_all = flags & MSG_PEEK && s->family == AF_UNIX; // it finds files beyond its buffer
	struct packet told; // of which a stream needs no more than this
	told.credentials = s->first->credentials, told.files = NULL, told.file_count = 0;
	if (r && s->family == AF_UNIX && s->first->sender->local.size) r->from = s->first->sender->local, r->has_name = true;
	u64 total = 0;
	for (struct packet *p = s->first, *next; p && !(*is_last = told.files || ends_read(s, &told.credentials, p)); p = io->left || sees_all ? next : NULL) {
		u64 size = min(p->bytes.size - p->taken, io->left);
		if (discards) io_skip(io, size);
		else io_give(io, p->bytes.data + p->taken, size);
		total += size, next = p->next, told.files = p->files, told.file_count = p->file_count;
		if (flags & MSG_PEEK) continue;
		p->files = NULL, p->file_count = 0, p->taken += size, s->unread -= size;
		if (p->taken == p->bytes.size) free_packet(take_packet(s));
	}
	*is_last |= told.files != NULL;
	if (r && (total || !is_ip(s))) r->used = 0, give_control(s, &told, r, flags);
	if (told.files && !(flags & MSG_PEEK)) drop_files(&told);
	if (!was_writable && s->peer) socket_became(s->peer, POLL_OUT);
	return (long)total;
}

static long receive_packet(struct socket *s, struct io *io, struct receipt *r, int flags) {
	// One that cannot be copied is lost.
	struct packet *p = flags & MSG_PEEK ? s->first : take_packet(s);
	u64 size = p->bytes.size, given = io_give(io, p->bytes.data, size);
	if (r) {
		r->from = p->sender ? p->sender->local : p->from, r->has_name = !p->sender || r->from.size;
		r->flags |= given < size ? MSG_TRUNC : 0;
		give_control(s, p, r, flags);
	}
	if (!(flags & MSG_PEEK)) free_packet(p);
	return (long)(flags & MSG_TRUNC ? size : given);
}

static long receive_error(struct socket *s, struct io *io, struct receipt *r) {
	struct packet *p = s->errors;
	if (!p) return -EAGAIN;
	s->errors = p->next, s->error = s->errors ? ECONNREFUSED : 0;
	u64 given = io_give(io, p->bytes.data, p->bytes.size);
	r->from = p->to, r->has_name = true, r->flags |= MSG_ERRQUEUE | (given < p->bytes.size ? MSG_TRUNC : 0);
	give_error(s, p, r);
	free_packet(p);
	return (long)given;
}

// nothing_to_read is what a call gets from an empty socket.
static long nothing_to_read(struct socket *s, struct receipt *r, int flags) {
	if (s->protocol == &tcp) {
		if (s->got_fin || current->done) return s->error || s->read_shut ? 0 : -EAGAIN;
		return take_error(s) ?: s->read_shut ? 0 : s->is_connected ? -EAGAIN : -ENOTCONN;
	}
	if (s->error) return take_error(s);
	if (!s->read_shut || (!needs_connection(s) && !may_wait(s, flags))) return -EAGAIN;
	if (r && s->type == SOCK_STREAM && !current->done) give_control(s, NULL, r, flags);
	return 0;
}

// receive_some takes what there is without waiting. r is NULL for a plain read.
static long receive_some(struct socket *s, struct io *io, struct receipt *r, int flags, bool *is_last) {
	if (s->protocol == &tcp ? s->is_listening : needs_connection(s) && !s->is_connected) return s->family == AF_UNIX && s->type == SOCK_STREAM ? -EINVAL : -ENOTCONN;
	// No urgent data ever comes: a program that sends itself any is run on the real kernel.
	if (flags & MSG_OOB && s->protocol != &udp) return s->type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
	look_at(s);
	if (s->error && s->type != SOCK_STREAM) return take_error(s);
	if (!s->first) return nothing_to_read(s, r, flags);
	if (s->first->is_message) s->first->is_message = false, note_event(ABI_EVENT_READ, 0);
	return s->type == SOCK_STREAM ? receive_stream(s, io, r, flags, is_last) : receive_packet(s, io, r, flags);
}

long read_socket(struct file *f, struct io *io) {
	if (!io->left) return 0;
	long size = receive_some(f->data, io, NULL, 0, &(bool){false});
	if (size == -EAGAIN && option_value(f->data, SOL_SOCKET, SO_RCVTIMEO_OLD)) {
		await_socket(f->data, 0, SO_RCVTIMEO_OLD);
		fail_call(-EAGAIN);
	}
	return size;
}

// await_all is for MSG_PEEK with MSG_WAITALL. TCP waits for the rest, and a Unix socket does not.
static void await_all(struct socket *s, u64 size, int flags) {
	if (s->protocol != &tcp || !s->first || s->unread >= size || s->read_shut || s->error || !may_wait(s, flags) || due_signal()) return;
	s->wants_more = true;
	look_at(s);
	if (s->unread < size) await_socket(s, flags, SO_RCVTIMEO_OLD);
	s->wants_more = false;
}

static long receive(struct socket *s, struct io *io, struct receipt *r, int flags) {
	if (flags & MSG_ERRQUEUE && is_ip(s)) return receive_error(s, io, r);
	bool wants_all = flags & MSG_WAITALL && s->type == SOCK_STREAM, is_last = false;
	if (wants_all && flags & MSG_PEEK && !(flags & MSG_OOB)) await_all(s, io->left, flags);
	io_skip(io, current->done);
	long size;
	do {
		size = receive_some(s, io, r, flags, &is_last);
		if (size == -EAGAIN) await_socket(s, flags, SO_RCVTIMEO_OLD);
		if (size > 0) current->done += size;
	} while (wants_all && !(flags & MSG_PEEK) && !is_last && size > 0 && io->left);
	size = current->done ? (long)current->done : size;
	current->done = 0;
	return size;
}

static void tell_name(const struct socket *s, const struct receipt *r, void *name, u32 *size) {
	if (name && (int)*size < 0) fail_call(-EINVAL);
	if (r->has_name) write_address(s->family, &r->from, name, size);
	else if (name) *size = 0;
}

long sys_recvmsg(int fd, struct msghdr *m, int flags) {
	struct socket *s = socket_of(fd);
	if (m->name && (int)m->name_size < 0) return -EINVAL;
	if (m->part_count > UIO_MAXIOV) return -EMSGSIZE;
	struct io io = io_of(m->parts, (long)m->part_count);
	struct receipt r = {.control = m->control, .room = m->control ? m->control_size : 0, .flags = flags & MSG_CMSG_CLOEXEC};
	long size = receive(s, &io, &r, flags);
	if (size >= 0) tell_name(s, &r, m->name, &m->name_size), m->control_size = r.used, m->flags = r.flags;
	return size;
}

long sys_recvfrom(int fd, void *data, u64 room, int flags, void *address, u32 *address_size) {
	struct iovec part = {data, min(room, INT32_MAX)};
	struct io io = io_of(&part, 1);
	struct socket *s = socket_of(fd);
	struct receipt r = {0};
	long size = receive(s, &io, &r, flags);
	if (size >= 0) tell_name(s, &r, address, address_size);
	return size;
}

// Linux looks at the time-out only when a message has come, and counts it down.
long sys_recvmmsg(int fd, struct mmsghdr *messages, u32 count, int flags, struct __kernel_timespec *timeout) {
	u64 began = now, allowed = timeout ? nanos_of(timeout) : NEVER;
	struct socket *s = socket_of(fd);
	if (!current->is_repeat) current->subject = messages;
	if (current->subject == messages && s->error && !(flags & MSG_ERRQUEUE)) return take_error(s);
	if (timeout && allowed && may_wait(s, flags) && !(flags & MSG_WAITFORONE)) need_real_kernel();
	for (struct mmsghdr *next; (next = current->subject) < messages + min(count, UIO_MAXIOV);) {
		bool is_later = next > messages;
		if (is_later && may_wait(s, flags) && due_signal()) break;
		long size = sys_recvmsg(fd, &next->header, is_later && flags & MSG_WAITFORONE ? flags | MSG_DONTWAIT : flags);
		if (size < 0 && !is_later) return size;
		if (size < 0 && size != -EAGAIN) s->error = (int)-size; // for the next call
		if (size < 0) break;
		next->size = size, current->subject = next + 1;
		if (!allowed) break;
	}
	if (timeout && current->subject != messages) *timeout = timespec_of(allowed - min(allowed, now - began));
	return (struct mmsghdr *)current->subject - messages;
}
