// Shortcuts stand in for the functions of glibc that are the hot-spots of most
// programs. Each gives the function's own result, or declines and lets it run. Only
// the snapshot worker has them, so a fork always takes the full path.
#pragma once
#include "../task/task.h"

#pragma GCC visibility push(hidden)

// A shortcut takes the place of the function of this name wherever it is imported.
struct shortcut {
	const char *name;
	void (*stand_in)(void);
	void **real; // gets glibc's function
};

// Other threads may hold a stream's lock, or be cancelled in a call.
static inline bool may_take_shortcut(void) { return !shared->progress.full_path && !is_busy; }

// imports.c

void install_shortcuts(void);
// standard_output is where glibc has its variable stdout.
extern struct stream *const *standard_output;

// format.c

// The integer arguments of a call that remain, as in a va_list.
struct arguments {
	const u64 *saved, *saved_end, *stacked;
};

enum { DECLINED = -1, TEXT_ROOM = 1024 };

// printed_length returns what printf would, after reading all that printf would.
long printed_length(const char *format, struct arguments args);
// print_text prints to text, which stands in for destination. Arguments that lie in that are declined.
long print_text(char text[TEXT_ROOM], const char *destination, const char *format, struct arguments args);

// print.c

// print_shortcut describes each of them in turn, and returns false after the last.
bool print_shortcut(u32 index, struct shortcut *s);
// decline_on_fault has the real function meet a bad pointer that a shortcut has met. It returns false if none is running.
bool decline_on_fault(struct sigcontext *r);

// translate.c

bool translation_shortcut(u32 index, struct shortcut *s);

#pragma GCC visibility pop
