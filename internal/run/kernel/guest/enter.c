// The way into QEMU's translated code.
#include <linux/time.h>

#include "guest.h"

struct own *own;
u8 *code_buffer, *epilogue;
static u64 buffer_size;
static u64 (*prologue)(u8 *env, u8 *code);
static u8 *first_probe;

static struct moment { u64 nanos, ticks; } born;
static u64 nanos_per_tick; // times 2^16

static struct moment moment(void) {
	struct __kernel_timespec time = {0};
	sys(clock_gettime, CLOCK_MONOTONIC, &time);
	return (struct moment){time.tv_sec * SECOND + time.tv_nsec, read_ticks()};
}

// Translated code returns the header of the block that it left, and in the low bits the way out. QEMU links
// ways 0 and 1 to the block that it enters next. A departure also has a part of env's address, to tell threads apart.
enum { WAYS = 3, LINKED_WAYS = 2, UNLINKED = 3 };

static u64 departure_of(const u8 *env, u64 result) { return (u64)env << 32 | (result ? (u32)(result - (u64)code_buffer) : UNLINKED); }

static bool may_be_link(const u8 *env, u64 departure) { return departure >> 32 == (u32)(u64)env && (departure & WAYS) < LINKED_WAYS; }

// A signal may have come between the two blocks, so the jump is looked for. QEMU aligns the distance of one that it patches.
static bool is_linked(const struct block *from, const struct block *to) {
	for (u8 *end = from->code + 2 * sizeof(int); end <= from->end; end += sizeof(int))
		if (end[-JUMP_SIZE] == JUMP && relative_target(end) == to->code) return true;
	return false;
}

// Translating is no part of a run's time, up to a bound for a guest that never stops making code.
static void account(u64 departure, bool is_avoidable) {
	enum { USUAL_NANOS = 50000, MOST_NANOS = 2 * SECOND };
	u64 nanos = departure ? (read_ticks() - own->departed_at) * nanos_per_tick >> 16 : USUAL_NANOS;
	translations->nanos += nanos;
	entries++; // nor is it a loop of the guest's, for the tick to interrupt
	if (is_avoidable) translations->avoidable += nanos;
	if ((own->granted += nanos) < MOST_NANOS) extend_time_out(nanos);
}

// take_block reports whether the block is where runs start.
static bool take_block(u8 *env, const struct block *b) {
	if (b->code <= own->newest) { // QEMU has emptied its buffer
		own->next_probe = first_probe;
		forget_jumps();
		if (keeps_blocks) forget_blocks(), forget_dense();
	}
	own->newest = b->code;
	struct region r = region_of(b);
	probe_block(b, &r);
	if (keeps_blocks) remember_block(b), keep_jumps();
	if (is_loading) return is_loaded_block(env, b);
	if (phase != STARTING || detour != AT_HOME) return false;
	aim_host(env, b, &r);
	return is_start_block(b, &r);
}

// Only on the real kernel can two threads be here at once.
static bool look_at_block(u8 *env, const struct block *b, u64 departure) {
	static bool is_locked;
	while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) sys(sched_yield);
	struct block from;
	bool is_new = is_new_block(b->code), starts = is_new && take_block(env, b);
	if (!keeps_blocks) {
		bool is_link = may_be_link(env, departure) && block_of(code_buffer + ((u32)departure & ~WAYS), &from) && is_linked(&from, b);
		settle_changes(b);
		if (is_new || is_link) account(departure, list_translation(env, b, is_link ? &from : NULL, departure & WAYS));
	}
	skip_time();
	__atomic_clear(&is_locked, __ATOMIC_RELEASE);
	return starts;
}

// arrive returns the code to run, or NULL if QEMU is to get the result at once.
static u8 *arrive(u8 *env, u8 *code, u64 departure, u64 *result) {
	static bool is_block_home;
	struct block b;
	if (!block_at(code, &b)) return code;
	bool starts = look_at_block(env, &b, departure);
	if (detour == ARRIVING) quit(1);
	if (detour == RETURNING && !is_block_home) {
		detour = ARRIVING;
		return b.body; // it only makes the call that is the start point, which has been counted
	}
	if (starts || detour == RETURNING) {
		is_block_home = true;
		detour = AT_HOME;
		if (start_runs(env)) return code;
	} else if (detour == AT_HOME) {
		return code;
	}
	entries++; // this is no loop of the program's, for the tick to interrupt
	detour = replay(env, &b, result) ? TRANSLATING : RETURNING;
	return NULL;
}

static u64 enter(u8 *env, u8 *code) {
	u64 departure = own->departure, result = 0;
	own->departure = 0; // a system call or a fault leaves by longjmp
	own->env = env;
	if (is_simulated) current->guest_env = env;
	own->expects_helper = false;
	if (own->handled.sig && !own->handled.sp) enter_handler(env);
	if (is_new_block(code) || may_be_link(env, departure) || detour || own->change_count != own->settled_count) code = arrive(env, code, departure, &result);
	if (!code) return result;
	result = prologue(env, code);
	own->departure = departure_of(env, result);
	own->departed_at = read_ticks();
	return result;
}

static u64 (*entrance)(u8 *env, u8 *code);

// If QEMU is not as expected, the fuzzer is told, and nothing more is touched.
static u64 enter_first(u8 *env, u8 *code) {
	struct block b;
	struct moment present = moment();
	nanos_per_tick = ((present.nanos - born.nanos) << 16) / (present.ticks - born.ticks);
	if (!is_new_block(code) || !block_at(code, &b) || !learn_state(env, &b) || !keeping_start()) quit(1);
	translations->is_hooked = true;
	entrance = enter;
	own->interrupted = code[2];
	find_vdso(env);
	probes_start();
	dense_start();
	first_block(env);
	return enter(env, code);
}

// The probes must be within reach of a jump. The next mapping is, since mappings are made downwards.
void note_code_buffer(u64 start, u64 size) {
	u64 room = page_up(sizeof *own) + PROBE_ROOM + DENSE_ROOM;
	allow_more(room);
	long near = sys(mmap, start - room, room, PROT_RW | PROT_EXEC, MAP_ZEROS, -1);
	if (failed(near) || (u64)near - start + GIB > 2 * GIB - room || size > GIB) quit(1);
	own = (struct own *)near;
	own->next_probe = (u8 *)near + page_up(sizeof *own);
	code_buffer = own->buffer = (u8 *)start;
	buffer_size = size;
	prologue = NULL;
	forget_jumps();
	born = moment();
	sys(mprotect, start, size, PROT_RW);
}

bool hook_prologue(u64 rip) {
	static const char pushes[] = "\x55\x53\x41\x54\x41\x55\x41\x56\x41\x57";
	if (prologue || !own || rip - (u64)code_buffer >= buffer_size) return false;
	if (!starts_with((char *)rip, pushes) || sys(mprotect, code_buffer, buffer_size, PROT_RW | PROT_EXEC)) quit(1);
	for (epilogue = (u8 *)rip; epilogue == (u8 *)rip || *(u16 *)(epilogue - 2) != 0xe6ff;) epilogue += decode(epilogue).size; // past jmp *%rsi
	prologue = (void *)own->next_probe;
	EMIT(pushes);
	EMIT("\xe9"), emit_distance((u8 *)rip + sizeof pushes - 1);
	entrance = enter_first;
	divert((u8 *)rip, JUMP, own->next_probe);
	EMIT("\x48\xb8"), emit64((u64)&entrance); // movabs $entrance, %rax
	EMIT("\xff\x20");                         // jmp *(%rax)
	first_probe = own->next_probe;
	return true;
}
