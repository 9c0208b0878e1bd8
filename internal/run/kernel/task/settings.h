// What a thread or a process can set about itself: who it is, and what it may do.
#pragma once
#include <linux/capability.h>

#include "../core/core.h"

#pragma GCC visibility push(hidden)

struct thread;
struct process;

// FETCH copies one of the program's values, so that a bad pointer fails the call there and then.
#define FETCH(from) ({ __typeof__((void)0, *(from)) fetched; copy(&fetched, from, sizeof fetched); fetched; })

// fetch_extensible copies a struct that the program may know an older or a newer version of. It returns false if that is too big.
static inline bool fetch_extensible(void *to, u64 size, const void *from, u64 given_size) {
	for (u64 i = size; i < given_size; i++)
		if (given_size > PAGE || ((const u8 *)from)[i]) return false;
	zero(to, size);
	copy(to, from, min(size, given_size));
	return true;
}

// is_readable tests a word, where a fault could not fail a call. The real kernel reads a mask before it looks at what to do with it.
static inline bool is_readable(const void *word) { return word && sys(rt_sigprocmask, -1, (u64)word & -sizeof(u64), 0, sizeof(u64)) != -EFAULT; }

// user.c

enum { REAL_ID, EFFECTIVE_ID, SAVED_ID, IDS };

struct credentials {
	u32 user[IDS], group[IDS];
	u32 group_count, *groups;
	u64 permitted, effective, inheritable, ambient, bounding;
	u32 secure_bits;
	bool changed; // an id has
};

void user_start(struct credentials *c);
// is_in_group counts the supplementary groups, and the real or the effective one.
bool is_in_group(u32 group, int id);
// may_inspect reports whether the current process has the right to trace another.
bool may_inspect(const struct process *p);
// has_same_ids reports whether all of its ids are the real ones of the current process.
bool has_same_ids(const struct process *p);

// capability.c

void capabilities_start(struct credentials *c);
bool is_capable(int capability);
// follow_user changes the capabilities as a change of user ids does.
void follow_user(const u32 before[IDS]);
void capabilities_after_exec(void);
// control_capabilities serves the options of prctl that concern them.
long control_capabilities(int option, u64 a, u64 b, u64 rest);

// priority.c

enum { MAX_CPUS = 1024 };
struct cpus {
	u64 words[MAX_CPUS / 64];
};

// It has no effect on the order of threads.
struct scheduling {
	int policy, priority, nice, io_priority;
	bool resets_on_fork;
	u64 timer_slack, usual_timer_slack;
	const struct cpus *cpus; // never changed, so that a child can share them
};

void scheduling_start(struct scheduling *s);
struct scheduling inherited_scheduling(void);
// scheduling_of finds a thread's, or fails the call. The id 0 is the current thread's.
struct scheduling *scheduling_of(int id);
// may_schedule reports whether the current process may change them.
bool may_schedule(int id);

// affinity.c

const struct cpus *affinity_start(void);

// prctl.c

// A child inherits these.
struct settings {
	u32 personality;
	u8 huge_pages_off, error_policy, barriers;
	bool is_undumpable, has_no_new_privileges;
};

void settings_start(struct settings *s);
void set_thread_name(struct thread *t, const char *name, u64 size);
// reset_for_exec does to the current process's settings, timers and System V segments what execve does.
void reset_for_exec(void);

// limits.c

void limits_start(struct process *first);

// seccomp.c

// filter_call returns false if the current thread's filters refuse its call. The call then has its result.
bool filter_call(void);
long sys_seccomp(u32 operation, u32 flags, void *argument);
int seccomp_mode(const struct thread *t);

// system.c

void system_start(struct process *first);

#pragma GCC visibility pop
