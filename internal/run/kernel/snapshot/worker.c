// The snapshot worker: a child of the server that runs input after input, and
// puts itself back as it was after each. No call here returns: the end of each run starts the next.
#include <linux/time.h>

#include "../fs/fs.h"
#include "../mem/mem.h"
#include "../shortcut/shortcut.h"

static struct abi_command batch;
static u32 run;
static bool running;

// Runs are timed by the time stamp counter, whose rate is measured as we go.
static struct moment { u64 nanos, ticks; } born, batch_began;
static u64 nanos_per_tick; // times 2^16
static u64 run_began;

static struct moment moment(void) {
	struct __kernel_timespec time = {0};
	sys(clock_gettime, CLOCK_MONOTONIC, &time);
	return (struct moment){time.tv_sec * SECOND + time.tv_nsec, __builtin_ia32_rdtsc()};
}

static u64 real_time(void) { return batch_began.nanos + ((__builtin_ia32_rdtsc() - batch_began.ticks) * nanos_per_tick >> 16); }

void extend_time_out(u64 nanos) { shared->progress.began += nanos; }

static void next_batch(u32 stop) {
	reply(ABI_REPLY_WORKER, stop);
	if (sys(read, ABI_WORKER_FD, &batch, sizeof batch) != sizeof batch || is_cache_full()) quit(0);
	run = 0;
	takes_shortcuts = setup.shortcuts && !shared->progress.full_path;
	batch_began = moment();
	if (batch_began.nanos - born.nanos < 1ul << 40)
		nanos_per_tick = ((batch_began.nanos - born.nanos) << 16) / (batch_began.ticks - born.ticks);
}

static NORETURN void next_run(void) {
	shared->progress.began = run_began = real_time();
	shared->progress.run = run;
	running = true;
	begin_run(run);
}

// The first two undo what the kernel's state records, so that state comes last.
static void restore(void) {
	reals_restore();
	nodes_restore();
	space_restore();
	pages_restore();
	pools_restore();
}

void finish_snapshot_run(u32 stop, u32 status) {
	if (!running) quit(0); // the restore itself went wrong
	running = false;
	struct abi_outcome *outcome = &shared->outcomes[run];
	u64 ended = real_time();
	outcome->status = status;
	outcome->nanos = ended - run_began;
	if (stop == ABI_STOP_DONE) {
		bool crashed = (status & 0x7f && signal_bit((int)status & 0x7f) & CRASHES) || (status && status == shared->progress.crash_status);
		if (batch.kind == ABI_COMMAND_SINGLE || crashed || scan_counters(&outcome->path)) stop = ABI_STOP_NOTABLE;
		else clear_counters();
		counters_rest();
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
	install_shortcuts();
	counters_watch();
	if (!pages_save() || !pools_save()) quit(1);
	next_batch(ABI_STOP_DONE);
	next_run();
}
