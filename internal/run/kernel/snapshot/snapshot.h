// Saving the process, and putting it back after each run.
//
// Every run begins at a saved point. The lowest is the base, which is the start point. A run
// can save another on top, from which later runs then begin until it is dropped. Only the top point
// is ever restored, so a run costs the same at any depth:
//   - Saving makes the run's changes part of what a restore leaves alone, and records what they replaced.
//   - Dropping turns them back into the changes of a run that has just ended, and restores the point below.
#pragma once
#include "../mem/mem.h"

#pragma GCC visibility push(hidden)

// worker.c

// is_restored is set in the real processes that are put back after each run: the worker, and residents.
extern bool is_restored;
NORETURN void work(void);
// catch_up restores a resident, if it has not yet been woken in the present run.
void catch_up(void);
NORETURN void finish_snapshot_run(u32 stop, u32 status);
// extend_time_out keeps the agent's own work from counting as the run's.
void extend_time_out(u64 nanos);
// excuse_time also leaves it out of the time that the run reports.
void excuse_time(u64 nanos);
// real_time is real_clock for the worker, where it is quicker.
u64 real_clock(void);
u64 real_time(void);
// suspend_run returns how long the run has taken. Only restart_run can follow, which begins its input again at the top point.
u64 suspend_run(void);
// note_start_up is called when a run with its own command first needs its input.
void note_start_up(void);
NORETURN void restart_run(void);
// present_run is a number that no other run has, or 0 between runs.
u64 present_run(void);
u64 time_so_far(void);

// leash.c

// set_leash says how long each run may take from now on, or 0 for as long as its time-out.
void set_leash(u64 nanos);

// nest.c

enum { MAX_DEPTH = 4 };
extern struct point {
	void (*resume)(void); // what a run from here does first
	u64 nanos;            // how long a run from the base takes to come here
	u64 prefix_size;      // the bytes of the input's messages that it has used by then
	bool is_early;        // start-up is not over
	bool awaits_plain;    // it has waited as it does only for a next message with no name
	u64 kinds[COUNT(shared->notes.kinds)];
} points[MAX_DEPTH + 1];
// The top point is points[depth], and the base is points[0].
extern u32 depth;

// can_save reports whether a restore could bring back the present state of the run. Before all is stowed, may_save tells whether to try.
bool can_save(void);
bool may_save(void);
// forbid_saving is for a run that has done something which no saved point can hold.
void forbid_saving(void);
// save_point puts the present state on top, which needs can_save and a free depth. It suspends the run.
void save_point(void (*resume)(void));
// need_base says that the current call could tell a saved point from the base. The run then begins again there.
void need_base(void);
// These are for the time between runs.
void restore(void);
void drop_point(void);
void drop_points(void);

// records.c

// A point keeps copies of memory, each for one use.
enum use {
	FOR_RUNS,     // copied back as each run begins, over what a restore has reset
	FOR_DROP,     // copied back when the point is dropped
	AS_OLD_PAGE,  // a page of the program's, as the point below has it
	AS_CONDITION, // the point is valid only while the memory stays so
	USES,
};
struct record {
	const struct record *next;
	u8 *place;
	u64 size;
	u8 bytes[];
};
extern struct records {
	const struct record *first[USES];
	u64 end;
} records[MAX_DEPTH + 1];
#define EACH_RECORD(r, level, use) for (const struct record *r = records[level].first[use]; r; r = r->next)
bool has_room_for_records(u64 size);
// clear_records comes before the top point is saved.
void clear_records(void);
// keep_as records bytes for the top point, as those of a place. The base needs none.
void keep_as(enum use use, void *place, const void *bytes, u64 size);
static inline void keep(enum use use, void *place, u64 size) { keep_as(use, place, place, size); }
static inline void keep_for_runs(void *place, u64 size) { keep(FOR_RUNS, place, size); }
#define KEEP(use, variable) keep(use, &(variable), sizeof(variable))
void put_back(enum use use);
bool conditions_hold(void);

// prefix.c

void prefix_start(void);
// choose_point comes before a run. It drops the points that the input does not lead through, and decides whether to save another.
void choose_point(bool is_new_batch);
// enter_point gives the run what a restore does not, such as the counts of the top point's prefix.
void enter_point(void);
// leave_point follows a run that took so long. It reports whether the run must be made again, from the base.
bool leave_point(u32 stop, u64 nanos);
// offer_point says that the run has used so many bytes of its input, and knows only that another part follows.
// It does not return if it saves a point there. Calling resume must then lead straight back to it.
void offer_point(u64 used, void (*resume)(void));
// offer_start is the same for the end of start-up, in a run that begins before that. It has used only its settings.
void offer_start(void);
// offer_fork comes before a process that is alone forks.
void offer_fork(void);
bool is_point_wanted(void);
// lasting_input returns where a part of the input is to be read. A prefix has a copy that lasts as long as its points.
const u8 *lasting_input(u64 offset);

// changes.c

// can_fold reports whether the run's mappings can become a point's.
bool can_fold(void);
void space_save(void);
// space_drop follows put_back(FOR_DROP).
void space_drop(void);
// undo_changes is the part of space_restore that does not take the run for ended.
void undo_changes(void);
void space_restore(void);

// swap.c

// stow copies what this host has loaded, as the memory of a space, and reports whether it could.
struct space;
bool stow(struct space *s);
void forget_stowed(struct space *s);
// empty_host takes the host's memory back to the top point, apart from what is shared. unstow may follow.
void empty_host(bool has_just_stowed);
void unstow(struct space *s);

// pool.c

bool pools_start(void);
void pools_at_start_point(void);
bool pools_watch(void);
u64 pools_size(void);
void pools_save(void);
void pools_restore(void);

// pages.c

bool pages_watch(void);
u64 hot_size(void);
// pages_save makes what the hot pages now hold the top point's, and pages_drop gives them what the dropped one replaced.
void pages_save(void);
void pages_drop(void);
// adopt_pages begins to watch memory that a run has mapped, and forget_pages ends that.
void adopt_pages(struct range r);
void forget_pages(u64 start, u64 end);
void forget_all_pages(void);
void pages_restore(void);
// pages_track makes a page writable for good, if a write to it faulted only because it is watched.
bool pages_track(u64 addr);
// writable prepares memory for the real kernel to write to, which would fail where it is watched.
void writable(void *start, u64 size);
// hot_ranges lists the pages in a range that are writable for good. The list lasts until the next call.
struct ranges *hot_ranges(u64 start, u64 end);
// protect_saved sets the protection of saved memory, and unprotect_saved undoes that.
long protect_saved(u64 start, u64 end, int prot);
void unprotect_saved(u64 start, u64 end, int prot);
void clear_saved(struct range r);
// track_shared_pages is for a real fork, after which this process would miss the child's writes to them. It fails if they are too many.
bool track_shared_pages(void);
// These are for the pages that are not shared. each_changed_page also visits those that cannot be read.
void each_changed_page(void (*visit)(u8 *page));
void undo_own_pages(bool only_visited);

// freed.c

// free_block makes a piece of saved memory fault, if it is large enough to need a better way than protect_saved.
bool free_block(struct range r);
// empty_block makes as much as it can of such a piece SAVED_EMPTY for the rest of the run, and returns where that ends.
u64 empty_block(struct range r);
// open_shut opens a page, if it faulted only because its block is kept shut.
bool open_shut(u64 addr);
void note_opened(u64 start, u64 end);
// open_part returns the first part of a range that is not kept shut. It is empty if there is none.
struct range open_part(u64 start, u64 end);
#define EACH_OPEN_PART(r, from, to) for (struct range r = open_part(from, to); r.start < r.end; r = open_part(r.end, to))
void freed_restore(void);

// parked.c

// park_saved is empty_block for memory that is all open.
u64 park_saved(struct range r);
void unpark_saved(void);
bool has_parked(void);
void forget_parked(void);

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
// open_strips is for a new program, whose pages are not those that are watched.
void open_strips(void);
// counters_track is pages_track for the map.
bool counters_track(u64 addr);
// counters_unwatched is for a run that can count unseen: in another process, or through a new mapping.
void counters_unwatched(void);
// strips_to_scan is how many of the strips, from the first, this run may have counted in.
u32 strips_to_scan(void);
// counters_rest follows a run, and protects the pages that have long been idle.
void counters_rest(void);
// counts_save keeps the run's counters, or its log of comparisons, for the top point. forget_counts clears them.
void counts_save(void);
void forget_counts(void);
// rewind_log drops the comparisons that have been logged since mark_log.
void mark_log(struct bytes *mark);
void rewind_log(struct bytes *mark);

// ../arch/vector.c

// blank_parts has a bit for each sixteenth of a page that is all zeros.
u32 blank_parts(const u8 *page);
// restore_page reports whether the page had changed. It need not read the parts of saved that are known to be blank.
bool restore_page(u8 *page, const u8 *saved, u32 blank);
bool page_differs(const u8 *page, const u8 *saved, u32 blank);
// scan_counters sets the path hash, and reports whether any bucket is unknown.
bool scan_counters(u64 *path);
// clear_counters clears those that the last scan found.
void clear_counters(void);
// each_counted visits spans of the map that hold all which that scan found.
void each_counted(keeper *visit);

#pragma GCC visibility pop
