// Keeps translations. What a run translates ends with it, so it lists each block, and each link between two.
// The server then gives QEMU the same state of the guest, and returns from each block without running it.
//
// Whatever QEMU translates there is right, since it drops a block itself when a run changes the code. A link
// is right only between the very blocks that the run had, so a block is known by its instructions too.
#include "guest.h"

enum {
	MAX_LISTED = 1 << 15,
	TABLE_BITS = 18,
	PROBES = 8,
	HEADER_BITS = 24, // of a header's offset in the buffer, in cache lines
	LINE = 64,
};

// All runs share the list with the server.
#define list ((struct translation *)GUEST_BASE)
struct translation {
	u64 key, from; // from is 0 if there is no link
	u64 pc, size, mode;
	u32 options, way_out;
	struct selector selector;
};

// The server's own table has its blocks by their keys, and the translations that it has been through.
// A run inherits it, and so does not list again what has not helped.
#define table ((u64 *)(GUEST_BASE + GIB))
enum { TABLE_SIZE = sizeof(u64) << TABLE_BITS };

// A guest that a run executes has none, unless it is a resident.
static bool has_server;

bool keeping_start(void) {
	has_server = keeps_blocks;
	if (!has_server) return true;
	allow_more(MAX_LISTED * sizeof *list + TABLE_SIZE);
	translations->listed = 0;
	return !failed(sys(mmap, list, MAX_LISTED * sizeof *list, PROT_RW, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1)) &&
		!failed(sys(mmap, table, TABLE_SIZE, PROT_RW, MAP_ZEROS | MAP_FIXED, -1));
}

static u64 mix(u64 hash, u64 value) {
	hash = (hash ^ value) * ABI_PATH_KEY;
	return hash ^ hash >> 29;
}

static u64 key_of(const struct block *b) {
	const u8 *code = guest_code(b);
	u64 key = mix(mix(mix(1, b->pc), b->mode), b->options);
	for (u64 i = 0; code && i < b->size; i++) key = mix(key, code[i]);
	return key;
}

static u64 key_of_translation(const struct translation *t) { return mix(mix(mix(t->way_out, t->key), t->from), 1); }

// slot_of returns a key's place in the table. If that is crowded, it is another key's.
static u64 *slot_of(u64 key) {
	u64 *slot = NULL;
	for (u64 i = 0; i < PROBES && (!slot || (*slot && (*slot ^ key) >> HEADER_BITS)); i++) slot = &table[(key + i) % (1 << TABLE_BITS)];
	return slot;
}

static bool is_known(u64 key) { return !((*slot_of(key) ^ key) >> HEADER_BITS); }
static void remember(u64 key, u64 line) { *slot_of(key) = key >> HEADER_BITS << HEADER_BITS | line; }

void remember_block(const struct block *b) { remember(key_of(b), (b->header - code_buffer) / LINE); }
void forget_blocks(void) { sys(madvise, table, TABLE_SIZE, MADV_DONTNEED); }

// QEMU changes the options of a block that it has dropped.
static u8 *find_header(u64 key, u32 options) {
	struct block b;
	u8 *header = code_buffer + *slot_of(key) % (1 << HEADER_BITS) * LINE;
	return is_known(key) && block_of(header, &b) && b.options == options && key_of(&b) == key ? header : NULL;
}

static bool meets(const struct change *c, const struct block *b) { return c->start < (u64)on_host(b->pc + b->size) && (u64)on_host(b->pc) < c->end; }

void note_change(u64 start, u64 end) { own->changes[own->change_count++ % COUNT(own->changes)] = (struct change){start, end}; }

// QEMU protects a writable page as it translates from it. That is no change of the guest's.
void settle_changes(const struct block *next) {
	while (own->change_count > own->settled_count && meets(&own->changes[(own->change_count - 1) % COUNT(own->changes)], next)) own->change_count--;
	own->settled_count = own->change_count;
}

// Where a run has mapped or protected, the server may have the same bytes, and not be allowed to run them.
static bool is_changed(const struct block *b) {
	for (u32 i = 0; i < min(own->change_count, COUNT(own->changes)); i++)
		if (meets(&own->changes[i], b)) return true;
	return false;
}

bool list_translation(const u8 *env, const struct block *b, const struct block *from, u32 way_out) {
	if (!has_server || b->options & COUNT_OPTIONS || !guest_code(b) || is_changed(b)) return false;
	if (from && from->options != b->options) from = NULL;
	struct translation t = {.key = key_of(b), .from = from ? key_of(from) : 0, .pc = b->pc, .size = b->size, .mode = b->mode, .options = b->options, .way_out = from ? way_out : 0};
	if (is_known(key_of_translation(&t))) return false;
	u32 index = translations->listed;
	if (index >= MAX_LISTED) return true;
	get_selector(env, &t.selector);
	copy(&list[index], &t, sizeof t);
	translations->listed = index + 1;
	return true;
}

static bool has_same_code(const struct translation *t) {
	struct block b = {.pc = t->pc, .size = t->size, .mode = t->mode, .options = t->options};
	const u8 *code = guest_code(&b);
	return b.size && b.size <= PAGE && is_readable(code) && is_readable(code + b.size - 1) && key_of(&b) == t->key;
}

// A link takes a second turn, once the first has shown that the state selects the block that it did in the run.
bool replay(u8 *env, const struct block *b, u64 *departure) {
	static struct selector home;
	static const struct translation *unlinked;
	static u32 next;
	if (detour != TRANSLATING) get_selector(env, &home), next = 0, unlinked = NULL;
	u8 *from = unlinked && key_of(b) == unlinked->key ? find_header(unlinked->from, unlinked->options) : NULL;
	*departure = from ? (u64)from | unlinked->way_out % 2 : 0;
	unlinked = NULL;
	if (from) return true;
	while (next < min(translations->listed, MAX_LISTED)) {
		const struct translation *t = &list[next++];
		if (is_known(key_of_translation(t))) continue;
		remember(key_of_translation(t), 0);
		if (!has_same_code(t) || !adopt_options(env, t->options)) continue;
		set_selector(env, &t->selector);
		unlinked = t->from ? t : NULL;
		return true;
	}
	enum { KEPT = 1 << 20 };
	if (next * sizeof *list > KEPT) sys(madvise, GUEST_BASE + KEPT, MAX_LISTED * sizeof *list - KEPT, MADV_REMOVE);
	translations->listed = 0;
	set_selector(env, &home);
	return false;
}
