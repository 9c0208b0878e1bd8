// Processes: their making and ending, and which of them a run follows.
#include "../fs/fs.h"
#include "../snapshot/snapshot.h"

STATE struct process *processes;
int first_pid, first_parent;

// The process that a run follows. It is the first, or the one that needed the input.
static STATE struct process *followed;
static STATE u32 followed_status;
static STATE u32 process_count, living_count, frozen_count;
// Turning points are counted so that start-up can be ended at one. parting_fork is the last fork that made two processes of one,
// and nearest_fork the last of the process that runs follow.
static STATE u32 turning_points, parting_fork, nearest_fork;

static void add_process(struct process *p) {
	p->next = processes;
	processes = p;
	process_count++;
	living_count++;
	p->space->process_count++;
}

void processes_start(void) {
	struct process *p = followed = NEW(struct process);
	hosts_start();
	p->space = this_space = new_space(this_host);
	p->pid = p->group = p->session = first_pid = (int)setup.world.pid;
	first_parent = first_pid - 1;
	p->umask = sys(umask, 0);
	sys(umask, p->umask);
	add_process(p);
	threads_start(p);
	user_start(&p->credentials);
	system_start(p);
}

struct process *find_process(int pid) {
	EACH_PROCESS(p)
		if (p->pid == pid) return p;
	return NULL;
}

u32 note_turning_point(void) {
	if (turning_points + 1 == setup.start_fork) need_input();
	return ++turning_points;
}

void note_fork(void) {
	if (phase == SNAPSHOT && living_count == 1) offer_fork();
	if (phase != STARTING) return;
	u32 point = note_turning_point();
	if (living_count == 1) parting_fork = point;
	self->last_fork = point;
}

struct process *new_process(void) {
	if (process_count == MAX_PROCESSES) return NULL;
	struct process *p = NEW(struct process);
	p->pid = new_id();
	p->parent = self;
	p->group = self->group;
	p->session = self->session;
	p->space = self->space;
	p->umask = self->umask;
	p->root = self->root;
	p->cwd = self->cwd;
	p->image = self->image, p->due = self->due;
	p->may_fail = self->may_fail;
	p->last_fork = self->last_fork;
	p->credentials = self->credentials;
	copy(p->actions, self->actions, sizeof p->actions);
	copy(p->limits, self->limits, sizeof p->limits);
	copy_fds(p);
	add_process(p);
	return p;
}

static void release_process(struct process *p) {
	close_all_fds(p);
	delete_timers(p);
	drop_signals(&p->pending, -1ul);
	p->is_zombie = true;
	p->holds_parent = false;
	p->space->process_count--;
	living_count--;
}

void delete_process(struct process *p) {
	if (!p->is_zombie) release_process(p);
	struct process **link = &processes;
	while (*link != p) link = &(*link)->next;
	*link = p->next;
	process_count--;
	DELETE(p);
}

// Any process's crash is the run's. One that is merely killed is its parent's business.
void exit_process(u32 status) {
	struct process *p = self;
	int sig = (int)status & 0x7f;
	bool is_crash = sig && signal_bit(sig) & CRASHES && !is_expected_death(sig);
	// It may have divided by the time between the two, which in truth depends on the work done.
	if (is_crash && sig == SIGFPE && has_read_twice) need_real_kernel();
	if (is_crash) end_run(status);
	if (p == followed) {
		// Its parent may go on with what it has left, unless that only accepts connections.
		if (frozen_count && !shared->socket.type) need_frozen();
		followed = NULL;
		followed_status = status;
	}
	if (living_count == 1) end_run(followed_status);
	end_threads();
	release_process(p);
	p->status = status;
	orphan_children(p);
	tell_parent(p);
	schedule();
}

long sys_exit_group(int code) {
	check_fault_handler();
	// A thread that has work would have done some of it by now on a real kernel.
	if (!current->is_repeat && others_can_run()) wait_for(now, IGNORES_SIGNALS);
	exit_process((code & 0xff) << 8);
}

void freeze_others(void) {
	followed = self, nearest_fork = self->last_fork;
	for (struct thread *t = current->next, *next; t != current; t = next) {
		next = t->next;
		if (t->process != self) delete_thread(t);
	}
	EACH_PROCESS(p) {
		if (p == self || p->is_zombie) continue;
		// The user has said where runs start, so they cannot start earlier.
		if (setup.start == ABI_START_AT_POINT) {
			release_process(p);
			continue;
		}
		p->is_frozen = true;
		shared->notes.has_frozen = ++frozen_count;
		living_count--;
		delete_timers(p);
		EACH_FILE_OF(f, p) f->is_frozen = true;
	}
}

// The process that is needed is mostly the parent. Going back no further spares each run what came before, such as a database's start-up.
void need_frozen(void) { stop_run(ABI_STOP_NEEDS_PARENT, setup.start_fork || nearest_fork < parting_fork ? parting_fork : nearest_fork); }

void end_stuck(void) {
	if (!followed) end_run(followed_status); // only what it left behind is waiting
	if (frozen_count) need_frozen();
	stop_run(ABI_STOP_STUCK, 0);
}
