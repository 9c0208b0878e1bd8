// The snapshot worker: a child of the server that runs input after input, and
// puts itself back as it was after each. It serves the program's system calls
// itself. One that it could not undo ends the run, which then goes to a fork.
#pragma once
#include "agent.h"

#pragma GCC visibility push(hidden)

// The worker's own mappings, in the agent's part of the address space.
#define COUNTERS_BASE (ABI_AGENT_BASE + (2ul << 30))
#define SAVED_BASE (ABI_AGENT_BASE + (4ul << 30))
#define SLOTS_BASE (ABI_AGENT_BASE + (1ul << 39))

// worker.c

extern struct input { const u8 *data; u64 size; } input;
// end_run ends the run as wait would report it.
NORETURN void end_run(u32 status);
// give_up ends the run without a result.
NORETURN void give_up(u32 stop, u32 detail);
static inline NORETURN void unsupported(const struct call *c) { give_up(ABI_STOP_SYSCALL, c->nr); }
static inline void need_room(bool there_is) {
	if (!there_is) give_up(ABI_STOP_CAPACITY, 0);
}

// pages.c: the memory that the program had at the start point

bool pages_list(void);
bool pages_save(void);
void pages_restore(void);
// pages_track makes a page writable for good, if a write to it faulted only because we watch it.
bool pages_track(u64 addr);
// writable prepares memory for the kernel to write to, which would fail where we watch it.
void writable(long addr, u64 size);
bool is_saved(u64 start, u64 end);
bool is_saved_code(u64 addr);
// is_saved_heap reports whether a range is plain writable memory, and small enough to copy.
bool is_saved_heap(u64 start, u64 end);
void saved_protect(u64 start, u64 end, int prot);
void saved_unmap(u64 start, u64 end);
void saved_discard(u64 start, u64 end);

// mappings.c: the memory that a run asks for

bool mappings_save(void);
void mappings_restore(void);
long memory_call(const struct call *c);
long map_memory(const struct call *c, long fd);
long map_copy(const struct call *c, const u8 *data, u64 size);

// files.c

enum file_kind { FILE_INPUT, FILE_NULL, FILE_CACHED, FILE_OPENED, FILE_INHERITED, FILE_FOREIGN };

// An open file. The kernel knows only the last three kinds.
struct file {
	u8 kind, references;
	bool must_seek; // an inherited file, not yet used by this run
	int flags, real;
	long offset;
	const struct lookup *cached;
};

void files_save(void);
void files_restore(void);
// file_call serves any call. It hands those that are not its own to path_call,
// and so on to memory_call, process_call and user_call.
long file_call(const struct call *c);
// add_file returns the new descriptor.
long add_file(struct file file);
long add_opened(long real, int flags);
// real_fd returns the kernel's descriptor for a call, or -EBADF.
long real_fd(const struct call *c, int fd);
long stat_fd(int fd, struct stat *out);

// paths.c

// What is known about a path.
struct lookup {
	u64 hash;
	const char *path;
	long question, result;
	bool is_input;
	struct stat stat;
	const u8 *data; // a file's contents, or a link's
};

void paths_save(void);
void paths_restore(void);
void paths_expire(u64 now);
long path_call(const struct call *c);
void stat_input(struct stat *out);
extern long largest_input_offset; // its file system's

// process.c

void process_save(void);
void process_restore(void);
long process_call(const struct call *c);
NORETURN void program_fault(int sig);
u64 descriptor_limit(void);

// user.c

// user_changed is set once a run has changed its user or groups.
extern bool user_changed;
void user_save(void);
void user_restore(void);
long user_call(const struct call *c);

// vector.c

// restore_page reports whether the page had changed.
bool restore_page(u8 *page, const u8 *saved);
// scan_counters sets the path hash, and reports whether any bucket is unknown.
bool scan_counters(u64 *path);
// clear_counters clears those that the last scan found.
void clear_counters(void);

// entry.S

void worker_entry(void);
NORETURN void resume(struct sigcontext *registers, void *xstate, u64 features);

#pragma GCC visibility pop
