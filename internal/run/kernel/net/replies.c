// What the program says. The kind of each reply, paired with the kind before it, counts
// as an edge, since it shows a state that may take no new code to reach.
#include "talk.h"

// A reply's kind lies in its first few bytes, as in "250 ", "HTTP/1.1 404" or a binary header.
enum { HEAD_SIZE = 24, BINARY_HEAD_SIZE = 4, STATUS_DIGITS = 3 };

// A nonce in a reply's head makes each one a new kind, so that every longer input would be a find. True kinds are fewer than this in a run.
enum { MOST_KINDS = 24 };

STATE static u64 seen_kinds; // a bit for each, by its hash
STATE static u32 kind_count;
STATE static u8 request[HEAD_SIZE];
STATE static u32 request_size;
STATE static bool is_expected;
STATE static u64 last_kind;

void expect_reply(struct bytes message) {
	request_size = min(message.size, sizeof request), is_expected = true;
	copy(request, message.data, request_size);
}

static u64 mix(u64 hash, u64 value) { return (hash ^ value) * ABI_PATH_KEY + 1; }
static bool is_digit(u8 c) { return c >= '0' && c <= '9'; }
static bool is_printable(u8 c) { return c > ' ' && c <= '~'; }
static bool echoes(const u8 *head, u32 at) { return at < request_size && head[at] == request[at]; }

static bool is_status(const u8 *word) { return is_digit(word[0]) && is_digit(word[1]) && is_digit(word[2]) && !is_digit(word[STATUS_DIGITS]); }

// kind_of leaves out what would give each input a kind of its own: numbers other
// than status codes, and bytes that only repeat the request's, such as its id.
static u64 kind_of(const u8 *head) {
	u32 end = 0;
	while (end < HEAD_SIZE - STATUS_DIGITS - 2 && is_printable(head[end])) end++;
	u64 kind = 0;
	if (!end || (head[end] != ' ' && head[end] != '\r' && head[end] != '\n')) {
		for (u32 at = 0; at < BINARY_HEAD_SIZE; at++) kind = mix(kind, echoes(head, at) ? 0 : head[at]);
		return kind;
	}
	const u8 *status = is_status(head) ? head : is_status(head + end + 1) ? head + end + 1 : NULL;
	if (status) return mix(kind, status[0] << 16 | status[1] << 8 | status[2]);
	for (u32 at = 0; at < end; at++)
		if (!is_digit(head[at]) && !echoes(head, at)) kind = mix(kind, head[at]);
	return kind;
}

void count_reply(struct io io) {
	if (!is_expected) return;
	u8 head[HEAD_SIZE] = {0};
	io_take(&io, head, sizeof head);
	u64 kind = kind_of(head);
	u64 bit = 1ul << (mix(0, kind) >> 58);
	kind_count += !(seen_kinds & bit), seen_kinds |= bit;
	if (counters && kind_count <= MOST_KINDS && shared->socket.reply_counters) counters[shared->socket.reply_counters + (mix(mix(0, last_kind), kind) >> 32) % ABI_REPLY_COUNTERS] = 1;
	last_kind = kind, is_expected = false;
}
