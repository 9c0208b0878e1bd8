// Takes the process over at the program's entry point.
#include <linux/auxvec.h>

#include "fs/fs.h"
#include "mem/mem.h"
#include "shortcut/shortcut.h"

struct abi_setup setup;
bool is_go_program, is_simulated;

static const u64 *auxiliary_vector;

// The function's input ends where an unmapped page begins, so that it cannot read on unnoticed.
#define FUNCTION_INPUT_END ((u8 *)ABI_SHARED_BASE - (1 << 24))

u64 auxiliary(u64 type) {
	for (const u64 *entry = auxiliary_vector; entry[0] != AT_NULL; entry += 2)
		if (entry[0] == type) return entry[1];
	return 0;
}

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

static void on_plain_breakpoint(int sig, siginfo_t *, struct ucontext *context) {
	struct registers *r = (struct registers *)&context->uc_mcontext;
	enum breakpoint which = at_breakpoint(r);
	if (which == NOT_OURS) die_of(sig);
	if (which == EXIT_POINT) quit(0);
	serve();
	input = (struct input){shared->inputs, shared->batch[0].size};
	pass_input(r);
}

// serve_plainly is the fork server where nothing can be simulated.
static void serve_plainly(void) {
	if (setup.entry.addr || setup.exit.addr) set_real_action(SIGTRAP, on_plain_breakpoint, 0);
	if (setup.start != ABI_START_AT_POINT) serve();
}

static void start_kernel(const struct abi_module *program) {
	allow_more(segment_size(setup.segments[0]));
	if (program->window && !failed(sys(shmat, setup.segments[0], COUNTERS_BASE, 0))) counters = (u8 *)COUNTERS_BASE;
	input = (struct input){shared->inputs, shared->batch[0].size};
	clock_start();
	context_start();
	processes_start();
	signals_start();
	catch_signals();
	if (!files_start()) quit(1);
	inherit_fds();
	divert_vdso();
	// Go seeds its hashes from these bytes.
	if (auxiliary(AT_RANDOM)) draw_random((u8 *)auxiliary(AT_RANDOM), 16, ABI_RANDOM_AUXILIARY);
}

// agent_main returns to the program. stack is as the kernel made it: argc, the arguments and the environment.
void agent_main(const struct abi_module *program, u64 *stack) {
	setup = shared->setup;
	is_go_program = program->flags & ABI_MODULE_GO;
	auxiliary_vector = stack + stack[0] + 2;
	while (*auxiliary_vector) auxiliary_vector++;
	auxiliary_vector++;
	sys(mprotect, shared->input_path, segment_size(setup.segments[1]) - offsetof(struct abi_shared, input_path), PROT_READ);
	is_simulated = vector_features() && pools_start() && trap_syscalls();
	if (!is_simulated) return serve_plainly();
	start_kernel(program);
	divert_finish(stack);
	if (setup.start == ABI_START_AT_ENTRY) start_here();
}
