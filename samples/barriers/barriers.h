// Small parsers, each with one obstacle that real formats have and a crash behind it.
#pragma once
#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

enum { LONGEST = 4096 };

// A barrier reads n bytes, which zeros follow. Its seed function writes a valid, harmless input and returns the size.
struct barrier {
	const char *name;
	void (*parse)(const u8 *in, size_t n);
	size_t (*seed)(u8 *out);
};

void add_barrier(struct barrier b);

#define BARRIER(name, seed) \
	static void name(const u8 *in, size_t n); \
	__attribute__((constructor)) static void add_##name(void) { add_barrier((struct barrier){#name, name, seed}); } \
	static void name(const u8 *in, size_t n)

// HIDE keeps the compiler from undoing a calculation by rewriting the constant that it is compared with.
#define HIDE(v) ({ __typeof__((v) + 0) volatile hidden = (v); hidden; })

// letters is a seed of 96 bytes with no structure, and zeros one of 200.
size_t letters(u8 *out);
size_t zeros(u8 *out);

// ladder crashes on "BUG!", one branch a byte.
void ladder(const u8 *p);

static inline u64 le(const u8 *p, int size) {
	u64 v = 0;
	memcpy(&v, p, size);
	return le64toh(v);
}

static inline u64 be(const u8 *p, int size) { return __builtin_bswap64(le(p, size)) >> (64 - 8 * size); }
static inline u64 take_varint(const u8 **p) {
	u64 v = 0;
	for (int shift = 0; shift < 64; shift += 7) {
		v |= (u64)(**p & 127) << shift;
		if (*(*p)++ < 128) break;
	}
	return v;
}

static inline u8 *put(u8 *p, const void *data, size_t size) { return (u8 *)memcpy(p, data, size) + size; }
static inline u8 *put_text(u8 *p, const char *text) { return put(p, text, strlen(text)); }
static inline u8 *put_le(u8 *p, int size, u64 v) { return put(p, &(u64){htole64(v)}, size); }
static inline u8 *put_be(u8 *p, int size, u64 v) { return put_le(p, size, __builtin_bswap64(v << (64 - 8 * size))); }
