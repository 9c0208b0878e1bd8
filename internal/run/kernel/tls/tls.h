// TLS as a layer of the fuzzer's end of a connection, by the rules of package tlspeer. The executor does
// each handshake for us, and gives us the keys. They are part of the kernel's state, so a run from a saved
// point only seals and opens records. layer.c has the life of a session, signs.c tells when one is to begin,
// records.c seals and opens, call.c asks the executor, and cut.c keeps handshakes out of most runs.
#pragma once
#include "../arch/gcm.h"
#include "../net/talk.h"
#include "../snapshot/snapshot.h"

#pragma GCC visibility push(hidden)

struct layer {
	enum {
		ASKED,   // the last message was a STARTTLS
		GREETED, // the program has sent a ClientHello
		SHAKING,
		SECURE,
		FAILED,
	} state;
	bool is_server;     // we are
	bool has_talked;    // the program has sent data
	struct bytes heard; // from the program, and not dealt with yet
	u32 said;           // how many bytes of the handshake we have sent
	u32 message;        // the number of the one that it is for
	u64 began;          // in real time
	struct bytes log;   // a covered library's arithmetic would leave the solver no room
	struct abi_tls_keys keys;
	struct gcm sealer, opener;
};

// A record's content.
struct content {
	u8 type;
	u8 *data;
	u64 size;
};

// layer.c

// needs_handshake reports whether an open connection must have one before a message, which is NULL during start-up.
bool needs_handshake(const struct connection *c, const struct message *m);
// shake_hands begins one, or gives up one that the program has come to rest in. It returns false if that has to wait.
bool shake_hands(struct socket *ours, const struct message *m);
// sealed returns a message as it is to be sent.
struct bytes sealed(struct socket *ours, struct bytes message);
// hear_tls reports whether it has taken what the program sends.
bool hear_tls(struct socket *ours, struct io io);
// end_tls comes before our EOF.
void end_tls(struct socket *ours);

// signs.c

bool is_hello(struct io io);
bool is_request(struct bytes message);
bool is_acceptance(struct bytes reply);
// is_told_to_begin reports whether we are to be the client on a link, whatever has been said there.
bool is_told_to_begin(const struct abi_link *link, const struct message *m);

// records.c

void take_keys(struct layer *l, const struct abi_tls_keys *keys);
// seal_records appends those for some content.
void seal_records(struct layer *l, struct content content, struct bytes *to);
// open_record takes a whole record, which it may change. The content lasts until the next call.
struct content open_record(struct layer *l, u8 *record, u64 size);

// call.c

// ask returns when shared->tls_call has the answer. The caller has set what else the kind needs.
const struct abi_tls_call *ask(u32 kind, const u8 *text, u64 size);

// cut.c

// is_cut_at reports whether the input is to end before a message.
bool is_cut_at(const struct message *m);
void count_handshake(const struct message *m);

#pragma GCC visibility pop
