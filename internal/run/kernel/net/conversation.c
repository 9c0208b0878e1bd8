// The pace of a conversation. The fuzzer takes a step whenever every thread waits: it connects,
// sends the next message, says EOF after the last, or ends the run. Package converse does the
// same to the original, over real sockets.
#include "../tls/tls.h"

STATE static struct {
	u32 connections;   // how often the main one has been opened
	bool is_fruitless; // the program has taken no message on it this time
	u64 next;          // where the next message starts in the input
	u32 number;        // of that message
	enum { UNTOUCHED, TIDIED, BEGUN, SENT } stage; // of that message
	u64 idle_until;
	u64 ready_at; // a server is left alone until then; 0 before it has looked at its socket
	u32 seconds_idled;
	// is_due is set when start-up has only to find the thread that waits for the first message.
	bool is_due;
	// Since the last step: how often the clock has been let jump, and how often the program has looked in vain.
	u32 jumps, looks;
	u64 stepped_at;
	u64 patient_until; // the end of the longest wait that has begun since
	bool is_expecting; // the program has looked at the main connection since it read the last message
	u64 began, first_timer; // as they were at the start point
} talk;

static struct connection *const ours = &main_connection;

enum {
	// How often the clock may jump while the program is away from its socket, which lets a tick of
	// 10 ms go on for ABI_TICKING_PAUSE, and while a timer that a message has caused is due.
	MAX_JUMPS = 1024,
	MAX_TIMER_JUMPS = 8,
	// That lets a tick of a second go on for ABI_MAX_IDLE, and one of 100 ms for the usual time-out of a minute or two.
	MAX_IDLE_JUMPS = 1300,
	// A program that looks at an empty socket this often without waiting is taken to wait.
	// Ending the run takes more, since a thread that polls now and then may still be at work.
	LOOKS_TO_SEND = 32,
	LOOKS_TO_END = 2048,
	// While such a program is left alone, each LOOKS_TO_SEND count as a tick of this many nanoseconds.
	SPIN_TICK = 10000000,
};

static void pass_message(const struct message *m) { talk.next = m->end, talk.number++, talk.stage = UNTOUCHED; }

// peek_message returns NULL after the last.
static const struct message *peek_message(struct message *room) {
	for (; has_needed_input && !messages_taken && read_message(talk.next, room); pass_message(room)) {
		room->number = talk.number;
		if (has_part_at(talk.next)) return talk.stage < BEGUN && is_cut_at(room) ? NULL : room;
	}
	return NULL;
}

static void begin_message(void) {
	if (talk.stage < BEGUN) note_event(ABI_EVENT_STEP, talk.number);
	talk.stage = BEGUN;
}

// is_for_main reports whether a message waits for the program to read the main connection.
static bool is_for_main(const struct message *m) { return m->step->link.role == ABI_ROLE_MAIN && talk.stage < SENT && is_for_reading(m); }

// main_step does the next thing on the main connection, if the program is ready for it. m is NULL if there is no message.
static bool main_step(const struct message *m, bool is_idle) {
	bool goes_on = m || !has_needed_input;
	if (!ours->end) return goes_on && talk.connections < ABI_MAX_CONNECTIONS && open_end(ours) && ++talk.connections;
	struct socket *to = program_end(ours);
	if (!to || !to->is_watched || (to->first && !to->wants_more) || ours->end->write_shut) return false;
	if (goes_on && needs_handshake(ours, m)) return talk.is_expecting = false, shake_hands(ours->end, m);
	if (!has_needed_input) {
		if (talk.is_due) return false;
		talk.is_due = true;
		socket_changed(to);
	} else if (m) {
		if (is_idle && !is_named_at(talk.next)) offer_point(talk.next, schedule);
		begin_message();
		talk.is_fruitless = talk.is_expecting = false, talk.stage = SENT;
		if (m->bytes.size || has_datagrams(ours)) transmit(ours, fill_tickets(m));
		if (m->step->action == ABI_ACTION_NONE) pass_message(m);
	} else if (!has_datagrams(ours)) {
		say_eof(ours);
	}
	return goes_on || !has_datagrams(ours);
}

static bool hang_up_main(void) {
	if (!ours->end || !ours->end->read_shut) return false;
	// A program that closes two connections in a row without reading will close the rest.
	if (talk.is_fruitless) talk.connections = ABI_MAX_CONNECTIONS;
	hang_up(ours);
	note_event(ABI_EVENT_CLOSED, 0);
	return talk.is_fruitless = true;
}

static void start_idling(const struct message *m) {
	u32 seconds = min(m->step->seconds, ABI_MAX_IDLE - talk.seconds_idled);
	talk.seconds_idled += seconds, talk.idle_until = now + seconds * SECOND;
}

// named_step goes on with a message that does not wait for the main connection.
static void named_step(const struct message *m) {
	if (talk.stage < BEGUN) {
		begin_message();
		if (m->step->link.role != ABI_ROLE_MAIN && begin_step(m)) return;
	}
	if (talk.stage < SENT) {
		if (secure_step(m)) return;
		talk.stage = SENT;
		if (send_step(m) && m->step->action != ABI_ACTION_NONE) return;
	}
	end_step(m);
	if (m->step->action == ABI_ACTION_IDLE) start_idling(m);
	else pass_message(m);
}

// side_step does what need not wait for the program to read the main connection.
static bool side_step(const struct message *m) {
	if (!has_needed_input) return false;
	if (ours->next && tidy_connections(m)) return true;
	if (!m) return finish_connections();
	if (is_for_main(m)) return false;
	if (!hang_up_main()) named_step(m);
	return true;
}

static bool has_stepped(void) {
	talk.jumps = talk.looks = 0, talk.stepped_at = now, talk.patient_until = 0;
	return true;
}

// A point that is saved for a named message is to serve any other, so nothing may have been done for it by then.
static bool take_side_step(const struct message *m, bool is_idle) {
	if (m && is_named_at(talk.next) && talk.stage == UNTOUCHED) {
		if (is_idle) offer_point(talk.next, schedule);
		talk.stage = TIDIED;
	}
	return side_step(m) && has_stepped();
}

static bool take_main_step(const struct message *m, bool is_idle) { return (hang_up_main() || main_step(m, is_idle)) && has_stepped(); }

static bool take_busy_step(const struct message *m) { return take_side_step(m, false) || take_main_step(m, false); }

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
// With other connections it is often held up by one of those, so the input must idle if it is to wait for long.
static bool may_come_back(void) {
	if (ours->next) return talk.jumps < MAX_JUMPS && next_deadline() <= talk.stepped_at + ABI_LAST_PAUSE;
	allow_for(next_timer(), talk.first_timer);
	EACH_THREAD(t) allow_for(t->deadline, t->usual_deadline);
	u64 next = next_deadline();
	if (next <= talk.patient_until) return talk.jumps < MAX_JUMPS * (ABI_LONGEST_PAUSE / ABI_TICKING_PAUSE);
	return talk.jumps < MAX_JUMPS && next <= min(talk.stepped_at + ABI_TICKING_PAUSE, talk.began + ABI_LONGEST_PAUSE);
}

// is_away reports whether the program has the main connection open, and is not waiting for more on it.
static bool is_away(void) { return !talk.is_expecting && program_end(ours) && !ours->end->read_shut && !ours->end->write_shut; }

// go_on_idling lets the clock jump, until the time is over or the program has closed the message's connection.
static bool go_on_idling(const struct message *m) {
	const struct connection *c = find_connection(&m->step->link);
	if (now >= talk.idle_until || talk.jumps++ >= MAX_IDLE_JUMPS || (c && c->end && c->end->read_shut)) {
		talk.idle_until = 0, talk.began += now - talk.stepped_at;
		pass_message(m);
		return has_stepped();
	}
	sleep_until(min(next_deadline(), talk.idle_until));
	return true;
}

// With its own command, a run may never come to its socket. That is no hang: nobody could send it anything.
static bool wait_for_start_up(void) {
	if (phase == STARTING) return false;
	talk.began = talk.began ?: now;
	if (++talk.jumps > MAX_JUMPS || next_deadline() > talk.began + ABI_LONGEST_PAUSE) end_run(0);
	sleep_until(next_deadline());
	return true;
}

void call_ahead(struct socket *server) {
	server->is_watched = true;
	talk.connections = open_end(ours), talk.is_due = has_datagrams(ours);
}

// leave_alone lets the clock jump toward the time at which the server is ready, unless that has come.
static bool leave_alone(u64 next_event) {
	if (now >= talk.ready_at) return false;
	sleep_until(min(next_event, talk.ready_at));
	talk.looks = 0;
	return true;
}

bool converse(void) {
	if (!shared->socket.type) return false;
	if (!has_needed_input && leave_alone(next_deadline())) return true;
	if (!has_needed_input) return (fuzzed_address.family && take_main_step(NULL, true)) || wait_for_start_up();
	if (!fuzzed_address.family) return false;
	const struct message *m = peek_message(&(struct message){0});
	if (talk.idle_until) return go_on_idling(m);
	if ((ours->next || is_named_at(talk.next)) && !is_work_due(ABI_MESSAGE_PAUSE) && take_side_step(m, true)) return true;
	if (!is_work_due(m ? ABI_MESSAGE_PAUSE : ABI_LAST_PAUSE) && !(is_away() && may_come_back())) {
		if (take_main_step(m, true)) return true;
		const struct socket *to = program_end(ours);
		bool is_behind = m || (to && to->first);
		if (!is_behind || !may_come_back()) end_run(0);
	}
	talk.jumps++;
	sleep_until(next_deadline());
	return true;
}

static bool is_main(const struct socket *s) {
	return s->is_chosen || (s->peer && s->peer->connection == ours) || (has_datagrams(ours) && s == program_end(ours));
}

void look_at(struct socket *s) {
	s->is_watched = true;
	if (!fuzzed_address.family) return;
	if (s->is_chosen && !talk.ready_at) talk.ready_at = now + shared->socket.delay * (SECOND / 1000);
	if (!s->is_offered) note_offer(s);
	if ((s->first && !s->wants_more) || s->backlog) return;
	if (is_main(s)) talk.is_expecting |= !s->is_listening;
	else if (!s->peer || !s->peer->is_fuzzers) return;
	if (current->is_repeat && !talk.is_due) return;
	struct message room;
	if (talk.is_due && s == program_end(ours)) {
		if (!has_needed_input) {
			EACH_THREAD(t) t->usual_deadline = t->deadline;
			talk.began = now, talk.first_timer = next_timer();
		}
		need_input();
		talk.is_due = false;
		// A poll that has passed another socket would miss what a step does there.
		const struct message *first = peek_message(&room);
		if (!first || is_for_main(first)) take_busy_step(first);
		return;
	}
	const struct message *m = peek_message(&room);
	bool is_over = has_needed_input && !m;
	if (++talk.looks < (is_over ? LOOKS_TO_END : LOOKS_TO_SEND) || leave_alone(now + SPIN_TICK)) return;
	if (talk.idle_until) talk.looks = 0, go_on_idling(m);
	else if (!take_busy_step(m) && is_over) end_run(0);
}
