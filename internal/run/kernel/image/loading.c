// The two steps of a run's execve, which resident.h explains.
#include "resident.h"

// Loading under QEMU takes some 50 ms on an idle machine. What it does not use of this is taken back.
enum { LOADING_NANOS = 250000000 };

bool is_loading;

static bool has_variable(const struct command *c, const char *start) {
	EACH_TEXT(text, c->environment)
		if (starts_with(text, start)) return true;
	return false;
}

// These are read by the C libraries' loaders, by QEMU, and by the GLib that it uses.
static bool is_for_loader(const char *variable) {
	static const char starts[][8] = {"LD_", "GLIBC_", "MALLOC_", "QEMU_", "G_"};
	for (u32 i = 0; i < COUNT(starts); i++)
		if (starts_with(variable, starts[i])) return true;
	return false;
}

static bool has_free_fds(void) {
	enum { NEEDED = 4 }; // QEMU holds the program and its loader, and reads a file or two besides
	u64 used = 0;
	for (u32 fd = 0; fd < self->fd_room; fd++) used += self->fds[fd].file != NULL;
	return used + NEEDED <= self->limits[RLIMIT_NOFILE].rlim_cur;
}

static bool must_stay_whole(const struct command *c) {
	const u32 *user = self->credentials.user, *group = self->credentials.group;
	bool prunes_variables = user[REAL_ID] != user[EFFECTIVE_ID] || group[REAL_ID] != group[EFFECTIVE_ID] || has_variable(c, "QEMU_SET_ENV") || has_variable(c, "QEMU_UNSET_ENV");
	bool is_long = c->arguments.size + c->environment.size >= MAX_TEXTS && count_texts(c->arguments) + count_texts(c->environment) >= MAX_TEXTS;
	bool is_hindered = current->filter || self->is_traced || pending_signals() || !has_free_fds();
	return phase == STARTING || setup.ordered || c->has_strange_loader || (!c->guest && is_emulator_for(false)) || prunes_variables || is_long || is_hindered;
}

void split_command(struct command *c) {
	self->due = NULL;
	if (must_stay_whole(c)) return;
	self->due = NEW(struct due_command);
	*self->due = (struct due_command){c->arguments, c->environment, c->loaded_size, 0};
	c->arguments = (struct bytes){c->arguments.data, c->loaded_size, 0};
	c->environment = (struct bytes){0};
	add_texts(&c->environment, (char *[]){"A=", "B=", NULL}, NULL); // these show whether QEMU turns the order round
	EACH_TEXT(text, self->due->environment)
		if (is_for_loader(text)) add_texts(&c->environment, (char *[]){text, NULL}, NULL);
}

void hold_time_out(void) {
	if (self->due->began) return;
	self->due->began = real_clock();
	extend_time_out(LOADING_NANOS);
}

// A rewritten module counts only once it has attached, but a guest would from its first block.
static void hide_log(void) { need_room(!failed(sys(mmap, COUNTERS_BASE, segment_size(setup.segments[0]), PROT_RW, MAP_ZEROS | MAP_FIXED, -1))); }

static void show_log(void) {
	enum { REPLACING = 040000 }; // SHM_REMAP
	need_room(!failed(sys(shmat, setup.segments[0], COUNTERS_BASE, REPLACING)));
}

void begin_loading(void) {
	is_loading = true;
	hold_time_out();
	restart_loaders_draws();
	if (is_emulator) hide_log();
}

void serve_loaders_call(void) {
	if (recording) check_recorded_call();
	if (!is_emulator || !serve_emulator_call()) perform();
	if (recording) record_result();
}

void end_loading(void) {
	if (is_emulator) show_log();
	need_room(memory_at_start_point());
	proc_at_start_point();
	struct resident *r = recording ? end_recording() : NULL;
	is_loading = false;
	if (r) become_server(r);
	if (r) give_id();
	keeps_blocks = false;
	begin_program();
}

static u64 push_due_command(u64 stack) { return push_whole_command(stack, self->due->arguments, self->due->loaded_size, self->due->environment); }

void begin_program(void) {
	if (is_emulator) set_call_result(&current->regs, 0);
	current->in_call = false;
	move_stack(push_due_command);
	if (self->due->began) {
		u64 nanos = min(real_clock() - self->due->began, LOADING_NANOS);
		extend_time_out(nanos - LOADING_NANOS);
		if (this_host->is_resident) shared->notes.translations.resident_micros += nanos / 1000;
	}
	self->due = NULL;
	announce_event();
	schedule();
}
