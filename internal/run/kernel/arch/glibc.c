// The machine code and the stack frames that the shortcut through exit relies on.
#include <linux/auxvec.h>

#include "../core/core.h"

static const u8 *target_of(const u8 *offset) { return offset + 4 + *(const int *)offset; }

// gcc gives every file a finalizer that calls __cxa_finalize with the file's handle, and then notes that it has.
struct final_call shortest_call(finalizer *function) {
	enum { ANY = 0xff, ENDBR = 0xfa1e0ff3, HANDLE_AT = 26, CALL_AT = 31 };
#define OFFSET ANY, ANY, ANY, ANY
	static const u8 standard[] = {
		0x80, 0x3d, OFFSET, 0, 0x75, 0x2b, 0x55, 0x48, 0x83, 0x3d, OFFSET, 0, 0x48, 0x89, 0xe5, 0x74, 0x0c,
		0x48, 0x8b, 0x3d, OFFSET, 0xe8, OFFSET, 0xe8, OFFSET, 0xc6, 0x05, OFFSET, 1, 0x5d, 0xc3,
	};
	const u8 *code = (u8 *)function + (*(u32 *)function == ENDBR ? 4 : 0);
	for (u32 i = 0; i < sizeof standard; i++)
		if (standard[i] != ANY && standard[i] != code[i]) return (struct final_call){function, NULL};
	return (struct final_call){(finalizer *)target_of(code + CALL_AT), *(void **)target_of(code + HANDLE_AT)};
}

// The program's entry stub has saved the registers just below the stack. Of them, rdx has the loader's function.
u64 *finish_slot(u64 *stack) {
	enum { RETURN_ADDRESS = -1, RDX = -5, STUB_SIZE = 64 };
	return stack[RETURN_ADDRESS] - auxiliary(AT_ENTRY) <= STUB_SIZE && stack[RDX] ? &stack[RDX] : NULL;
}
