// Which host has which process's memory. A real fork costs as much as dozens of runs. So in a host that is restored,
// a fork only copies the pages that the run has changed, and the spaces then take turns there; see snapshot/swap.c.
#include "../snapshot/snapshot.h"
#include "task.h"

enum {
	// A real fork and its page faults cost as much as some thirty swaps, whatever their size.
	MOST_SWAPS = 32,
	// A saved point can hold no brief host, and spares later runs all the swaps before it.
	MOST_SWAPS_TO_A_POINT = 1024,
};

struct space *new_space(struct host *host) {
	struct space *s = NEW(struct space);
	s->host = host;
	return s;
}

void join_space(struct process *p, struct space *s) {
	p->space->process_count--;
	p->space = s;
	s->process_count++;
}

// fork_with gives a space a real fork of this host.
static bool fork_with(struct space *s) {
	if (!track_shared_pages()) need_fork();
	struct host *host = NEW(struct host);
	bool has_forked = fork_host(host, s);
	if (this_host == host) on_kernel_stack(proceed);
	return has_forked;
}

bool fork_space(struct process *child) {
	struct space *s = new_space(this_host);
	// Breakpoints for an order of threads would meet the other process.
	if (!(is_restored && !setup.ordered && stow(s)) && !fork_with(s)) return false;
	load_context();
	join_space(child, s);
	pass_marks(s);
	inherit_segments(s);
	return true;
}

// move_out gives the loaded space a brief host.
static void move_out(void) {
	need_room(fork_with(this_space));
	empty_host(false);
}

void need_brief_host(void) {
	move_out();
	on_kernel_stack(proceed);
}

static void make_room(void) {
	struct space *s = this_space;
	if (!s) return;
	if (!s->process_count) return forget_stowed(s), empty_host(false);
	bool is_dear = ++s->swaps > (is_point_wanted() ? MOST_SWAPS_TO_A_POINT : MOST_SWAPS) && track_shared_pages();
	if (!is_dear && stow(s)) empty_host(true);
	else move_out();
}

void enter_space(void) {
	while (self->space != this_space) {
		if (self->space->host != this_host) {
			pass_baton(self->space->host);
			continue;
		}
		make_room();
		unstow(this_space = self->space);
	}
}

bool is_only_space(void) {
	EACH_PROCESS(p)
		if (!p->is_zombie && !p->is_frozen && p->space != this_space) return false;
	return this_host == first_host;
}

static STATE errand *when_stowed, *if_not_stowed;

static NORETURN void stow_next(void) {
	if (this_space && this_space->process_count && !stow(this_space)) {
		forbid_saving();
		on_kernel_stack(if_not_stowed);
	}
	if (this_space) empty_host(false);
	EACH_PROCESS(p) {
		if (p->is_zombie || p->is_frozen) continue;
		p->space->swaps = 0, p->space->host->is_held = true;
		if (!p->space->stowed.size) send_errand(p->space->host, stow_next);
	}
	send_errand(first_host, when_stowed);
}

void stow_all(errand *then, errand *otherwise) {
	when_stowed = then, if_not_stowed = otherwise;
	stow_next();
}
