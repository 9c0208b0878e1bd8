// The address space. The memory calls of start-up, and of a program that a run executes, are real. From the start point on:
//   - what start-up left is "saved", and the snapshot worker puts it back page by page;
//   - what a run maps goes to slots, at the same addresses under snapshot and fork.
//     The slots' pages stay resident from run to run, since zeroing a page costs
//     a twentieth of faulting it in.
#pragma once
#include "../agent.h"

#pragma GCC visibility push(hidden)

// The name of the memfds that hold mapped files of the overlay.
#define MEMFD_NAME "spotfuzz-overlay"

// What lies in a range of addresses.
enum range_kind {
	UNMAPPED,
	// At the start point:
	SAVED_PLAIN,  // anonymous memory
	SAVED_FILE,   // a private mapping of a file
	SAVED_STACK,  // the main thread's
	SAVED_SHARED, // shared memory that the program made
	SAVED_EMPTY,  // a reservation, with no access and no pages
	SAVED_OTHER,  // what the kernel or the fuzzer shares with the process
	// In a run:
	RUN_FRESH,   // recycled memory that has never been writable
	RUN_PLAIN,   // recycled memory
	RUN_COPY,    // recycled memory that holds a copy of a file
	RUN_REAL,    // a mapping that the real kernel made
	RUN_CHANGED, // saved memory under another protection
	RUN_HOLE,    // saved memory that has been unmapped
};

// has_contents reports whether a kind is saved memory that the snapshot worker puts back.
static inline bool has_contents(int kind) { return kind >= SAVED_PLAIN && kind <= SAVED_SHARED; }

struct range {
	u64 start, end;
	int prot, kind;
};

// ranges.c

// The real kernel allows 65,530 mappings by default.
enum { MAX_RANGES = 1 << 16 };
// Ranges are sorted, and do not overlap.
struct ranges {
	u32 count;
	struct range at[MAX_RANGES];
};
// first_range returns the first range that ends after addr.
struct range *first_range(struct ranges *all, u64 addr);
#define EACH_RANGE(r, all, from, to) for (struct range *r = first_range(all, from); r < (all)->at + (all)->count && r->start < (to); r++)
// range_at returns the range, or the gap, that holds start, cut to start and end.
struct range range_at(struct ranges *all, u64 start, u64 end);
// set_range replaces what a range overlaps. The kind UNMAPPED leaves a gap.
void set_range(struct ranges *all, struct range r);

// maps.c

// each_mapping visits the real mappings in order, except the agent's. Only if
// in_detail does it tell SAVED_EMPTY from SAVED_PLAIN, which is slower.
bool each_mapping(void (*visit)(const struct range *), bool in_detail);

// saved.c

extern struct ranges saved;
// is_space_saved is set while this real process has the memory of the start point.
extern bool is_space_saved;
bool memory_at_start_point(void);
// forget_saved is for a real process whose memory is all gone, as it executes a program.
void forget_saved(void);
void note_mappings_changed(void);
// unshare_saved gives this process its own copy of the shared memory that start-up made.
void unshare_saved(void);
// is_lasting_code reports whether an address is in code that every run has, and so may be hooked.
bool is_lasting_code(u64 addr);
// is_left_free reports whether the program's heap and stack will stay clear of an address.
bool is_left_free(u64 addr);
// each_resident visits the pages of a range that are in memory.
void each_resident(u64 start, u64 end, void (*visit)(u8 *page));

// pages.c

bool pages_save(void);
void pages_restore(void);
// pages_track makes a page writable for good, if a write to it faulted only because it is watched.
bool pages_track(u64 addr);
// writable prepares memory for the real kernel to write to, which would fail where it is watched.
void writable(void *start, u64 size);
// protect_saved sets the protection of saved memory, and unprotect_saved undoes that.
long protect_saved(u64 start, u64 end, int prot);
void unprotect_saved(u64 start, u64 end, int prot);
void clear_saved(struct range r);
// track_shared_pages is for a fork, after which this process would miss the child's writes to them.
void track_shared_pages(void);

// counters.c

// A strip is a page of the coverage map, or less.
extern struct strip {
	u32 offset, size;
	u8 *page; // where its module counts; NULL if that cannot be watched
	u32 idle_runs;
} strips[];
// note_counters takes a mapping of the map that the program has at the start point.
void note_counters(u64 start, u64 end, u64 offset);
void counters_watch(void);
// counters_track is pages_track for the map.
bool counters_track(u64 addr);
// counters_unwatched is for a run that can count unseen: in another process, or through a new mapping.
void counters_unwatched(void);
// strips_to_scan is how many of the strips, from the first, this run may have counted in.
u32 strips_to_scan(void);
// counters_rest follows each run, and protects the pages that have long been idle.
void counters_rest(void);

// recycled.c

// open_recycled sets the protection of recycled memory, which is all zeros until it is written.
bool open_recycled(u64 start, u64 end, int prot);
// wipe_recycled zeroes it again.
void wipe_recycled(u64 start, u64 end);
// give_up_recycled notes that a real mapping has replaced it.
void give_up_recycled(u64 start, u64 end);
void recycled_restore(void);
bool is_zero_page(const u8 *page);

// slots.c

// How far a run can grow the heap. malloc goes on with mmap.
enum { HEAP_SIZE = 1 << 30 };
bool is_in_slot(u64 addr);
bool is_in_heap(u64 addr);
// take_slot returns an address for a new mapping, or 0 if no slot can take it.
u64 take_slot(u64 size);
// slot_limit returns how far a mapping in a slot may reach, or 0.
u64 slot_limit(u64 addr);
void note_slot_freed(u64 addr);
long set_break(u64 addr);
void slots_at_start_point(void);
void slots_restore(void);

// space.c

// piece_at returns what the program has at start, cut to end.
struct range piece_at(u64 start, u64 end);
#define EACH_PIECE(p, from, to) for (struct range p = {0, (from), 0, 0}; p.end < (to) && (p = piece_at(p.end, to), true);)
bool is_mapped(u64 start, u64 end);
bool is_free(u64 start, u64 end);
bool map_plain(u64 start, u64 end, int prot);
// reserve_slot maps a slot with no access, but leaves the real protection to the mprotect that is to follow.
void reserve_slot(u64 start, u64 end);
// map_copy fills a slot with a copy of a file. The pages past its end fault.
bool map_copy(u64 start, u64 end, int prot, struct bytes contents);
// map_real makes a mapping on the real kernel, as mmap does.
long map_real(u64 start, u64 size, int prot, int flags, int real, u64 offset);
// note_real records a mapping that the real kernel has made. It passes an error through.
long note_real(long start, u64 size, int prot);
// need_unsaved sends the run to a fork if a real mapping would replace saved memory.
void need_unsaved(u64 start, u64 end);
// forget_real records that the real kernel has moved a mapping away.
void forget_real(u64 start, u64 end);
void unmap(u64 start, u64 end);
long protect(u64 start, u64 end, int prot);
long discard(u64 start, u64 end);
void space_restore(void);

// limit.c

// allow_more raises the real memory limit by what the agent maps for itself.
void allow_more(u64 size);
// limit_at_start_point takes the limit over from the real kernel.
void limit_at_start_point(void);
// charge counts memory that a run maps or unmaps.
void charge(long size);
bool within_limit(u64 more);
void limit_restore(void);

#pragma GCC visibility pop
