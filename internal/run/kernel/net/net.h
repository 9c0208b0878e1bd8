// Sockets. They lie in memory, on a host whose only interface is loopback, so no
// packet is ever sent. A program can talk to itself, and to the fuzzer's end of the
// connections that its input names. Any other peer refuses, or cannot be reached.
#pragma once
#include <asm/socket.h>

#include "../fs/fs.h"
#include "address.h"
#include "options.h"

#pragma GCC visibility push(hidden)

// The kernel's headers leave these to libc.
enum { AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 10, AF_NETLINK = 16 };
enum { SOCK_STREAM = 1, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET = 5, SOCK_TYPE_MASK = 0xf };
enum {
	MSG_OOB = 1, MSG_PEEK = 2, MSG_CTRUNC = 8, MSG_PROBE = 0x10, MSG_TRUNC = 0x20, MSG_DONTWAIT = 0x40, MSG_WAITALL = 0x100,
	MSG_ERRQUEUE = 0x2000, MSG_NOSIGNAL = 0x4000, MSG_MORE = 0x8000, MSG_WAITFORONE = 0x10000, MSG_ZEROCOPY = 0x4000000,
	MSG_FASTOPEN = 0x20000000, MSG_CMSG_CLOEXEC = 0x40000000,
};
enum { SHUT_RD, SHUT_WR, SHUT_RDWR };
struct msghdr {
	void *name;
	u32 name_size;
	const struct iovec *parts;
	u64 part_count;
	u8 *control;
	u64 control_size;
	int flags;
};
struct mmsghdr { struct msghdr header; u32 size; };
struct ucred { int pid; u32 user, group; };
struct cmsghdr { u64 size; int level, type; int data[]; };
enum { SCM_RIGHTS = 1, SCM_CREDENTIALS, SOL_NETLINK = 270 };

enum {
	BUFFER_SIZE = 212992, // Linux's default for what a socket holds unread
	PACKET_COST = 768,    // about what it counts for each packet, beside the bytes
	MAX_BACKLOG = 4096,
	MAX_PASSED_FILES = 253,
	HOPS = 64, // a packet's time to live
	LOOPBACK_INDEX = 1,
	LOOPBACK_MTU = 65536,
};

// What the control messages of a send ask for.
struct extras {
	struct file *files[MAX_PASSED_FILES];
	u32 file_count;
	long error; // of the first that is bad
	bool has_credentials, has_source, is_segmented;
	struct ucred credentials;
	u8 source[16];
	int hops, traffic_class; // -1 if the socket's options decide
};

// A packet is one send, until it has been read.
struct packet {
	struct packet *next;
	struct bytes bytes;
	u64 taken;
	bool is_message; // it is the fuzzer's, and the program has yet to read any of it
	// UDP's header.
	struct address from, to;
	u8 hops, traffic_class;
	bool has_arrival; // IPv4 notes the interface only for a socket that has asked by then
	// A Unix socket's packet counts against its sender's buffer.
	struct socket *sender;
	struct ucred credentials;
	struct file **files; // passed with SCM_RIGHTS
	u32 file_count;
};

// A sending is one call that sends.
struct sending {
	struct io *io;
	const struct given_address *to; // NULL if there is none
	const struct msghdr *message;   // for its control messages; NULL if there are none
	int flags;
};

// What differs between TCP, UDP, Unix sockets and netlink. A call that has to wait returns -EAGAIN.
struct protocol {
	long (*bind)(struct socket *s, const struct given_address *a);
	long (*connect)(struct socket *s, const struct given_address *a);
	long (*send)(struct socket *s, struct sending *what);
	long (*shutdown)(struct socket *s, bool reads, bool writes);
	// writable returns the events that say so, if it is.
	u32 (*writable)(const struct socket *s);
	// leave is called as the socket is closed. It may be NULL.
	void (*leave)(struct socket *s);
};
extern const struct protocol tcp, udp, unix_stream, unix_datagrams, netlink;

struct socket {
	struct socket *next; // among those that have been given an address
	struct file *file;   // NULL until it is accepted, and for the fuzzer's
	const struct protocol *protocol;
	int family, type, error;
	u32 holds; // it outlives its closing while a peer or a packet refers to it
	struct address local, remote;
	struct node *node; // of its path
	struct ucred owner, peer_owner;
	const struct option *options;

	struct socket *peer; // of a connection, or of a connected Unix socket
	bool is_bound, is_listening, is_connected, was_connected, is_closed;
	bool keeps_ip, keeps_port; // the program chose them, so they outlast a connection
	bool had_ipv6;             // binding to one IPv6 address implies IPV6_V6ONLY
	bool read_shut, write_shut;
	// What TCP's connect has said: nothing, EINPROGRESS, or that it is done.
	enum { NOT_CALLED, IN_PROGRESS, COMPLETED, SPOILED } progress;
	bool is_caller, got_fin, sent_fin;
	u64 sent, received; // in bytes, for TCP_INFO
	u64 expiry; // of TIME_WAIT, or 0
	struct socket *backlog, *next_in_backlog;
	u32 backlog_count, backlog_limit;

	struct packet *first, *last;
	struct packet *errors; // what IP_RECVERR has kept
	u64 unread, packet_count;
	u64 charged;     // for a Unix socket's packets that others have yet to read
	bool wants_more; // a call waits for more than it holds, and reads nothing meanwhile

	bool is_fuzzers; // the fuzzer holds it, not the program
	struct connection *connection; // of the fuzzer's
	struct layer *tls; // likewise, or NULL
	bool is_late;    // it was bound after the fuzzer's first connection
	bool is_offered; // the transcript has been told of it
	bool is_chosen;  // the program bound it to the address that takes the input
	bool is_watched; // the program has tried to read it, or has polled it
};

static inline bool is_ip(const struct socket *s) { return s->family == AF_INET || s->family == AF_INET6; }
static inline bool needs_connection(const struct socket *s) { return s->type == SOCK_STREAM || s->type == SOCK_SEQPACKET; }
static inline struct socket *open_peer(const struct socket *s) { return s->peer && !s->peer->is_closed ? s->peer : NULL; }

// socket.c

struct socket *new_socket(int family, int type);
void close_socket(struct socket *s);
struct socket *hold(struct socket *s);
void let_go(struct socket *s);
// set_peer takes NULL for none.
void set_peer(struct socket *s, struct socket *peer);
// socket_of fails the call unless the descriptor is a socket.
struct socket *socket_of(int fd);
// open_socket gives a socket a descriptor. flags are O_NONBLOCK and O_CLOEXEC.
long open_socket(struct socket *s, int flags);
// socket_changed tells those who wait that a socket may have become ready.
void socket_changed(struct socket *s);
// socket_became does so for one reason, such as POLL_IN, and sends SIGIO if that is asked for.
void socket_became(struct socket *s, int reason);
// take_error returns and clears the pending error, negated.
long take_error(struct socket *s);
bool may_wait(const struct socket *s, int flags);
// await_socket waits for a change in a socket, unless it is non-blocking or the time-out in the option has passed.
// A call that has begun to move data does not wait past a signal either.
void await_socket(struct socket *s, int flags, int option);
struct ucred own_credentials(void);

// ports.c

extern struct socket *bound_sockets;
#define EACH_BOUND(s) for (struct socket *s = bound_sockets; s; s = s->next)
// bind_to gives a socket an address without any check. A port of 0, or an empty name, becomes a free one.
void bind_to(struct socket *s, const struct address *a);
void bind_if_need_be(struct socket *s);
void forget_ip(struct socket *s);
void unbind(struct socket *s);
long bind_ip(struct socket *s, const struct given_address *given);
bool is_port_taken(const struct socket *s, const struct address *a);
// note_bound is called when the program has bound a socket to what it asked for.
void note_bound(struct socket *s, const struct address *asked);
// takes_packet reports whether an IP socket is one for a packet, or a connection, of a type.
bool takes_packet(const struct socket *s, int type, const struct address *from, const struct address *to);
// find_by_port returns the best of those, or NULL.
struct socket *find_by_port(int type, const struct address *from, const struct address *to);

// names.c

long bind_unix(struct socket *s, const struct given_address *given);
// find_by_name looks for the Unix socket at an address. It returns 0 or an error.
long find_by_name(const struct socket *from, const struct address *to, struct socket **out);

// connect.c

void pair_sockets(struct socket *a, struct socket *b);
// connect_to connects a socket to a listener, whose backlog gets the other end.
void connect_to(struct socket *s, struct socket *listener, const struct address *to);
// take_connection returns the first of a listener's backlog, or NULL.
struct socket *take_connection(struct socket *listener);
// stop_listening resets the connections that were never accepted.
void stop_listening(struct socket *s);

// tcp.c

// reset_connection ends a socket's connection with a RST to its peer.
void reset_connection(struct socket *s);

// packet.c

// new_packet moves size bytes from the program.
struct packet *new_packet(struct io *io, u64 size);
// sign_packet notes who sends it from a Unix socket, and gives it the files. extras may be NULL.
void sign_packet(struct packet *p, struct socket *from, const struct socket *to, const struct extras *extras);
void add_packet(struct socket *to, struct packet *p);
void drop_files(struct packet *p);
void free_packet(struct packet *p);
// take_packet takes the first out of a socket.
struct packet *take_packet(struct socket *s);
void drop_packets(struct socket *s);

// send.c

long write_socket(struct file *f, struct io *io);
// skip_all takes data that goes nowhere, and returns how much that is.
long skip_all(struct io *io);

// receive.c

long read_socket(struct file *f, struct io *io);

// extras.c

// read_extras checks a sending's control messages.
const struct extras *read_extras(const struct socket *s, const struct sending *what, const struct address *to);

// control.c

// A receipt is what a receiving call tells the program, beside the bytes.
struct receipt {
	struct address from;
	bool has_name;
	u8 *control;
	u64 room, used;
	int flags;
};
// give_control writes what comes with a packet. That is NULL at the end of a stream.
void give_control(const struct socket *s, struct packet *p, struct receipt *r, int flags);
// give_error writes the same for one that came back.
void give_error(const struct socket *s, struct packet *p, struct receipt *r);

// interface.c

long socket_ioctl(struct file *f, u32 request, void *argument);

// connection.c

// The address that takes the input. Its family is AF_UNSPEC if the input is not messages.
extern struct address fuzzed_address;
// has_met is set once the fuzzer has connected, and from the start for a client.
extern bool has_met;
// start_conversation is called before a socket is made.
void start_conversation(void);
// is_peers reports whether the conversation has given the host an IP address.
bool is_peers(const struct address *a);
// hear_reply takes all that the program sends to one of the fuzzer's sockets, and returns how much that is.
long hear_reply(struct socket *ours, const struct address *from, struct io *io);

// conversation.c

// converse is called when every thread waits. It returns true if that has changed, and may end the run.
bool converse(void);
// look_at is called as the program reads, polls or accepts on a socket. It may deliver a message.
void look_at(struct socket *s);

// ../tls/cut.c

// messages_taken is 0 unless the run has cut its input short.
extern u32 messages_taken;

// handover.c

// hand_over gives the first process its socket, if it is a server that opens none.
void hand_over(void);

// script.c

// size_of_parts returns how many bytes the input's first few messages take, and has_part_at whether one that is sent starts at an offset.
u64 size_of_parts(u32 count);
bool has_part_at(u64 offset);
bool is_named_at(u64 offset);

// transcript.c

// note_event returns false if there is no room.
bool note_event(u32 kind, u32 value);
// note_offer is for a socket that the program waits on, and note_attempt for an address that it may have failed to reach.
void note_offer(struct socket *s);
void note_attempt(const struct socket *s, const struct address *to);

#pragma GCC visibility pop
