// Numbers the threads, and holds back those that have given way.
#include "../guest/hooks.h"
#include "order.h"

static STATE u32 numbered, held_turns;

void before_thread(void) {
	if (numbered) return;
	if (!is_emulator) need_input();
	current->number = numbered = 1;
	begin_slice();
	if (phase != STARTING && !is_emulator) plant_halts();
}

void number_thread(struct thread *t) {
	if (current->number) t->number = ++numbered;
}

// With --entry, there may be threads already.
void begin_order(void) {
	if (is_emulator) take_guest_halts();
	else if (numbered) plant_halts();
}

void give_way(u32 number) {
	current->held_until = ++now + ABI_LONGEST_HOLD; // so no two are equal
	current->in_call = false;
	held_turns = ABI_HELD_TURNS;
	charge_time();
	EACH_THREAD(t) {
		if (t->number != number) continue;
		t->held_until = 0;
		current = t->previous; // which stands in until the next is chosen
		break;
	}
	schedule();
}

void end_holds(void) {
	EACH_THREAD(t) t->held_until = 0;
	held_turns = 0;
}

void begin_turn(void) {
	if (held_turns && !--held_turns) end_holds();
	begin_slice();
	arm_halts();
}

// The first to be held is the first to go on.
bool wait_out_hold(void) {
	struct thread *held = NULL;
	u64 deadline = next_timer();
	EACH_THREAD(t) {
		if (t->held_until > now && (!held || t->held_until < held->held_until)) held = t;
		if (t->is_waiting && !t->process->is_stopped) deadline = min(deadline, t->deadline);
	}
	if (!held) return false;
	if (deadline < held->held_until) sleep_until(deadline);
	else held->held_until = 0;
	return true;
}
