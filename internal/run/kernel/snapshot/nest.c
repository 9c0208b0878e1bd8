// The stack of saved points.
#include "../image/image.h"
#include "../shortcut/shortcut.h"
#include "snapshot.h"

struct point points[MAX_DEPTH + 1];
u32 depth;

static STATE bool is_forbidden;

void forbid_saving(void) { is_forbidden = phase == SNAPSHOT; }

bool may_save(void) {
	// What a prefix does in a real folder would be done once, and not in each run.
	bool is_all_in_memory = !has_brief_hosts() && !has_own_reals() && !*shared->real_folders;
	return !is_forbidden && (counters || is_comparing) && is_all_in_memory;
}

bool can_save(void) {
	enum { OTHER_RECORDS = 32 << 20 }; // the counts and the lists of ranges
	return may_save() && can_fold() && has_room_for_records(hot_size() + pools_size() + OTHER_RECORDS);
}

// The executor can change these between batches, and a prefix could then run otherwise.
static void keep_conditions(void) {
	KEEP(AS_CONDITION, takes_shortcuts);
	KEEP(AS_CONDITION, shared->progress.patience);
	KEEP(AS_CONDITION, shared->notes.spin_count);
	if (!is_mapped(ABI_CHECK_CONTROL_ADDR, ABI_CHECK_CONTROL_ADDR + sizeof(struct abi_check_control))) return;
	struct abi_check_control *control = (void *)ABI_CHECK_CONTROL_ADDR;
	keep(AS_CONDITION, control, offsetof(struct abi_check_control, report));
	KEEP(AS_CONDITION, control->spared);
	KEEP(AS_CONDITION, control->noted);
}

void save_point(void (*resume)(void)) {
	u64 nanos = suspend_run();
	points[++depth] = (struct point){.resume = resume, .nanos = nanos, .is_early = !has_needed_input};
	clear_records();
	keep_conditions();
	counts_save();
	pages_save();
	space_save();
	reals_save();
	nodes_save();
	pools_save(); // the others change the kernel's state
}

void need_base(void) { need_room(!depth); }

// The first two undo what the kernel's state records, so that state comes last.
void restore(void) {
	reals_restore();
	nodes_restore();
	space_restore();
	pages_restore();
	if (!is_state_untouched) pools_restore();
}

void drop_point(void) {
	is_state_untouched = false;
	put_back(FOR_DROP);
	depth--;
	space_drop();
	restore();
	pages_drop();
	if (!depth) release_residents();
}

void drop_points(void) {
	while (depth) drop_point();
}
