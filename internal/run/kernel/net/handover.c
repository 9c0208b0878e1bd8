// The socket with which inetd or systemd starts a server. converse/handover.go does the same on the real kernel.
#include "talk.h"

// What sd_notify says goes nowhere.
static void take_notices(void) {
	struct address at = {.family = AF_UNIX, .size = sizeof ABI_NOTIFY_NAME};
	copy(at.path + 1, ABI_NOTIFY_NAME, at.size - 1);
	struct socket *s = new_socket(AF_UNIX, SOCK_DGRAM);
	s->is_fuzzers = true;
	bind_to(s, &at);
}

static struct socket *new_server(void) {
	struct socket *s = new_socket(fuzzed_address.family, main_connection.type);
	bind_to(s, &fuzzed_address);
	s->keeps_ip = s->keeps_port = s->is_chosen = true;
	s->is_listening = needs_connection(s), s->backlog_limit = MAX_BACKLOG;
	return s;
}

void hand_over(void) {
	u32 how = shared->socket.handover;
	if (how == ABI_HANDOVER_NONE) return;
	start_conversation();
	struct socket *server = new_server(), *given = server;
	if (how != ABI_HANDOVER_SYSTEMD) call_ahead(server);
	if (how == ABI_HANDOVER_INETD || how == ABI_HANDOVER_SYSTEMD_ACCEPT) given = take_connection(server), close_socket(server);
	bool is_inetds = how == ABI_HANDOVER_INETD || how == ABI_HANDOVER_INETD_WAIT;
	sys_close(is_inetds ? 0 : ABI_LISTEN_FD);
	open_socket(given, 0); // it gets the lowest free number
	if (is_inetds) sys_close(1), duplicate(0, 1, false);
	else take_notices();
}
