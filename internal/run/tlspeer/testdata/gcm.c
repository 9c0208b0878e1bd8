// Seals stdin with the simulated kernel's AES-GCM. Each case is three sizes, the key, the nonce, the extra bytes and the text.
#include <stdio.h>

#include "../../kernel/arch/gcm.c"

int main(void) {
	static uint8_t key[32], nonce[GCM_NONCE_SIZE], extra[64], text[1 << 15];
	for (uint32_t size[3]; has_gcm() && fread(size, sizeof size, 1, stdin);) {
		struct gcm g;
		fread(key, 1, size[0], stdin), fread(nonce, 1, sizeof nonce, stdin), fread(extra, 1, size[1], stdin), fread(text, 1, size[2], stdin);
		gcm_start(&g, key, size[0]), gcm_crypt(&g, nonce, text, size[2]), gcm_tag(&g, nonce, extra, size[1], text, size[2]);
		fwrite(text, 1, size[2] + GCM_TAG_SIZE, stdout);
	}
}
