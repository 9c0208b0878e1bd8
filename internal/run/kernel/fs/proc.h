// The parts of /proc that describe the run's processes. The real kernel's would describe the agent's.
#pragma once
#include "fs.h"

#pragma GCC visibility push(hidden)

// What a file of /proc describes. The thread is NULL if it has ended, and fd is for fdinfo.
struct subject {
	const struct process *process;
	struct thread *thread;
	int id, fd;
};

static inline const char *name_of(const struct subject *s) { return s->thread ? s->thread->name : s->process->last_name; }

// proc_text.c

// say appends text, and keeps a NUL after it. It knows %s, %S for a text and its size, and for a long %d, %u, %o and %x.
// A width pads with zeros, or if it is negative with spaces on the right.
void say(struct bytes *out, const char *format, ...);
// The real process's files that the run's are made from.
enum model { MAPS_MODEL, STATUS_MODEL, STAT_MODEL, STATM_MODEL, MODELS };
// add_model appends one as it was at the start point. Later it would differ from run to run.
void add_model(struct bytes *out, enum model which);
void add_real_text(struct bytes *out, const char *path);

// proc_status.c

void describe_stat(struct bytes *out, const struct subject *s);
void describe_statm(struct bytes *out, const struct subject *s);
void describe_status(struct bytes *out, const struct subject *s);
void describe_limits(struct bytes *out, const struct subject *s);

// proc_maps.c

void describe_maps(struct bytes *out, const struct subject *s);
// bytes_mapped is the size of the current process's address space, or 0 if the real kernel's figure will do.
u64 bytes_mapped(void);
// shared_memory_at names the shared memory at an address, and gives the offset in it. It returns 0 for private memory.
u64 shared_memory_at(u64 addr, u64 *offset);

// proc_files.c

// process_file returns the node of a file in a process's folder, or NULL if the host's will do.
struct node *process_file(struct node *folder, const char *name, int id);
// descriptor_file returns one in fdinfo, and system_file one in /proc itself or in sysvipc, or NULL.
struct node *descriptor_file(struct node *folder, int id, int fd);
struct node *system_file(struct node *folder, const char *name);
// real_only returns a file that only the real kernel can open.
struct node *real_only(struct node *folder, u32 mode);

#pragma GCC visibility pop
