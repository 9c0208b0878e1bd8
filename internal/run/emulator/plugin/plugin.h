// A plugin for stock qemu-user that counts edges and serves AFL's fork protocol.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"

#pragma GCC visibility push(hidden)

// plugin.c
extern uintptr_t guest_base;
const char *option(const char *name);

// regions.c
extern struct abi_emulator_place *place;
const struct abi_emulator_region *region_at(uintptr_t host);

// startup.c
uint8_t call_class(int64_t number);
bool call_shareable(int64_t number, const uint64_t *args);

// argument.c
void argument_find(void);
void argument_fill(void);

// family.c
void family_start(void);
void family_before_wait(int pid, int options);
// family_end ends what is left of a run whose first process had a status, and returns the run's.
int family_end(int status);

// server.c
void server_greet(void);
bool server_fork(void);

// chain.c
// chain_note_block lists the unlinked ways out of a block, from a place near its start. They end by a jump to leave.
void chain_note_block(const uint8_t *code, uintptr_t leave);
// chain_next_exit takes one from the list, or returns 0.
uintptr_t chain_next_exit(void);

// warm.c. A frame is that of a callback which translated code has called.
void warm_prepare(uintptr_t *frame, uint64_t guest);
void warm_note_block(uint64_t guest);
void warm_note_own_block(void);
void warm_forget(uint64_t guest, uint64_t size);
void warm_note_mapping(uint64_t guest, uint64_t size);
bool warm_detour(uintptr_t *frame, uint64_t guest);

#pragma GCC visibility pop
