// The fuzzer's end of the socket that takes the input. It takes a step whenever every
// thread waits: it connects, sends the next message, says EOF after the last, or ends
// the run. Package converse does the same to the original, over real sockets.
#include "../snapshot/snapshot.h"
#include "net.h"

STATE struct address fuzzed_address;

STATE static struct {
	struct socket *listener; // stands in for a client's server
	struct socket *end;      // ours; NULL between connections
	u32 connections;
	bool is_fruitless; // the program has taken no message on this connection
	u64 next;          // where the next message starts in the input
	// is_due is set when start-up has only to find the thread that waits for the first message.
	bool is_due;
	// Since the last step: how often the clock has been let jump, and how often the program has looked in vain.
	u32 jumps, looks;
	u64 stepped_at;
	u64 patient_until; // the end of the longest wait that has begun since
	bool is_expecting; // the program has looked at our connection since it read the last message
	u64 began, first_timer; // as they were at the start point
} talk;

enum {
	// How often the clock may jump while the program is away from its socket, which lets a tick of
	// 10 ms go on for ABI_TICKING_PAUSE, and while a timer that a message has caused is due.
	MAX_JUMPS = 1024,
	MAX_TIMER_JUMPS = 8,
	// A program that looks at an empty socket this often without waiting is taken to wait.
	// Ending the run takes more, since a thread that polls now and then may still be at work.
	LOOKS_TO_SEND = 32,
	LOOKS_TO_END = 2048,
};

void start_conversation(void) {
	const struct abi_socket *wanted = &shared->socket;
	if (!wanted->type || fuzzed_address.family) return;
	struct given_address given;
	take_address(&given, wanted->address, (int)wanted->size);
	read_address(given.family, &given, &fuzzed_address);
	if (!wanted->is_client) return;
	struct socket *s = new_socket(fuzzed_address.family, wanted->type);
	struct address at = reachable(fuzzed_address);
	bind_to(s, &at);
	s->is_fuzzers = true, s->is_listening = needs_connection(s), s->backlog_limit = MAX_BACKLOG;
	*(s->is_listening ? &talk.listener : &talk.end) = s;
}

static bool has_datagrams(void) { return shared->socket.type == SOCK_DGRAM; }

// The input holds each message after its size, as in package messages.
static bool has_size_at(u64 offset) { return offset + sizeof(u32) <= input.size; }
static u64 size_at(u64 offset) { return min(*(const u32 *)(input.data + offset), input.size - offset - sizeof(u32)); }

// Only a datagram may be empty.
bool has_part_at(u64 offset) { return has_size_at(offset) && (size_at(offset) || has_datagrams()); }

u64 size_of_parts(u32 count) {
	u64 offset = 0;
	for (; count && fuzzed_address.family && has_size_at(offset); count--) offset += sizeof(u32) + size_at(offset);
	return offset;
}

static bool peek_message(struct bytes *out) {
	for (; has_needed_input && has_size_at(talk.next); talk.next += sizeof(u32)) {
		*out = (struct bytes){(u8 *)lasting_input(talk.next) + sizeof(u32), size_at(talk.next), 0};
		if (has_part_at(talk.next)) return true;
	}
	return false;
}

// chosen_socket returns the server's, once it is ready.
static struct socket *chosen_socket(void) {
	for (struct socket *s = bound_sockets; s; s = s->next)
		if (s->is_chosen && s->is_watched && (s->is_listening || has_datagrams())) return s;
	return NULL;
}

// open_end starts a connection if the program is ready for one.
static bool open_end(void) {
	struct socket *server = talk.listener ? NULL : chosen_socket();
	if (talk.listener) talk.end = take_connection(talk.listener);
	if (server) {
		struct address to = reachable(server->local);
		talk.end = new_socket(server->family, server->type);
		talk.end->is_fuzzers = true, talk.end->remote = to;
		if (is_ip(server)) talk.end->local = source_for(&to, 0);
		if (is_ip(server) || has_datagrams()) bind_if_need_be(talk.end);
		if (!has_datagrams()) connect_to(talk.end, server, &to);
	}
	talk.connections += talk.end != NULL;
	return talk.end;
}

// source_of_messages is our address, unless that is a group's.
static struct address source_of_messages(void) {
	const struct address *ours = &talk.end->local;
	return is_ip(talk.end) && (is_multicast(ours) || is_broadcast(ours)) ? source_for(ours, ours->port) : *ours;
}

// program_end returns the socket that the next message would go to, or NULL.
static struct socket *program_end(void) {
	if (!talk.end || !has_datagrams()) return talk.end ? open_peer(talk.end) : NULL;
	if (!talk.end->remote.family) return NULL;
	struct address from = source_of_messages();
	if (is_ip(talk.end)) return find_by_port(SOCK_DGRAM, &from, &talk.end->remote);
	struct socket *s;
	return find_by_name(talk.end, &talk.end->remote, &s) || (s->peer && s->peer != talk.end) ? NULL : s;
}

static void send_message(struct socket *to, struct bytes message) {
	talk.next += sizeof(u32) + message.size, talk.is_fruitless = talk.is_expecting = false;
	if (to->type != SOCK_STREAM) message.size = min(message.size, ABI_MAX_DATAGRAM);
	struct packet *p = new_packet(NULL, 0);
	p->bytes = message;
	if (to->protocol == &udp) p->from = source_of_messages(), p->to = talk.end->remote, p->hops = is_multicast(&p->to) ? 1 : HOPS;
	if (to->family == AF_UNIX) sign_packet(p, talk.end, to, NULL);
	expect_reply(message);
	add_packet(to, p);
}

// step does the next thing that a peer would do, if the program is ready for it. is_idle says that every thread waits.
static bool step(bool is_idle) {
	struct bytes message;
	bool has_message = peek_message(&message), goes_on = has_message || !has_needed_input;
	if (!talk.end) return goes_on && talk.connections < ABI_MAX_CONNECTIONS && open_end();
	if (talk.end->read_shut) {
		// A program that closes two connections in a row without reading will close the rest.
		if (talk.is_fruitless) talk.connections = ABI_MAX_CONNECTIONS;
		close_socket(talk.end);
		talk.end = NULL, talk.is_fruitless = true;
		return true;
	}
	struct socket *to = program_end();
	if (!to || !to->is_watched || (to->first && !to->wants_more) || talk.end->write_shut) return false;
	if (!has_needed_input) {
		if (talk.is_due) return false;
		talk.is_due = true;
		socket_changed(to);
	} else if (has_message) {
		if (is_idle) offer_point(talk.next, schedule);
		send_message(to, message);
	} else if (!has_datagrams()) {
		talk.end->protocol->shutdown(talk.end, false, true);
	}
	return goes_on || !has_datagrams();
}

static bool take_step(bool is_idle) {
	if (!step(is_idle)) return false;
	talk.jumps = talk.looks = 0, talk.stepped_at = now, talk.patient_until = 0;
	return true;
}

// is_work_due reports whether the messages have made the program set a short timer, such as
// a sleep before it replies. One that is no sooner than at the start point is its usual tick.
static bool is_work_due(u64 horizon) {
	enum { ROUNDING = 2000000 }; // of time-outs in milliseconds
	u64 limit = talk.stepped_at + horizon;
	if (talk.jumps >= MAX_TIMER_JUMPS) return false;
	EACH_THREAD(t)
		if (t->is_waiting && t->deadline <= limit && t->deadline + ROUNDING < (t->usual_deadline ?: NEVER)) return true;
	return next_timer() <= limit && next_timer() + ROUNDING < talk.first_timer;
}

static u64 next_deadline(void) {
	u64 deadline = next_timer();
	EACH_THREAD(t) deadline = min(deadline, t->deadline);
	return deadline;
}

static void allow_for(u64 deadline, u64 usual) {
	bool is_long = deadline > now + ABI_LAST_PAUSE && deadline <= talk.began + ABI_LONGEST_PAUSE;
	if (is_long && deadline != usual) talk.patient_until = max(talk.patient_until, deadline);
}

// may_come_back reports whether a timer may yet bring the program back to its socket. A long one
// that the messages have set is waited for. Ticks alone get a while, since the program may count them.
static bool may_come_back(void) {
	allow_for(next_timer(), talk.first_timer);
	EACH_THREAD(t) allow_for(t->deadline, t->usual_deadline);
	u64 next = next_deadline();
	if (next <= talk.patient_until) return talk.jumps < MAX_JUMPS * (ABI_LONGEST_PAUSE / ABI_TICKING_PAUSE);
	return talk.jumps < MAX_JUMPS && next <= min(talk.stepped_at + ABI_TICKING_PAUSE, talk.began + ABI_LONGEST_PAUSE);
}

// is_away reports whether the program has our connection open, and is not waiting for more on it.
static bool is_away(void) { return !talk.is_expecting && program_end() && !talk.end->read_shut && !talk.end->write_shut; }

// With its own command, a run may never come to its socket. That is no hang: nobody could send it anything.
static bool wait_for_start_up(void) {
	if (phase == STARTING) return false;
	talk.began = talk.began ?: now;
	if (++talk.jumps > MAX_JUMPS || next_deadline() > talk.began + ABI_LONGEST_PAUSE) end_run(0);
	sleep_until(next_deadline());
	return true;
}

bool converse(void) {
	if (!shared->socket.type) return false;
	if (!has_needed_input) return (fuzzed_address.family && take_step(true)) || wait_for_start_up();
	if (!fuzzed_address.family) return false;
	struct bytes message;
	bool has_message = peek_message(&message);
	if (!is_work_due(has_message ? ABI_MESSAGE_PAUSE : ABI_LAST_PAUSE) && !(is_away() && may_come_back())) {
		if (take_step(true)) return true;
		const struct socket *to = program_end();
		bool is_behind = has_message || (to && to->first);
		if (!is_behind || !may_come_back()) end_run(0);
	}
	talk.jumps++;
	sleep_until(next_deadline());
	return true;
}

static bool is_in_conversation(const struct socket *s) {
	if (!fuzzed_address.family) return false;
	return s->is_chosen || (s->peer && s->peer->is_fuzzers) || (has_datagrams() && s == program_end());
}

void look_at(struct socket *s) {
	s->is_watched = true;
	if ((s->first && !s->wants_more) || s->backlog || !is_in_conversation(s)) return;
	talk.is_expecting |= !s->is_listening;
	if (current->is_repeat && !talk.is_due) return;
	if (talk.is_due && s == program_end()) {
		if (!has_needed_input) {
			EACH_THREAD(t) t->usual_deadline = t->deadline;
			talk.began = now, talk.first_timer = next_timer();
		}
		need_input();
		talk.is_due = false;
		take_step(false);
		return;
	}
	struct bytes message;
	bool is_over = has_needed_input && !peek_message(&message);
	if (++talk.looks < (is_over ? LOOKS_TO_END : LOOKS_TO_SEND)) return;
	if (!take_step(false) && is_over) end_run(0);
}
