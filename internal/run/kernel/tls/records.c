// Sealing and opening. Nearly all sessions have AES-GCM, which is done here. For another cipher each record
// takes a call to the executor. The program's tags are not checked, since only its own TLS library makes them.
#include "tls.h"

enum { TLS_1_3 = 0x304, RECORD_VERSION = 0x303, SALT_SIZE = 4 };

static bool is_done_here(const struct layer *l) { return l->keys.gcm_key_size && has_gcm(); }
static bool is_1_3(const struct layer *l) { return l->keys.version == TLS_1_3; }

// Before 1.3, a record has the end of its nonce after the header.
static u64 content_at(const struct layer *l) { return ABI_TLS_HEADER_SIZE + (is_1_3(l) ? 0 : GCM_NONCE_SIZE - SALT_SIZE); }

void take_keys(struct layer *l, const struct abi_tls_keys *keys) {
	l->keys = *keys;
	if (!is_done_here(l)) return;
	WITH_VECTORS(gcm_start(&l->sealer, keys->ours.key, keys->gcm_key_size), gcm_start(&l->opener, keys->theirs.key, keys->gcm_key_size));
}

struct __attribute__((packed)) nonce { u32 salt; u64 rest; };
struct __attribute__((packed)) header { u8 type; u16 version, size; };

static struct nonce next_nonce(struct abi_tls_half *half) {
	struct nonce nonce = *(struct nonce *)half->iv;
	nonce.rest ^= __builtin_bswap64(half->sequence++);
	return nonce;
}

static struct header header_of(u8 type, u64 size) { return (struct header){type, __builtin_bswap16(RECORD_VERSION), __builtin_bswap16(size)}; }

static void seal_here(struct layer *l, struct content content, struct bytes *to) {
	u64 size = content.size + is_1_3(l), whole = content_at(l) + size + GCM_TAG_SIZE;
	if (!bytes_reserve(to, to->size + whole)) need_real_kernel();
	u8 *record = to->data + to->size, *text = record + content_at(l);
	struct nonce nonce = next_nonce(&l->keys.ours);
	*(struct header *)record = header_of(is_1_3(l) ? ABI_TLS_DATA : content.type, whole - ABI_TLS_HEADER_SIZE);
	copy(text, content.data, content.size);
	if (is_1_3(l)) text[content.size] = content.type;
	else *(u64 *)(record + ABI_TLS_HEADER_SIZE) = nonce.rest;
	struct __attribute__((packed)) { u64 sequence; struct header header; } older = {nonce.rest, header_of(content.type, size)};
	const u8 *extra = is_1_3(l) ? record : (u8 *)&older;
	u64 extra_size = is_1_3(l) ? ABI_TLS_HEADER_SIZE : sizeof older;
	WITH_VECTORS(gcm_crypt(&l->sealer, (u8 *)&nonce, text, size), gcm_tag(&l->sealer, (u8 *)&nonce, extra, extra_size, text, size));
	to->size += whole;
}

static struct content ask_with_keys(struct layer *l, u32 kind, struct content given) {
	shared->tls_call.keys = l->keys, shared->tls_call.type = given.type;
	const struct abi_tls_call *answer = ask(kind, given.data, given.size);
	l->keys = answer->keys;
	return (struct content){answer->type, (u8 *)answer->text, answer->size};
}

void seal_records(struct layer *l, struct content content, struct bytes *to) {
	for (u64 at = 0; at < content.size; at += ABI_TLS_MAX_CONTENT) {
		struct content piece = {content.type, content.data + at, min(content.size - at, ABI_TLS_MAX_CONTENT)};
		if (is_done_here(l)) seal_here(l, piece, to);
		else piece = ask_with_keys(l, ABI_TLS_SEAL, piece), append_bytes(to, piece.data, piece.size);
	}
}

struct content open_record(struct layer *l, u8 *record, u64 size) {
	if (!is_done_here(l)) return ask_with_keys(l, ABI_TLS_OPEN, (struct content){0, record, size});
	if (size < content_at(l) + GCM_TAG_SIZE) return (struct content){0};
	struct content content = {record[0], record + content_at(l), size - content_at(l) - GCM_TAG_SIZE};
	struct nonce nonce = next_nonce(&l->keys.theirs);
	if (!is_1_3(l)) nonce.rest = *(u64 *)(record + ABI_TLS_HEADER_SIZE);
	WITH_VECTORS(gcm_crypt(&l->opener, (u8 *)&nonce, content.data, content.size));
	if (!is_1_3(l)) return content;
	// The true type comes after the content, and then any padding.
	for (content.type = 0; content.size && !content.type;) content.type = content.data[--content.size];
	return content;
}
