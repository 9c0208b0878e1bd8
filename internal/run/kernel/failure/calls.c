// Meets the program's allocations and system calls, and says where each comes from and what it acts on.
#include "../fs/fs.h"
#include "../guest/hooks.h"
#include "../net/net.h"
#include "faults.h"

static bool is_glibcs[COUNT(failures->calls)];

void hook_allocators(void) {
	u64 last = 0;
	if (failures->main) hook_function((u8 *)loads.files->bias + failures->main, &is_watching, CALL_ALLOCATE + MAIN);
	for (const struct abi_allocator *a = failures->allocators; a->call; a++) {
		u64 entry = find_allocator(&loads, a, &is_glibcs[a->call]);
		if (entry && entry != last) hook_function((u8 *)entry, &is_watching, CALL_ALLOCATE + a->call); // two names may be one function
		last = entry;
	}
}

// A few callers tell apart the uses of a wrapper such as xmalloc, and more would only count a recursion's depth.
// Where there is no site, those of the C library come first.
static u32 context_of(struct frame *f, const struct site *s) {
	enum { CALLERS = 3, WITHOUT_SITE = 8 };
	u64 hash = 0;
	for (u32 i = 0; i < (s->file ? CALLERS : WITHOUT_SITE); i++) {
		const struct loaded *file = loaded_at(&loads, f->pc - 1);
		if (!file || !step_out(f, file->frames)) break;
		hash = mix(hash, f->pc);
	}
	return hash >> 32;
}

static void locate(struct attempt *a, struct frame f, bool is_system_call) {
	a->site = find_site(&loads, &f, is_system_call);
	if (is_listing) a->context = context_of(&f, &a->site);
}

u32 growth(u64 size, u64 header, u32 word_size) {
	enum { FLAGS = 7, IS_MAPPED = 2 };
	u64 room = header ? (header & ~(u64)FLAGS) - (header & IS_MAPPED ? 2ul : 1ul) * word_size : 0;
	return size > room ? ABI_GROWS : 0;
}

void serve_allocator(void) {
	struct registers *r = &current->regs;
	struct attempt a = {.call = call_number(r) - CALL_ALLOCATE};
	if (a.call == MAIN) self->may_fail = true;
	if (a.call == MAIN || !is_watched(a.call)) return;
	const struct abi_failing_call *c = &failures->calls[a.call];
	current->in_call = true;
	locate(&a, (struct frame){*(u64 *)stack_pointer(r), stack_pointer(r) + sizeof(u64), frame_pointer(r)}, false);
	if (c->shape == ABI_REALLOCATES) {
		u64 block = call_argument(r, 0), size = call_argument(r, 1) * (c->sizes >> 2 ? call_argument(r, 2) : 1);
		a.situation = growth(size, block && is_glibcs[a.call] ? ((u64 *)block)[-1] : 0, sizeof(u64));
	}
	for (u32 i = 0, sizes = judge(&a) ? c->sizes : 0; sizes; i++, sizes >>= 1)
		if (sizes & 1) set_function_argument(r, i + 1, ABI_HUGE_SIZE);
	current->in_call = false;
}

// Standard output is thrown away here, but may be any file for a user.
static u32 situation_of(int fd) {
	const struct file *f = find_file(fd);
	if (!f || f->flags & O_PATH) return 0;
	u32 facts = (can_write(f) ? ABI_WRITABLE : 0) | (f->flags & O_NONBLOCK ? ABI_NONBLOCKING : 0);
	if (S_ISSOCK(f->ops->mode)) {
		const struct socket *s = socket_of(fd);
		return facts | (s->protocol == &tcp ? ABI_ON_TCP : s->protocol == &udp ? ABI_ON_UDP : 0);
	}
	bool is_file = f->ops == &regular_ops && !f->node->is_memfd;
	return facts | (is_file || (fd == 1 && f->ops->mode != PIPE_MODE) ? ABI_ON_FILE : 0);
}

static u32 transfer_of(const struct abi_failing_call *c, const struct registers *r) {
	u64 flags = c->flags ? call_argument(r, c->flags) : 0;
	const struct iovec *parts = (void *)call_argument(r, 1);
	bool divides = c->shape >= ABI_READS && call_argument(r, 2) > 1 && !(flags & MSG_WAITALL) && (c->shape != ABI_WRITES_PARTS || (parts[0].iov_len && parts[1].iov_len));
	return (divides ? ABI_DIVISIBLE : 0) | (flags & MSG_DONTWAIT ? ABI_NONBLOCKING : 0);
}

bool fail_as_told(void) {
	struct registers *r = &current->regs;
	struct attempt a = {.call = call_number(r) < COUNT(failures->call_of) ? failures->call_of[call_number(r)] : 0};
	if (!is_watched(a.call)) return false;
	const struct abi_failing_call *c = &failures->calls[a.call];
	if (is_emulator) a.site = guest_call_site();
	else locate(&a, (struct frame){shown_address(program_counter(r)), stack_pointer(r), frame_pointer(r)}, true);
	a.situation = c->shape >= ABI_USES_DESCRIPTOR ? situation_of((int)call_argument(r, 0)) | transfer_of(c, r) : a.site.is_direct ? ABI_DIRECT : 0;
	const struct abi_failure_rule *rule = judge(&a);
	if (a.stops) stop_in_call();
	if (rule && !rule->errno) current->short_size = shortened(c, call_argument(r, 2));
	if (!rule || !rule->errno) return false;
	if (c->shape == ABI_CLOSES) sys_close((int)call_argument(r, 0));
	set_call_result(r, -rule->errno);
	current->in_call = false;
	return true;
}
