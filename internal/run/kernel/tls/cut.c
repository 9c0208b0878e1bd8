// A handshake costs the program as much as some tens of runs, and many mutants come to one: after a broken request
// has closed the connection, or after changed messages before a STARTTLS. So the executor may bound their number.
// An input then ends before the message that needs one too many, and its outcome says so.
#include "tls.h"

STATE u32 messages_taken;
static STATE u32 counted, last_counted; // the second is a message's number

// Those before the point that is to be saved are free. For a message with a name, that comes before anything is done for it.
static bool counts(const struct message *m) {
	return phase == SNAPSHOT && shared->progress.cut_at && m->number + (m->step->data_at > 0) > shared->progress.shared_parts;
}

void count_handshake(const struct message *m) {
	if (m && counts(m)) counted++, last_counted = m->number;
}

static bool comes_to_handshake(const struct message *m) {
	const struct connection *c = find_connection(&m->step->link);
	if (!is_for_reading(m)) return false;
	if (c && c->end && !c->end->read_shut) return needs_handshake(c, m);
	return is_told_to_begin(&m->step->link, m) || (c == &main_connection && shared->socket.tls == ABI_TLS_IMPLICIT);
}

// It is too late for a message whose handshake has begun, or has failed and is tried again.
bool is_cut_at(const struct message *m) {
	if (shared->socket.tls && m->number > last_counted && counts(m) && counted + 1 >= shared->progress.cut_at && comes_to_handshake(m)) messages_taken = m->number;
	return messages_taken;
}
