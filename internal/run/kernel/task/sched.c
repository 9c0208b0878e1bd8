// Chooses the thread that runs. A thread keeps the processor until it waits or has
// made a number of calls, so the order of threads follows from the input alone.
#include "../net/net.h"
#include "../order/order.h"

enum {
	// A thread that has been woken runs within this many of another's calls.
	SLICE_CALLS = 16,
	// Going to another process costs as much as fifty calls. So once processes have used up
	// this many slices and none has waited, slices are longer.
	SHORT_SLICES = 256,
	LONG_SLICE_CALLS = 512,
	// How often a thread that waits for something real looks again.
	REAL_WAIT_NANOS = 100000,
};

STATE struct thread *current, *first_thread;
STATE u32 thread_count;
STATE bool is_busy;

static STATE u64 events;
static STATE u32 slice_used, slices_used_up;
static STATE u64 first_wait; // the time at which the run first had nothing to do

void add_thread(struct thread *t) {
	if (!first_thread) first_thread = t->next = t->previous = t;
	t->next = first_thread;
	t->previous = first_thread->previous;
	t->previous->next = t;
	first_thread->previous = t;
	t->process->thread_count++;
	if (++thread_count == 1) return;
	is_busy = true;
	start_ticks();
}

// If it is the current thread, the one before it stands in until the next is chosen.
void remove_thread(struct thread *t) {
	t->previous->next = t->next;
	t->next->previous = t->previous;
	t->process->thread_count--;
	thread_count--;
	if (first_thread == t) first_thread = thread_count ? t->next : NULL;
	if (current == t) current = thread_count ? t->previous : NULL;
}

void announce_event(void) { events++; }

static bool can_run(const struct thread *t) {
	if (t->process->is_stopped || t->held_until > now) return false;
	bool may_be_concerned = !t->awaited || t->process == self; // looking in vain would cost two swaps of memory
	return !t->is_waiting || t->deadline <= now || (t->wants_events && t->events_seen != events && may_be_concerned);
}

bool others_can_run(void) {
	for (const struct thread *t = current->next; t != current; t = t->next)
		if (can_run(t)) return true;
	return false;
}

// The current thread comes last. A NULL space stands for all.
static struct thread *next_in(const struct space *s) {
	for (struct thread *t = current->next;; t = t->next) {
		if (can_run(t) && (!s || t->process->space == s)) return t;
		if (t == current) return NULL;
	}
}

static struct thread *next_to_run(void) { return (is_loading ? next_in(this_space) : NULL) ?: next_in(NULL); }

static void wait_in_real_time(u64 deadline) {
	struct __kernel_timespec pause = timespec_of(min(time_until(deadline), REAL_WAIT_NANOS));
	sys(nanosleep, &pause);
	sleep_until(now + pause.tv_nsec);
	EACH_THREAD(t) t->is_waiting &= !t->wants_real_events;
}

// idle is called when every thread waits.
static void idle(void) {
	if ((setup.ordered && wait_out_hold()) || converse()) return;
	u64 deadline = next_timer();
	bool wants_real_events = false;
	EACH_THREAD(t) {
		if (t->process->is_stopped) continue;
		deadline = min(deadline, t->deadline);
		wants_real_events |= t->wants_real_events;
	}
	if (wants_real_events) return wait_in_real_time(deadline);
	if (!first_wait) first_wait = now;
	u64 patience = phase == STARTING ? ABI_START_UP_PATIENCE : shared->progress.patience;
	if (deadline - first_wait > patience) end_stuck();
	sleep_until(deadline);
}

void forget_waits(void) { first_wait = slice_used = slices_used_up = 0; }

void schedule(void) {
	for (;;) {
		run_timers();
		struct thread *next = next_to_run();
		if (!next) {
			idle();
			continue;
		}
		charge_time();
		current = next;
		current->is_waiting = false;
		slice_used = 0;
		if (self->space != this_space) enter_space();
		if (setup.ordered) begin_turn();
		on_kernel_stack(proceed);
	}
}

void proceed(void) {
	if (self->space != this_space) enter_space();
	if (self->fatal_signal) exit_process(self->fatal_signal);
	if (current->in_call) repeat_call();
	deliver_signals();
	resume();
}

void after_call(void) {
	run_timers();
	if (++slice_used >= (current->number ? ABI_TURN_CALLS : slices_used_up < SHORT_SLICES ? SLICE_CALLS : LONG_SLICE_CALLS)) {
		slice_used = 0;
		if (current->number) end_holds();
		if (others_can_run()) {
			slices_used_up += thread_count > self->thread_count;
			schedule();
		}
	}
	if (current->has_saved_mask || pending_signals() & ~current->blocked) on_kernel_stack(proceed);
}

void yield(long result) {
	set_call_result(&current->regs, result);
	current->in_call = false;
	schedule();
}

u64 deadline_after(u64 nanos) {
	if (current->is_repeat) return current->deadline;
	return nanos > NEVER - now ? NEVER : now + nanos;
}

static NORETURN void interrupt_call(int sig, int flags) {
	if (flags & ALWAYS_RESTARTS || (flags & RESTARTS && self->actions[sig].flags & SA_RESTART)) set_program_counter(&current->regs, call_site(&current->regs));
	else set_call_result(&current->regs, -EINTR);
	current->in_call = false;
	on_kernel_stack(proceed);
}

void wait_for(u64 deadline, int flags) {
	current->is_repeat = true;
	current->deadline = deadline;
	int sig = flags & IGNORES_SIGNALS ? 0 : due_signal();
	if (sig) interrupt_call(sig, flags);
	current->is_waiting = true;
	slices_used_up = 0;
	current->wants_events = flags & ON_EVENTS;
	current->wants_real_events = flags & ON_REAL_EVENTS;
	current->events_seen = events;
	if (!(flags & ON_AWAITED)) current->awaited = NULL;
	schedule();
}
