// Runs the threads of one process one at a time, by the rules of the Go package order. tracer/turns.go is the same for triage.
#pragma once
#include <linux/time.h>

#include "guest.h"

// A thread that computes for so many hundredths of a second with no system call is taken to be spinning.
enum { SPIN_TICKS = 3, MAX_THREADS = 1024, SECOND = 1000000000 };

static struct taker {
	int task, signal; // the task is 0 once it has ended
	bool is_stopped;  // and ours to resume, with the signal
	bool in_call;     // or being born
	bool may_wake;    // with no help from another thread
	u64 wakes_at, held_until;
} takers[MAX_THREADS], *runner;
static u32 taker_count;
#define EACH_TAKER(t) for (struct taker *t = takers; t < takers + taker_count; t++)

// The clock moves only as sleeps end, so that they end in the same order however slow tracing is.
static u64 clock, switched_at;
static u32 next_taker, held_turns, calls;

static u64 real_time(void) {
	struct __kernel_timespec time = {0};
	sys(clock_gettime, CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static u32 number_of(const struct taker *t) { return t ? t - takers + 1 : 0; }

static struct taker *find_taker(int id) {
	EACH_TAKER(t)
		if (t->task == id) return t;
	return NULL;
}

// adopt numbers a thread, at the first event that tells of it. The first process to make one is the one that takes turns.
static void adopt(int id) {
	static int process;
	int its_process = is_ordered && !find_taker(id) ? process_of(id) : 0;
	if (!its_process || its_process == id || (is_guest && is_helper(id, its_process))) return;
	if (!process) {
		*(runner = &takers[taker_count++]) = (struct taker){.task = process = its_process, .in_call = true};
		if (!is_guest) locate_switches();
	}
	if (its_process == process && taker_count && taker_count < COUNT(takers)) takers[taker_count++] = (struct taker){.task = id, .in_call = true};
}

static void end_turn(void) { next_taker = number_of(runner), runner = NULL; }

// relent ends the turn of a thread that spins, and lets go on whichever it may be waiting for.
static void relent(void) {
	EACH_TAKER(t) t->held_until = 0, t->wakes_at = t->is_stopped ? 0 : t->wakes_at;
	calls = 0;
	end_turn();
}

static void give_way(u64 next) {
	runner->held_until = ++clock + ABI_LONGEST_HOLD; // so no two holds end at once
	held_turns = ABI_HELD_TURNS, switched_at = real_time();
	end_turn();
	if (next <= taker_count) takers[next_taker = next - 1].held_until = 0;
}

static void take_call(struct taker *t) {
	u64 nr = regs.orig_rax, nap = nr == __NR_nanosleep ? regs.rdi : nr == __NR_clock_nanosleep && !(regs.rsi & TIMER_ABSTIME) ? regs.rdx : 0;
	if ((t->in_call = is_entering())) {
		t->may_wake = !nap && (nr != __NR_futex || regs.r10) && nr != __NR_exit;
		if (nap) t->wakes_at = clock + min(peek(nap, 8), INT32_MAX) * SECOND + peek(nap + 8, 8);
		return;
	}
	if (regs.rax) t->wakes_at = 0; // a signal has ended any sleep
	if (t == runner && ++calls >= ABI_TURN_CALLS) relent();
	if (t == runner && nr == __NR_sched_yield) end_turn();
}

// at_guests_switch is at_switch for a guest.
static u64 at_guests_switch(const struct taker *t, int *signal) {
	if (passes_prologue()) {
		if (*signal = 0, enter_block(regs.rdi, regs.rsi) && t) relent();
	} else if (passes_check()) {
		*signal = 0;
		if ((int)regs.rbx >= 0) return pass_block(regs.rbp, regs.rip - LOAD_SIZE, number_of(t)); // else QEMU has interrupted it
	}
	return 0;
}

// take_stop is shown each stop first, and clears a signal that is its own.
static void take_stop(int event, int *signal) {
	u64 child = 0;
	if (event == PTRACE_EVENT_CLONE && !sys(ptrace, PTRACE_GETEVENTMSG, task, 0, &child)) adopt((int)child);
	if (event == PTRACE_EVENT_STOP) adopt(task);
	struct taker *t = find_taker(task);
	u64 next = 0;
	if (!event && *signal == SIGTRAP) next = is_guest ? at_guests_switch(t, signal) : at_switch(number_of(t), signal);
	if (!t) return;
	if (next) give_way(next);
	if (*signal == SYSTEM_CALL) take_call(t);
	if (event == PTRACE_EVENT_EXEC) taker_count = 0;
	if (event == PTRACE_EVENT_STOP && t == runner) relent(); // pace has interrupted it
	if (event == PTRACE_EVENT_STOP) t->in_call = false;
}

// keeps takes on the resuming of the task, if it is one of the threads.
static bool keeps(int signal) {
	struct taker *t = find_taker(task);
	if (t) t->is_stopped = true, t->signal = signal;
	return t;
}

static void take_end(void) {
	struct taker *t = find_taker(task);
	if (t && t == runner) end_turn();
	if (t) *t = (struct taker){0};
}

// waits reports whether a thread waits or has ended, and sets how long it has computed for.
static bool waits(const struct taker *t, u64 *ticks) {
	enum { USER_TIME = 11 }; // fields after the state; the system's time follows
	char stat[512] = {0};
	const char *state = NULL;
	u64 user = 0, system = 0;
	task = t->task;
	read_proc("stat", stat, sizeof stat - 1);
	for (const char *at = stat; *at; at++)
		if (*at == ')') state = at + 2;
	if (!state) return true;
	const char *field = state;
	for (u32 n = 0; *field && n < USER_TIME; field++) n += *field == ' ';
	take_number(take_number(field, "", 10, &user), " ", 10, &system);
	*ticks = user + system;
	return *state == 'S' || *state == 'Z' || *state == 'X';
}

static void begin_turn(struct taker *first) {
	runner = first;
	if (held_turns && !--held_turns) EACH_TAKER(t) t->held_until = 0;
}

// choose sets the runner, unless it is too early to say. It reports whether all wait, so that only an event can change that.
static bool choose(void) {
	struct taker *sleeper = NULL, *held = NULL;
	bool may_wake = false;
	EACH_TAKER(t) {
		if (t->task && !t->is_stopped && !waits(t, &(u64){0})) return false; // it is about to stop or to wait
		may_wake |= !t->is_stopped && t->may_wake;
		if (t->wakes_at > clock && (!sleeper || t->wakes_at < sleeper->wakes_at)) sleeper = t;
		if (t->held_until > clock && (!held || t->held_until < held->held_until)) held = t;
	}
	for (u32 i = 0; i < taker_count; i++) {
		struct taker *t = &takers[(next_taker + i) % taker_count];
		if (t->is_stopped && max(t->wakes_at, t->held_until) <= clock) return begin_turn(t), false;
	}
	if (sleeper && (!held || sleeper->wakes_at < held->held_until)) {
		if (sleeper->is_stopped) return clock = sleeper->wakes_at, false;
	} else if (held && (!may_wake || real_time() - switched_at > ABI_LONGEST_HOLD)) {
		held->held_until = 0;
		begin_turn(held);
	}
	return !held;
}

static void resume_runner(void) {
	task = runner->task;
	is_guest ? arm_blocks(number_of(runner)) : arm(number_of(runner));
	sys(ptrace, PTRACE_SYSCALL, task, 0, runner->signal);
	runner->is_stopped = false;
	if (runner->wakes_at > clock) calls = 0, end_turn(); // a short sleep could end before it was seen
}

// next_event is wait4, and lets threads run meanwhile. No event tells that a thread waits or spins, so it polls.
static int next_event(int *status) {
	enum { PAUSE_STEP = 5000, LONGEST_PAUSE = 1000000 }; // nanoseconds
	u64 began = UINT64_MAX, ticks = 0;
	for (u64 pause = 0; taker_count && (runner || !choose()); pause = min(pause + pause / 4 + PAUSE_STEP, LONGEST_PAUSE)) {
		if (runner && runner->is_stopped) resume_runner(), began = UINT64_MAX;
		sys(nanosleep, &((struct __kernel_timespec){0, (long)pause}));
		int id = (int)sys(wait4, -1, status, __WALL | WNOHANG);
		if (id) return id;
		if (!runner) continue;
		if (waits(runner, &ticks) && runner->in_call) calls = 0, pause = 0, end_turn();
		else if (ticks - (began = min(began, ticks)) >= SPIN_TICKS && !runner->in_call) sys(ptrace, PTRACE_INTERRUPT, runner->task);
	}
	return (int)sys(wait4, -1, status, __WALL);
}
