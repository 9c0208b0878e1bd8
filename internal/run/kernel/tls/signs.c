// What shows that a handshake is to begin.
#include "tls.h"

bool is_hello(struct io io) {
	enum { CLIENT_HELLO = 1 };
	u8 head[11] = {0};
	io_take(&io, head, sizeof head);
	bool has_versions = head[1] == 3 && head[2] <= 3 && head[9] == 3 && head[10] >= 1 && head[10] <= 3;
	return head[0] == ABI_TLS_HANDSHAKE && head[5] == CLIENT_HELLO && !head[6] && has_versions;
}

static u8 lower(u8 c) { return c >= 'A' && c <= 'Z' ? c | ' ' : c; }

static bool has_entry_at(struct bytes text, u64 at, const char *entry) {
	while (*entry != '|' && at < text.size && lower(text.data[at]) == (u8)*entry) at++, entry++;
	return *entry == '|';
}

static bool is_listed(struct bytes text, const char *list) {
	for (; *list; list++) {
		bool is_anywhere = *list == '*';
		for (u64 at = 0; at < (is_anywhere ? text.size : 1); at++)
			if (has_entry_at(text, at, list + is_anywhere)) return true;
		while (*list != '|') list++;
	}
	return false;
}

bool is_request(struct bytes message) { return message.size <= ABI_TLS_LONGEST_REQUEST && is_listed(message, ABI_TLS_REQUESTS); }
bool is_acceptance(struct bytes reply) { return is_listed(reply, ABI_TLS_ACCEPTANCES); }

bool is_told_to_begin(const struct abi_link *link, const struct message *m) {
	if (link->role == ABI_ROLE_BACK_END || (link->role == ABI_ROLE_MAIN && shared->socket.is_client)) return false;
	bool is_at_main_socket = link->role != ABI_ROLE_OPENED && !link->at.size;
	return (m && m->step->tls) || (is_at_main_socket && shared->socket.tls == ABI_TLS_IMPLICIT);
}
