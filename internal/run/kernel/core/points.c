// The breakpoints of --entry, --function and --exit, and the input of such a function.
#include "../mem/mem.h"

static void set_argument(struct registers *r, u32 number, u64 value) {
	u64 *registers[] = {&r->rdi, &r->rsi, &r->rdx, &r->rcx, &r->r8, &r->r9};
	*(number <= COUNT(registers) ? registers[number - 1] : (u64 *)r->rsp + number - COUNT(registers)) = value;
}

void pass_input(struct registers *r) {
	if (!setup.data_arg) return;
	copy(FUNCTION_INPUT_END - input.size, input.data, input.size);
	set_argument(r, setup.data_arg, (u64)FUNCTION_INPUT_END - input.size);
	set_argument(r, setup.size_arg, input.size);
}

enum breakpoint at_breakpoint(struct registers *r) {
	static bool started;
	const struct abi_point *entry = &shared->setup.entry;
	if (r->rip - 1 == shared->setup.exit.planted) return EXIT_POINT;
	if (r->rip - 1 != entry->planted || started) return NOT_OURS;
	started = true;
	r->rip--;
	write_code((u8 *)r->rip, &entry->byte, 1);
	if (setup.data_arg) {
		allow_more(ABI_MAX_INPUT);
		sys(mmap, FUNCTION_INPUT_END - ABI_MAX_INPUT, ABI_MAX_INPUT, PROT_RW, MAP_ZEROS | MAP_FIXED, -1);
		*(u64 *)r->rsp = (u64)function_return;
	}
	return ENTRY_POINT;
}
