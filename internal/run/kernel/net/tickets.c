// Values that a message takes from earlier replies, by the rules of messages.Ticket.
#include "talk.h"

struct text { const u8 *data; u64 size; };

static struct text stand_in_of(const struct abi_ticket *t) { return (struct text){(const u8 *)(t + 1), t->stand_in_size}; }
static struct text anchor_of(const struct abi_ticket *t) { return (struct text){(const u8 *)(t + 1) + t->stand_in_size, t->anchor_size}; }
static bool has_prefix(struct text text, struct text prefix) { return text.size >= prefix.size && same_bytes(text.data, prefix.data, prefix.size); }

static bool is_number(struct text word) {
	for (const u8 *c = word.data; c < word.data + word.size; c++)
		if (!(*c >= '0' && *c <= '9') && !((*c | ' ') >= 'a' && (*c | ' ') <= 'f') && *c != '-') return false;
	return word.size;
}

static bool is_alike(struct text word, struct text model) {
	if (is_number(model)) return is_number(word);
	for (u64 at = 0; at < word.size; at++)
		if (word.data[at] < ' ') return false;
	return 4 * (max(word.size, model.size) - min(word.size, model.size)) <= model.size;
}

// value_at and find_value return an empty text for none.
static struct text value_at(const struct abi_ticket *t, struct text text) {
	u64 start = (u64)t->anchor_size + t->skip;
	if (text.size < start + (t->size ?: 1) || !has_prefix(text, anchor_of(t))) return (struct text){0};
	struct text value = {text.data + start, t->size};
	if (t->size) return value;
	while (start + value.size < text.size && value.data[value.size] != t->until) value.size++;
	return is_alike(value, stand_in_of(t)) ? value : (struct text){0};
}

// The last search for each of a message's tickets: going back from one reply, it came to this value. Without
// that, a list that repeats a message would take quadratic time, which would pass for the program's.
STATE static struct search {
	u8 ticket[128];
	const struct abi_event *from;
	struct text value;
} searches[ABI_MAX_TICKETS];

static struct text find_value(const struct abi_ticket *t, struct search *last) {
	u64 size = sizeof *t + t->stand_in_size + t->anchor_size;
	bool fits = size <= sizeof last->ticket, is_same = fits && same_bytes(last->ticket, t, size);
	const struct abi_event *newest = earlier_reply(NULL), *from = NULL;
	struct text value = {0};
	u32 back = t->back;
	for (const struct abi_event *e = newest; e && !value.size; e = earlier_reply(e)) {
		if (!from && e != newest && back == t->back) from = e; // the newest may still grow
		if (is_same && e == last->from && back == t->back) {
			value = last->value;
			break;
		}
		for (u64 at = t->at_start ? 1 : e->size; !value.size && at--;) {
			value = value_at(t, (struct text){(const u8 *)(e + 1) + at, e->size - at});
			if (value.size && back--) value = (struct text){0};
		}
	}
	if (fits && from) copy(last->ticket, t, size), last->from = from, last->value = value;
	return value;
}

struct bytes fill_tickets(const struct message *m) {
	if (!m->step->tickets || !m->bytes.size) return m->bytes;
	struct { struct text stand_in, value; } found[ABI_MAX_TICKETS];
	u32 count = 0;
	const struct abi_ticket *t = (const void *)(m->step + 1);
	for (u32 left = min(m->step->tickets, ABI_MAX_TICKETS); left; left--, t = (const void *)(anchor_of(t).data + t->anchor_size)) {
		found[count].stand_in = stand_in_of(t), found[count].value = find_value(t, &searches[left - 1]);
		count += found[count].value.size > 0;
	}
	struct bytes filled = {0};
	u64 copied = 0;
	for (u64 at = 0; at < m->bytes.size; at = max(at + 1, copied)) {
		u32 i = 0;
		while (i < count && !has_prefix((struct text){m->bytes.data + at, m->bytes.size - at}, found[i].stand_in)) i++;
		if (i == count) continue;
		append_bytes(&filled, m->bytes.data + copied, at - copied), append_bytes(&filled, found[i].value.data, found[i].value.size);
		copied = at + found[i].stand_in.size;
	}
	append_bytes(&filled, m->bytes.data + copied, m->bytes.size - copied);
	return filled;
}
