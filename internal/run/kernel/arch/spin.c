// Threads that make no calls. A real timer takes the processor from such a thread,
// but that is slow and does not repeat. So the thread is first single-stepped. If
// it is spinning, its loop is patched to yield at each turn, and the run starts again.
// A loop whose registers change may be waiting too, or working, so it yields only now and then.
#include <linux/time.h>

#include "../mem/mem.h"
#include "../order/order.h"
#include "stubs.h"

enum {
	TICK_NANOS = 4000000,  // of processor time
	TICKS_IN_A_SLICE = 4,  // long enough that few runs ever depend on it
	MAX_STEPS = 96,
	PAUSE = 0x90f3,
	// A loop that may be working yields after this many turns, of about a nanosecond each. A yield costs a tenth as much.
	TURNS_IN_A_SLICE = 1024,
	// Under an order it keeps the processor for some milliseconds, as it does under the tracer.
	TURNS_IN_AN_ORDER = 1 << 20,
};
// This bit beside a spin's address says that the loop may be working.
#define COUNTED (1ul << 63)

static STATE u64 turns_left; // of the slice of such loops

static bool is_ticking, has_stepped;
// The time since the first tick after the last call, and how often the thread has been stepped in it.
static struct { u64 entries, began, looks; } silence;

// The loop that is being stepped through.
static struct {
	bool is_stepping, has_pause, has_turned;
	u32 steps;
	struct registers first;
	u64 first_locals;
	u8 *site; // an instruction that can be patched
	u64 kind; // COUNTED or 0
} loop;

static u32 hooked_count; // of shared->notes.spins

// The notes' addresses are those of one executed program. Each has a number, from 1.
static STATE u32 image_count, noted_image;
static u32 image;

static void note_spins_here(void) {
	if (noted_image != image) shared->notes.spin_count = hooked_count = 0;
	noted_image = image;
}

void note_new_image(void) {
	image = ++image_count;
	if (phase == STARTING && self->pid == first_pid) note_spins_here();
}

void spins_at_start_point(void) { note_spins_here(); }

void start_ticks(void) {
	if (is_ticking) return;
	is_ticking = true;
	struct __kernel_old_itimerval timer = {timeval_of(TICK_NANOS), timeval_of(TICK_NANOS)};
	sys(setitimer, ITIMER_PROF, &timer);
}

void forget_ticks(void) { is_ticking = false, silence.began = 0; }

// An instruction that a jump can replace: its length, and where it has an offset from rip, if it has one.
struct shape { u32 length, offset_at; };

// shape_of knows the probes of every build, and the usual ways to read a flag.
static struct shape shape_of(const u8 *code) {
	if (code[0] == 0x68) return (struct shape){5, 0}; // push
	u32 at = (code[0] & 0xf0) == 0x40, opcode = code[at++];
	if (opcode == 0x0f) opcode = opcode << 8 | code[at++];
	bool has_constant = opcode == 0x80 || opcode == 0x83;
	bool is_known = has_constant || opcode == 0xfe || opcode == 0x87 || opcode == 0x8a || opcode == 0x8b || opcode == 0x0fb6;
	if (!is_known || (code[at] & 0xc7) != 5) return (struct shape){0, 0};
	return (struct shape){at + 5 + has_constant, at + 1};
}

// The stub keeps every register, the flags and the red zone.
static void add_yield(struct stub *s, u32 nr) {
	stub_add(s, "\x48\x8d\x64\x24\x80\x9c\x50\x51\x41\x53\xb8", 11); // lea -128(%rsp), %rsp; pushf; push rax, rcx, r11; mov $nr, %eax
	stub_add(s, &nr, sizeof nr);
	stub_add_call(s);
	stub_add(s, "\x41\x5b\x59\x58\x9d\x48\x8d\xa4\x24\x80\0\0\0", 13); // and back
}

// This counts without touching the flags, and skips the yield until the count reaches 0.
static void add_counted_yield(struct stub *s) {
	const u64 *count = &turns_left;
	stub_add(s, "\x48\x8d\x64\x24\x80\x50\x51\x48\xb8", 9); // lea -128(%rsp), %rsp; push rax, rcx; movabs $count, %rax
	stub_add(s, &count, sizeof count);
	stub_add(s, "\x48\x8b\x08\xe3\x13", 5);                    // mov (%rax), %rcx; jrcxz due
	stub_add(s, "\x48\x8d\x49\xff\x48\x89\x08", 7);            // lea -1(%rcx), %rcx; mov %rcx, (%rax)
	stub_add(s, "\x59\x58\x48\x8d\xa4\x24\x80\0\0\0\xeb\0", 12); // and back; jmp past the yield
	u32 skip_from = s->size;
	stub_add(s, "\x59\x58\x48\x8d\xa4\x24\x80\0\0\0", 10); // due: back too
	add_yield(s, CALL_SLICE);
	s->code[skip_from - 1] = s->size - skip_from;
}

static void hook_spin(u64 spin) {
	u8 *site = (u8 *)(spin & ~COUNTED);
	struct stub s;
	if (!is_lasting_code((u64)site)) return;
	if (*(u16 *)site == PAUSE) {
		write_code(site, "\xcc", 1); // too short for a jump
		return;
	}
	struct shape shape = shape_of(site);
	if (!shape.length || !stub_near(&s, site)) return;
	if (spin & COUNTED) add_counted_yield(&s);
	else add_yield(&s, CALL_SPIN);
	stub_add_moved(&s, site, shape.length, shape.offset_at);
	stub_add_jump(&s, site + shape.length);
	stub_install(&s, site);
}

void hook_spins(void) {
	while (hooked_count < min(shared->notes.spin_count, COUNT(shared->notes.spins))) hook_spin(shared->notes.spins[hooked_count++]);
}

static bool is_known_spin(u64 site) {
	for (u32 i = 0; i < min(shared->notes.spin_count, COUNT(shared->notes.spins)); i++)
		if ((shared->notes.spins[i] & ~COUNTED) == site) return true;
	return false;
}

// While a thread spins with nothing changing, time passes ever faster, so that the thread it waits for wakes soon.
static void pass_time_spinning(void) {
	enum { LONGEST = 24 }; // 2^24 ns is 17 ms
	static STATE u32 idle_turns;
	const struct registers *r = &current->regs;
	u64 state = 0;
	for (const u64 *word = &r->r8; word <= &r->rip; word++) state = (state ^ *word) * ABI_PATH_KEY;
	idle_turns = state == current->spin_state ? idle_turns + 1 : 0;
	current->spin_state = state;
	now += 1ul << min(8 + idle_turns, LONGEST);
}

long sys_sched_yield(void) {
	pass_time_spinning();
	yield(0);
}

long serve_spin(void) {
	if (setup.ordered) end_holds();
	return sys_sched_yield();
}

void begin_slice(void) { turns_left = TURNS_IN_AN_ORDER; }

long serve_slice(void) {
	turns_left = TURNS_IN_A_SLICE;
	if (setup.ordered) end_holds();
	yield(0);
}

static NORETURN void spin_at_pause(void) {
	entries++;
	if (setup.ordered) end_holds();
	pass_time_spinning();
	schedule();
}

static NORETURN void preempt(void) {
	entries++;
	now += (u64)TICKS_IN_A_SLICE * TICK_NANOS;
	if (setup.ordered) end_holds();
	schedule();
}

static NORETURN void learn_spin(void) {
	shared->notes.spins[shared->notes.spin_count++ % COUNT(shared->notes.spins)] = (u64)loop.site | loop.kind;
	if (phase != STARTING) stop_run(ABI_STOP_RETRY, 0);
	hook_spins();
	preempt();
}

// Linux charges a whole tick to whoever runs as it strikes, so on a busy machine two can come
// microseconds apart, or in the agent. So the time is read, and a look that is missed is made later.
// The second look is for a thread that was still at work at the first.
void on_tick(int, siginfo_t *, struct ucontext *context) {
	enum { LOOKS = 2 };
	struct sigcontext *r = &context->uc_mcontext;
	struct __kernel_timespec time = {0};
	sys(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
	u64 nanos = time.tv_sec * SECOND + time.tv_nsec;
	if (silence.entries != entries || !silence.began) silence = (typeof(silence)){entries, nanos, 0};
	u64 ticks = (nanos - silence.began + TICK_NANOS / 2) / TICK_NANOS;
	if (is_agent_code(r->rip) || loop.is_stepping || !is_busy || is_loading) return;
	// Go preempts its own loops by a signal, but only at an address that it knows, and so never in a stub.
	if (is_go_program || image != noted_image || shared->notes.spin_count >= COUNT(shared->notes.spins)) silence.looks = LOOKS;
	if (silence.looks == LOOKS && ticks >= TICKS_IN_A_SLICE) enter_from_signal(context, preempt);
	if (silence.looks == LOOKS || ticks < (silence.looks ? TICKS_IN_A_SLICE - 1 : 1)) return;
	silence.looks++;
	zero(&loop, sizeof loop);
	loop.is_stepping = has_stepped = true;
	r->eflags |= TRAP_FLAG;
}

static bool is_same_state(const struct registers *a, const struct registers *b) {
	for (u32 i = 0; i < offsetof(struct registers, eflags) / sizeof(u64); i++)
		if (((u64 *)a)[i] != ((u64 *)b)[i]) return false;
	return true;
}

// Unoptimised code keeps a loop's counter on the stack. Only the page of the stack pointer is sure to be there.
static u64 hash_locals(const struct registers *r) {
	enum { RED_ZONE = 128, FRAME = 512 };
	u64 hash = 0, page = page_down(r->rsp);
	for (u64 at = max(r->rsp - RED_ZONE, page); at < min(r->rsp + FRAME, page + PAGE); at++) hash = (hash ^ *(u8 *)at) * ABI_PATH_KEY;
	return hash;
}

// Half of the notes are kept for true spins.
static bool is_worth_counting(void) {
	if (!loop.has_turned || !loop.site || *(u16 *)loop.site == PAUSE || shared->notes.spin_count >= COUNT(shared->notes.spins) / 2) return false;
	EACH_THREAD(t)
		if (t != current && (!t->is_waiting || t->deadline != NEVER)) return true;
	return others_can_run();
}

// step notes one instruction, and reports whether the loop has proved to be a spin-wait.
static bool step(const struct registers *r) {
	u8 *code = (u8 *)r->rip;
	if (loop.steps++ == 0) loop.first = *r, loop.first_locals = hash_locals(r);
	else if (r->rip == loop.first.rip && loop.site && (loop.has_pause || (is_same_state(r, &loop.first) && hash_locals(r) == loop.first_locals))) return true;
	else loop.has_turned |= r->rip == loop.first.rip;
	bool is_pause = *(u16 *)code == PAUSE;
	loop.has_pause |= is_pause;
	// The lowest address is the same wherever stepping began. A jump is faster than a pause's trap.
	bool has_jump = loop.site && *(u16 *)loop.site != PAUSE;
	if (shape_of(code).length ? !has_jump || code < loop.site : is_pause && !loop.site) loop.site = code;
	return false;
}

void stop_stepping(struct registers *r) {
	loop.is_stepping = false;
	set_stepping(r, false);
}

bool on_step(const siginfo_t *info, struct ucontext *context) {
	struct registers *r = (struct registers *)&context->uc_mcontext;
	if (info->si_code == SI_KERNEL && is_known_spin(r->rip - 1)) enter_from_signal(context, spin_at_pause);
	// A stepped pushf can bring the flag back later.
	if (info->si_code != TRAP_TRACE || !has_stepped) return false;
	bool goes_on = loop.is_stepping && loop.steps < MAX_STEPS && !is_agent_code(r->rip) && is_lasting_code(r->rip) && *(u16 *)r->rip != 0x050f;
	if (loop.is_stepping && loop.steps == MAX_STEPS && !is_agent_code(r->rip) && is_worth_counting()) loop.kind = COUNTED;
	bool spins = (goes_on ? step(r) : loop.is_stepping && loop.kind) && !is_known_spin((u64)loop.site);
	loop.is_stepping = goes_on && !spins;
	set_stepping(r, loop.is_stepping);
	if (spins) enter_from_signal(context, learn_spin);
	return true;
}
