// What the rest of the kernel calls when the program is qemu-user. See guest.h.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

// is_emulator is set while this real process runs QEMU for a guest.
extern bool is_emulator;
// makes_helper is set while QEMU makes a thread of its own, which is none of the guest's.
extern bool makes_helper;
// take_guest_halts begins each run under an order.
void take_guest_halts(void);
// keeps_blocks is set in a server, or in what is to become one: its workers inherit what it translates.
extern bool keeps_blocks;
// is_emulator_for tells what is_emulator will be after an execve, which note_emulator follows. Only a resident has an account of its own.
bool is_emulator_for(bool is_guest);
void note_emulator(bool is_guest, struct abi_translations *account);
// serve_emulator_call comes before each of QEMU's calls. It returns true if it has served the call.
bool serve_emulator_call(void);
// check_emulator_call comes after each, and has the checked build look at its buffers.
void check_emulator_call(const struct registers *r, long result);
// on_emulator_fault comes before a fault is handed to QEMU. It returns true if the instruction is to run again.
bool on_emulator_fault(int sig, struct registers *r);
// serve_start_call serves CALL_START, which is made from the block where runs start.
long serve_start_call(void);
// note_maps tells the fuzzer which files are mapped.
void note_maps(void);
// pass_guest_input begins each run.
void pass_guest_input(void);
void move_guest_stack(u64 (*push)(u64 stack));
// translate_listed has a server translate what its runs have listed.
NORETURN void translate_listed(void (*then)(void));

#pragma GCC visibility pop
