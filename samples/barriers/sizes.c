// Sizes and offsets that must all agree before a part can grow or be added.
#include "barriers.h"

// A tree of tag, 16-bit big-endian size and body. Tag 1 holds more of them.
static int walk_tree(const u8 *p, size_t n, int depth, size_t *longest) {
	while (n > 0) {
		if (n < 3 || be(p + 1, 2) > n - 3) return 0;
		size_t size = be(p + 1, 2);
		if (p[0] == 1) {
			if (depth > 8 || !walk_tree(p + 3, size, depth + 1, longest)) return 0;
		} else if (p[0] == 7 && depth == 3) {
			*longest = size;
		} else if (p[0] != 2 || size != 4) {
			return 0;
		}
		p += 3 + size, n -= 3 + size;
	}
	return 1;
}

static size_t tree_seed(u8 *out) {
	static const char tree[] = "\1\0\x26" "\1\0\x1c" "\1\0\x12" "\7\0\x08username" "\2\0\4wxyz" "\2\0\4wxyz" "\2\0\4wxyz" "\2\0\4wxyz";
	return put(out, tree, sizeof tree - 1) - out;
}

BARRIER(size_tree, tree_seed) {
	size_t longest = 0;
	if (walk_tree(in, n, 0, &longest) && n > 14 && !memcmp(in + n - 14, "\2\0\4wxyz\2\0\4wxyz", 14) && longest > 300) abort();
}

// Messages within messages, as in Protocol Buffers: a key, and then a varint that is a value or a size.
static int walk_message(const u8 *p, const u8 *end, int depth, size_t *longest) {
	while (p < end) {
		u8 key = *p++;
		u64 v = take_varint(&p);
		if (key == 0x08) continue;
		if (p > end || v > (u64)(end - p) || (key != 0x12 && key != 0x1a)) return 0;
		if (key == 0x1a && (depth > 8 || !walk_message(p, p + v, depth + 1, longest))) return 0;
		if (key == 0x12 && depth == 2) *longest = v;
		p += v;
	}
	return p == end;
}

static size_t message_seed(u8 *out) { return put_text(out, "\x08\x01\x1a\x0f\x1a\x0b\x12\x07" "a value" "\x08\x05\x08\x06\x08\x07") - out; }

BARRIER(size_varints, message_seed) {
	size_t longest = 0;
	if (walk_message(in, in + n, 0, &longest) && n > 6 && !memcmp(in + n - 6, "\x08\x05\x08\x06\x08\x07", 6) && longest > 400) abort();
}

// A total, a section and a name, each with a size of another width, and a trailer after each.
static size_t mixed_seed(u8 *out) {
	u8 *p = put_le(put_text(out, "MIXD\x81"), 4, 37);
	p = put_text(put_be(put_be(put_text(p, "sc"), 2, 18), 1, 11), "hello world");
	return put_text(p, "nameokfooter") - out;
}

BARRIER(size_mixed, mixed_seed) {
	if (n < 20 || memcmp(in, "MIXD", 4) || le(in + 5, 4) != n) return;
	size_t section = be(in + 11, 2), name = in[13];
	if (section + 19 != n || name + 7 != section) return;
	if (memcmp(in + 14 + name, "nameok", 6) || memcmp(in + 13 + section, "footer", 6)) return;
	if (name == 173) abort();
}

// A count of records, whose total size is stored too.
static size_t list_seed(u8 *out) {
	u8 *p = put_le(put_le(put_text(out, "LIST"), 4, 26), 2, 2);
	p = put_text(put_le(put_text(p, "it"), 4, 5), "first");
	p = put_text(put_le(put_text(p, "it"), 4, 9), "and other");
	return put_text(p, "END.") - out;
}

BARRIER(size_list, list_seed) {
	if (n < 14 || memcmp(in, "LIST", 4) || le(in + 4, 4) != n - 14) return;
	size_t at = 10, count = 0;
	for (; at < n - 4; count++) {
		if (in[at] != 'i' || in[at + 1] != 't' || le(in + at + 2, 4) < 5 || le(in + at + 2, 4) > n) return;
		at += 6 + le(in + at + 2, 4);
	}
	if (at == n - 4 && count == le(in + 8, 2) && !memcmp(in + at, "END.", 4) && count > 20) abort();
}

// A table of offsets and sizes at the start.
static size_t table_seed(u8 *out) {
	u8 *p = put_text(out, "TABL");
	for (int i = 0; i < 3; i++) p = put_le(put_le(p, 4, 28 + 14 * i), 4, 14);
	return put_text(p, "SEC0alpha-betaSEC1gamma-zetaSEC2delta-iota") - out;
}

BARRIER(offset_table, table_seed) {
	size_t end = 28;
	if (n < end || memcmp(in, "TABL", 4)) return;
	for (int i = 0; i < 3; i++) {
		size_t at = le(in + 4 + 8 * i, 4), size = le(in + 8 + 8 * i, 4);
		if (at < end || at + size > n || size < 4 || memcmp(in + at, "SEC", 3) || in[at + 3] != '0' + i) return;
		end = at + size;
	}
	if (le(in + 8, 4) > 500) abort();
}

// A directory at the end, as in an archive, to which the last bytes point.
static size_t directory_seed(u8 *out) {
	u8 *p = put_text(put_be(put_text(out, "FILE"), 2, 12), "file content");
	p = put_text(p, "FILE"), p = put_text(put_be(p, 2, 5), "other");
	p = put_be(put_be(put_text(p, "DIR!"), 2, 0), 2, 18);
	return put_be(p, 4, 29) - out;
}

BARRIER(offset_directory, directory_seed) {
	if (n < 24) return;
	size_t directory = be(in + n - 4, 4);
	if (directory != n - 12 || memcmp(in + directory, "DIR!", 4)) return;
	size_t first = be(in + directory + 4, 2), second = be(in + directory + 6, 2);
	if (first > n || second > n || memcmp(in + first, "FILE", 4) || memcmp(in + second, "FILE", 4)) return;
	if (second + 6 + be(in + second + 4, 2) != directory || first + 6 + be(in + first + 4, 2) != second) return;
	if (be(in + first + 4, 2) > 700) abort();
}
