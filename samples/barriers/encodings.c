// Checks on bytes that the input holds compressed or encoded.
#include <zlib.h>

#include "barriers.h"

// These take zlib's windowBits: 15 is zlib, 31 gzip and -15 a bare deflate stream.
static size_t squeeze(u8 *out, const void *plain, size_t n, int format) {
	z_stream z = {.next_in = (u8 *)plain, .avail_in = n, .next_out = out, .avail_out = LONGEST};
	deflateInit2(&z, 9, Z_DEFLATED, format, 8, Z_DEFAULT_STRATEGY);
	deflate(&z, Z_FINISH);
	deflateEnd(&z);
	return z.total_out;
}

static size_t expand(u8 *plain, const u8 *in, size_t n, int format) {
	z_stream z = {.next_in = (u8 *)in, .avail_in = n, .next_out = plain, .avail_out = LONGEST};
	inflateInit2(&z, format);
	int status = inflate(&z, Z_FINISH);
	inflateEnd(&z);
	return status == Z_STREAM_END && !z.avail_in ? z.total_out : 0;
}

static const char words[] = "to be or not to be, to be or not to be, that is what is asked";
static u8 plain[2 * LONGEST];

static size_t zlib_seed(u8 *out) {
	size_t size = squeeze(out + 7, words, sizeof words, 15);
	put_be(put_text(out, "ZIP"), 4, size);
	return put_le(out + 7 + size, 4, crc32(0, out + 7, size)) - out;
}

BARRIER(zlib_chunk, zlib_seed) {
	size_t size = be(in + 3, 4);
	if (size + 11 != n || crc32(0, in + 7, size) != le(in + 7 + size, 4)) return;
	if (expand(plain, in + 7, size, 15) > 40 && le(plain + 29, 8) == 0x1122334455667788) ladder(plain + 5);
}

static size_t member_seed(u8 *out) {
	size_t size = squeeze(out + 14, words, sizeof words, -15);
	put_le(put_le(put_le(put_text(out, "PK"), 4, crc32(0, (const u8 *)words, sizeof words)), 4, size), 4, sizeof words);
	return put_text(out + 14 + size, "directory") - out;
}

BARRIER(deflate_member, member_seed) {
	if (le(in + 6, 4) + 23 != n) return;
	size_t size = expand(plain, in + 14, n - 23, -15);
	if (size != le(in + 10, 4) || crc32(0, plain, size) != le(in + 2, 4)) return;
	if (size > 500 && !memcmp(plain + 11, "needle", HIDE(6))) abort();
}

static size_t gzip_seed(u8 *out) {
	u8 record[128], *end = put_text(put_le(record, 2, strlen(words)), words);
	return squeeze(out, record, put_be(end, 4, crc32(0, record, end - record)) - record, 31);
}

BARRIER(gzip_record, gzip_seed) {
	size_t size = expand(plain, in, n, 31);
	if (size < 6 || le(plain, 2) != size - 6 || crc32(0, plain, size - 4) != be(plain + size - 4, 4)) return;
	if (size > 200 && HIDE(le(plain + 20, 4) ^ 0x13572468) == 0x600dcafe) abort();
}

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// unbase64 decodes by a table, and so compares no letter.
static size_t unbase64(u8 *out, const u8 *in) {
	u8 table[256] = {0};
	for (int i = 0; i < 64; i++) table[(u8)alphabet[i]] = i + 1;
	size_t size = 0;
	for (u32 bits = 0, held = 0; table[*in] || *in == '\n'; in++) {
		if (*in == '\n') continue;
		bits = bits << 6 | (table[*in] - 1), held += 6;
		if (held >= 8) out[size++] = bits >> (held -= 8);
	}
	return size;
}

static size_t header_seed(u8 *out) { return put_text(out, "Authorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n") - out; }

BARRIER(base64_word, header_seed) {
	if (memcmp(in, "Authorization: Basic ", 21)) return;
	plain[unbase64(plain, in + 21)] = 0;
	if (!strcmp((char *)plain, "admin:correct horse")) abort();
}

static size_t armour_seed(u8 *out) {
	u8 packed[128] = {0}, *p = put_text(out, "-----BEGIN-----\n");
	size_t size = squeeze(packed, words, sizeof words, 15);
	for (size_t i = 0; 6 * i < 8 * size; i++) {
		*p++ = alphabet[be(packed + 6 * i / 8, 2) >> (10 - 6 * i % 8) & 63];
		if (i % 32 == 31) *p++ = '\n';
	}
	return put_text(p, "\n-----END-----\n") - out;
}

BARRIER(base64_of_zlib, armour_seed) {
	static u8 packed[LONGEST];
	if (memcmp(in, "-----BEGIN-----\n", 16)) return;
	if (expand(plain, packed, unbase64(packed, in + 16), 15) > 20 && be(plain + 13, 4) == 0xdecafbad) ladder(plain);
}

static size_t hex_seed(u8 *out) { return put_text(out, "key=00112233445566778899aabb;") - out; }

BARRIER(hex_bytes, hex_seed) {
	for (int i = 0; i < 24; i++) plain[i / 2] = plain[i / 2] << 4 | ((in[4 + i] & 15) + 9 * (in[4 + i] >> 6));
	if (le(plain + 3, 8) == 0xf00dfacedeadc0de) abort();
}
