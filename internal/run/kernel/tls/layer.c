// The life of a session. A handshake begins when a message is due, and then answers the program as soon as that speaks.
#include "tls.h"

enum { CLOSE_NOTIFY = 0, WARNING = 1, NEW_SESSION_TICKET = 4 };

static bool may_be_secure(const struct socket *ours) { return shared->socket.tls && ours->type == SOCK_STREAM; }

static struct layer *layer_of(struct socket *ours) { return ours->tls ?: (ours->tls = NEW(struct layer)); }

static void send_bytes(struct socket *ours, struct bytes bytes) {
	if (bytes.size && open_peer(ours) && !ours->write_shut) add_packet(ours->peer, packet_from(ours, ours->peer, bytes));
}

static void tell_failure(const struct layer *l, const struct abi_tls_call *answer) {
	note_text(ABI_EVENT_NOT_SECURED, l->message, answer->failure, text_size((const char *)answer->failure));
}

// A session that the program has ended counts as a connection that it has closed.
static void hear_content(struct socket *ours, struct content content) {
	switch (content.type) {
	case ABI_TLS_DATA:
		return hear_plain(ours->connection, io_of(&(struct iovec){content.data, content.size}, 1));
	case ABI_TLS_HANDSHAKE:
		if (content.size && content.data[0] != NEW_SESSION_TICKET) need_real_kernel(); // it asks for new keys
		return;
	case ABI_TLS_ALERT:
		if (content.size < 2 || content.data[1] == CLOSE_NOTIFY) break;
		if (content.data[0] == WARNING) return;
		// In 1.3, a client's handshake is over before the server has judged its certificate.
		if (!ours->tls->has_talked) shared->tls_call.is_server = ours->tls->is_server, tell_failure(ours->tls, ask(ABI_TLS_EXPLAIN, content.data + 1, 1));
	}
	ours->read_shut = true;
}

// open_records takes the whole ones from an offset on.
static void open_records(struct socket *ours, u64 at) {
	struct layer *l = ours->tls;
	u8 *heard = l->heard.data;
	for (u64 size; !ours->read_shut && l->heard.size - at >= ABI_TLS_HEADER_SIZE; at += size) {
		size = ABI_TLS_HEADER_SIZE + (heard[at + 3] << 8 | heard[at + 4]);
		if (size > l->heard.size - at) break;
		struct content content = open_record(l, heard + at, size);
		hear_content(ours, content);
		l->has_talked |= content.type == ABI_TLS_DATA;
	}
	copy(heard, heard + at, l->heard.size -= at);
}

static void go_on(struct socket *ours, u32 kind) {
	struct layer *l = ours->tls;
	shared->tls_call.is_server = l->is_server;
	const struct abi_tls_call *answer = ask(kind, l->heard.data, l->heard.size);
	struct bytes flight = {0};
	if (answer->size > l->said) append_bytes(&flight, answer->text + l->said, answer->size - l->said);
	l->said = answer->size;
	send_bytes(ours, flight);
	if (!answer->used && !*answer->failure) return;
	rewind_log(&l->log);
	excuse_time(real_clock() - l->began); // most mutants skip it, and many must not add up to a hang
	if (answer->used) {
		l->state = SECURE;
		take_keys(l, &answer->keys);
		note_event(ABI_EVENT_SECURED, l->message);
		return open_records(ours, answer->used);
	}
	l->state = FAILED;
	tell_failure(l, answer);
	ours->protocol->shutdown(ours, false, true);
	ours->read_shut = true;
}

bool needs_handshake(const struct connection *c, const struct message *m) {
	const struct layer *l = c->end->tls;
	if (!may_be_secure(c->end) || (l && l->state >= SECURE)) return false;
	return (l && (l->state != ASKED || is_acceptance(l->heard))) || is_told_to_begin(&c->link, m);
}

bool shake_hands(struct socket *ours, const struct message *m) {
	struct layer *l = layer_of(ours);
	if (l->state == SHAKING) {
		if (has_needed_input) go_on(ours, ABI_TLS_GIVE_UP); // start-up may take its time
		return has_needed_input;
	}
	if (l->state == ASKED) bytes_free(&l->heard);
	l->is_server = l->state == GREETED, l->state = SHAKING, l->message = m ? m->number : UINT32_MAX;
	l->began = real_clock();
	count_handshake(m);
	mark_log(&l->log);
	go_on(ours, ABI_TLS_SHAKE);
	return true;
}

static void drop_layer(struct socket *ours) {
	bytes_free(&ours->tls->heard);
	DELETE(ours->tls);
	ours->tls = NULL;
}

struct bytes sealed(struct socket *ours, struct bytes message) {
	if (!may_be_secure(ours)) return message;
	if (ours->tls && ours->tls->state == SECURE) {
		struct bytes records = {0};
		seal_records(ours->tls, (struct content){ABI_TLS_DATA, message.data, message.size}, &records);
		return records;
	}
	if (ours->tls) drop_layer(ours);
	if (!ours->connection->stands_in && is_request(message)) layer_of(ours)->state = ASKED;
	return message;
}

bool hear_tls(struct socket *ours, struct io io) {
	if (!ours->tls && may_be_secure(ours) && ours->connection->stands_in && is_hello(io)) layer_of(ours)->state = GREETED;
	struct layer *l = ours->tls;
	if (!l) return false;
	u64 size = l->state == ASKED ? min(io.left, ABI_TLS_LONGEST_REQUEST - l->heard.size) : ours->read_shut ? 0 : io.left;
	if (!size) return l->state != ASKED;
	if (!bytes_reserve(&l->heard, l->heard.size + size)) need_real_kernel();
	l->heard.size += io_take(&io, l->heard.data + l->heard.size, size);
	if (l->state == SECURE) open_records(ours, 0);
	else if (l->state == SHAKING) go_on(ours, ABI_TLS_SHAKE);
	return l->state != ASKED;
}

void end_tls(struct socket *ours) {
	struct layer *l = ours->tls;
	if (l && l->state == SHAKING) go_on(ours, ABI_TLS_GIVE_UP);
	if (!l || l->state != SECURE || ours->read_shut || ours->write_shut) return;
	struct bytes record = {0};
	seal_records(l, (struct content){ABI_TLS_ALERT, (u8[]){WARNING, CLOSE_NOTIFY}, 2}, &record);
	send_bytes(ours, record);
}
