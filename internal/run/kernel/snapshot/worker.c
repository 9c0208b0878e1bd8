// The snapshot worker: a child of the server that runs input after input, and
// puts itself back as it was after each. No call here returns: the end of each run starts the next.
#include <linux/time.h>

#include "../image/image.h"
#include "../net/net.h"
#include "../shortcut/shortcut.h"
#include "snapshot.h"

bool is_restored;

static struct abi_command batch;
static u32 run;
// No two runs have the same number. index is its place in the batch.
static STATE struct { u64 number; u32 index; } this_run;
static u64 last_number; // that this real process has been in
static bool running;
static bool nests; // this batch may save or use a point above the base

// Runs are timed by the time stamp counter, whose rate is measured as we go.
static struct moment { u64 nanos, ticks; } born, batch_began;
static u64 nanos_per_tick; // times 2^16
static u64 run_began;
static STATE u64 start_up; // of this run, or of the one that saved the points which it starts from

static struct moment moment(void) {
	struct __kernel_timespec time = {0};
	sys(clock_gettime, CLOCK_MONOTONIC, &time);
	return (struct moment){time.tv_sec * SECOND + time.tv_nsec, read_ticks()};
}

u64 real_clock(void) { return moment().nanos; }
u64 real_time(void) { return batch_began.nanos + ((read_ticks() - batch_began.ticks) * nanos_per_tick >> 16); }

void extend_time_out(u64 nanos) { shared->progress.began += nanos; }

void excuse_time(u64 nanos) { extend_time_out(nanos), shared->progress.excused += nanos; }

static void next_batch(u32 stop) {
	set_leash(0);
	reply(ABI_REPLY_WORKER, stop);
	if (sys(read, ABI_WORKER_FD, &batch, sizeof batch) != sizeof batch || is_cache_full()) quit(0);
	run = 0;
	nests = depth || points[0].is_early || shared->progress.shared_parts;
	takes_shortcuts = setup.shortcuts && !shared->progress.full_path;
	batch_began = moment();
	set_leash(shared->progress.leash);
	if (batch_began.nanos - born.nanos < 1ul << 40)
		nanos_per_tick = ((batch_began.nanos - born.nanos) << 16) / (batch_began.ticks - born.ticks);
}

u64 time_so_far(void) {
	u64 time = real_time();
	return time - min(time, shared->progress.began);
}

u64 present_run(void) { return running ? this_run.number : 0; }

void note_start_up(void) { start_up = time_so_far(); }

u64 suspend_run(void) {
	save_context();
	running = false;
	return time_so_far();
}

// A run's time includes that of the prefix which it skips, so that it times out as it would from the base.
void restart_run(void) {
	if (depth) enter_point();
	shared->progress.began = run_began = real_time() - points[depth].nanos;
	running = true, shared->progress.excused = 0;
	this_run.number = ++last_number, this_run.index = run;
	begin_run(points[depth].resume);
}

void catch_up(void) {
	if (last_number == this_run.number) return;
	last_number = this_run.number;
	this_space = NULL;
	space_restore();
	pages_restore();
	take_input(this_run.index);
}

static NORETURN void next_run(void) {
	take_input(run);
	if (nests) shared->progress.began = real_time();
	shared->progress.run = run;
	if (nests) choose_point(run == 0);
	restart_run();
}

void finish_snapshot_run(u32 stop, u32 status) {
	if (!running) quit(0); // the restore itself went wrong
	running = false;
	struct abi_outcome *outcome = &shared->outcomes[run];
	u64 ended = real_time();
	if (nests && leave_point(stop, ended - run_began)) restart_run();
	outcome->status = status, outcome->messages = messages_taken;
	outcome->nanos = ended - run_began - min(shared->progress.excused, ended - run_began);
	outcome->start_up = min(start_up, outcome->nanos);
	if (stop == ABI_STOP_DONE) {
		bool crashed = (status & 0x7f && signal_bit((int)status & 0x7f) & CRASHES) || (status && status == shared->progress.crash_status);
		bool scans = batch.kind != ABI_COMMAND_SINGLE && !crashed;
		if (!scans || scan_counters(&outcome->path)) stop = ABI_STOP_NOTABLE;
		else clear_counters();
		if (scans || !depth) counters_rest(); // only a scan shows that a prefix's pages are not idle
	}
	restore();
	if (stop != ABI_STOP_DONE) {
		next_batch(stop);
	} else if (++run == batch.end || ended - batch_began.nanos > batch.limit) {
		shared->progress.run = run;
		next_batch(stop);
	}
	next_run();
}

void work(void) {
	born = moment();
	is_restored = true;
	prefix_start();
	residents_start();
	install_shortcuts();
	counters_watch();
	if (!pages_watch() || !pools_watch()) quit(1);
	pools_save();
	points[0] = (struct point){.resume = proceed, .is_early = !has_needed_input || has_calls()};
	next_batch(ABI_STOP_DONE);
	next_run();
}
