// Calls to the executor, which waits for the end of a run on the same pipe.
#include <linux/futex.h>

#include "tls.h"

const struct abi_tls_call *ask(u32 kind, const u8 *text, u64 size) {
	struct abi_tls_call *call = &shared->tls_call;
	if (size > sizeof call->text) need_real_kernel();
	copy(call->text, text, size);
	call->kind = kind, call->size = size, call->is_answered = 0;
	reply(ABI_REPLY_TLS, 0);
	while (!__atomic_load_n(&call->is_answered, __ATOMIC_ACQUIRE)) sys(futex, &call->is_answered, FUTEX_WAIT, 0, 0);
	return call;
}
