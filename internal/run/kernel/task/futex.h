// Futexes. The waiters are found by going through the threads, of which there are few.
#pragma once
#include <linux/futex.h>

#include "task.h"

#pragma GCC visibility push(hidden)

// A futex, and how a thread waits for it. A request's details are a list of these.
struct futex {
	u32 *word;
	const struct space *space;
	u64 memory, offset; // if it is in shared memory, which each process may have at its own address
	bool is_shared;     // it was named without FUTEX_PRIVATE_FLAG
	bool is_early;      // it was named in start-up, and each run has a copy of that memory
	u32 bits;
	int owner; // of a lock that inherits priority
};

// futex.c

// futex_at fails the call if the word cannot be a futex.
struct futex futex_at(u32 *word, bool is_shared);
// first_waiter returns the request that has waited longest.
struct wait_request *first_waiter(const struct futex *f);
long wake_futex(struct futex f, u32 count);
// await_futex returns the index of the futex that was woken.
long await_futex(const struct futex *list, u32 count, u64 deadline, int flags);
bool is_for_futex(const struct wait_request *r);

// mutex.c

long lock_futex(struct futex f, bool may_wait, u64 deadline);
// take_inherited ends a wait for one word. An owner that dies in another space leaves it to the heir to write its id.
long take_inherited(u32 *word, long result);
long unlock_futex(struct futex f);

#pragma GCC visibility pop
