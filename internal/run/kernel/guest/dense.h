// Dense code. A run of QEMU's code is bound by fetching it: each block has a header before it, a probe elsewhere, and
// a look-up for each jump that leaves its page. So from time to time the server copies the fast build's blocks side by side:
//   - they lie in the order in which they first ran, on huge pages, and most fall into the next;
//   - an edge between two of them is known, and its counter is named outright;
//   - a jump that QEMU looks up is compared with the targets that runs have seen it take.
//
// The originals stay whole, and open with a jump to their copies. A copy goes back to its original for all that
// is not known here, for a helper that may ask where it was called from, and where the guest faults.
#pragma once
#include "guest.h"

#pragma GCC visibility push(hidden)

enum { UNCOVERED = -1, MAX_PLAIN = 1 << 18, MAX_TARGETS = 1 << 16, MAX_SPOTS = 1 << 20 };

// A block of the server's whose probe, if it has one, only counts its edge.
struct plain {
	u8 *code;
	u64 pc;
	int hash; // or UNCOVERED
	bool is_wanted; // runs may come here, and not just start-up
	bool is_fit;
	u8 opening[JUMP_SIZE]; // what the jump to its entry has replaced
	u8 *entry, *body;      // NULL unless it has a copy. The entry is for code that is not dense.
};

// dense.c

// The code is in three parts, by how often it runs.
enum part { BLOCKS, EDGES, RARE, PARTS };
// emit_in chooses where emit writes, and returns the last choice.
enum part emit_in(enum part part);
u8 *next_in(enum part part);
// near_counters is the coverage map, within reach of dense code.
extern u8 *near_counters;
// wanted returns the block with some code, which will then have a copy, or NULL if it can have none.
struct plain *wanted(const u8 *code);
// emit_distance_to ends a jump to a copy's body.
void emit_distance_to(struct plain *p);
// note_access says that the next instruction in BLOCKS stands for an original which may fault.
void note_access(const struct plain *p, u8 *original);

// dense_block.c

void condense_block(struct plain *p);

// targets.c

// A target is where a site has led, for one key. See jumps.c.
struct target {
	u64 key;
	u32 site, code; // offsets from own, and from the buffer
};
bool targets_start(void);
void forget_targets(void);
// list_target is for a run, and learn_targets for the server.
void list_target(struct target t);
void learn_targets(void);
// next_target returns a site's targets in turn, the newest first. The first follows NULL.
const struct target *next_target(u32 site, const struct target *last);

// printing.c

// find_prints comes before the copies are made. emit_shortcut begins each.
void find_prints(void);
void emit_shortcut(const struct block *b);

// jumps.c

// After forget_answers, runs list the targets that start-up has had too.
void forget_answers(void);
// emit_key_of leaves a site's key in rsi.
void emit_key_of(u8 *site);

#pragma GCC visibility pop
