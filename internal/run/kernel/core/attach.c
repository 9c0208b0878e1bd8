// Connects a rewritten module to the fuzzer: its counters or its log, and its breakpoints.
#include "../failure/failure.h"
#include "../order/order.h"
#include "../shortcut/shortcut.h"
#include "../snapshot/snapshot.h"
#include "plant.h"

static void show_counters(const struct abi_module *m) {
	u64 size = window_size(m, segment_size(setup.segments[0])), start = bias_of(m) + m->window;
	if (!size) return;
	if (is_space_saved) {
		need_unsaved(start, start + size);
		unmap(start, start + size);
	}
	long mapped = map_window(m, COUNTERS_BASE);
	if (is_space_saved && !failed(note_real(mapped, size, PROT_RW))) add_mark(SHARED, start, start + size, (struct view){0}); // so no point holds it
	note_mappings_changed();
	counters_unwatched();
}

const struct abi_module *attached_program;

static void attach(const struct abi_module *module, u64 *stack) {
	if (stack && (module == attached_program || !has_own_commands())) faults_at_entry();
	if (module == attached_program) return divert_finish(stack); // it has attached ahead
	if (module->build == ABI_FAST) show_counters(module);
	if (setup.ordered) note_module(module);
	is_comparing |= module->build == ABI_CMP;
	if (phase == STARTING) plant(&shared->setup.entry, module);
	plant(&shared->setup.exit, module);
	if (!stack) return;
	faults_when_loaded();
	is_go_program = module->flags & ABI_MODULE_GO;
	attached_program = module;
	if (phase == STARTING) list_finishing();
	if (phase == STARTING && !has_own_commands()) divert_finish(stack);
}

long attach_module(const struct abi_module *module, u64 *stack) {
	if (!current->is_repeat) attach(module, stack);
	current->is_repeat = true; // as it is in each run, if this becomes the start point
	if (stack && setup.start == ABI_START_AT_ENTRY) need_input();
	return COUNTERS_BASE;
}
