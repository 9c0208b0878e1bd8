// AES-GCM, as far as TLS needs it. It uses the vector registers, which are the program's.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { GCM_NONCE_SIZE = 12, GCM_TAG_SIZE = 16 };

struct gcm {
	uint32_t schedule[60], rounds;
	uint64_t hash_key[2];
};

// WITH_VECTORS makes calls to the functions below. They leave the upper halves of wider registers alone.
#define WITH_VECTORS(...) do { \
	_Alignas(16) uint8_t kept[512]; \
	__asm__ volatile("fxsave64 %0" : "=m"(kept) : : "memory"); \
	__VA_ARGS__; \
	__asm__ volatile("fxrstor64 %0" : : "m"(kept) : "memory"); \
} while (0)

// has_gcm reports whether the processor can run the rest.
bool has_gcm(void);
// The key has 16 or 32 bytes.
void gcm_start(struct gcm *g, const uint8_t *key, uint32_t size);
// gcm_crypt encrypts or decrypts in place.
void gcm_crypt(const struct gcm *g, const uint8_t *nonce, uint8_t *text, uint64_t size);
// gcm_tag writes the tag after encrypted text. extra is what else it vouches for.
void gcm_tag(const struct gcm *g, const uint8_t *nonce, const uint8_t *extra, uint64_t extra_size, uint8_t *text, uint64_t size);

#pragma GCC visibility pop
