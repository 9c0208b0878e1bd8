// Makes the calls fail that an input's faults name, and lists those that a run makes. See package failure.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

// faults.c

// is_watching is set while calls are counted: in a run that has faults, and in a start-up that runs cannot go back into.
extern bool is_watching;
// These are called for each program, and act for the fuzzed one: once the loader is done, and as it is about to run its own code.
void faults_when_loaded(void);
void faults_at_entry(void);
void faults_at_start_point(void);
// begin_faults takes those of the run's input.
void begin_faults(void);

// calls.c

// serve_allocator serves CALL_ALLOCATE.
void serve_allocator(void);
// fail_as_told comes before each system call while is_watching is set. It returns true if it has served the call.
bool fail_as_told(void);

#pragma GCC visibility pop
