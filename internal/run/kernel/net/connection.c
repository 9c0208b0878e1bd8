// One connection between the fuzzer and the program, from its opening to its end.
#include "../tls/tls.h"

STATE struct address fuzzed_address;
STATE struct connection main_connection;
STATE bool has_met;

static struct address address_of(const struct abi_endpoint *e) {
	struct given_address given;
	struct address a = {0};
	if (e->size && read_address(take_address(&given, e->address, (int)e->size)->family, &given, &a)) a.family = AF_UNSPEC;
	return a;
}

void start_conversation(void) {
	const struct abi_socket *wanted = &shared->socket;
	struct connection *c = &main_connection;
	if (!wanted->type || fuzzed_address.family) return;
	c->at = fuzzed_address = address_of(&wanted->at);
	c->type = (int)wanted->type, c->stands_in = has_met = wanted->is_client;
	if (c->stands_in) stand_in(c);
	for (u32 i = 0; i < ABI_MAX_BACK_ENDS && wanted->back_ends[i].type; i++) {
		c = add_connection(&wanted->back_ends[i]);
		c->is_unnamed = true;
		stand_in(c), note_back_end(c);
	}
}

struct connection *find_connection(const struct abi_link *link) {
	struct connection *c = &main_connection;
	while (link->role != ABI_ROLE_MAIN && c && !same_bytes(&c->link, link, sizeof *link)) c = c->next;
	return c;
}

struct connection *add_connection(const struct abi_link *link) {
	struct connection *last = &main_connection;
	while (last->next) last = last->next;
	if (last->number == ABI_MAX_LINKS) return NULL;
	struct connection *c = last->next = NEW(struct connection);
	c->number = last->number + 1, c->link = *link, c->type = (int)link->type ?: main_connection.type;
	c->stands_in = link->role == ABI_ROLE_BACK_END, c->at = address_of(&link->at), c->from = address_of(&link->from);
	return c;
}

bool is_peers(const struct address *a) {
	for (const struct connection *c = &main_connection; c; c = c->next) {
		if (c->from.family && same_ip(a, &c->from)) return true;
		if (c->at.family > AF_UNIX && (c->stands_in || !c->number) && same_ip(a, &c->at)) return true;
	}
	return false;
}

static struct socket *new_end(struct connection *c, int family) {
	struct socket *s = new_socket(family, c->type);
	s->is_fuzzers = true, s->connection = c;
	return s;
}

void stand_in(struct connection *c) {
	if (c->listener || c->end || !c->at.family) return;
	struct address at = reachable(c->at);
	EACH_BOUND(s)
		if (same_address(&s->local, &at) && s->type == c->type && !s->remote.family) return;
	if (at.family != AF_UNIX && find_by_port(c->type, &at, &at)) return;
	struct socket *s = new_end(c, at.family);
	bind_to(s, &at);
	s->is_listening = needs_connection(s), s->backlog_limit = MAX_BACKLOG;
	*(s->is_listening ? &c->listener : &c->end) = s;
}

static bool is_meant(const struct connection *c, const struct socket *s) {
	if (s->is_fuzzers || s->type != c->type || !(s->is_listening || has_datagrams(c))) return false;
	if (c->link.role == ABI_ROLE_OPENED) return s->is_late && is_ip(s);
	if (!c->number || !c->link.at.size) return s->is_chosen && s->is_watched;
	return same_address(&s->local, &c->at);
}

static void dial(struct connection *c, struct socket *server) {
	struct address to = reachable(server->local);
	// A socket that takes both versions of IP is reached by ours.
	bool wants_ipv4 = c->from.family ? is_ipv4(&c->from) : c->link.role == ABI_ROLE_OPENED && fuzzed_address.family == AF_INET;
	if (server->family == AF_INET6 && wants_ipv4 && is_any_ip(&server->local) && !is_only_ipv6(server)) to = reachable(any_ip(AF_INET)), to.port = server->local.port;
	if (c->from.family && (!is_ip(server) || is_ipv4(&c->from) != is_ipv4(&to))) return;
	if (c->number && server->file && server->file->is_frozen) need_frozen();
	if (c->number && server->backlog_count > server->backlog_limit) return;
	c->to = to;
	// A port that a datagram has made the program open expects the same sender, as in TFTP.
	if (c->link.role == ABI_ROLE_OPENED && has_datagrams(c) && !c->from.family && main_connection.end && main_connection.end->protocol == &udp) {
		c->end = main_connection.end;
		return;
	}
	c->end = new_end(c, server->family);
	if (is_ip(server)) c->end->local = c->from.family ? c->from : source_for(&to, 0);
	if (is_ip(server) || has_datagrams(c)) bind_if_need_be(c->end);
	if (!has_datagrams(c)) connect_to(c->end, server, &to);
	has_met = true;
}

bool open_end(struct connection *c) {
	if (c->listener) c->end = take_connection(c->listener);
	if (c->stands_in) return c->end;
	struct socket *server = bound_sockets; // the newest comes first
	while (server && !is_meant(c, server)) server = server->next;
	if (server) dial(c, server);
	return c->end;
}

// source_of_messages is our address, unless that is a group's.
static struct address source_of_messages(const struct connection *c) {
	const struct address *ours = &c->end->local;
	return is_ip(c->end) && (is_multicast(ours) || is_broadcast(ours)) ? source_for(ours, ours->port) : *ours;
}

struct socket *program_end(const struct connection *c) {
	if (!c->end || !has_datagrams(c)) return c->end ? open_peer(c->end) : NULL;
	if (!c->to.family) return NULL;
	struct address from = source_of_messages(c);
	if (is_ip(c->end)) return find_by_port(SOCK_DGRAM, &from, &c->to);
	struct socket *s;
	return find_by_name(c->end, &c->to, &s) || (s->peer && s->peer != c->end) ? NULL : s;
}

struct packet *packet_from(struct socket *ours, const struct socket *to, struct bytes bytes) {
	struct packet *p = new_packet(NULL, 0);
	p->bytes = bytes;
	if (to->family == AF_UNIX) sign_packet(p, ours, to, NULL);
	return p;
}

void transmit(struct connection *c, struct bytes bytes) {
	struct socket *to = program_end(c);
	if (c->type != SOCK_STREAM) bytes.size = min(bytes.size, ABI_MAX_DATAGRAM);
	struct packet *p = packet_from(c->end, to, sealed(c->end, bytes));
	p->is_message = true;
	if (to->protocol == &udp) p->from = source_of_messages(c), p->to = c->to, p->hops = is_multicast(&p->to) ? 1 : HOPS;
	expect_reply(bytes);
	add_packet(to, p);
}

void hear_plain(const struct connection *c, struct io io) {
	if (io.left) count_reply(io), keep_reply(c, io);
}

long hear_reply(struct socket *ours, const struct address *from, struct io *io) {
	struct connection *c = ours->connection;
	if (c->stands_in && has_datagrams(c)) c->to = *from; // it answers whoever spoke last
	if (!hear_tls(ours, *io)) hear_plain(c, *io);
	return skip_all(io);
}

void say_eof(struct connection *c) {
	end_tls(c->end);
	c->end->protocol->shutdown(c->end, false, true);
}

void hang_up(struct connection *c) {
	end_tls(c->end);
	close_socket(c->end);
	c->end = NULL;
}
