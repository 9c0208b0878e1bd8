// Chooses the blocks that get dense copies, and keeps those true.
#include "dense.h"

enum { HUGE_PAGE = 2 << 20, PART_ROOM = (DENSE_ROOM - 2 * HUGE_PAGE) / PARTS / HUGE_PAGE * HUGE_PAGE };

// The tables take memory only as they fill. All are in the order of their addresses.
static struct tables {
	struct plain plains[MAX_PLAIN];
	struct access { u32 copy, original; int hash; } accesses[MAX_SPOTS]; // offsets from dense, and from the buffer
	struct jump { u32 end, to; } jumps[MAX_SPOTS];
} *const tables = (struct tables *)(GUEST_BASE + 3 * GIB / 2);
static u32 plain_count, access_count, jump_count;
static u32 options; // of the newest block. QEMU no longer looks for those that have others.

u8 *near_counters;
static u8 *dense, *ends[PARTS];
static enum part present;

// The pages of the guest's code that has copies, and those which a run has changed.
static struct ranges copied, changing;

void dense_start(void) {
	near_counters = NULL;
	if (phase != STARTING || guest->build != ABI_FAST || setup.guest_kernel != ABI_GUEST_SIMULATED || !targets_start()) return;
	dense = (u8 *)(((u64)own + PROBE_ROOM + HUGE_PAGE) & -(u64)HUGE_PAGE);
	allow_more(sizeof *tables);
	note_mappings_changed();
	if (failed(sys(mmap, tables, sizeof *tables, PROT_RW, MAP_ZEROS | MAP_FIXED, -1))) return;
	long mapped = sys(mremap, COUNTERS_BASE, 0, ABI_GUEST_EDGES, MREMAP_MAYMOVE | MREMAP_FIXED, dense + (u64)PARTS * PART_ROOM);
	if (!failed(mapped)) near_counters = (u8 *)mapped;
	sys(madvise, dense, (u64)RARE * PART_ROOM, MADV_HUGEPAGE);
	forget_dense();
}

// No run leaves dense code while there is none that it can use.
static void note_all_astray(void) { translations->strays = UINT32_MAX; }

void forget_dense(void) {
	note_all_astray();
	plain_count = access_count = copied.count = 0;
	forget_targets();
}

void offer_block(const struct block *b, int hash) {
	if (!near_counters || phase != STARTING || plain_count == MAX_PLAIN || b->options & COUNT_OPTIONS || !guest_code(b)) return;
	tables->plains[plain_count++] = (struct plain){.code = b->code, .pc = b->pc, .hash = hash, .is_wanted = detour != AT_HOME};
	if (options != b->options) note_all_astray();
	options = b->options;
}

enum part emit_in(enum part part) {
	enum part last = present;
	ends[last] = own->next_probe;
	own->next_probe = ends[present = part];
	return last;
}

u8 *next_in(enum part part) { return part == present ? own->next_probe : ends[part]; }

static u32 first_waiting; // no block before this one is wanted and still lacks its copy

struct plain *wanted(const u8 *code) {
	u32 low = 0, high = plain_count;
	while (low < high) {
		u32 middle = (low + high) / 2;
		if (tables->plains[middle].code < code) low = middle + 1;
		else high = middle;
	}
	struct plain *p = &tables->plains[low];
	if (low == plain_count || p->code != code || !p->is_fit) return NULL;
	if (!p->is_wanted) first_waiting = min(first_waiting, low);
	p->is_wanted = true;
	return p;
}

void emit_distance_to(struct plain *p) {
	emit32(0);
	tables->jumps[jump_count++] = (struct jump){own->next_probe - dense, p - tables->plains};
}

void note_access(const struct plain *p, u8 *original) { tables->accesses[access_count++] = (struct access){own->next_probe - dense, original - code_buffer, p->hash}; }

u8 *leave_dense(const u8 *rip) {
	u32 low = 0, high = near_counters && (u64)(rip - dense) < PART_ROOM ? access_count : 0;
	while (low < high) {
		const struct access *a = &tables->accesses[(low + high) / 2];
		if (dense + a->copy == rip) {
			if (a->hash != UNCOVERED) own->previous = a->hash >> 1;
			return code_buffer + a->original;
		}
		if (dense + a->copy < rip) low = (low + high) / 2 + 1;
		else high = (low + high) / 2;
	}
	return NULL;
}

static bool overlaps(struct ranges *all, u64 start, u64 end) {
	struct range first = range_at(all, start, end);
	return first.kind != UNMAPPED || first.end < end;
}

// QEMU drops a block only with a call that maps or protects its page. No thread that goes on is then in dense code.
void spoil_dense(u64 start, u64 end) {
	if (!near_counters || phase == STARTING || !overlaps(&copied, start, end)) return;
	own->is_spoiled = true;
	struct abi_guest_range *last = &translations->changed[(translations->change_count - 1) % COUNT(translations->changed)];
	if (!translations->change_count || last->start != start || last->end != end)
		translations->changed[translations->change_count++ % COUNT(translations->changed)] = (struct abi_guest_range){start, end};
}

static struct range pages_of(u64 start, u64 end) { return (struct range){page_down(start), page_up(end), 0, SAVED_PLAIN}; }
static struct range pages_of_block(const struct block *b) { return pages_of((u64)on_host(b->pc), (u64)on_host(b->pc + b->size)); }

// Shared code may change through another mapping.
static bool is_fit(const struct plain *p) {
	struct block b;
	if (!block_at(p->code, &b) || b.options != options || b.end - b.body >= LONGEST_BODY) return false;
	struct range pages = pages_of_block(&b);
	EACH_BENEATH(r, pages.start, pages.end)
		if (r.kind != SAVED_FILE && r.kind != SAVED_PLAIN) return false;
	return !overlaps(&changing, pages.start, pages.end);
}

static void drop_copies(void) {
	for (u32 i = 0; i < min(translations->change_count, COUNT(translations->changed)) && changing.count < MAX_RANGES / 2; i++)
		set_range(&changing, pages_of(translations->changed[i].start, translations->changed[i].end));
	translations->change_count = access_count = jump_count = copied.count = 0;
	for (struct plain *p = tables->plains; p < tables->plains + plain_count; p++) {
		if (p->entry) copy(p->code, p->opening, JUMP_SIZE);
		p->entry = p->body = NULL;
		p->is_fit = is_fit(p);
	}
}

// There must be room for the longest block, with all targets.
static bool has_room(void) {
	for (enum part part = BLOCKS; part < PARTS; part++)
		if (next_in(part) > dense + (part + 1ul) * PART_ROOM - PART_ROOM / 3) return false;
	return max(access_count, jump_count) < MAX_SPOTS - MAX_TARGETS - LONGEST_BODY;
}

// A jump to the block that comes next is left out.
static void begin_block(struct plain *p) {
	const struct jump *last = &tables->jumps[jump_count - 1];
	if (jump_count && &tables->plains[last->to] == p && dense + last->end == own->next_probe && own->next_probe[-JUMP_SIZE] == JUMP) {
		own->next_probe -= JUMP_SIZE;
		jump_count--;
	}
	p->body = own->next_probe;
}

static bool copy_wanted(void) {
	for (first_waiting = 0; first_waiting < plain_count;) {
		u32 i = first_waiting;
		for (first_waiting = plain_count; i < plain_count; i++) {
			struct plain *p = &tables->plains[i];
			if (!p->is_wanted || !p->is_fit || p->body) continue;
			if (!has_room()) return false;
			begin_block(p);
			condense_block(p);
		}
	}
	return true;
}

static void open_copies(void) {
	for (const struct jump *j = tables->jumps; j < tables->jumps + jump_count; j++) ((u32 *)(dense + j->end))[-1] = tables->plains[j->to].body - (dense + j->end);
	for (struct plain *p = tables->plains; p < tables->plains + plain_count; p++) {
		struct block b;
		if (!p->entry || !block_at(p->code, &b)) continue;
		struct range pages = pages_of_block(&b);
		set_range(&copied, pages);
		divert(p->code, JUMP, p->entry);
	}
}

void condense(void) {
	if (!near_counters || !translations->condenses) return;
	u8 *next_probe = own->next_probe;
	drop_copies();
	find_prints();
	learn_targets();
	forget_answers();
	for (enum part part = BLOCKS; part < PARTS; part++) ends[part] = dense + (u64)part * PART_ROOM;
	own->next_probe = ends[present = BLOCKS];
	if (copy_wanted()) open_copies();
	own->next_probe = next_probe;
	sys(madvise, page_up((u64)tables->jumps), sizeof tables->jumps - PAGE, MADV_DONTNEED);
}
