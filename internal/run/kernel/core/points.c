// The breakpoints of --entry, --function and --exit, and the input of such a function.
#include "../mem/mem.h"

void pass_input(struct registers *r) {
	if (!setup.data_arg) return;
	copy(FUNCTION_INPUT_END - input.size, input.data, input.size);
	set_function_argument(r, setup.data_arg, (u64)FUNCTION_INPUT_END - input.size);
	set_function_argument(r, setup.size_arg, input.size);
}

enum breakpoint at_breakpoint(struct registers *r) {
	static bool started;
	const struct abi_point *entry = &shared->setup.entry;
	if (breakpoint_site(r) == shared->setup.exit.planted) return EXIT_POINT;
	if (breakpoint_site(r) != entry->planted || started) return NOT_OURS;
	started = true;
	set_program_counter(r, entry->planted);
	write_code((u8 *)entry->planted, &entry->byte, 1);
	if (setup.data_arg) {
		allow_more(ABI_MAX_INPUT);
		sys(mmap, FUNCTION_INPUT_END - ABI_MAX_INPUT, ABI_MAX_INPUT, PROT_RW, MAP_ZEROS | MAP_FIXED, -1);
		set_return_address(r, (u64)function_return);
	}
	return ENTRY_POINT;
}
