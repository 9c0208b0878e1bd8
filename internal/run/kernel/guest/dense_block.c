// Makes one block's dense copy. Within it, own->previous is not kept up: each way out to other code sets that.
#include "dense.h"

enum { JCC = 0x80, JNE = 5, JL = 12 };

static struct block b;
static const struct plain *from;

static void emit_jump(const u8 *target) { EMIT("\xe9"), emit_distance(target); }
static void emit_condition(u8 condition) { emit((u8[]){0x0f, JCC | condition}, 2); }

// This keeps all registers and the flags.
static void emit_previous(void) {
	if (from->hash == UNCOVERED) return;
	EMIT("\xc7\x05"), emit_distance((u8 *)&own->previous - sizeof(u32)), emit32(from->hash >> 1); // movl $half, previous(%rip)
}

static void emit_leave(const u8 *original) { emit_previous(), emit_jump(original); }

// A run strays where later copies may know the way.
static void emit_stray(const u8 *original) {
	EMIT("\x48\xb8"), emit64((u64)&translations->strays), EMIT("\x48\xff\0"); // movabs $strays, %rax; incq (%rax)
	emit_leave(original);
}

// begin_branch emits a conditional jump to what comes next in another part, and goes on there.
static enum part begin_branch(u8 condition, enum part part) {
	emit_condition(condition), emit_distance(next_in(part));
	return emit_in(part);
}

static void emit_known_count(u32 edge) {
	EMIT("\x80\x3d"), emit_distance(near_counters + edge - 1), EMIT("\xff"); // cmpb $255, counter(%rip)
	EMIT("\x80\x15"), emit_distance(near_counters + edge - 1), EMIT("\0");   // adcb $0, counter(%rip)
}

static void emit_unknown_count(u32 hash) {
	EMIT("\x8b\x05"), emit_distance(&own->previous);    // mov previous(%rip), %eax
	EMIT("\x35"), emit32(hash);                         // xor $hash, %eax
	EMIT("\x48\x8d\x0d"), emit_distance(near_counters); // lea counters(%rip), %rcx
	EMIT("\x80\x3c\x01\xff\x80\x14\x01\0");             // cmpb $255, (%rcx,%rax); adcb $0, (%rcx,%rax)
}

// Each loop has an edge that does not lead up, so only those check for an interrupt.
static bool leads_up(const struct plain *to) { return to->pc > from->pc; }

static void emit_edge(struct plain *to) {
	if (!leads_up(to)) {
		emit_check();
		enum part last = begin_branch(JL, RARE);
		emit_leave(to->code);
		emit_in(last);
	}
	if (to->hash == UNCOVERED) emit_previous();
	else if (from->hash == UNCOVERED) emit_unknown_count(to->hash);
	else emit_known_count(to->hash ^ from->hash >> 1);
	EMIT("\xe9"), emit_distance_to(to);
}

static void emit_entry(struct plain *p) {
	copy(p->opening, b.code, JUMP_SIZE);
	emit_in(RARE);
	p->entry = own->next_probe;
	emit_check(), emit_condition(JL), emit_distance(b.end);
	EMIT("\x80\x3d"), emit_distance((u8 *)&own->is_spoiled - 1), EMIT("\0"); // cmpb $0, is_spoiled(%rip)
	emit_condition(JNE), emit_distance(*b.code == JUMP ? relative_target(b.code + JUMP_SIZE) : b.body);
	if (p->hash != UNCOVERED) emit_unknown_count(p->hash);
	emit_jump(p->body);
	emit_in(BLOCKS);
}

// The known targets of one looked-up jump, the oldest last.
static struct choice { u64 key; struct plain *to; } choices[MAX_TARGETS];

static void emit_compare(u64 key) {
	if (key <= INT32_MAX) EMIT("\x48\x81\xfe"), emit32(key);  // cmp $key, %rsi
	else EMIT("\x48\xb8"), emit64(key), EMIT("\x48\x39\xc6"); // movabs $key, %rax; cmp %rax, %rsi
}

// emit_choice goes on if the key is another.
static void emit_choice(const struct choice *c) {
	emit_compare(c->key), EMIT("\x75\0"); // jne
	u8 *skip_from = own->next_probe;
	emit_edge(c->to);
	skip_from[-1] = own->next_probe - skip_from;
}

#define SPREAD 0x9e3779b1
static u32 bucket_of(u64 key, u32 bits) { return (u32)key * SPREAD >> (32 - bits); }

static void emit_table(u32 count, const u8 *missed) {
	enum { MOST_BITS = 10 };
	u32 bits = min(33 - __builtin_clz(count - 1), MOST_BITS); // at most half full, so that few share a bucket
	EMIT("\x69\xc6"), emit32(SPREAD), EMIT("\xc1\xe8"), emit(&(u8){32 - bits}, 1); // imul $spread, %esi, %eax; shr
	EMIT("\x48\x8d\x0d"), emit_distance(next_in(RARE));                            // lea table(%rip), %rcx
	EMIT("\x48\x63\x04\x81\x48\x01\xc8\xff\xe0");                                  // movslq (%rcx,%rax,4), %rax; add %rcx, %rax; jmp *%rax
	emit_in(RARE);
	u8 *table = own->next_probe;
	for (u32 i = 0; i < 1u << bits; i++) emit32(missed - table);
	emit_in(EDGES);
	// Each choice goes to the front of its bucket.
	for (const struct choice *c = choices; c < choices + count; c++) {
		int *first = (int *)table + bucket_of(c->key, bits);
		u8 *rest = table + *first;
		*first = (int)(own->next_probe - table);
		emit_compare(c->key), emit_condition(JNE), emit_distance(rest);
		emit_edge(c->to);
	}
	emit_in(BLOCKS);
}

static void emit_look_up(u8 *site) {
	enum { MOST_COMPARED = 3 };
	u32 count = 0;
	for (const struct target *t = NULL; (t = next_target(site - (u8 *)own, t));) {
		struct plain *to = wanted(code_buffer + t->code);
		if (to && (u32)to->pc == (u32)t->key) choices[count++] = (struct choice){t->key, to};
	}
	if (!count) return emit_stray(site);
	u8 *missed = next_in(RARE);
	emit_in(RARE), emit_stray(site), emit_in(BLOCKS);
	emit_key_of(site);
	if (count > MOST_COMPARED) return emit_table(count, missed);
	const struct choice *oldest = &choices[--count];
	emit_compare(oldest->key), emit_condition(JNE), emit_distance(count ? next_in(EDGES) : missed);
	emit_edge(oldest->to);
	if (!count) return;
	emit_in(EDGES);
	while (count--) emit_choice(&choices[count]);
	emit_jump(missed);
	emit_in(BLOCKS);
}

static bool is_in_body(const u8 *at) { return at >= b.body && at < b.end; }

// An exit is a jump that QEMU may link to another block. Until then it leads to the next instruction.
struct exit {
	u8 *jump;         // NULL if there is none, or if it leads to a block that can have no copy
	struct plain *to; // NULL if it is not linked
};

static struct exit exit_at(u8 *at) {
	while (*at == 0x66 || *at == 0x90) at++; // QEMU aligns the distance with a no-op
	u8 *end = at + JUMP_SIZE, *target = relative_target(end);
	if (*at != JUMP || (u64)end % sizeof(u32)) return (struct exit){0};
	if (target == end) return (struct exit){at, NULL};
	struct plain *to = is_in_body(target) ? NULL : wanted(target);
	return (struct exit){to ? at : NULL, to};
}

// Of two exits, the likelier is that of a loop, and then the one that was taken first.
static u32 likelihood(struct exit e) { return !e.to ? 0 : !leads_up(e.to) && e.to <= from && from->pc - e.to->pc < PAGE ? 3 : e.to == from + 1 ? 2 : 1; }

static void emit_exit(struct exit e) {
	if (e.to) emit_edge(e.to);
	else emit_stray(e.jump);
}

static void emit_exit_if(u8 condition, struct exit e) {
	if (e.to && leads_up(e.to) && e.to->hash == UNCOVERED && from->hash == UNCOVERED) return emit_condition(condition), emit_distance_to(e.to);
	begin_branch(condition, e.to ? EDGES : RARE);
	emit_exit(e);
	emit_in(BLOCKS);
}

// By an offset in the body: where that instruction's copy is, and whether a jump leads there.
static struct spot { u8 *copy; bool is_label; } spots[LONGEST_BODY];
static struct { u8 *end, *target; } inner_jumps[LONGEST_BODY / 2];
static u32 inner_count;

static void emit_inner_distance(u8 *target) {
	emit32(0);
	spots[target - b.body].is_label = true;
	inner_jumps[inner_count++] = (typeof(*inner_jumps)){own->next_probe, target};
}

// These report whether the next instruction can follow.

static bool condense_branch(const struct instruction *i, u8 *target) {
	u8 condition = i->opcode & 15;
	if (!is_in_body(target)) {
		begin_branch(condition, RARE), emit_leave(target), emit_in(BLOCKS);
		return true;
	}
	struct exit taken = exit_at(target), other = exit_at(i->at + i->size);
	if (!taken.jump) return emit_condition(condition), emit_inner_distance(target), true;
	if (!other.jump || likelihood(other) >= likelihood(taken)) return emit_exit_if(condition, taken), true;
	emit_exit_if(condition ^ 1, other);
	return emit_exit(taken), false;
}

static void condense_jump(const struct instruction *i, u8 *target) {
	const u8 *after = i->at + i->size;
	struct exit e = exit_at(i->at);
	if (e.jump) emit_exit(e);
	else if (is_in_body(target)) EMIT("\xe9"), emit_inner_distance(target);
	else if (is_look_up(after + (*after == 0x90))) emit_look_up(target);
	else emit_leave(i->at);
}

// A helper that is given env may leave the block, and finds the guest's instruction by its return address.
static bool condense_instruction(const struct instruction *i, bool gives_env) {
	u8 *target = jump_target(i);
	if (i->opcode == 0x90 && !i->rex) return true;
	if (target && (i->opcode == JUMP || i->opcode == 0xeb)) return condense_jump(i, target), false;
	if (target) return condense_branch(i, target);
	bool is_indirect = i->opcode == 0xff && (first_register(i) & 7) >= 2;
	if (called_helper(i) && checks_landing(&b, i->at)) return emit_previous(), emit_moved(i), true;
	if (called_helper(i) ? gives_env : is_indirect) return emit_leave(i->at), false;
	u32 base = i->operand && has_memory(i) && i->opcode != 0x8d ? second_register(i) : NO_BASE;
	if (base != RBP && base != RSP && base != NO_BASE) note_access(from, i->at);
	emit_moved(i);
	return true;
}

void condense_block(struct plain *p) {
	from = p;
	block_at(p->code, &b);
	emit_entry(p);
	if (p->hash == UNCOVERED) emit_shortcut(&b);
	zero(spots, (b.end - b.body) * sizeof *spots);
	inner_count = 0;
	bool is_reached = true, gives_env = false;
	EACH_INSTRUCTION(i, &b) {
		struct spot *spot = &spots[i.at - b.body];
		if (!is_reached && !spot->is_label) continue;
		spot->copy = own->next_probe;
		is_reached = condense_instruction(&i, gives_env);
		gives_env = passes_env(&i) || (gives_env && is_reached && !called_helper(&i));
	}
	if (is_reached) emit_leave(b.end);
	while (inner_count--) {
		u8 *end = inner_jumps[inner_count].end, *target = inner_jumps[inner_count].target, *copied = spots[target - b.body].copy;
		((u32 *)end)[-1] = (copied ?: next_in(RARE)) - end;
		if (!copied) emit_in(RARE), emit_leave(target), emit_in(BLOCKS);
	}
}
