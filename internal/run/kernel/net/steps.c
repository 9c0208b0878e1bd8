// What a message's name asks for: another connection, or an action. None of it waits for the
// program to read, since that may be busy elsewhere. What cannot be done is left out.
#include "../tls/tls.h"

static bool is_open(const struct connection *c) { return program_end(c) && !c->end->write_shut; }

bool begin_step(const struct message *m) {
	struct connection *c = find_connection(&m->step->link) ?: add_connection(&m->step->link);
	if (!c) return false;
	c->is_unnamed = false;
	if (c->stands_in) stand_in(c);
	// The newest port for datagrams may be another by now.
	bool is_stale = has_datagrams(c) && c->link.role == ABI_ROLE_OPENED && !program_end(c);
	return m->step->action != ABI_ACTION_LISTEN && (!c->end || is_stale) && open_end(c);
}

bool secure_step(const struct message *m) {
	const struct connection *c = find_connection(&m->step->link);
	return c && is_for_reading(m) && is_open(c) && needs_handshake(c, m) && shake_hands(c->end, m);
}

bool send_step(const struct message *m) {
	struct connection *c = find_connection(&m->step->link);
	bool has_bytes = m->bytes.size || (c && has_datagrams(c) && m->step->action == ABI_ACTION_NONE);
	if (!c || !has_bytes || m->step->action == ABI_ACTION_LISTEN || !is_open(c)) return false;
	transmit(c, fill_tickets(m));
	return true;
}

void end_step(const struct message *m) {
	struct connection *c = find_connection(&m->step->link);
	if (!c || !c->end || has_datagrams(c) || (m->step->action != ABI_ACTION_CLOSE && m->step->action != ABI_ACTION_RESET)) return;
	if (m->step->action == ABI_ACTION_RESET && is_ip(c->end)) reset_connection(c->end);
	hang_up(c);
}

bool tidy_connections(const struct message *next) {
	EACH_OTHER_CONNECTION(c) {
		if (has_datagrams(c) || (!c->end && !(c->listener && open_end(c)))) continue;
		// A program may shut its side of a back end's connection before it reads the reply.
		bool is_awaited = next && c->listener && !c->listener->backlog && find_connection(&next->step->link) == c;
		if (c->end->read_shut && !is_awaited) return hang_up(c), true;
	}
	return false;
}

bool finish_connections(void) {
	EACH_OTHER_CONNECTION(c) {
		if (has_datagrams(c) || c->is_finished) continue;
		if (c->listener) close_socket(c->listener), c->listener = NULL; // or the program would wait on its next connection
		if (c->end) say_eof(c);
		return c->is_finished = true;
	}
	return false;
}
