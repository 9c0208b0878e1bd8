// Threads, futexes and what the C library builds on them. Only one thread records at a time.
#include "calls.h"

#include <fenv.h>
#include <semaphore.h>
#include <stdatomic.h>

static __thread long own = 5;
static __thread char large[20000]; // beyond what the C library keeps in reserve

static void *identify(void *first) {
	R(own), own = 6, R(large[19999]), large[19999] = 1;
	R(getpid() == (long)first), R(syscall(SYS_gettid) != (long)first), R(fegetround()), fesetround(FE_UPWARD);
	return (void *)7;
}

static void *leave_early(void *result) { pthread_exit(result); }

static void *wait_for_ever(void *unused) {
	for (;;) pause();
	return unused;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static long total;

static void *add_up(void *step) {
	double sum = 0;
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 50; i++) {
		pthread_mutex_lock(&lock);
		long seen = total;
		sched_yield();
		total = seen + 1, sum += 0.5 * (long)step;
		pthread_mutex_unlock(&lock);
	}
	return (void *)(long)sum;
}

GROUP(threads) {
	own = 4, fesetround(FE_DOWNWARD);
	R(join(spawn(identify, (void *)(long)getpid()))), R(own), R(large[19999]), R(fegetround()), fesetround(FE_TONEAREST);
	R(join(spawn(leave_early, (void *)8)));
	pthread_t waiter = spawn(wait_for_ever, NULL), adders[8];
	R(pthread_tryjoin_np(waiter, NULL)), R(pthread_kill(waiter, 0)), R(pthread_cancel(waiter)), R(join(waiter) == (long)PTHREAD_CANCELED);
	pthread_barrier_init(&barrier, NULL, 8);
	for (long i = 0; i < 8; i++) adders[i] = spawn(add_up, (void *)i);
	for (int i = 0; i < 8; i++) R(join(adders[i]));
	R(total), R(pthread_detach(spawn(wait_for_ever, NULL)));
}

static atomic_int turn;

static void *spin_back(void *unused) {
	while (turn != 1) __builtin_ia32_pause();
	turn = 2;
	while (turn != 3) {}
	return unused;
}

GROUP(spinning) {
	pthread_t other = spawn(spin_back, NULL);
	for (turn = 1; turn != 2;) {}
	turn = 3, R(join(other));
	turn = 1, other = spawn(spin_back, NULL);
	while (turn != 2) nanos(CLOCK_MONOTONIC);
	turn = 3, R(join(other));
}

enum { WAIT = 128, WAKE = 129, CMP_REQUEUE = 132, WAKE_OP = 133, WAIT_BITSET = 137, WAKE_BITSET = 138 }; // the private forms
static int word, second_word;

static long futex(int *at, int op, long value, const void *time, int *other, int third) { return syscall(SYS_futex, at, op, value, time, other, third); }

static void *wait_on_word(void *bits) { return (void *)futex(&word, WAIT_BITSET, 0, NULL, NULL, (long)bits); }

GROUP(futexes) {
	struct timespec brief = {0, 2 * MS};
	R(futex(&word, WAIT, 1, NULL, NULL, 0)), R(futex(BAD, WAIT, 0, NULL, NULL, 0)), R(futex((int *)((char *)&word + 1), WAIT, 0, NULL, NULL, 0));
	R(futex(&word, 99, 0, NULL, NULL, 0)), R(futex(&word, WAKE, 1, NULL, NULL, 0)), R(futex(&word, WAIT, 0, &(struct timespec){0, -1}, NULL, 0));
	long began = nanos(CLOCK_MONOTONIC);
	R(futex(&word, WAIT, 0, &brief, NULL, 0)), R(nanos(CLOCK_MONOTONIC) - began >= 2 * MS);
	R(futex(&word, WAIT_BITSET, 0, &brief, NULL, -1)), R(futex(&word, WAIT_BITSET, 0, NULL, NULL, 0));
	pthread_t waiter = spawn(wait_on_word, (void *)2);
	R(futex(&word, CMP_REQUEUE, 0, (void *)1, &second_word, 1));
	while (!futex(&word, CMP_REQUEUE, 0, (void *)1, &second_word, 0)) nap(1);
	R(futex(&word, WAKE, 1, NULL, NULL, 0)), R(futex(&second_word, WAKE_BITSET, 1, NULL, NULL, 1)), R(futex(&second_word, WAKE_BITSET, 9, NULL, NULL, 6)), R(join(waiter));
	enum { ADD_THREE = 1 << 28 | 3 << 12 };
	R(futex(&word, WAKE_OP, 1, (void *)1, &second_word, ADD_THREE)), R(second_word);
}

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t taken;
static int ready;

static void *await_ready(void *unused) {
	for (pthread_mutex_lock(&lock); !ready;) pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

static void *die_holding(void *mutex) { return (void *)(long)pthread_mutex_lock(mutex); }

static void *hold_briefly(void *mutex) {
	pthread_mutex_lock(mutex), sem_post(&taken), nap(2);
	return (void *)(long)pthread_mutex_unlock(mutex);
}

GROUP(mutexes) {
	struct timespec past = {1, 0};
	pthread_t waiters[] = {spawn(await_ready, NULL), spawn(await_ready, NULL)};
	nap(1), pthread_mutex_lock(&lock), R(pthread_cond_timedwait(&changed, &lock, &past)), R(pthread_mutex_timedlock(&lock, &past));
	ready = 1, R(pthread_cond_broadcast(&changed)), pthread_mutex_unlock(&lock), R(join(waiters[0])), R(join(waiters[1]));
	sem_init(&taken, 0, 0), R(sem_trywait(&taken)), R(sem_timedwait(&taken, &past));
	pthread_mutexattr_t kind;
	pthread_mutex_t robust, inheriting;
	pthread_mutexattr_init(&kind), pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST), R(pthread_mutex_init(&robust, &kind));
	R(join(spawn(die_holding, &robust))), R(pthread_mutex_lock(&robust)), R(pthread_mutex_consistent(&robust)), R(pthread_mutex_unlock(&robust));
	pthread_mutexattr_init(&kind), pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT), R(pthread_mutex_init(&inheriting, &kind));
	pthread_t holder = spawn(hold_briefly, &inheriting);
	R(sem_wait(&taken)), R(pthread_mutex_lock(&inheriting)), R(pthread_mutex_unlock(&inheriting)), R(join(holder));
}
