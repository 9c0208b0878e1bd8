// Pairs of Unix sockets of which another program is given one end. They must be real from then on.
#include "net.h"

// move_packets gives a socket's unread packets to the real one that takes its place, by way of that one's peer.
static void move_packets(const struct socket *s, int real_peer) {
	for (const struct packet *p = s->first; p; p = p->next) sys(sendto, real_peer, p->bytes.data + p->taken, p->bytes.size - p->taken, MSG_DONTWAIT);
	if (s->read_shut) sys(shutdown, real_peer, SHUT_WR);
}

void make_socket_real(struct file *f) {
	struct socket *s = f->data, *peer = s->peer;
	if (s->family != AF_UNIX || !s->is_connected || (peer && !peer->file)) return;
	int real[2] = {-1, -1};
	need_room(!sys(socketpair, AF_UNIX, s->type, 0, real));
	move_packets(s, real[1]);
	become_real(f, real[0]);
	if (peer) {
		move_packets(peer, real[0]);
		become_real(peer->file, real[1]);
	} else {
		sys(close, real[1]);
	}
	announce_event(); // those who wait for them must now wait in another way
}

bool is_real_socket(int fd) {
	const struct file *f = file_of(fd);
	struct stat st = {0};
	return f->ops == &real_ops && !sys(fstat, f->real, &st) && S_ISSOCK(st.st_mode);
}

long move_on_real(int fd, const struct msghdr *m, int flags, bool sends) {
	struct file *f = file_of(fd);
	struct io io = io_of(m->parts, m->part_count);
	bool waits = !(flags & MSG_DONTWAIT) && !(f->flags & O_NONBLOCK), wants_all = sends || flags & MSG_WAITALL;
	io.position = &f->position;
	io_skip(&io, current->done);
	long size;
	do {
		size = sends ? f->ops->write(f, &io) : f->ops->read(f, &io);
		if (size == -EAGAIN && waits) wait_for_file(f, NEVER);
		if (size > 0) current->done += size;
	} while (wants_all && size > 0 && io.left);
	size = current->done ? (long)current->done : size;
	current->done = 0;
	return size;
}
