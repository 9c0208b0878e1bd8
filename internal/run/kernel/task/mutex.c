// Futexes that hold their owner's id: those that inherit priority, which means nothing here, and robust ones.
#include "futex.h"

static int owner_of(const u32 *word) { return (int)(*word & FUTEX_TID_MASK); }

long lock_futex(struct futex f, bool may_wait, u64 deadline) {
	f.owner = owner_of(f.word);
	if (f.owner == current->tid) return -EDEADLK;
	if (!f.owner) {
		*f.word = current->tid | (*f.word & FUTEX_OWNER_DIED);
		return 0;
	}
	*f.word |= FUTEX_WAITERS;
	if (!find_thread(f.owner)) return -ESRCH;
	return may_wait ? await_futex(&f, 1, deadline, ALWAYS_RESTARTS) : -EAGAIN;
}

// pass_on gives a lock to the first that waits for it, if any does.
static bool pass_on(struct futex f, u32 marks) {
	struct wait_request *heir = first_waiter(&f);
	if (!heir) return false;
	u32 value = heir->thread->tid | FUTEX_WAITERS | marks;
	if (f.space == this_space) *f.word = value;
	complete_request(heir, f.space == this_space ? 0 : value);
	EACH_THREAD(t) {
		struct futex *other = is_for_futex(t->request) ? (struct futex *)t->request->details : NULL;
		if (other && other->owner && (other->memory ? other->memory == f.memory && other->offset == f.offset : other->word == f.word)) other->owner = heir->thread->tid;
	}
	return true;
}

long take_inherited(u32 *word, long result) {
	if (result <= 0) return result;
	*word = result;
	return 0;
}

long unlock_futex(struct futex f) {
	if (!pass_on(f, 0)) *f.word = 0;
	return 0;
}

long sys_set_robust_list(struct robust_list_head *head, u64 size) {
	if (size != sizeof *head) return -EINVAL;
	current->robust_list = head;
	return 0;
}

long sys_get_robust_list(int tid, struct robust_list_head **head, u64 *size) {
	const struct thread *t = tid ? find_thread(tid) : current;
	if (is_outside(tid) || !may_inspect(process_named(tid))) return -EPERM;
	*size = sizeof **head;
	*head = t ? t->robust_list : NULL;
	return 0;
}

// The low bit of a link in the list marks a lock that inherits priority.
static struct robust_list *entry_at(const struct robust_list *link) { return (struct robust_list *)((u64)link & ~1ul); }

static void release_robust(const struct thread *t, const struct robust_list *link, long offset, bool is_pending) {
	u32 *word = (u32 *)((u8 *)entry_at(link) + offset);
	bool inherits = (u64)link & 1;
	if ((u64)word % sizeof *word || !is_readable(word)) return;
	// It may have ended between unlocking and waking.
	if (is_pending && !inherits && !owner_of(word)) wake_futex(futex_at(word, true), 1);
	if (owner_of(word) != t->tid) return;
	*word = (*word & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
	if (!(*word & FUTEX_WAITERS)) return;
	// musl does not mark its links, but those who wait for such a lock cannot merely be woken.
	if (wake_futex(futex_at(word, true), 1) < 0) pass_on(futex_at(word, true), FUTEX_OWNER_DIED);
}

// A list that leads to bad memory ends there, as on Linux.
static void release_list(const struct thread *t, const struct robust_list_head *head) {
	if (!head || !is_readable(head)) return;
	const struct robust_list *link = head->list.next, *pending = head->list_op_pending;
	for (int i = 0; entry_at(link) != &head->list && i < ROBUST_LIST_LIMIT && is_readable(entry_at(link)); i++, link = entry_at(link)->next)
		if (entry_at(link) != entry_at(pending)) release_robust(t, link, head->futex_offset, false);
	if (pending) release_robust(t, pending, head->futex_offset, true);
}

void release_futexes(struct thread *t) {
	const struct robust_list_head *head = t->robust_list;
	int *clear_tid = t->clear_tid;
	t->robust_list = NULL;
	t->clear_tid = NULL;
	release_list(t, head);
	EACH_THREAD(other) {
		const struct futex *f = is_for_futex(other->request) ? (struct futex *)other->request->details : NULL;
		if (f && f->owner == t->tid) pass_on(*f, FUTEX_OWNER_DIED);
	}
	bool has_company = t->process->thread_count > 1 || this_space->process_count > 1;
	if (!clear_tid || !has_company || (u64)clear_tid % sizeof *clear_tid || !is_readable(clear_tid)) return;
	*clear_tid = 0;
	wake_futex(futex_at((u32 *)clear_tid, true), 1);
}
