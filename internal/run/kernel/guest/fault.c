// Tells the fuzzer of a guest's crash. Triage needs that for the runs which plain QEMU cannot repeat: of a function, or of the checked build.
#include "guest.h"

#define fault (&shared->guest_fault)

static bool keep_line(const char *line) {
	const char *path = line;
	while (*path && *path != '/') path++;
	u64 size = text_size(line);
	if (!*path || fault->maps_size + size >= sizeof fault->maps) return false;
	*put_text((char *)fault->maps + fault->maps_size, line) = '\n';
	fault->maps_size += size + 1;
	return false;
}

void note_maps(void) {
	fault->maps_size = 0;
	each_map_line(keep_line);
}

void note_fault(const u8 *env) {
	if (phase != FORKED) return;
	fault->pc = get_pc(env);
	fault->sp = get_register(env, processor->stack);
	fault->base = guest_base;
	copy(fault->state, env, sizeof fault->state);
	const u8 *stack = on_host(fault->sp);
	u64 size = 0;
	while (size < sizeof fault->stack && is_readable(stack + size)) size = min(page_down((u64)stack + size) + PAGE - (u64)stack, sizeof fault->stack);
	copy(fault->stack, stack, size);
	fault->stack_size = size;
	note_maps();
}

// In a library's function, it is the caller that tells one error from another.
void abort_guest(u8 *env, u64 pc, struct abi_check_report report) {
	set_pc(env, pc);
	struct block b = {.pc = pc};
	report.resume = (region_of(&b).is_covered ? pc : own->previous) * ABI_PATH_KEY + report.event;
	fault->heap = report;
	note_fault(env);
	if (is_simulated) call_kernel(CALL_DIE, SIGABRT);
	die_of(SIGABRT);
}
