// AES-GCM by the processor's instructions. Nothing here is secret, so it need not resist anything.
#pragma GCC target("aes,pclmul,ssse3")
#include "gcm.h"

#include <cpuid.h>

typedef long long block __attribute__((vector_size(16), aligned(1)));
typedef char block_bytes __attribute__((vector_size(16)));
typedef uint32_t block_words __attribute__((vector_size(16)));

// The hash is computed as POLYVAL, on blocks in reverse; see appendix A of RFC 8452.
static const block polynomial = {1, (long long)0xc200000000000000};

// Asking takes a virtual machine a microsecond or more.
bool has_gcm(void) {
	enum { NEEDED = bit_AES | bit_PCLMUL | bit_SSSE3 };
	static uint32_t features;
	uint32_t ignored;
	if (!features) __cpuid(1, ignored, ignored, features, ignored);
	return (features & NEEDED) == NEEDED;
}

static block encrypt(const struct gcm *g, block b) {
	const block *keys = (const block *)g->schedule;
	b ^= keys[0];
	for (uint32_t round = 1; round < g->rounds; round++) b = __builtin_ia32_aesenc128(b, keys[round]);
	return __builtin_ia32_aesenclast128(b, keys[g->rounds]);
}

static block reversed(block b) { return (block)__builtin_ia32_pshufb128((block_bytes)b, (block_bytes){15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}); }

static uint32_t substitute(uint32_t word) { return ((block_words)__builtin_ia32_aeskeygenassist128((block)(block_words){0, word}, 0))[0]; }

void gcm_start(struct gcm *g, const uint8_t *key, uint32_t size) {
	uint32_t *words = g->schedule, count = size == 32 ? 8 : 4, constant = 1;
	g->rounds = count + 6;
	for (uint32_t i = 0; i < count; i++) words[i] = ((const uint32_t *)key)[i];
	for (uint32_t i = count; i < 4 * (g->rounds + 1); i++) {
		uint32_t word = words[i - 1];
		if (i % count == 0) word = substitute(word >> 8 | word << 24) ^ constant, constant = constant << 1 ^ (constant >> 7) * 0x11b;
		else if (i % count == 4) word = substitute(word);
		words[i] = words[i - count] ^ word;
	}
	block h = reversed(encrypt(g, (block){0}));
	uint64_t low = h[0], high = h[1];
	*(block *)g->hash_key = (block){(long long)(low << 1), (long long)(high << 1 | low >> 63)} ^ (polynomial & -(long long)(high >> 63));
}

static block key_stream(const struct gcm *g, const uint8_t *nonce, uint32_t number) {
	const uint32_t *words = (const uint32_t *)nonce;
	return encrypt(g, (block)(block_words){words[0], words[1], words[2], __builtin_bswap32(number)});
}

void gcm_crypt(const struct gcm *g, const uint8_t *nonce, uint8_t *text, uint64_t size) {
	uint32_t number = 2;
	for (; size >= sizeof(block); text += sizeof(block), size -= sizeof(block)) *(block *)text ^= key_stream(g, nonce, number++);
	block_bytes last = (block_bytes)key_stream(g, nonce, number);
	for (uint64_t i = 0; i < size; i++) text[i] ^= last[i];
}

static block times_key(const struct gcm *g, block a) {
	block b = *(const block *)g->hash_key, middle = __builtin_ia32_pclmulqdq128(a, b, 0x01) ^ __builtin_ia32_pclmulqdq128(a, b, 0x10);
	block low = __builtin_ia32_pclmulqdq128(a, b, 0x00) ^ (block){0, middle[0]}, high = __builtin_ia32_pclmulqdq128(a, b, 0x11) ^ (block){middle[1], 0};
	for (int half = 0; half < 2; half++) low = (block){low[1], low[0]} ^ __builtin_ia32_pclmulqdq128(low, polynomial, 0x10);
	return high ^ low;
}

static block add_to_hash(const struct gcm *g, block hash, const uint8_t *text, uint64_t size) {
	for (; size >= sizeof(block); text += sizeof(block), size -= sizeof(block)) hash = times_key(g, hash ^ reversed(*(const block *)text));
	block_bytes last = {0};
	for (uint64_t i = 0; i < size; i++) last[i] = (char)text[i];
	return size ? times_key(g, hash ^ reversed((block)last)) : hash;
}

void gcm_tag(const struct gcm *g, const uint8_t *nonce, const uint8_t *extra, uint64_t extra_size, uint8_t *text, uint64_t size) {
	block hash = add_to_hash(g, add_to_hash(g, (block){0}, extra, extra_size), text, size);
	hash = times_key(g, hash ^ (block){(long long)size * 8, (long long)extra_size * 8});
	*(block *)(text + size) = reversed(hash) ^ key_stream(g, nonce, 1);
}
