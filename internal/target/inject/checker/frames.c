// The marks of stack protectors' slots. Touching one need not be an overrun: its frame may
// have been left without a return, and collectors and coroutines read and copy whole stacks.
// So the run only becomes a suspect, and the tracer then rules on it.
#include "check.h"

// With no tracer to rule, any touch ends the run. So whoever exports a copy replaces the second word
// with the one site that counts.
static const u64 only_site[2] = {ABI_CHECK_MAGIC, ABI_CHECK_MAGIC};

static u64 canary(void) {
	u64 value;
	__asm__("mov %%fs:0x28, %0" : "=r"(value));
	return value;
}

static struct stack_copy *copy_from(u64 start) { return &state->stack_copies[site_at(start) / 2 % STACK_COPIES]; }

bool restores_stack(u64 start, u64 size) {
	const struct stack_copy *c = copy_from(start);
	if (c->start != start || c->size != size) return false;
	control->restored_site = c->site;
	return true;
}

void judge_canary(struct operation op, u64 addr, u64 start, u64 width, u32 access) {
	enum { WIDEST_LOAD = 64 };
	u64 slot = addr & -8;
	// Once a call has returned, its writes have changed the slot.
	bool holds_canary = access & ABI_RULE_AFTER || *(u64 *)slot == canary();
	if (addr != max(slot, start) || !on_stack(op, addr) || !holds_canary) return;
	u32 site = site_of(op);
	if (!(access & WRITES) && width > WIDEST_LOAD) *copy_from(start) = (struct stack_copy){start, width, site}, state->copies_stacks = true;
	if (control->magic && (!control->traced || *noted(site))) return suspect(site);
	u64 only = ((const volatile u64 *)only_site)[1];
	if (!control->magic && only != ABI_CHECK_MAGIC && only != site) return;
	describe(start, width, access);
	control->report.tag = *(u32 *)shadow(slot);
	tell(op, ABI_EVENT_FRAME_OVERRUN, addr, (struct block){0});
	if (!control->magic || control->ruling == ABI_RULING_OVERRUN) fail(op, ABI_EVENT_FRAME_OVERRUN, addr, (struct block){0});
	if (control->ruling == ABI_RULING_STALE) *(u64 *)shadow(slot) = 0;
}

// forget_frames clears the marks up or down the stack, until there has been none for a long way.
void forget_frames(u64 from, long direction) {
	enum { LONGEST_GAP = 64 << 10 };
	for (u64 at = from & -8, gap = 0; gap < LONGEST_GAP; at += 8 * direction, gap += 8)
		if (is_canary(at)) *(u64 *)shadow(at) = 0, gap = 0;
}
