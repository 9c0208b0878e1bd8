// Skips the first parts of inputs that have them in common, such as a login. The executor hints at how
// many those are. A point is saved after them, and serves every input that starts with the same bytes.
//
// Settings act from a run's start, so all points are for one set of them. If runs begin before start-up
// is over, as with commands or calls of their own, a point at its end makes those that keep their settings as quick as any. That needs no hint.
//
// A point with several processes has them all stowed, and each run loads those that it needs. To keep
// them small, a start-up that ends so gets another point before its last fork.
#include "../image/image.h"
#include "../net/net.h"
#include "snapshot.h"

enum {
	MAX_PREFIX = 1 << 20,
	// Saving and dropping are paid for by the time that points have saved, and by this share of the rest.
	// So hints that never pay cost 3% at most, after the first few.
	FREE_SHARE = 32,
	// Runs in a row with the same settings, after which more are likely. Mutants of the settings seldom make as many by chance.
	STREAK = 3,
	MOST_DEBT = 50000000, // nanoseconds
};

// The longest prefix that a point has, or is to have. Every host can read it.
static struct prefix {
	bool is_wanted;
	u32 last_fork; // the number, from 1, of start-up's last fork with these settings, once that is known
	u64 size;
	u8 bytes[MAX_PREFIX];
} *prefix;
static u8 settings[MAX_PREFIX];
static u64 settings_kept, streak;
static u64 debt;
// The kinds of call of earlier runs, which are set aside while the run shows those of its prefix.
static u64 earlier_kinds[COUNT(shared->notes.kinds)];

void prefix_start(void) { prefix = allocate_cached(sizeof *prefix); }

bool is_point_wanted(void) { return prefix->is_wanted; }

const u8 *lasting_input(u64 offset) { return (prefix && offset < prefix->size ? prefix->bytes : input.data) + offset; }

static void add_kinds(const u64 *kinds) {
	for (u32 i = 0; i < COUNT(shared->notes.kinds); i++) shared->notes.kinds[i] |= kinds[i];
}

static void want_point(u64 size) {
	copy(prefix->bytes + prefix->size, input.data + prefix->size, size - prefix->size);
	prefix->size = size;
	copy(earlier_kinds, shared->notes.kinds, sizeof earlier_kinds);
	zero(shared->notes.kinds, sizeof earlier_kinds);
	prefix->is_wanted = true;
}

// A prefix that was wanted and not saved is forgotten, since the next run may not come through choose_point.
static void stop_wanting(void) {
	if (prefix->is_wanted) add_kinds(earlier_kinds);
	prefix->is_wanted = false;
	prefix->size = points[depth].prefix_size;
}

static void drop_at_cost(void) {
	u64 began = real_time();
	drop_point();
	debt += real_time() - began;
}

static bool leads_through(const struct point *p) {
	if (!p->prefix_size) return true;
	return has_part_at(p->prefix_size) && !(p->awaits_plain && is_named_at(p->prefix_size)) && same_bytes(input.data, prefix->bytes, p->prefix_size);
}

// The streak is 0 for settings that are too long to keep.
static void take_settings(void) {
	u64 size = settings_size();
	streak++;
	if (size == settings_kept && same_bytes(extras.data, settings, size)) return;
	while (depth) drop_at_cost();
	prefix->last_fork = 0;
	streak = size <= MAX_PREFIX;
	settings_kept = streak ? size : UINT64_MAX;
	if (streak) copy(settings, extras.data, size);
}

void choose_point(bool is_new_batch) {
	take_settings();
	while (depth && (!leads_through(&points[depth]) || (is_new_batch && !conditions_hold()) || holds_up_renewal())) drop_at_cost();
	bool wants_start = points[depth].is_early && streak >= STREAK;
	u64 size = wants_start ? 0 : size_of_parts(shared->progress.shared_parts);
	bool is_wanted = debt < MOST_DEBT && (wants_start || (streak && size > points[depth].prefix_size && size <= MAX_PREFIX && has_part_at(size)));
	if (is_wanted && depth == MAX_DEPTH) drop_at_cost();
	prefix->size = points[depth].prefix_size;
	debt -= min(debt, points[depth].nanos);
	if (is_wanted) want_point(size);
}

void enter_point(void) {
	put_back(FOR_RUNS);
	add_kinds(points[depth].kinds);
}

static STATE errand *offered_resume;

static NORETURN void save_offered(void) {
	u64 began = real_time(), used = prefix->size;
	if (!can_save()) {
		forbid_saving();
		on_kernel_stack(offered_resume);
	}
	save_point(offered_resume);
	points[depth].prefix_size = used, points[depth].awaits_plain = used && !is_named_at(used);
	copy(points[depth].kinds, shared->notes.kinds, sizeof earlier_kinds);
	stop_wanting();
	debt += real_time() - began;
	restart_run();
}

static bool is_wanted_at(u64 used) { return prefix && prefix->is_wanted && used == prefix->size; }

static void offer(u64 used, errand *resume) {
	if (!is_wanted_at(used) || !may_save()) return;
	offered_resume = resume;
	if (!is_only_space()) stow_all(save_offered, resume);
	if (can_save()) save_offered();
}

void offer_point(u64 used, void (*resume)(void)) {
	if (used) offer(used, resume);
}

static STATE u32 lone_forks;

void offer_fork(void) {
	if (!has_needed_input && !depth && lone_forks + 1 == prefix->last_fork && is_only_space()) offer(0, proceed);
	lone_forks++;
}

void offer_start(void) {
	note_start_up();
	if (is_wanted_at(0) && has_own_commands() && lone_forks && !prefix->last_fork && !is_only_space()) prefix->last_fork = lone_forks;
	else offer(0, proceed);
}

// Saved memory allows less than a run's own, so a run from the base may not stop as this one has.
bool leave_point(u32 stop, u64 nanos) {
	stop_wanting();
	debt -= min(debt, nanos / FREE_SHARE);
	if (!depth || stop == ABI_STOP_DONE || stop == ABI_STOP_STUCK || stop == ABI_STOP_LEASHED) return false;
	u64 began = real_time();
	forget_counts();
	restore();
	drop_points();
	prefix->size = 0;
	debt += nanos + real_time() - began;
	return stop != ABI_STOP_RETRY;
}
