// Covers table-driven lexers and parsers, which run the same blocks whatever they read. Their progress is in the states
// that they load, as in next[state][c], so each value of such a load gets a counter among the edges'. It is set and not
// increased. The rewriter does the same for x86-64.
//
// The load's address is a sum with a byte or two that the block has just read. Either its value replaces a register that
// was in the sum, or the sum has two more terms and lies among the file's constants. A checksum's table is indexed otherwise.
#include "guest.h"

enum { HOST_REGISTERS = 16, SLOTS = 64, MOST_LOADS = 16 };

// A sum is what is known of a value. Slots are the words of env, which hold the guest's registers.
struct sum {
	u64 slots; // those whose values at the start of the block are in it
	u16 loads; // likewise
	u8 terms;
	bool has_letter;
};

static struct {
	struct sum in_register[HOST_REGISTERS], in_slot[SLOTS];
	struct load { const u8 *at; struct sum address; enum { PLAIN, IF_CONSTANT, STATE_LOAD } kind; } loads[MOST_LOADS];
	u32 load_count;
	struct region region;
	// This is of the load that has just been copied.
	const struct load *open;
	u32 salt;
} seen;

static const struct sum unknown = {.terms = 1};

static struct sum plus(struct sum a, struct sum b) { return (struct sum){a.slots | b.slots, a.loads | b.loads, min(a.terms + b.terms, SLOTS), a.has_letter || b.has_letter}; }

static struct sum address_in(const struct instruction *i) {
	u32 base = second_register(i), index = (*i->operand & 7) == RSP ? (i->operand[1] >> 3 & 7) | (i->rex & 2) << 2 : RSP;
	return plus(base == NO_BASE ? (struct sum){0} : seen.in_register[base], index == RSP ? (struct sum){0} : seen.in_register[index]);
}

// slot_of returns -1 for an operand that is none.
static int slot_of(const struct instruction *i) {
	if (!has_memory(i) || second_register(i) != RBP || (*i->operand & 7) == RSP) return -1;
	int offset = *i->operand >> 6 == 1 ? (int8_t)i->operand[1] : *(int *)(i->operand + 1);
	u32 slot = (offset - processor->registers) / processor->word_size;
	return slot < processor->register_count ? (int)slot : -1;
}

static struct sum note_load(const struct instruction *i, int size) {
	struct sum address = address_in(i), value = {.terms = 1, .has_letter = size <= 2};
	if (!address.has_letter || address.terms < 2 || size > 4 || seen.load_count == MOST_LOADS) return value;
	value.loads = 1 << seen.load_count;
	seen.loads[seen.load_count++] = (struct load){i->at, address, address.terms > 2 ? IF_CONSTANT : PLAIN};
	return value;
}

// QEMU puts a field into a register by moving a part of one. Without a REX prefix, bytes 4 to 7 are the second of registers 0 to 3.
static void deposit(const struct instruction *i) {
	struct sum *to = &seen.in_register[i->opcode == 0x88 && !i->rex ? second_register(i) & 3 : second_register(i)];
	*to = plus(*to, seen.in_register[first_register(i)]);
}

static void note_store(const struct instruction *i, int slot) {
	if (slot >= 0) seen.in_slot[slot] = i->opcode == 0x89 ? seen.in_register[first_register(i)] : unknown;
	else if (!has_memory(i)) deposit(i);
}

// Scaling, shifting and masking keep a sum.
static void follow(const struct instruction *i) {
	enum { LEAST_ADDRESS = 64 << 10 };
	struct sum *r = seen.in_register;
	int given = constant_register(i), size = guest_access(i);
	if (given >= 0) r[given] = (struct sum){.terms = *(u32 *)i->constant >= LEAST_ADDRESS};
	if (given >= 0 || !i->operand || i->vector_size || size < 0) return;
	u32 first = first_register(i), second = second_register(i);
	int slot = slot_of(i);
	struct operation o = operation_of(i);
	if (size) r[first] = note_load(i, size);
	else if (is_store(i)) note_store(i, slot);
	else if (moved_width(i) >= 0) r[first] = slot >= 0 ? seen.in_slot[slot] : has_memory(i) ? unknown : r[second];
	else if (i->opcode == 0x8d) r[first] = address_in(i);
	else if (has_memory(i) || o.kind == CMP || o.kind == TEST || o.kind == AND || i->opcode == 0xc1 || i->opcode == 0xd1) return;
	else if (i->opcode == 0x69 || i->opcode == 0x6b) r[first] = r[second];
	else if (i->opcode == 0x0faf) r[first] = plus(r[first], r[second]), r[first].terms = 1;
	else if (o.kind == OTHER) r[first] = unknown;
	else if (o.kind == XOR) r[o.result] = unknown;
	else if (o.b >= 0) r[o.result] = plus(r[o.a], r[o.b]);
}

bool find_cells(const struct block *b, const struct region *r) {
	bool has_any = false;
	zero(&seen, sizeof seen);
	seen.region = *r;
	for (u32 slot = 0; slot < SLOTS; slot++) seen.in_slot[slot] = (struct sum){.slots = 1ul << slot, .terms = 1};
	if (r->is_covered) EACH_INSTRUCTION(i, b) follow(&i);
	for (u32 n = 0; n < seen.load_count; n++) {
		struct load *l = &seen.loads[n];
		for (u32 slot = 0; slot < SLOTS; slot++)
			if (l->address.slots >> slot & 1 && seen.in_slot[slot].loads >> n & 1 && !(seen.in_slot[slot].slots >> slot & 1)) l->kind = STATE_LOAD;
		has_any |= l->kind != PLAIN;
	}
	return has_any;
}

// The flags hold nothing at an access, and a load leaves them as they are.
void open_cell(const struct block *b, const struct instruction *i) {
	for (const struct load *l = seen.loads; l < seen.loads + seen.load_count; l++)
		if (l->at == i->at && l->kind != PLAIN) seen.open = l;
	if (!seen.open) return;
	seen.salt = (place_of(b, &seen.region) + pc_at(b, i->at) - b->pc) * ABI_PATH_KEY >> 32;
	if (seen.open->kind != IF_CONSTANT) return;
	EMIT("\x50"); // push %rax
	emit_address(i, false);
	EMIT("\x2d"), emit32(seen.region.start - guest_base);      // sub $start, %eax
	EMIT("\x3d"), emit32(seen.region.end - seen.region.start); // cmp $size, %eax
	EMIT("\x58");                                              // pop %rax
}

void close_cell(void) {
	if (!seen.open) return;
	struct instruction load = decode((u8 *)seen.open->at);
	u32 value = first_register(&load);
	EMIT("\x73\0"); // jae past the rest
	u8 *skip_from = own->next_probe;
	EMIT("\x50\x51"); // push %rax; push %rcx
	// A load of two bytes may leave the rest of the register as it was.
	if (guest_access(&load) == 2) emit((u8[]){0x40 | value >> 3, 0x0f, 0xb7, 0xc8 | (value & 7)}, 4); // movzwl value, %ecx
	else emit((u8[]){0x40 | value >> 3, 0x8b, 0xc8 | (value & 7)}, 3);                                // mov value, %ecx
	EMIT("\x69\xc9"), emit32(ABI_PATH_KEY >> 32);                  // imul $key, %ecx
	EMIT("\x81\xc1"), emit32(seen.salt);                           // add $salt, %ecx
	EMIT("\xc1\xe9"), emit(&(u8){32 - __builtin_ctz(ABI_GUEST_EDGES)}, 1); // shr, to an id
	EMIT("\x48\xb8"), emit64(COUNTERS_BASE);                       // movabs $counters, %rax
	EMIT("\x80\x0c\x08\x01\x59\x58");                              // orb $1, (%rax,%rcx); pop %rcx; pop %rax
	if (seen.open->kind == IF_CONSTANT) skip_from[-1] = own->next_probe - skip_from;
	seen.open = NULL;
}

static void mark_cells(const struct block *b, const struct instruction *i) {
	close_cell();
	open_cell(b, i);
}

void emit_marking(const struct block *b, const struct region *r) {
	if (find_cells(b, r)) copy_body(b, mark_cells);
}
