// Programs that runs execute. Loading one takes as long as dozens of runs, and under QEMU as hundreds. So a run's execve has two steps:
//   - loading, with no more of the command than a loader reads. Meanwhile no other process runs, and time stands still;
//   - beginning, where the loader has finished. The program then gets a first stack with its whole command, as in own.c.
//
// In the snapshot worker, the real process that has loaded a program stays as the server of a resident, and forks a worker that
// is restored like the first. A later execve that would load alike only begins there. A forked run always loads, and so checks this.
#pragma once
#include "../guest/hooks.h"
#include "../snapshot/snapshot.h"
#include "image.h"

#pragma GCC visibility push(hidden)

// What a process is to get as it begins.
struct due_command {
	struct bytes arguments, environment;
	u64 loaded_size; // how much of the arguments its loader has had
	u64 began;       // in real time, while its time-out is extended; else 0
};

struct resident {
	u64 key, last_use;
	struct host *server, *worker;
	struct abi_translations account;
	const struct past_walk *walks; // that loading has made
	bool had_saved_tree;           // is_tree_as_saved held meanwhile

	// What loading has done in the kernel.
	struct thread thread;
	u8 vectors[VECTORS_SIZE];
	struct action actions[SIGNALS];
	struct settings settings;
	struct image image;
	const struct mark *marks;
	u32 thread_count; // QEMU's own threads, which have ended
};

// loading.c

// split_command leaves in a command only what its loader reads, and makes the whole of it due. It does nothing if it must stay whole.
void split_command(struct command *c);
// begin_loading comes before the first stack is made.
void begin_loading(void);
// The time from hold_time_out until the program begins is not the run's.
void hold_time_out(void);
NORETURN void begin_program(void);

// recording.c

// recording is the resident that the present loading is to make, for as long as it has done nothing against that.
extern struct resident *recording;
void begin_recording(u64 key);
// These come before and after each call.
void check_recorded_call(void);
void record_result(void);
// end_recording returns the resident, if there is to be one.
struct resident *end_recording(void);
// is_as_on_host reports whether a node, unless it is NULL, is the same in every run that has not changed it, and unchanged. A folder may be.
bool is_as_on_host(const struct node *n);
bool walks_hold(const struct resident *r);
// repeat_loading does to the kernel what a resident's loading has, and give_id then to its memory.
void repeat_loading(const struct resident *r);
void give_id(void);

// resident.c

// resume_resident returns only if the command has to be loaded.
void resume_resident(const struct command *c);
// become_server makes this host a resident's, and goes on in its worker. It returns if there is no room.
void become_server(struct resident *r);

#pragma GCC visibility pop
