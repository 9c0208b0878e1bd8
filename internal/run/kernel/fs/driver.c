// Hands a library's driver its input, and a way to end the run. A run from the point that is saved
// there then makes no system call of the driver's, and is about as quick as one of --function.
#include "../guest/hooks.h"
#include "../snapshot/snapshot.h"
#include "fs.h"

// It is set while a request waits for its answer, and so in such a point.
static STATE struct abi_driver_input *request;

static void answer(void) {
	forbid_saving();
	copy((u8 *)request->end - input.size, input.data, input.size);
	request->size = input.size, request->finish = (u64)function_return;
}

long serve_driver(struct abi_driver_input *to) {
	if (is_emulator) return -ENOTTY;
	request = to;
	need_input_in(input_node);
	answer();
	request = NULL;
	return 0;
}

bool resume_driver(void) {
	if (!request || is_busy || !is_only_space()) return false; // the call is then made again
	answer();
	set_call_result(&current->regs, 0);
	current->in_call = false;
	return true;
}
