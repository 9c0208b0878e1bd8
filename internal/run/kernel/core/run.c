// Where runs begin and end. Start-up goes on until a call needs the input, or
// does something real that all runs cannot share. That is the start point. If each run has its own
// command, or needs a process that start-up forks, the start point is earlier. The end of start-up is then a place to save.
#include "../failure/failure.h"
#include "../fs/fs.h"
#include "../guest/hooks.h"
#include "../image/image.h"
#include "../order/order.h"
#include "../shortcut/shortcut.h"
#include "../snapshot/snapshot.h"
#include "kinds.h"

enum phase phase;
u8 *counters;
bool is_comparing, is_state_untouched;
STATE bool has_needed_input;

void need_input(void) {
	// Work that other threads do before the start point is not repeated in each run.
	// The bound is for threads that never wait.
	enum { SETTLING_TURNS = 16 };
	static STATE u32 turns;
	if (has_needed_input || setup.start == ABI_START_AT_POINT) return;
	if (others_can_run() && turns++ < SETTLING_TURNS) schedule();
	if (phase == STARTING && !has_own_commands()) reach_start_point();
	if (phase == STARTING) need_real_kernel(); // the loader has needed it
	has_needed_input = true;
	forget_waits();
	offer_start();
	on_kernel_stack(proceed);
}

void need_fork(void) {
	if (phase == SNAPSHOT) stop_run(ABI_STOP_SYSCALL, call_number(&current->regs));
	if (phase == STARTING) need_input();
}

void need_real_kernel(void) { stop_run(ABI_STOP_REAL, current->in_call ? call_number(&current->regs) : ABI_NO_CALL); }

// Takes the page faults that would otherwise pass for slow edges. Paging in a huge mapping costs more than it is worth.
static void page_in(const struct range *r) {
	if (r->end - r->start <= 16 << 20)
		sys(madvise, r->start, r->end - r->start, r->prot & PROT_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

void reach_start_point(void) {
	static bool is_reached;
	if (is_reached) quit(1); // a server that left it to translate has lost its way
	is_reached = true;
	has_needed_input = !has_own_commands() && !setup.start_fork;
	save_context();
	forget_waits();
	freeze_others();
	leave_hosts();
	spins_at_start_point();
	faults_at_start_point();
	proc_at_start_point();
	contents_at_start_point();
	nodes_save();
	reals_at_start_point();
	pools_at_start_point();
	if (!memory_at_start_point()) quit(1);
	views_at_start_point();
	if (setup.shortcuts && !is_emulator) find_shortcuts();
	if (is_emulator) note_maps();
	serve_runs();
}

void serve_runs(void) {
	u32 command = serve();
	if (command == ABI_COMMAND_TRANSLATE) translate_listed(serve_runs);
	keeps_blocks = false;
	forget_ticks();
	hosts_start();
	unshare_saved();
	if (!trap_syscalls()) quit(1);
	if (command == ABI_COMMAND_START_WORKER) {
		phase = SNAPSHOT;
		work();
	}
	phase = FORKED;
	if (command == ABI_COMMAND_FORK_WARM) each_mapping(page_in, false);
	take_input(0);
	begin_run(proceed);
}

void begin_run(void (*then)(void)) {
	entries++;
	keep_context(NULL);
	if (is_busy) start_ticks();
	if (setup.ordered) lift_halts();
	hook_spins();
	hook_noted_sites();
	if (setup.ordered) begin_order();
	set_input_files();
	if (is_emulator) pass_guest_input();
	else pass_input(&current->regs);
	if (has_own_commands() && !depth) move_stack(push_own_command);
	is_state_untouched = (resume_driver() || setup.data_arg) && phase == SNAPSHOT && !is_busy && !is_emulator; // each run sets the same registers again
	if (setup.has_faults) begin_faults();
	on_kernel_stack(then);
}

void end_untouched_run(void) {
	note_kind(__NR_exit_group);
	end_run(0);
}

void stop_run(u32 stop, u32 detail) {
	gather_hosts(stop, detail);
	if (phase == SNAPSHOT) finish_snapshot_run(stop, detail);
	if (phase == FORKED) {
		teach_server();
		shared->outcomes[0].status = detail;
		quit((int)stop);
	}
	if (stop == ABI_STOP_REAL) reply(ABI_REAL_HELLO, detail);
	// Start-up has ended without needing the input.
	if (stop == ABI_STOP_DONE && detail & 0x7f) die_of((int)detail & 0x7f);
	quit(stop == ABI_STOP_DONE ? (int)detail >> 8 : 1);
}
