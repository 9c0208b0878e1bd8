// Runs under an order of threads, by the rules that the Go package order gives. They have a server of their own,
// with setup.ordered, whose start point is no later than the first new thread. Nothing here is called in another.
#pragma once
#include "../task/task.h"

#pragma GCC visibility push(hidden)

// turns.c

// before_thread comes before a thread is made, and may make this the start point. number_thread follows.
void before_thread(void);
void number_thread(struct thread *t);
// begin_order begins each run.
void begin_order(void);
// give_way holds the current thread back, and runs the one with a number.
NORETURN void give_way(u32 number);
// begin_turn comes before the chosen thread runs.
void begin_turn(void);
// wait_out_hold is for when no thread can run. It returns false unless one is held.
bool wait_out_hold(void);
// end_holds is for a thread that spins, perhaps for one that is held.
void end_holds(void);

// halts.c

void note_module(const struct abi_module *module);
// plant_halts takes those of the run's input, and lift_halts removes all.
void plant_halts(void);
void lift_halts(void);
// has_halts is set between the two, when no other code may be patched.
bool has_halts(void);
// arm_halts leaves breakpoints only where the current thread is to stop.
void arm_halts(void);
// on_halt is offered each fault and trap. It returns true if the thread is to go on.
bool on_halt(int sig, const siginfo_t *info, struct ucontext *context);

#pragma GCC visibility pop
