// A socket's life, and its face as an open file.
#include <linux/netlink.h>

#include "net.h"

struct ucred own_credentials(void) { return (struct ucred){self->pid, effective_user(), effective_group()}; }

struct socket *new_socket(int family, int type) {
	struct socket *s = NEW(struct socket);
	s->family = family, s->type = type, s->holds = 1, s->local = any_ip(family), s->owner = own_credentials();
	if (is_ip(s)) s->protocol = type == SOCK_STREAM ? &tcp : &udp;
	else s->protocol = family == AF_NETLINK ? &netlink : type == SOCK_DGRAM ? &unix_datagrams : &unix_stream;
	return s;
}

struct socket *hold(struct socket *s) { return s->holds++, s; }

void let_go(struct socket *s) {
	if (--s->holds) return;
	unbind(s);
	DELETE(s);
}

void set_peer(struct socket *s, struct socket *peer) {
	struct socket *old = s->peer;
	s->peer = peer ? hold(peer) : NULL;
	if (old) let_go(old);
}

void socket_changed(struct socket *s) {
	if (s->file) file_changed(s->file);
}

void socket_became(struct socket *s, int reason) {
	if (!s->file) return;
	// The end of a stream, like any change of state, wakes every watcher.
	file_became(s->file, reason == POLL_OUT ? WRITABLE | POLLWRBAND : reason == POLL_IN && !s->read_shut ? READABLE : UINT32_MAX);
	signal_ready(s->file, reason);
}

long take_error(struct socket *s) {
	long error = -s->error;
	s->error = 0;
	return error;
}

bool may_wait(const struct socket *s, int flags) { return !(flags & MSG_DONTWAIT) && !(s->file->flags & O_NONBLOCK); }

void await_socket(struct socket *s, int flags, int option) {
	if (!may_wait(s, flags) || (current->done && due_signal())) return;
	const struct __kernel_old_timeval *limit = option_value(s, SOL_SOCKET, option);
	bool is_endless = !limit || (!limit->tv_sec && !limit->tv_usec);
	if (is_endless && option == SO_RCVTIMEO_OLD) wait_to_read(s->file);
	if (is_endless) wait_for_file(s->file, NEVER);
	u64 deadline = deadline_after(limit->tv_sec < 0 ? 0 : nanos_of_timeval(limit));
	if (now < deadline) wait_for(deadline, ON_EVENTS); // a call with a time-out is never restarted
}

void close_socket(struct socket *s) {
	s->file = NULL, s->is_closed = true;
	stop_listening(s);
	if (s->protocol->leave) s->protocol->leave(s);
	if (s->protocol != &tcp || !s->is_connected) unbind(s); // a connection keeps its port until the peer has closed too
	drop_packets(s);
	for (struct packet *p; (p = s->errors); free_packet(p)) s->errors = p->next;
	if (s->family == AF_UNIX) announce_event(); // for those who wait for a place in its queue
	let_go(s);
}

static void close_file(struct file *f) { close_socket(f->data); }

static u32 poll_socket(struct file *f) {
	struct socket *s = f->data;
	look_at(s);
	if (s->is_listening && is_ip(s)) return s->backlog ? READABLE : 0;
	u32 events = s->protocol->writable(s) | (s->first || s->backlog ? READABLE : 0);
	if (s->error || s->errors) events |= POLLERR;
	if (s->read_shut) events |= READABLE | POLLRDHUP;
	if ((s->read_shut && s->write_shut) || (needs_connection(s) && !s->is_connected && !s->is_listening)) events |= POLLHUP;
	return events;
}

static long unread_bytes(struct file *f) {
	struct socket *s = f->data;
	if (s->is_listening || s->family == AF_NETLINK) return s->is_listening ? -EINVAL : -ENOTTY;
	look_at(s);
	if (needs_connection(s)) return s->unread;
	return s->first ? s->first->bytes.size : 0;
}

static const struct file_ops socket_ops = {
	.read = read_socket, .write = write_socket, .poll = poll_socket, .unread = unread_bytes, .ioctl = socket_ioctl, .close = close_file,
	.mode = S_IFSOCK | 0777, .name = "socket:[1]",
};

struct socket *socket_of(int fd) {
	struct file *f = file_of(fd);
	if (f->ops == &socket_ops) return f->data;
	struct stat st = {0};
	if (f->ops == &real_ops && !sys(fstat, f->real, &st) && S_ISSOCK(st.st_mode)) need_real_kernel(); // it was inherited
	fail_call(-ENOTSOCK);
}

long open_socket(struct socket *s, int flags) {
	s->file = new_file(&socket_ops, O_RDWR | (flags & O_NONBLOCK));
	s->file->data = s;
	return add_fd(s->file, 0, flags & O_CLOEXEC);
}

// refuse_kind is for a kind of socket that is not simulated. The real kernel may have none either.
static NORETURN void refuse_kind(int family, int type, int protocol) {
	enum { AF_PACKET = 17, SOCK_PACKET = 10 };
	// Go's listeners try multipath TCP first, and PAM tries auditing. Both do without.
	if (type == SOCK_STREAM && protocol == IPPROTO_MPTCP && (family == AF_INET || family == AF_INET6)) fail_call(-EPROTONOSUPPORT);
	if (family == AF_NETLINK && protocol == NETLINK_AUDIT) fail_call(-EPROTONOSUPPORT);
	long real = sys(socket, family, type, protocol);
	if (failed(real)) fail_call(real);
	sys(close, real);
	if (effective_user() && (family == AF_PACKET || type == SOCK_PACKET || (type == SOCK_RAW && family != AF_NETLINK))) fail_call(-EPERM);
	need_real_kernel();
}

// checked_type returns the type of a socket that can be made. For any other, the call fails.
static int checked_type(int family, int type_and_flags, int protocol) {
	int type = type_and_flags & SOCK_TYPE_MASK;
	if (type_and_flags & ~(SOCK_TYPE_MASK | O_NONBLOCK | O_CLOEXEC)) fail_call(-EINVAL);
	if (family == AF_UNIX && (!protocol || protocol == AF_UNIX)) {
		if (type == SOCK_RAW) return SOCK_DGRAM;
		if (type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET) return type;
	} else if (family == AF_INET || family == AF_INET6) {
		if ((type == SOCK_STREAM || type == SOCK_DGRAM) && (!protocol || protocol == (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))) return type;
	} else if (family == AF_NETLINK && protocol == NETLINK_ROUTE && (type == SOCK_RAW || type == SOCK_DGRAM)) {
		return type;
	}
	refuse_kind(family, type, protocol);
}

long sys_socket(int family, int type, int protocol) {
	int plain_type = checked_type(family, type, protocol);
	start_conversation();
	return open_socket(new_socket(family, plain_type), type);
}

long sys_socketpair(int family, int type, int protocol, int *fds) {
	if (type & ~(SOCK_TYPE_MASK | O_NONBLOCK | O_CLOEXEC)) return -EINVAL;
	need_free_fds(2);
	need_writable(fds, 2 * sizeof *fds);
	int plain_type = checked_type(family, type, protocol);
	if (family != AF_UNIX) return -EOPNOTSUPP;
	struct socket *a = new_socket(family, plain_type), *b = new_socket(family, plain_type);
	pair_sockets(a, b);
	fds[0] = open_socket(a, type);
	fds[1] = open_socket(b, type);
	return 0;
}
