// execve: what it keeps of a process, and what it drops.
#include "../fs/sinks.h"
#include "resident.h"

bool has_new_program;

// It is too large for the kernel's stack to hold beside a walk. A real fork copies it.
static struct command command;

static void check_size(const struct command *c) {
	enum { LEAST = 32 * PAGE, MOST = 6 << 20 };
	u64 limit = max(LEAST, min(MOST, self->limits[RLIMIT_STACK].rlim_cur / 4));
	u64 pointers = (count_texts(c->arguments) + count_texts(c->environment)) * sizeof(char *);
	if (text_size(c->path) + 1 + c->arguments.size + c->environment.size + pointers > limit) fail_call(-E2BIG);
}

// The memory may be a vfork's parent's too, or one that is put back. Then the process moves to a fork of it.
static void take_own_host(void) {
	if (!this_space->process_count && !is_restored) {
		this_space = self->space;
		return;
	}
	need_room(fork_host(NEW(struct host), self->space));
	if (self->space != this_space) on_kernel_stack(proceed);
}

static void reset_process(void) {
	for (u32 fd = 0; fd < self->fd_room; fd++)
		if (self->fds[fd].close_on_exec) sys_close((int)fd);
	for (struct action *a = self->actions; a < self->actions + SIGNALS; a++) *a = (struct action){.handler = is_function(a->handler) ? NULL : a->handler};
	reset_for_exec();
	self->holds_parent = self->may_fail = false;
	announce_event();
}

static void reset_thread(const char *path) {
	reset_context();
	current->tid = self->pid;
	current->signal_stack = (stack_t){.ss_flags = SIGNAL_STACK_OFF};
	zero(&current->fault, sizeof current->fault);
	const char *name = path + text_size(path);
	while (name > path && name[-1] != '/') name--;
	set_thread_name(current, name, text_size(name));
}

static NORETURN void load(void) {
	sys(prctl, PR_SET_NAME, current->name); // for the user's ps and top
	is_go_program = false;
	attached_program = NULL;
	has_new_program = phase != STARTING, is_loading = false;
	u64 entry = load_image(&command);
	note_new_image();
	note_emulator(command.guest, recording ? &recording->account : NULL);
	if (self->due) begin_loading();
	current->regs = first_registers(entry, push_command(&command));
	current->in_call = false;
	if (self->due ? !is_emulator : phase == STARTING && has_own_commands() && setup.guest_kernel == ABI_NO_GUEST) stop_when_loaded((u8 *)entry);
	on_kernel_stack(proceed);
}

static NORETURN void execute(struct node *file) {
	find_program(&command, file);
	check_size(&command);
	if (self->is_traced && self->parent) need_real_kernel(); // its parent is to see it stop
	end_other_threads();
	release_futexes(current);
	join_space(self, new_space(this_host));
	reset_process();
	reset_thread(command.path);
	run_timers(); // none may strike while the program is loaded
	split_command(&command);
	recording = NULL;
	if (self->due) resume_resident(&command);
	take_own_host();
	load();
}

static void take_texts(char *const *argv, char *const *envp, const char *unwanted) {
	command.arguments = command.environment = (struct bytes){0};
	add_texts(&command.arguments, argv, NULL);
	add_texts(&command.environment, envp, unwanted);
}

void execute_first(char *const *argv, char *const *envp) {
	struct node *build = builds_start();
	if (!build) need_real_kernel();
	put_text(command.path, (char *)shared->programs);
	take_texts(argv, envp, ABI_ENV_PREFIX);
	execute(build);
}

long sys_execveat(int at, const char *path, char *const *argv, char *const *envp, int flags) {
	check_fault_handler(); // a handler starts a program only to report the crash
	if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) return -EINVAL;
	struct node *file = node_at(at, path, flags);
	char *end = command.path;
	if (at != AT_FDCWD && *path != '/') end = put_text(put_number(put_text(end, "/dev/fd/"), at), *path ? "/" : "");
	put_text(end, path);
	take_texts(argv, envp, NULL);
	if (watches_sinks()) watch_command(file, command.path, command.arguments);
	execute(file);
}

long sys_execve(const char *path, char *const *argv, char *const *envp) { return sys_execveat(AT_FDCWD, path, argv, envp, 0); }
