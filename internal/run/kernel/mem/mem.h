// The address space. The memory calls of start-up, and of a program that a run executes, are real. From the start point on:
//   - what start-up left is "saved", and the snapshot worker puts it back page by page;
//   - what a run maps goes to slots, at the same addresses under snapshot and fork.
//     The slots' pages stay resident from run to run, since zeroing a page costs
//     a twentieth of faulting it in.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

// The name of the memfds that hold mapped files of the overlay.
#define MEMFD_NAME "spotfuzz-overlay"

enum { ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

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

// A keeper is shown variables, to copy them.
typedef void keeper(void *place, u64 size);
#define SHOW(keep_it, variable) keep_it(&(variable), sizeof(variable))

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
static inline void show_ranges(keeper *keep_it, struct ranges *all) { keep_it(all, (u8 *)(all->at + all->count) - (u8 *)all); }
// set_range replaces what a range overlaps. The kind UNMAPPED leaves a gap.
void set_range(struct ranges *all, struct range r);

// marks.c

enum {
	VIEW = 1, // of a file
	SHARED = 2,
	READ_ONLY = 4, // shared, and cannot be made writable
	LOCKED = 8,
	NOT_FORKED = 0x10,
	WIPED_ON_FORK = 0x20,
	SEALED = 0x40,
	DORMANT = 0x80, // which the program cannot tell
	ALL_MARKS = 0xff,
};
struct view {
	struct node *node; // NULL if the real kernel keeps the mapping and the file alike
	u64 offset;
	int lasting_fd;    // a real descriptor of the same file that stays open, or 0
	u32 turning_point; // at which start-up first mapped the file, if making it in each run would keep them alike
	bool is_parted;    // it will not show a change of the file
	bool is_own_copy;  // nor will the file show a change of it
};
extern struct mark {
	struct mark *next;
	const struct space *space;
	u64 start, end;
	u32 kinds;
	struct view view;
} *marks;
static inline bool is_written_through(const struct mark *m) { return m->kinds & SHARED && !(m->kinds & READ_ONLY); }
// These are for the present space's marks that have any of some kinds.
void add_mark(u32 kinds, u64 start, u64 end, struct view view);
void unmark(u32 kinds, u64 start, u64 end);
const struct mark *first_mark(u32 kinds, u64 start, u64 end);
u64 unmarked_until(u32 kinds, u64 start, u64 end);
u64 marked_size(u32 kinds, u64 start, u64 end);
// move_marks follows an mremap, after which the old range may stay mapped.
void move_marks(u64 start, u64 size, u64 target, u64 new_size, bool stays);
// At a fork, the parent calls pass_marks, and the child then obey_fork_marks.
void pass_marks(const struct space *child);
void obey_fork_marks(void);
// lasting_marks returns a copy of all, for another space to adopt in a later run.
const struct mark *lasting_marks(void);
void adopt_marks(const struct mark *list, const struct space *space);

// dormant.c

void make_guards_dormant(void);
// wake_dormant comes before a range is made accessible. It leaves what it has woken writable.
void wake_dormant(u64 start, u64 end);

// views.c

// need_views_to_follow comes before a file is read, or changed.
void need_views_to_follow(const struct node *n, bool changes);
bool has_writing_view(const struct node *n);
// can_save_views reports whether putting back the pages of a range's shared mappings would put back their files.
bool can_save_views(u64 start, u64 end);
void views_at_start_point(void);
// need_separate_views begins a run. A mapping's own copy cannot be seen through another, or end with its file.
void need_separate_views(void);

// calls.c

// end_of returns the end of the pages that a call names. If they are not valid, it fails.
u64 end_of(u64 start, u64 size, long too_far);
// need_unsealed comes before a range is changed. A program that has sealed it does not mean to.
void need_unsealed(u64 start, u64 end);

// map.c

// map_memory is mmap for an open file, or NULL.
struct file;
long map_memory(u64 start, u64 size, int prot, int flags, struct file *f, u64 offset);
long sys_munmap(u64 start, u64 size);
long map_anywhere(u64 size);
void remove_mappings(u64 start, u64 end);

// lock.c

bool may_lock(u64 more);
// is_locked_at_once takes the flags of an mmap.
bool is_locked_at_once(int flags);

// maps.c

// each_mapping visits the real mappings in order, except the agent's. Only if
// in_detail does it tell SAVED_EMPTY from SAVED_PLAIN, which is slower.
bool each_mapping(void (*visit)(const struct range *), bool in_detail);

// warm.c

// warm_server comes before each fork, and teach_server as a forked run ends.
void warm_server(bool may_teach);
void teach_server(void);

// ../snapshot/saved.c

// saved has what a restore brings back.
extern struct ranges saved;
#define EACH_BENEATH(r, from, to) for (struct range r = {0, (from), 0, 0}; r.end < (to) && (r = range_at(&saved, r.end, to), true);)
// is_space_saved is set while this real process has the memory of the start point.
extern bool is_space_saved;
bool memory_at_start_point(void);
// Between these two, the server's memory calls are real again, as in start-up.
void leave_start_point(void);
bool return_to_start_point(bool has_mapped);
// forget_saved is for a real process whose memory is all gone, as it executes a program.
void forget_saved(void);
void note_mappings_changed(void);
// list_space makes piece_at true of a space that is not saved, until its mappings change.
void list_space(void);
// unshare_saved gives this process its own copy of the shared memory that start-up made.
void unshare_saved(void);
// is_lasting_code reports whether an address is in code that every run has, and so may be hooked.
bool is_lasting_code(u64 addr);
// is_left_free reports whether the program's heap and stack will stay clear of an address.
bool is_left_free(u64 addr);
// each_resident visits the pages of a range that are in memory.
void each_resident(u64 start, u64 end, void (*visit)(u8 *page));
// each_touched visits the pages of anonymous memory that may not be all zeros.
void each_touched(u64 start, u64 end, void (*visit)(u8 *page));
// copy_pages copies anonymous memory to where there are only zeros, and returns how much it had to.
u64 copy_pages(u64 start, u64 end, u64 to);

// recycled.c

// open_recycled sets the protection of recycled memory, which is all zeros until it is written.
bool open_recycled(u64 start, u64 end, int prot);
// wipe_recycled zeroes it again.
void wipe_recycled(u64 start, u64 end);
// give_up_recycled notes that a real mapping has replaced it.
void give_up_recycled(u64 start, u64 end);
// take_back_recycled undoes that for memory which is still mapped.
void take_back_recycled(u64 start, u64 end);
// close_recycled makes addresses fault that are free in the program's view.
bool close_recycled(u64 start, u64 end);
void recycled_restore(void);
bool is_zero_page(const u8 *page);

// slots.c

// A run that grows the heap further than this goes to the real kernel.
enum { HEAP_SIZE = 1 << 30 };
bool is_in_slot(u64 addr);
bool is_in_heap(u64 addr);
// is_for_guest reports whether a range, if it is free, is to be recycled memory of a guest's.
bool is_for_guest(u64 start, u64 end);
// is_ours reports whether a range meets the agent's own addresses.
bool is_ours(u64 start, u64 end);
// take_slot returns an address for a new mapping, or 0 if no slot can take it.
u64 take_slot(u64 size);
// slot_limit returns how far a mapping in a slot may reach, or 0.
u64 slot_limit(u64 addr);
// slot_reach returns where the mapping that took a slot ended.
u64 slot_reach(u64 addr);
void note_slot_freed(u64 addr);
long set_break(u64 addr);
void slots_at_start_point(void);
void each_slot_variable(keeper *keep_it);
void slots_save(void);
// close_unused makes the slots and the heap fault where only another process has had them open.
void close_unused(void);
void free_slots(void);
void slots_restore(void);

// space.c

// changes has the run's. folded has those that saved points hold, as RUN_CHANGED and RUN_HOLE. It keeps
// them from passing for start-up's, which every run has.
extern struct ranges changes, folded;
// piece_at returns what the program has at start, cut to end.
struct range piece_at(u64 start, u64 end);
#define EACH_PIECE(p, from, to) for (struct range p = {0, (from), 0, 0}; p.end < (to) && (p = piece_at(p.end, to), true);)
bool is_mapped(u64 start, u64 end);
bool is_free(u64 start, u64 end);
// is_really_free reports whether the real kernel has nothing of the agent's in a free range.
bool is_really_free(u64 start, u64 end);
// anonymous_until returns the first address that is of a file or of shared memory, or end.
u64 anonymous_until(u64 start, u64 end);
bool has_unmapped(void);
void forget_changes(void);
void map_plain(u64 start, u64 end, int prot);
// reserve_slot maps a slot with no access, but leaves the real protection to the mprotect that is to follow.
void reserve_slot(u64 start, u64 end);
// map_copy fills a slot with a copy of a file.
bool map_copy(u64 start, u64 end, int prot, struct bytes contents);
// map_real makes a mapping on the real kernel, as mmap does.
long map_real(u64 start, u64 size, int prot, int flags, int real, u64 offset);
// note_real records a mapping that the real kernel has made. It passes an error through.
long note_real(long start, u64 size, int prot);
// need_unsaved sends the run to a fork if a real mapping would replace saved memory.
void need_unsaved(u64 start, u64 end);
// forget_real records that the real kernel has moved a mapping away.
void forget_real(u64 start, u64 end);
void remove_real(u64 start, u64 end);
void unmap(u64 start, u64 end);
long protect(u64 start, u64 end, int prot);
long discard(u64 start, u64 end);
// These visit the variables of a process's view: those that a saved point keeps, and those that it folds. view_restore resets both.
void each_view_variable(keeper *keep_it);
void each_change_variable(keeper *keep_it);
void view_restore(void);

// limit.c

// allow_more raises the real memory limit by what the agent maps for itself.
void allow_more(u64 size);
// limit_at_start_point takes the limit over from the real kernel.
void limit_at_start_point(void);
// limit_new_program hands it back, in a real process that has nothing left but the agent.
void limit_new_program(void);
// charge counts memory that a run maps or unmaps.
void charge(long size);
// may_map reports whether the limits allow a mapping, which replaces what is at start unless that is 0. Data is private and writable.
bool may_map(u64 start, u64 size, bool is_data);
// may_open reports whether they allow a range to be made writable.
bool may_open(u64 start, u64 end);
// may_commit reports whether the real kernel would promise so much memory.
bool may_commit(u64 size);
// is_counted reports whether a piece is the program's own.
bool is_counted(struct range p);
struct usage { u64 all, data; } count_space(void);
void each_limit_variable(keeper *keep_it);
void limit_restore(void);

#pragma GCC visibility pop
