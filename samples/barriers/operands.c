// Comparisons whose operand is not in the input as it stands.
#include <math.h>
#include <wchar.h>

#include "barriers.h"

BARRIER(xor_word, letters) {
	if (HIDE(le(in + 41, 8) ^ 0x5a17c3e9d2b4f681) == 0x0123456789abcdef) abort();
}

BARRIER(xor_string, zeros) {
	u8 plain[20], key = 0x3b;
	for (int i = 0; i < 20; i++) plain[i] = in[130 + i] ^ key, key = key * 5 + in[130 + i];
	if (!memcmp(plain, "open the pod bay now", HIDE(20))) abort();
}

BARRIER(xor_loop, letters) {
	for (int i = 0; i < 28; i++)
		if (HIDE(in[9 + i] ^ (0x91 + 3 * i)) != "a password of some length..."[i]) return;
	abort();
}

BARRIER(scaled, letters) {
	if (HIDE((u32)be(in + 17, 4) * 2654435761u + 12345) == 0xcafe1234) abort();
}

BARRIER(scaled_and_xored, zeros) {
	if (HIDE(((u32)le(in + 101, 4) * 77 + 5) ^ 0xa5a5a5a5) == 0x31415926) abort();
}

BARRIER(divided, letters) {
	if (HIDE(le(in + 60, 6) / 1000 + 17) == 86400123456) abort();
}

static size_t settings_seed(u8 *out) { return put_text(out, "width=12\nratio=1.5\n") - out; }

BARRIER(scaled_decimal, settings_seed) {
	if (!memcmp(in, "width=", 6) && HIDE(atol((const char *)in + 6) * 12 + 4) == 88888888 * 12L + 4) abort();
}

BARRIER(related_sum, letters) {
	u32 a = le(in + 5, 4), b = be(in + 70, 4);
	if (a > 0x10000000 && a < 0x70000000 && HIDE(a + 3 * b) == 0x7eadbeef) abort();
}

BARRIER(related_product, zeros) {
	u32 width = be(in + 8, 2), height = be(in + 10, 2), size = le(in + 150, 4);
	if (width > 1000 && height > 2000 && HIDE(width * height * 3 + 54) == HIDE(size ^ 0x55aa55aa)) abort();
}

BARRIER(related_pair, letters) {
	u32 a = le(in + 12, 4), b = le(in + 32, 4);
	if (HIDE(a + b) == 0x12345678 && HIDE(a - 2 * b) == 0x0badcafe) abort();
}

static size_t totals_seed(u8 *out) {
	size_t size = letters(out);
	put_be(put_le(put_le(out + 10, 4, 300), 4, 45), 4, 300 * 8 + 45 + 12);
	put_le(out + 60, 4, 300 ^ 0x5eed5eed);
	return size;
}

// The seed passes both checks, and no field can change alone.
BARRIER(related_in_seed, totals_seed) {
	u32 count = le(in + 10, 4);
	if (HIDE(count * 8 + (u32)le(in + 14, 4) + 12) != be(in + 18, 4) || HIDE(count ^ (u32)le(in + 60, 4)) != 0x5eed5eed) return;
	if (HIDE(count) == 0x00c0ffee) abort();
}

BARRIER(related_area, letters) {
	if (HIDE((u32)(be(in + 16, 2) * be(in + 18, 2))) == 40009u * 50021) abort();
}

BARRIER(bits_fields, zeros) {
	u64 v = be(in + 33, 8);
	if (HIDE(v >> 3 & 0x7ffff) == 0x5a5a5 && HIDE(v >> 22 & 0x1fffff) == 0x12345 && HIDE(v >> 43 & 0x3ffff) == 0x2beef) abort();
}

static u32 take_bits(const u8 *in, size_t *at, int count) {
	u32 v = 0;
	for (; count--; ++*at) v = v << 1 | (in[*at / 8] >> *at % 8 & 1);
	return v;
}

BARRIER(bits_stream, letters) {
	size_t at = 83;
	if (take_bits(in, &at, 13) == 0x1abc && take_bits(in, &at, 27) == 0x5eed123) abort();
}

static size_t varint_seed(u8 *out) { return put_text(out, "\x08\x05\x10\x96\x01\x18\x07") - out; }

BARRIER(varint, varint_seed) {
	if (*in++ == 8 && take_varint(&in) == 0x1234567890 && *in++ == 0x10 && take_varint(&in) == 987654321) abort();
}

BARRIER(varint_zigzag, varint_seed) {
	if (*in++ != 8 || take_varint(&in) != 5 || *in++ != 0x10) return;
	u64 v = take_varint(&in);
	if (*in == 0x18 && HIDE((int64_t)(v >> 1 ^ -(v & 1))) == -123456789012) abort();
}

BARRIER(varint_big_endian, varint_seed) {
	u32 v = 0;
	do v = v << 7 | (*++in & 127);
	while (*in > 127);
	if (HIDE(v * 3 + 1) == 200000000 * 3 + 1) abort();
}

static size_t utf16_seed(u8 *out) { return put(out, u"\ufeffname=guest;", 24) - out; }

BARRIER(utf16_narrowed, utf16_seed) {
	char text[64] = "";
	for (size_t i = 0; i < 63 && 2 * i + 13 < n && le(in + 12 + 2 * i, 2) != ';'; i++) text[i] = le(in + 12 + 2 * i, 2) < 128 ? in[12 + 2 * i] : '?';
	if (!strcmp(text, "administrator")) abort();
}

static size_t utf16be_seed(u8 *out) { return put(out + 1, u"some title", 20) - out - 1; }

BARRIER(utf16_widened, utf16be_seed) {
	wchar_t text[64] = L"";
	for (size_t i = 0; i < 63 && 2 * i + 1 < n; i++) text[i] = be(in + 2 * i, 2);
	if (!wcscmp(text, L"Root Entry \u03a9")) abort();
}

BARRIER(utf16_loop, utf16_seed) {
	const u16 *want = u"SummaryInformation.stream";
	for (in += 2; *want; in += 2)
		if (le(in, 2) != *want++) return;
	abort();
}

static double double_at(u64 bits) { return (union { u64 bits; double v; }){bits}.v; }
static float float_at(u32 bits) { return (union { u32 bits; float v; }){bits}.v; }

BARRIER(float_equal, letters) {
	if (double_at(be(in + 19, 8)) == 6.02214076e23 && float_at(le(in + 50, 4)) == -273.15f) abort();
}

BARRIER(float_range, zeros) {
	double v = float_at(le(in + 77, 4)) * 1.8 + 32;
	if (v > 451.001 && v < 451.002) abort();
}

BARRIER(float_from_integer, letters) {
	if (fabs(sqrt((double)be(in + 7, 4)) - 31337.5) < 0.0001) abort();
}

BARRIER(float_text, settings_seed) {
	const char *ratio = strstr((const char *)in, "ratio=");
	if (ratio && strtod(ratio + 6, NULL) == 2.718281828) abort();
}

#ifdef __SSE2__
#include <immintrin.h>

BARRIER(vector_sse, letters) {
	__m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(in + 23)), _mm_loadu_si128((const __m128i *)"\x06\x0e+4\x02\x05\x01\x01\r\x01\x02 GUID"));
	if (_mm_movemask_epi8(same) == 0xffff) abort();
}

BARRIER(vector_pair, zeros) {
	const __m128i *p = (const __m128i *)(in + 99);
	__m128i low = _mm_cmpeq_epi32(_mm_add_epi8(_mm_loadu_si128(p), _mm_set1_epi8(9)), _mm_set_epi32(0x11223344, 0x55667788, 0x1a2b3c4d, 0x5e6f7081));
	__m128i high = _mm_cmpeq_epi16(_mm_loadu_si128(p + 1), _mm_set_epi64x(0x0102030405060708, 0x7172737475767778));
	if (_mm_movemask_epi8(_mm_and_si128(low, high)) == 0xffff) abort();
}
#endif

// Compilers turn this into vector or 64-bit comparisons with one branch for all.
BARRIER(vector_inlined, letters) {
	if (!memcmp(in + 31, "thirty-two bytes of magic number", 32)) abort();
}
