// Shortcuts stand in for the functions of glibc that are the hot-spots of most
// programs. Each gives the function's own result, or declines and lets it run. Only
// the snapshot worker has them, so a fork always takes the full path.
#pragma once
#include <linux/elf.h>

#include "../failure/failure.h"
#include "../task/task.h"
#include "arguments.h"
#include "conversion.h"

#pragma GCC visibility push(hidden)

// A shortcut takes the place of the function of this name wherever it is imported.
struct shortcut {
	const char *name;
	void (*stand_in)(void);
	void **real; // gets glibc's function
};

// is_constant reports whether text lies in a file's read-only part, which every run has.
bool is_constant(const char *text);

// takes_shortcuts is set in the snapshot worker, for a batch that is not to take the full path.
extern bool takes_shortcuts;

// Other threads may hold a stream's lock, or be cancelled in a call. A fault may name a call that a shortcut leaves out.
static inline bool may_take_shortcut(void) { return takes_shortcuts && !is_busy && !is_watching; }

// modules.c

// The public part of the loader's struct link_map.
struct module {
	u64 bias;
	const char *path;
	const Elf64_Dyn *dynamic;
	const struct module *next;
};

// first_module returns the program, or NULL if it has no loader.
const struct module *first_module(void);
const struct module *find_glibc(void);
// has_namespaces reports whether dlmopen has made a second list of files.
bool has_namespaces(void);
bool is_named(const struct module *m, const char *name);
u64 dynamic_value(const Elf64_Dyn *dynamic, long tag);
void *dynamic_address(const struct module *m, long tag);
const char *module_text(const struct module *m, u64 offset);

// finish.c

// list_finishing is called once the program is loaded, and divert_finish at its entry point. Exit goes on as ever until plan_finish.
void list_finishing(void);
void divert_finish(u64 *stack);
void plan_finish(void);
// forget_finish is for a process that executes another program.
void forget_finish(void);

// clear.S

void short_memset(void);
void decline_memset(void);
extern void *real_memset;

// imports.c

// find_shortcuts works at the start point, once for all workers.
void find_shortcuts(void);
void install_shortcuts(void);
// standard_output is where glibc has its variable stdout.
extern struct stream *const *standard_output;

// plan.c

// A wider field takes long enough that it may be the cause of a hang.
enum { MAX_WIDTH = 4096 };
// The kinds of step, besides the letters of conversions.
enum { END, GO_ON, REFUSED };

// A step is some plain text, and the conversion that follows it.
struct step {
	u8 plain, spelled; // their lengths
	char kind;
	u8 to_left : 1, zero_pads : 1, alternate : 1, has_star : 1, log_bytes : 2;
	u8 sign : 2; // none, a space or a plus
	short width, precision;
};

// A plan fills a line of the cache. A longer format goes on in the plan of its rest.
enum { STEPS = 7 };
struct plan {
	const char *format;
	struct step steps[STEPS];
};
// The result of plan_of lasts until the next call.
const struct plan *plan_of(const char *format);

// format.c

enum { DECLINED = -1, TEXT_ROOM = 1024 };

// printed_length returns what printf would, after reading all that printf would.
long printed_length(const char *format, struct arguments *args);
// print_text prints to text, which stands in for destination. Arguments that lie in that are declined.
long print_text(char text[TEXT_ROOM], const char *destination, const char *format, struct arguments *args);

// print.c

// The start of glibc's FILE, which is part of its ABI.
struct stream {
	u32 flags;
	char *pointers[6], *buffer, *more_pointers[6];
	int fd;
	char rest[76];
	int orientation;
};
bool is_thrown_away(const struct stream *s);

// Where a function has its arguments, counting from 1. Those of a stream or a buffer come first.
struct print_function {
	const char *name;
	enum { TO_STDOUT, TO_STREAM, TO_BUFFER } to;
	u8 format, limit, room;
	bool takes_list;
};
enum { PRINT_FRAMES = 16 << 10 }; // more stack than glibc's take
// print_function returns NULL for a name that has no shortcut.
const struct print_function *print_function(const char *name);
long print_to_buffer(const struct print_function *f, char *buffer, u64 (*given)(u32 number), const char *format, struct arguments *args);

// print_shortcut describes each of them in turn, and returns false after the last.
bool print_shortcut(u32 index, struct shortcut *s);
// decline_on_fault has the real function meet a bad pointer that a shortcut has met. It returns false if none is running.
bool decline_on_fault(struct registers *r);

// translate.c

bool translation_shortcut(u32 index, struct shortcut *s);

#pragma GCC visibility pop
