// The fuzzer's side of a conversation. conversation.c sets its pace, connection.c has the life of one connection,
// script.c reads the input, steps.c does what names ask for, and transcript.c keeps what was said, for tickets.c and the fuzzer.
#pragma once
#include "net.h"

#pragma GCC visibility push(hidden)

struct connection {
	struct connection *next;
	u32 number;
	struct abi_link link;
	int type;
	bool stands_in;          // the program connects to us
	struct address at, from; // as the link has them; the family is AF_UNSPEC for none
	struct socket *listener; // ours, if we stand in
	struct socket *end;      // ours; NULL while it is not open
	struct address to;       // where datagrams go
	bool is_finished;        // it has had its EOF after the last message
	bool is_unnamed;         // it is a back end that has accepted from the start, and no message has named it yet
};

// A message of the input. One with no name has a step that is all zero.
struct message {
	const struct abi_step *step;
	struct bytes bytes;
	u64 end; // where the next starts
	u32 number;
};

// is_for_reading is false for a message that only acts on its connection.
static inline bool is_for_reading(const struct message *m) {
	return m->step->action == ABI_ACTION_NONE || (m->bytes.size && m->step->action != ABI_ACTION_LISTEN);
}

// conversation.c

// call_ahead opens the main connection before the program starts. Its first look finds a datagram there.
void call_ahead(struct socket *server);

// script.c

// read_message returns false if none starts at the offset.
bool read_message(u64 offset, struct message *out);

// connection.c

// The main connection is the first of the list.
extern struct connection main_connection;
#define EACH_OTHER_CONNECTION(c) for (struct connection *c = main_connection.next; c; c = c->next)
static inline bool has_datagrams(const struct connection *c) { return c->type == SOCK_DGRAM; }
// find_connection returns NULL if the link has none yet, and add_connection if there are too many.
struct connection *find_connection(const struct abi_link *link);
struct connection *add_connection(const struct abi_link *link);
// stand_in takes the connection's address, unless it has or the program has.
void stand_in(struct connection *c);
// open_end starts the connection if the program is ready for that.
bool open_end(struct connection *c);
// program_end returns the socket that the next message would go to, or NULL.
struct socket *program_end(const struct connection *c);
// transmit is the one way by which messages reach the program, and hear_plain the one by which replies come back.
void transmit(struct connection *c, struct bytes bytes);
void hear_plain(const struct connection *c, struct io io);
// packet_from makes a packet of ours for one of the program's sockets.
struct packet *packet_from(struct socket *ours, const struct socket *to, struct bytes bytes);
void say_eof(struct connection *c);
void hang_up(struct connection *c);

// steps.c

// A named message has four parts. The first three report whether they have done anything that the program can see.
bool begin_step(const struct message *m);
bool secure_step(const struct message *m);
bool send_step(const struct message *m);
void end_step(const struct message *m);
// These act on one connection other than the main one, if any needs it. tidy_connections hangs up
// one that the program has closed, where next is NULL after the last message. finish_connections says EOF.
bool tidy_connections(const struct message *next);
bool finish_connections(void);

// replies.c

// expect_reply notes the message that the program has been given.
void expect_reply(struct bytes message);
// count_reply is told of all that the program says.
void count_reply(struct io io);

// transcript.c

void note_text(u32 kind, u32 value, const u8 *text, u64 size);
// note_back_end tells the fuzzer that messages could speak there.
void note_back_end(const struct connection *c);
void keep_reply(const struct connection *c, struct io io);
// earlier_reply returns the reply before e, or the last for NULL. It returns NULL if there is none.
const struct abi_event *earlier_reply(const struct abi_event *e);

// tickets.c

// fill_tickets returns the bytes to send.
struct bytes fill_tickets(const struct message *m);

#pragma GCC visibility pop
