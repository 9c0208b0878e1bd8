// What a socket has been sent, and has yet to read.
#include "net.h"

struct packet *new_packet(struct io *io, u64 size) {
	struct packet *p = NEW(struct packet);
	if (!size) return p;
	if (!bytes_reserve(&p->bytes, size)) need_real_kernel();
	p->bytes.size = io_take(io, p->bytes.data, size);
	return p;
}

void sign_packet(struct packet *p, struct socket *from, const struct socket *to, const struct extras *extras) {
	enum { NOBODY = 65534 };
	bool is_asked = !to->file || option_is_on(from, SOL_SOCKET, SO_PASSCRED) || option_is_on(to, SOL_SOCKET, SO_PASSCRED);
	if (extras && extras->has_credentials) p->credentials = extras->credentials;
	else if (!is_asked) p->credentials = (struct ucred){0, NOBODY, NOBODY};
	else p->credentials = from->is_fuzzers ? from->owner : (struct ucred){self->pid, self->credentials.user[0], self->credentials.group[0]};
	p->sender = hold(from), from->charged += p->bytes.size + PACKET_COST;
	if (!extras || !extras->file_count) return;
	p->files = allocate(extras->file_count * sizeof *p->files), p->file_count = extras->file_count;
	for (u32 i = 0; i < p->file_count; i++) (p->files[i] = extras->files[i])->references++;
}

void add_packet(struct socket *to, struct packet *p) {
	if (to->file && to->file->is_frozen) need_frozen();
	if (to->protocol == &udp) p->has_arrival = option_is_on(to, IPPROTO_IP, IP_PKTINFO) || option_is_on(to, IPPROTO_IPV6, IPV6_RECVPKTINFO);
	*(to->first ? &to->last->next : &to->first) = p;
	to->last = p, to->unread += p->bytes.size, to->received += p->bytes.size, to->packet_count++, to->wants_more = false;
	socket_became(to, POLL_IN);
}

void drop_files(struct packet *p) {
	struct file **files = p->files;
	u32 count = p->file_count;
	p->files = NULL, p->file_count = 0;
	for (u32 i = 0; i < count; i++) drop_file(files[i]);
	release(files, count * sizeof *files);
}

void free_packet(struct packet *p) {
	struct socket *sender = p->sender;
	if (sender) {
		bool was_writable = sender->protocol->writable(sender);
		sender->charged -= p->bytes.size + PACKET_COST;
		if (!was_writable) socket_became(sender, POLL_OUT);
		let_go(sender);
	}
	if (p->files) drop_files(p);
	if (p->bytes.room) bytes_free(&p->bytes);
	DELETE(p);
}

struct packet *take_packet(struct socket *s) {
	struct packet *p = s->first;
	s->first = p->next, s->unread -= p->bytes.size - p->taken, s->packet_count--;
	if (s->protocol == &unix_datagrams && s->first) announce_event(); // a sender may be waiting for a place
	return p;
}

void drop_packets(struct socket *s) {
	while (s->first) free_packet(take_packet(s));
}
