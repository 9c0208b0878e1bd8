// Waiting for futexes, and waking them.
#include <linux/time.h>

#include "../fs/proc.h"
#include "futex.h"

static const char any_futex;

bool is_for_futex(const struct wait_request *r) { return r && r->object == &any_futex && !r->is_done; }

static struct futex name_futex(u32 *word, bool is_shared) {
	if ((u64)word % sizeof *word) fail_call(-EINVAL);
	if (is_shared) FETCH(word);
	return (struct futex){.word = word, .space = this_space, .is_shared = is_shared, .is_early = phase == STARTING, .bits = FUTEX_BITSET_MATCH_ANY};
}

struct futex futex_at(u32 *word, bool is_shared) {
	struct futex f = name_futex(word, is_shared);
	if (is_shared) f.memory = shared_memory_at((u64)word, &f.offset);
	return f;
}

static bool is_same(const struct futex *a, const struct futex *b) {
	if (a->memory && b->memory) return a->is_early == b->is_early ? a->memory == b->memory && a->offset == b->offset : a->word == b->word;
	return a->word == b->word && a->space == b->space && a->is_shared == b->is_shared;
}

static struct futex *entry_for(struct wait_request *r, const struct futex *f) {
	for (struct futex *entry = (struct futex *)r->details; (u8 *)entry < (u8 *)r->details + r->size; entry++)
		if (is_same(entry, f) && entry->bits & f->bits) return entry;
	return NULL;
}

struct wait_request *first_waiter(const struct futex *f) {
	struct wait_request *first = NULL;
	EACH_THREAD(t) {
		struct wait_request *r = t->request;
		if (is_for_futex(r) && (!first || r->order < first->order) && !t->process->fatal_signal && entry_for(r, f)) first = r;
	}
	return first;
}

long wake_futex(struct futex f, u32 count) {
	long woken = 0;
	for (struct wait_request *r; woken < count && (r = first_waiter(&f)); woken++) {
		const struct futex *entry = entry_for(r, &f);
		if (entry->owner) return -EINVAL;
		complete_request(r, entry - (struct futex *)r->details);
	}
	return woken;
}

long await_futex(const struct futex *list, u32 count, u64 deadline, int flags) {
	post_request(&any_futex, list, count * sizeof *list);
	current->done = flags;
	return await_request(deadline, flags).result;
}

static long go_on_waiting(void) { return await_request(current->deadline, (int)current->done).result; }

static long wait(u32 *word, bool is_shared, u32 value, u32 bits, u64 deadline, int flags) {
	if (!bits) return -EINVAL;
	if (*name_futex(word, false).word != value) return -EAGAIN;
	struct futex f = futex_at(word, is_shared);
	f.bits = bits;
	return await_futex(&f, 1, deadline, flags);
}

// Even a count of 0 wakes one.
static long wake(u32 *word, bool is_shared, int count, u32 bits) {
	if (!bits) return -EINVAL;
	if (thread_count == 1) return name_futex(word, is_shared), 0;
	struct futex f = futex_at(word, is_shared);
	f.bits = bits;
	return wake_futex(f, count > 0 ? count : 1);
}

static long requeue(struct futex from, struct futex to, int to_wake, int to_move, const u32 *expected) {
	if (expected && *from.word != *expected) return -EAGAIN;
	long count = wake_futex(from, to_wake);
	for (struct wait_request *r = NULL; count >= 0 && to_move && (r = next_request(&any_futex, r));) {
		struct futex *entry = entry_for(r, &from);
		if (!entry) continue;
		to.bits = entry->bits;
		*entry = to;
		count++;
		to_move--;
	}
	return count;
}

// change_and_test is FUTEX_WAKE_OP's work on its second word.
static bool change_and_test(u32 *word, u32 code) {
	int operand = (int)(code << 8) >> 20, limit = (int)(code << 20) >> 20;
	u32 operation = code >> 28 & 7, test = code >> 24 & 15;
	if (code >> 28 & FUTEX_OP_OPARG_SHIFT) operand = (int)(1u << (operand & 31));
	if (operation > FUTEX_OP_XOR) fail_call(-ENOSYS);
	int old = (int)*word;
	u32 changed[] = {operand, (u32)old + operand, old | operand, old & ~operand, old ^ operand};
	bool tests[] = {old == limit, old != limit, (old < limit), old <= limit, (old > limit), old >= limit};
	*(volatile u32 *)word = changed[operation];
	if (test >= COUNT(tests)) fail_call(-ENOSYS);
	return tests[test];
}

static long wake_two(u32 *word, u32 *other, bool is_shared, int count, int other_count, u32 code) {
	name_futex(word, is_shared);
	bool wakes_other = change_and_test(name_futex(other, is_shared).word, code);
	long woken = wake(word, is_shared, count, FUTEX_BITSET_MATCH_ANY);
	return woken + (wakes_other ? wake(other, is_shared, other_count, FUTEX_BITSET_MATCH_ANY) : 0);
}

// Some commands take a second count in place of the time-out.
long sys_futex(u32 *word, int operation, u32 value, const struct __kernel_timespec *time, u32 *other, u32 third) {
	enum {
		BY_EITHER_CLOCK = 1 << FUTEX_WAIT_BITSET | 1 << FUTEX_WAIT_REQUEUE_PI | 1 << FUTEX_LOCK_PI2,
		TIMED = BY_EITHER_CLOCK | 1 << FUTEX_WAIT | 1 << FUTEX_LOCK_PI,
	};
	if (current->request) return take_inherited(word, go_on_waiting());
	u32 command = operation & FUTEX_CMD_MASK;
	if (command > FUTEX_LOCK_PI2) return -ENOSYS;
	bool is_shared = !(operation & FUTEX_PRIVATE_FLAG), is_real_time = operation & FUTEX_CLOCK_REALTIME;
	int clock = is_real_time || command == FUTEX_LOCK_PI ? CLOCK_REALTIME : CLOCK_MONOTONIC, second = (int)(u64)time;
	u64 deadline = !time || !(TIMED >> command & 1) ? NEVER : command == FUTEX_WAIT ? deadline_after(nanos_of(time)) : deadline_at(clock, nanos_of(time));
	if (is_real_time && !(BY_EITHER_CLOCK >> command & 1)) return -ENOSYS;
	switch (command) {
	case FUTEX_WAIT: case FUTEX_WAIT_BITSET: return wait(word, is_shared, value, command == FUTEX_WAIT ? FUTEX_BITSET_MATCH_ANY : third, deadline, time ? 0 : RESTARTS);
	case FUTEX_WAKE: case FUTEX_WAKE_BITSET: return wake(word, is_shared, (int)value, command == FUTEX_WAKE ? FUTEX_BITSET_MATCH_ANY : third);
	case FUTEX_REQUEUE: case FUTEX_CMP_REQUEUE: {
		if ((int)value < 0 || second < 0) return -EINVAL;
		struct futex from = futex_at(word, is_shared);
		return requeue(from, futex_at(other, is_shared), (int)value, second, command == FUTEX_REQUEUE ? NULL : &third);
	}
	case FUTEX_WAKE_OP: return wake_two(word, other, is_shared, (int)value, second, third);
	case FUTEX_LOCK_PI: case FUTEX_LOCK_PI2: case FUTEX_TRYLOCK_PI: return lock_futex(futex_at(word, is_shared), command != FUTEX_TRYLOCK_PI, deadline);
	case FUTEX_UNLOCK_PI: return (int)(*word & FUTEX_TID_MASK) == current->tid ? unlock_futex(futex_at(word, is_shared)) : -EPERM;
	case FUTEX_WAIT_REQUEUE_PI: case FUTEX_CMP_REQUEUE_PI: need_real_kernel();
	default: return -ENOSYS;
	}
}

// is_shared_by checks the flags of the newer calls, which have words of one size only.
static bool is_shared_by(u32 flags, u64 value) {
	enum { OF_A_NODE = 0xc };
	if ((flags & ~(FUTEX_PRIVATE_FLAG | OF_A_NODE)) != FUTEX_32 || value > UINT32_MAX) fail_call(-EINVAL);
	if (flags & OF_A_NODE) need_real_kernel();
	return !(flags & FUTEX_PRIVATE_FLAG);
}

static u64 deadline_by(int clock, const struct __kernel_timespec *time) {
	if (time && clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) fail_call(-EINVAL);
	return time ? deadline_at(clock, nanos_of(time)) : NEVER;
}

static void fetch_futexes(struct futex *out, const struct futex_waitv *given, u32 count) {
	for (u32 i = 0; i < count; i++)
		if (is_shared_by(given[i].flags, given[i].val), given[i].__reserved) fail_call(-EINVAL);
	for (u32 i = 0; i < count; i++) out[i] = futex_at((u32 *)given[i].uaddr, is_shared_by(given[i].flags, 0));
}

long sys_futex_waitv(const struct futex_waitv *given, u32 count, u32 flags, const struct __kernel_timespec *time, int clock) {
	struct futex list[FUTEX_WAITV_MAX];
	if (current->request) return go_on_waiting();
	if (flags || !count || count > FUTEX_WAITV_MAX || !given) return -EINVAL;
	u64 deadline = deadline_by(clock, time);
	fetch_futexes(list, given, count);
	for (u32 i = 0; i < count; i++)
		if (*list[i].word != given[i].val) return -EAGAIN;
	return await_futex(list, count, deadline, RESTARTS);
}

long sys_futex_wait(u32 *word, u64 value, u64 bits, u32 flags, const struct __kernel_timespec *time, int clock) {
	if (current->request) return go_on_waiting();
	bool is_shared = is_shared_by(flags, value | bits);
	return wait(word, is_shared, value, bits, deadline_by(clock, time), RESTARTS);
}

long sys_futex_wake(u32 *word, u64 bits, int count, u32 flags) {
	bool is_shared = is_shared_by(flags, bits);
	return count || !bits ? wake(word, is_shared, count, bits) : (name_futex(word, is_shared), 0);
}

long sys_futex_requeue(const struct futex_waitv *given, u32 flags, int to_wake, int to_move) {
	struct futex pair[2];
	if (flags || !given) return -EINVAL;
	if (given[0].flags != given[1].flags) need_real_kernel(); // newer kernels refuse it
	if (to_wake < 0 || to_move < 0) return -EINVAL;
	fetch_futexes(pair, given, COUNT(pair));
	return requeue(pair[0], pair[1], to_wake, to_move, &(u32){given[0].val});
}
