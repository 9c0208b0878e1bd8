// A guest's allocations, and the sites of its calls. Nothing here can unwind its stack.
#include "../guest/guest.h"
#include "faults.h"

// The files in which sites have been found. QEMU maps a guest's code where it did in the last run.
static struct mapped {
	u64 start, end, offset;
	char name[ABI_MAX_MODULE_NAME + 1];
} mapped[64], *reading;
static u32 mapped_count;
static u64 sought;

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
static bool read_line(const char *line) {
	const char *dash = line, *name = NULL;
	*reading = (struct mapped){0};
	for (; *dash != '-'; dash++) reading->start = reading->start * 16 + word_number((char[]){*dash, 0}, 16);
	reading->end = word_number(dash + 1, 16), reading->offset = word_number(next_word(next_word(line)), 16);
	for (; *line; line++)
		if (*line == '/') name = line + 1;
	for (u32 i = 0; name && name[i] && i < ABI_MAX_MODULE_NAME; i++) reading->name[i] = name_letter((u8)name[i]);
	return sought < reading->end;
}

struct site guest_site(u64 addr) {
	sought = (u64)on_host(addr);
	const struct mapped *m = mapped, *end = mapped + min(mapped_count, COUNT(mapped));
	while (m < end && sought - m->start >= m->end - m->start) m++;
	if (m == end) {
		m = reading = &mapped[mapped_count++ % COUNT(mapped)];
		each_map_line(read_line);
	}
	if (!*m->name || sought - m->start >= m->end - m->start) return (struct site){0};
	return (struct site){m->name, sought - m->start + m->offset, role_of("", m->name), false};
}

struct site guest_call_site(void) { return own && own->env ? guest_site(get_pc(own->env)) : (struct site){.role = OURS}; }

void stop_in_call(void) {
	note_fault(own->env);
	exit_process(SIGABRT);
}

// In the checked build, it is the one that glibc would have given the block.
static u64 header_of(u64 block) {
	if (guest->build == ABI_CHECKED) return (checked_size(block) + 3ul * processor->word_size - 1) & -(2ul * processor->word_size);
	u64 word = peek((u64)on_host(block) - processor->word_size, processor->word_size);
	return processor->is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * processor->word_size) : word;
}

static void at_allocator(u8 *env, u32 call, u64 pc) {
	if (call == MAIN) self->may_fail = true;
	if (call == MAIN || !is_watching || !is_watched(call) || is_moving_block(env)) return;
	const struct abi_failing_call *c = &failures->calls[call];
	struct attempt a = {.call = call, .site = guest_site(get_return(env))};
	a.context = get_register(env, processor->stack); // its depth tells most callers apart
	if (c->shape == ABI_REALLOCATES) {
		u64 block = get_argument(env, 0), size = get_argument(env, 1) * (c->sizes >> 2 ? get_argument(env, 2) : 1);
		bool has_header = block && failures->allocators->is_glibcs && is_readable(on_host(block - 1));
		a.situation = growth(size, has_header ? header_of(block) : 0, processor->word_size);
	}
	for (u32 i = 0, sizes = judge(&a) ? c->sizes : 0; sizes; i++, sizes >>= 1)
		if (sizes & 1) set_argument(env, i, processor->word_size == sizeof(u32) ? (u32)ABI_HUGE_SIZE : ABI_HUGE_SIZE);
	if (a.stops) abort_guest(env, pc, (struct abi_check_report){0});
}

u32 allocator_at(const struct block *b, const struct region *r) {
	if (!setup.has_faults) return 0;
	if (r->is_covered && phase == STARTING && !has_own_commands()) faults_at_entry();
	for (const struct abi_allocator *a = failures->allocators; a->call; a++)
		if (a->addr == place_of(b, r)) return a->call;
	return failures->main == place_of(b, r) ? MAIN : 0;
}

void emit_allocator(u32 call, u64 pc) {
	EMIT("\x48\x89\xef");       // mov %rbp, %rdi
	EMIT("\xbe"), emit32(call); // mov $call, %esi
	EMIT("\x48\xba"), emit64(pc); // movabs $pc, %rdx
	emit_far_call(at_allocator);
}
