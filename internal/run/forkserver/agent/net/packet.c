// What a socket has been sent, and has yet to read.
#include "net.h"

struct packet *new_packet(const struct socket *from, const struct address *to) {
	struct packet *p = NEW(struct packet);
	p->from = is_ip(from) && is_any_ip(&from->local) ? source_for(to, from->local.port) : from->local;
	p->to = *to;
	p->sender = from->is_fuzzers ? from->owner : (struct ucred){self->pid, effective_user(), effective_group()};
	return p;
}

void fill_packet(struct packet *p, struct io *io, u64 size) {
	if (!size) return;
	if (!bytes_reserve(&p->bytes, size)) need_real_kernel();
	p->bytes.size = io_take(io, p->bytes.data, size);
}

void add_packet(struct socket *to, struct packet *p) {
	*(to->first ? &to->last->next : &to->first) = p;
	to->last = p, to->unread += p->bytes.size;
	socket_changed(to);
	signal_socket(to, POLL_IN);
}

void drop_packet(struct socket *s) {
	struct packet *p = s->first;
	s->first = p->next, s->unread -= p->bytes.size - p->taken;
	for (u32 i = 0; i < p->file_count; i++)
		if (p->files[i]) drop_file(p->files[i]);
	if (p->files) release(p->files, MAX_PASSED_FILES * sizeof *p->files);
	if (p->bytes.room) bytes_free(&p->bytes);
	DELETE(p);
}

bool has_room(const struct socket *s) { return s->unread < BUFFER_SIZE; }
