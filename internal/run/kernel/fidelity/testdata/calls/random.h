// Seeded random sequences of calls. A group whose name starts with "random_" gives draw a
// function that picks operands, and then lists the calls that it might make with them:
//
//	static void pipe_step(void) {
//		int fd = 3 + below(4), size = ONE_OF(int, 0, 1, 5000);
//		operands("fd=%d size=%d", fd, size);
//		MAYBE(write(fd, buffer, size));
//		MAYBE(hash(buffer, read(fd, buffer, size)));
//	}
//	GROUP(random_pipes) { draw(500, pipe_step); }
//
// Operands should be few enough to collide, and include bad ones. TestEveryCallIsDrawn traces
// these groups, and fails unless they make every simulated call. SEED=N gives other sequences.
#pragma once
#include "calls.h"

unsigned below(unsigned limit);
#define ONE_OF(type, ...) ((type[]){__VA_ARGS__})[below(sizeof(type[]){__VA_ARGS__} / sizeof(type))]

// draw calls step so many times. Each time, one of its MAYBEs is evaluated and recorded as by R.
// Every MAYBE must be reached in every step, and each has its turn before any has another.
void draw(int steps, void (*step)(void));
#define MAYBE(...) (is_drawn() ? record_step((long)(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__) : (void)0)
// draw_apart is draw in a new process for each of some rounds, for calls that cannot be undone.
void draw_apart(int rounds, int steps, void (*step)(void));
// RAW makes a call by its name, with no help from the C library. Arguments that are left out are 0.
#define RAW(name, ...) RAW_WITH(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define RAW_WITH(nr, a, b, c, d, e, f, ...) syscall(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
// SELDOM is one of the odd values in a step out of eight.
#define SELDOM(type, usual, ...) (below(8) ? (type)(usual) : ONE_OF(type, __VA_ARGS__))
// operands describes the present step, for a report of a difference.
void operands(const char *format, ...);

int is_drawn(void);
void record_step(long value, const char *file, int line, const char *call);
// seed starts a group's sequence.
void seed(const char *group);
