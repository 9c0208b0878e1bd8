// Futexes. The waiters are found by going through the threads, of which there are few.
#include <linux/futex.h>
#include <linux/time.h>

#include "task.h"

static STATE u64 wait_count;

// A shared futex is known by its address, which is the same in a parent and its child.
static struct thread *first_waiter(const u32 *word, u32 bits, bool is_shared) {
	struct thread *first = NULL;
	EACH_THREAD(t) {
		bool matches = t->futex.word == word && t->futex.bits & bits && t->in_call && t->regs.rax == __NR_futex;
		bool is_reached = t->process->host == self->host || (is_shared && t->futex.is_shared);
		if (matches && is_reached && t != current && (!first || t->futex.order < first->futex.order)) first = t;
	}
	return first;
}

static void wake(struct thread *t) {
	t->futex.word = NULL;
	t->is_waiting = false;
}

long wake_futex(u32 *word, u32 count, u32 bits, bool is_shared) {
	long woken = 0;
	for (struct thread *t; woken < count && (t = first_waiter(word, bits, is_shared)); woken++) wake(t);
	return woken;
}

static NORETURN void sleep_on(u32 *word, u32 bits, bool is_shared, u64 deadline) {
	current->futex.word = word;
	current->futex.bits = bits;
	current->futex.is_shared = is_shared;
	current->futex.order = ++wait_count;
	wait_for(deadline, deadline == NEVER ? RESTARTS : 0);
}

static long wait(u32 *word, u32 value, u32 bits, bool is_shared, u64 deadline) {
	if (!bits) return -EINVAL;
	if (current->is_repeat && !current->futex.word) return 0;
	if (!current->is_repeat && *word != value) return -EAGAIN;
	if (deadline <= now) {
		current->futex.word = NULL;
		return -ETIMEDOUT;
	}
	sleep_on(current->is_repeat ? current->futex.word : word, bits, is_shared, deadline);
}

static long requeue(u32 *word, u32 to_wake, u32 to_move, u32 *other, bool is_shared) {
	if ((int)to_wake < 0 || (int)to_move < 0) return -EINVAL;
	long woken = wake_futex(word, to_wake, FUTEX_BITSET_MATCH_ANY, is_shared), moved = 0;
	for (struct thread *t; word != other && moved < to_move && (t = first_waiter(word, FUTEX_BITSET_MATCH_ANY, is_shared)); moved++) t->futex.word = other;
	return woken + moved;
}

// change_and_test is FUTEX_WAKE_OP's work on its second word.
static bool change_and_test(u32 *word, u32 code) {
	int old = (int)*word, operand = (int)(code << 8) >> 20, limit = (int)(code << 20) >> 20;
	if (code >> 28 & FUTEX_OP_OPARG_SHIFT) operand = 1 << (operand & 31);
	int changed[] = {operand, old + operand, old | operand, old & ~operand, old ^ operand};
	bool tests[] = {old == limit, old != limit, (old < limit), old <= limit, (old > limit), old >= limit};
	u32 operation = code >> 28 & 7, test = code >> 24 & 15;
	if (operation >= COUNT(changed) || test >= COUNT(tests)) fail_call(-ENOSYS);
	*word = changed[operation];
	return tests[test];
}

// A priority-inheriting lock holds its owner's id. Priorities mean nothing here.
static long lock(u32 *word, bool is_shared, bool may_wait, u64 deadline) {
	int owner = (int)(*word & FUTEX_TID_MASK);
	current->futex.word = NULL;
	if (owner == current->tid) return -EDEADLK;
	if (!owner) {
		*word = current->tid | (*word & FUTEX_OWNER_DIED) | (first_waiter(word, FUTEX_BITSET_MATCH_ANY, is_shared) ? FUTEX_WAITERS : 0);
		return 0;
	}
	if (!find_thread(owner)) return -ESRCH;
	if (!may_wait) return -EAGAIN;
	if (deadline <= now) return -ETIMEDOUT;
	*word |= FUTEX_WAITERS;
	sleep_on(word, FUTEX_BITSET_MATCH_ANY, is_shared, deadline);
}

static long unlock(u32 *word, bool is_shared) {
	if ((int)(*word & FUTEX_TID_MASK) != current->tid) return -EPERM;
	*word = 0;
	wake_futex(word, INT32_MAX, FUTEX_BITSET_MATCH_ANY, is_shared);
	return 0;
}

static u64 absolute_deadline(const struct __kernel_timespec *time, int clock) { return time ? deadline_at(clock, nanos_of(time)) : NEVER; }

// Some commands take a second count in place of the time-out.
long sys_futex(u32 *word, int operation, u32 value, const struct __kernel_timespec *time, u32 *other, u32 third) {
	bool is_shared = !(operation & FUTEX_PRIVATE_FLAG);
	int clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	u32 second = (u32)(u64)time, to_wake = (int)value > 0 ? value : 1;
	if ((u64)word % sizeof *word) return -EINVAL;
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
		return wait(word, value, FUTEX_BITSET_MATCH_ANY, is_shared, deadline_after(time ? nanos_of(time) : NEVER));
	case FUTEX_WAIT_BITSET:
		return wait(word, value, third, is_shared, absolute_deadline(time, clock));
	case FUTEX_WAKE:
		return wake_futex(word, to_wake, FUTEX_BITSET_MATCH_ANY, is_shared);
	case FUTEX_WAKE_BITSET:
		return third ? wake_futex(word, to_wake, third, is_shared) : -EINVAL;
	case FUTEX_REQUEUE:
		return requeue(word, value, second, other, is_shared);
	case FUTEX_CMP_REQUEUE:
		return *word == third ? requeue(word, value, second, other, is_shared) : -EAGAIN;
	case FUTEX_WAKE_OP: {
		long woken = change_and_test(other, third) ? wake_futex(other, max(second, 1), FUTEX_BITSET_MATCH_ANY, is_shared) : 0;
		return woken + wake_futex(word, to_wake, FUTEX_BITSET_MATCH_ANY, is_shared);
	}
	case FUTEX_LOCK_PI:
		return lock(word, is_shared, true, absolute_deadline(time, CLOCK_REALTIME));
	case FUTEX_LOCK_PI2:
		return lock(word, is_shared, true, absolute_deadline(time, clock));
	case FUTEX_TRYLOCK_PI:
		return lock(word, is_shared, false, NEVER);
	case FUTEX_UNLOCK_PI:
		return unlock(word, is_shared);
	default:
		return -ENOSYS;
	}
}

long sys_set_robust_list(struct robust_list_head *head, u64 size) {
	if (size != sizeof *head) return -EINVAL;
	current->robust_list = head;
	return 0;
}

long sys_get_robust_list(int tid, struct robust_list_head **head, u64 *size) {
	const struct thread *t = tid ? find_thread(tid) : current;
	if (!t) return -ESRCH;
	*head = t->robust_list;
	*size = sizeof **head;
	return 0;
}

// The low bit of a link in the list marks a priority-inheriting lock.
static struct robust_list *follow(const struct robust_list *entry) { return (struct robust_list *)((u64)entry->next & ~1ul); }

void release_robust_futexes(struct thread *t) {
	struct robust_list_head *head = t->robust_list;
	t->robust_list = NULL;
	if (!head) return;
	struct robust_list *entry = follow(&head->list);
	for (int i = 0; entry && entry != &head->list && i < ROBUST_LIST_LIMIT; i++, entry = follow(entry)) {
		u32 *word = (u32 *)((u8 *)entry + head->futex_offset);
		if ((int)(*word & FUTEX_TID_MASK) != t->tid) continue;
		*word = (*word & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
		wake_futex(word, 1, FUTEX_BITSET_MATCH_ANY, true);
	}
}
