// Small pieces of code, placed within reach of a jump from the program's own.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

enum { STUB_SIZE = 128, JUMP_SIZE = 5 };
// A stub is code that is being put together, to run within reach of a jump.
struct stub {
	u8 *place;
	u32 size;
	u8 code[STUB_SIZE];
};
bool stub_near(struct stub *s, const u8 *site);
// stub_at places a stub at one address, if that is free.
bool stub_at(struct stub *s, u8 *place);
void stub_add(struct stub *s, const void *code, u32 size);
// stub_add_moved adds one of the program's instructions. offset_at is where it has an offset from rip, or 0.
void stub_add_moved(struct stub *s, const u8 *instruction, u32 size, u32 offset_at);
// stub_add_call adds what stands for a syscall instruction. As with one, going back two bytes repeats it.
void stub_add_call(struct stub *s);
void stub_add_jump(struct stub *s, const u8 *target);
// stub_install writes the stub, and a jump to it at from.
bool stub_install(const struct stub *s, u8 *from);

#pragma GCC visibility pop
