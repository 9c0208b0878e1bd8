// Sockets. They lie in memory, on a host whose only interface is loopback, so no
// packet is ever sent. A program can talk to itself, and to the fuzzer's end of the
// one socket that takes its input. Any other peer refuses, or cannot be reached.
#pragma once
#include <asm/socket.h>
#include <linux/in.h>
#include <linux/in6.h>

#include "../fs/fs.h"

#pragma GCC visibility push(hidden)

// The kernel's headers leave these to libc.
enum { AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 10, AF_NETLINK = 16 };
enum { SOCK_STREAM = 1, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET = 5, SOCK_TYPE_MASK = 0xf };
enum {
	MSG_OOB = 1, MSG_PEEK = 2, MSG_CTRUNC = 8, MSG_TRUNC = 0x20, MSG_DONTWAIT = 0x40, MSG_WAITALL = 0x100,
	MSG_ERRQUEUE = 0x2000, MSG_NOSIGNAL = 0x4000, MSG_WAITFORONE = 0x10000, MSG_FASTOPEN = 0x20000000, MSG_CMSG_CLOEXEC = 0x40000000,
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

enum {
	BUFFER_SIZE = 212992, // Linux's default for what a socket holds unread
	MAX_BACKLOG = 4096,
	MAX_PASSED_FILES = 253,
	HOPS = 64, // a packet's time to live
};

// The one interface. Its flags are IFF_UP, IFF_LOOPBACK and IFF_RUNNING.
enum { LOOPBACK_INDEX = 1, LOOPBACK_FLAGS = 0x49, LOOPBACK_MTU = 65536, LOOPBACK_HARDWARE = 772 };

// An address of any family. An IPv4 one is kept in its IPv6 form, ::ffff:a.b.c.d.
enum { IPV4_AT = 12 };
struct address {
	u16 family; // AF_UNSPEC if there is none
	u16 port;   // in network order
	u32 size;   // of the path, without a final NUL; or a netlink socket's id
	union {
		u8 ip[16];
		char path[108]; // starts with a NUL if it is abstract
	};
};

// A packet is one send, until it has been read.
struct packet {
	struct packet *next;
	struct bytes bytes;
	u64 taken;
	struct address from, to;
	struct ucred sender;
	struct file **files; // passed with SCM_RIGHTS
	u32 file_count;
};

struct socket {
	struct socket *next; // among those that have been given an address
	struct file *file;   // NULL until it is accepted, and for the fuzzer's
	int family, type, error;
	struct address local, remote;
	struct node *node; // of its path
	struct ucred owner, peer_owner;
	const struct option *options;

	struct socket *peer; // the other end of a connection or a pair, until that is closed
	bool is_bound, is_listening, is_connected;
	bool is_connecting; // connect has said EINPROGRESS, and has yet to say how that went
	bool has_chosen_source; // connect has made its wildcard address a definite one
	bool read_shut, write_shut;
	struct socket *backlog, *next_in_backlog;
	u32 backlog_count;

	struct packet *first, *last;
	u64 unread;

	bool is_fuzzers; // the fuzzer holds it, not the program
	bool is_chosen;  // the program bound it to the address that takes the input
	bool is_watched; // the program has tried to read it, or has polled it
};

static inline bool is_ip(const struct socket *s) { return s->family == AF_INET || s->family == AF_INET6; }
static inline bool needs_connection(const struct socket *s) { return s->type == SOCK_STREAM || s->type == SOCK_SEQPACKET; }

// address.c

// read_address takes a struct sockaddr from the program. It returns 0 or an error.
long read_address(int family, const void *from, int size, struct address *out);
// write_address gives one to the program, unless to is NULL.
void write_address(int family, const struct address *a, void *to, u32 *size);
bool same_address(const struct address *a, const struct address *b);
bool same_ip(const struct address *a, const struct address *b);
bool is_ipv4(const struct address *a);
bool is_any_ip(const struct address *a);
// is_local reports whether an IP address is one of the host's own.
bool is_local(const struct address *a);
// reachable turns the wildcard address into loopback, as connecting to it does.
struct address reachable(struct address a);
// source_for is the address that the host uses to reach one of its own.
struct address source_for(const struct address *to, u16 port);

// socket.c

struct socket *new_socket(int family, int type);
void close_socket(struct socket *s);
// socket_of fails the call unless the descriptor is a socket.
struct socket *socket_of(int fd);
// open_socket gives a socket a descriptor. flags are O_NONBLOCK and O_CLOEXEC.
long open_socket(struct socket *s, int flags);
// socket_changed tells those who wait that a socket may have become ready.
void socket_changed(struct socket *s);
// signal_socket is signal_ready for a socket, which may have no file yet.
void signal_socket(const struct socket *s, int reason);
// take_error returns and clears the pending error, negated.
long take_error(struct socket *s);
// await_socket waits for a change in a socket, unless it is non-blocking or the time-out in the option has passed.
void await_socket(struct socket *s, int flags, int option);

// bind.c

extern struct socket *bound_sockets;
// bind_to gives a socket an address without any check. A port of 0 becomes a free one.
void bind_to(struct socket *s, const struct address *a);
// bind_if_need_be gives an IP socket a port.
void bind_if_need_be(struct socket *s);
void unbind(struct socket *s);
// find_receiver looks for the socket that takes connections or datagrams at an address. It returns 0 or an error.
long find_receiver(const struct socket *from, const struct address *to, struct socket **out);

// connect.c

void pair_sockets(struct socket *a, struct socket *b);
// connect_to connects a socket to a listener, whose backlog gets the other end.
void connect_to(struct socket *s, struct socket *listener, const struct address *to);
// take_connection returns the first of a listener's backlog, or NULL.
struct socket *take_connection(struct socket *listener);
void shut_writing(struct socket *s);
long sys_connect(int fd, const void *address, int size);

// packet.c

// new_packet makes one from a socket, for an address. Its bytes are empty.
struct packet *new_packet(const struct socket *from, const struct address *to);
// fill_packet moves size bytes from the program. If memory is full, the call fails.
void fill_packet(struct packet *p, struct io *io, u64 size);
void add_packet(struct socket *to, struct packet *p);
void drop_packet(struct socket *s);
bool has_room(const struct socket *s);

// send.c

long write_socket(struct file *f, struct io *io);

// receive.c

long read_socket(struct file *f, struct io *io);

// control.c

// take_files adds to a packet the descriptors in a message's SCM_RIGHTS.
void take_files(struct packet *p, const struct msghdr *m);
// check_files fails the call if take_files would meet a bad one.
void check_files(const struct msghdr *m);
// give_control writes what comes with a packet, in room bytes of the message's control buffer.
void give_control(const struct socket *s, struct packet *p, struct msghdr *m, u64 room, int flags);

// options.c

// option_value returns the program's setting, or NULL.
const void *option_value(const struct socket *s, int level, int name);
bool option_is_on(const struct socket *s, int level, int name);

// netlink.c

// ask_netlink queues the answer to one request.
long ask_netlink(struct socket *s, struct io *io);

// interface.c

long socket_ioctl(struct file *f, u32 request, void *argument);

// real.c

bool is_real_socket(int fd);
// move_on_real sends or receives a message's bytes, and no more, on a socket that has been made real.
long move_on_real(int fd, const struct msghdr *m, int flags, bool sends);

// conversation.c

// The address that takes the input. Its family is AF_UNSPEC if the input is not messages.
extern struct address fuzzed_address;
// start_conversation is called before a socket is made.
void start_conversation(void);
// converse is called when every thread waits. It returns true if that has changed, and may end the run.
bool converse(void);
// look_at is called as the program reads, polls or accepts on a socket. It may deliver a message.
void look_at(struct socket *s);

// replies.c

// expect_reply notes the message that the program has been given.
void expect_reply(struct bytes message);
// hear_reply takes all that the program sends to the fuzzer's end, and returns how much that is.
long hear_reply(struct io *io);

#pragma GCC visibility pop
