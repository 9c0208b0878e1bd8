// What happened in a conversation. It only grows, so a saved point holds just its size, and
// its text can lie in shared memory, where the fuzzer reads it after any run at no further cost.
#include "talk.h"

STATE static struct { u32 size, last, last_size; } kept;

// A fork must not write over what the worker's saved points have.
static struct abi_transcript *own_transcript(void) { return &shared->transcripts[phase == SNAPSHOT]; }
static struct abi_event *event_at(u32 offset) { return (struct abi_event *)(own_transcript()->text + offset); }
static u32 room(void) { return sizeof own_transcript()->text - kept.size; }

// An earlier run may have lengthened the last reply.
static struct abi_event *last_event(void) {
	event_at(kept.last)->size = kept.last_size;
	return event_at(kept.last);
}

// lengthen counts the bytes that have been written after the last event.
static void lengthen(u32 size) {
	kept.size += size, kept.last_size += size;
	last_event();
	own_transcript()->size = kept.size;
	if (phase == STARTING) copy(shared->transcripts[1].text + kept.last, event_at(kept.last), kept.size - kept.last);
}

bool note_event(u32 kind, u32 value) {
	if (room() < sizeof(struct abi_event) + sizeof(struct given_address)) return false;
	if (kept.size) last_event();
	*event_at(kept.size) = (struct abi_event){.kind = kind, .value = value, .previous = kept.last};
	kept.last = kept.size, kept.last_size = 0, kept.size += sizeof(struct abi_event);
	lengthen(0);
	return true;
}

void note_text(u32 kind, u32 value, const u8 *text, u64 size) {
	if (!note_event(kind, value)) return;
	size = min(size, room());
	copy(event_at(kept.size), text, size);
	lengthen(size);
}

static void note_address(u32 kind, int type, const struct address *a, int family) {
	if (!note_event(kind, (u32)type)) return;
	u32 size = sizeof(struct given_address);
	write_address(family, a, event_at(kept.size), &size);
	lengthen(size);
}

void note_offer(struct socket *s) {
	if (!s->is_bound || !(s->is_listening || s->type == SOCK_DGRAM)) return;
	s->is_offered = true;
	const struct socket *peer = s->protocol == &udp && s->is_connected ? find_by_port(SOCK_DGRAM, &s->local, &s->remote) : NULL;
	bool is_for_others = s->is_connected && !(peer && peer->connection == &main_connection);
	if (s->is_chosen || is_for_others || s->family == AF_NETLINK) return;
	if (s->is_late && is_ip(s)) note_address(ABI_EVENT_OPENS, s->type, &s->local, s->family);
	else if (s->keeps_port || s->family == AF_UNIX) note_address(ABI_EVENT_SERVES, s->type, &s->local, s->family);
}

void note_attempt(const struct socket *s, const struct address *to) {
	if (!fuzzed_address.family || !has_needed_input) return;
	struct address at = reachable(*to);
	if (!is_ip(s)) note_address(ABI_EVENT_TRIES, s->type, to, AF_UNIX);
	else if (!find_by_port(s->type, &s->local, &at)) note_address(ABI_EVENT_TRIES, s->type, &at, is_ipv4(&at) ? AF_INET : AF_INET6);
}

void note_back_end(const struct connection *c) { note_address(ABI_EVENT_TRIES, c->type, &c->at, c->at.family); }

void keep_reply(const struct connection *c, struct io io) {
	bool goes_on = kept.size && last_event()->kind == ABI_EVENT_REPLY && last_event()->value == c->number;
	if (!goes_on && c->is_unnamed) note_back_end(c);
	if (!goes_on && !note_event(ABI_EVENT_REPLY, c->number)) return;
	u32 size = min(room(), ABI_MAX_REPLY - kept.last_size);
	if (size) lengthen(io_take(&io, event_at(kept.size), size));
}

const struct abi_event *earlier_reply(const struct abi_event *e) {
	if (!kept.size) return NULL;
	do {
		if (e == event_at(0)) return NULL;
		e = e ? event_at(e->previous) : last_event();
	} while (e->kind != ABI_EVENT_REPLY);
	return e;
}
