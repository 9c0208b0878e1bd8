// Checksums and digests, well-known and home-made.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <zlib.h>

#include "barriers.h"

static u8 *put_chunk(u8 *p, const char *type_and_body) {
	size_t size = strlen(type_and_body);
	return put_be(put_text(put_be(p, 4, size - 4), type_and_body), 4, crc32(0, (const u8 *)type_and_body, size));
}

static size_t chunks_seed(u8 *out) {
	return put_chunk(put_chunk(put_chunk(put_text(out, "\x89IMG\r\n"), "HEAD12345678"), "textsome words"), "END.") - out;
}

// Needs a long chunk of a type that the seed lacks, beside all that it has.
BARRIER(crc_chunks, chunks_seed) {
	size_t head = 0, text = 0, palette = 0;
	for (size_t at = 6; at + 12 <= n;) {
		size_t size = be(in + at, 4);
		if (size > n - at - 12 || crc32(0, in + at + 4, size + 4) != be(in + at + 8 + size, 4)) return;
		if (!memcmp(in + at + 4, "HEAD", 4)) head = size;
		if (!memcmp(in + at + 4, "text", 4)) text = size;
		if (!memcmp(in + at + 4, "pALT", 4)) palette = size;
		if (!memcmp(in + at + 4, "END.", 4) && head == 8 && text > 0 && palette > 256) abort();
		at += 12 + size;
	}
}

static u16 modbus(const u8 *p, size_t n) {
	u16 crc = 0xffff;
	for (size_t i = 0; i < 8 * n; i++) crc = (crc >> 1) ^ ((crc ^ p[i / 8] >> i % 8) & 1) * 0xa001;
	return crc;
}

static size_t nested_seed(u8 *out) {
	u8 *p = put_text(put_le(out + 7, 2, 12), "twelve bytes");
	p = put_text(put_le(p, 2, modbus(out + 9, 12)), "tail");
	put_le(put_text(out, "NST"), 4, adler32(1, out + 7, p - out - 7));
	return p - out;
}

BARRIER(sum_nested, nested_seed) {
	if (n < 15 || le(in + 3, 4) != adler32(1, in + 7, n - 7)) return;
	size_t size = le(in + 7, 2);
	if (size + 15 != n || modbus(in + 9, size) != le(in + 9 + size, 2)) return;
	if (size > 100) ladder(in + 9 + 90);
}

static u8 add_bytes(const u8 *p, size_t n) {
	u8 sum = 0;
	while (n--) sum += *p++;
	return sum;
}

static size_t frames_seed(u8 *out) {
	u8 *p = put_text(out, ":\x09" "a payload");
	return put_le(p, 1, -add_bytes(out + 1, 10)) - out;
}

BARRIER(sum_byte, frames_seed) {
	if (in[0] != ':' || in[1] + 3u != n || add_bytes(in + 1, n - 1)) return;
	if (in[1] > 60 && le(in + 50, 4) == 0x1badb002) ladder(in + 4);
}

static u32 home_made(const u8 *p, size_t n) {
	u32 h = 0x2f1d3c4b;
	while (n--) h = (h << 7 | h >> 25) * 0x3d4d51cb + *p++;
	return h;
}

static size_t home_made_seed(u8 *out) {
	u8 *p = put_text(put_be(put_text(out, "HM"), 2, 16), "sixteen of these");
	return put_text(put_be(p, 4, home_made(out + 2, 18)), "trailer") - out;
}

BARRIER(sum_unknown, home_made_seed) {
	size_t size = be(in + 2, 2);
	if (size + 15 != n || home_made(in + 2, size + 2) != be(in + 4 + size, 4) || memcmp(in + 8 + size, "trailer", 7)) return;
	if (size > 200) ladder(in + 150);
}

static size_t home_made_byte_seed(u8 *out) {
	size_t size = letters(out) / 3;
	return put_le(out + size, 1, home_made(out, size) >> 9) - out;
}

BARRIER(sum_unknown_byte, home_made_byte_seed) {
	if (n == 33 && (u8)(home_made(in, 32) >> 9) == in[32] && le(in + 20, 4) == 0x8badf00d) ladder(in + 6);
}

static u8 *sha256(const u8 *p, size_t n, u8 *digest) {
	SHA256_CTX state;
	SHA256_Init(&state), SHA256_Update(&state, p, n), SHA256_Final(digest, &state);
	return digest;
}

static size_t sha_seed(u8 *out) {
	size_t size = letters(out + 36);
	sha256(out + 36, size, put_text(out, "SIGN"));
	return 36 + size;
}

// The comparison takes constant time, so no operand of it shows the digest.
BARRIER(digest_sha256, sha_seed) {
	u8 digest[32];
	if (n < 40 || CRYPTO_memcmp(sha256(in + 36, n - 36, digest), in + 4, 32)) return;
	if (n > 300) ladder(in + 77);
}

static u8 *salted(const u8 *p, size_t n, u8 *digest) {
	static u8 text[LONGEST + 6];
	return MD5(text, put(put_text(text, "pepper"), p, n) - text, digest);
}

static size_t salted_seed(u8 *out) {
	size_t size = letters(out);
	salted(out, size, out + size);
	return size + 16;
}

BARRIER(digest_salted, salted_seed) {
	u8 digest[16];
	if (n < 48 || memcmp(salted(in, n - 16, digest), in + n - 16, 16)) return;
	if (be(in + 21, 4) == 0xfeedface) ladder(in + 3);
}
