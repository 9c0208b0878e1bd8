// The real processes of a run. They share the kernel's memory and the real
// descriptors, and pass a baton so that only one runs at a time.
#include <linux/futex.h>
#include <linux/sched.h>

#include "../snapshot/snapshot.h"
#include "task.h"

enum baton { WAIT, RUN, END, PARK };

struct host *this_host;
// The first is the real parent of all the others, and outlives them.
static STATE struct host *first_host;
static STATE u32 ending_stop, ending_detail;
static STATE int server_pid;
static bool adopts; // this real process has become the parent of its orphans

void hosts_start(void) {
	if (!this_host) this_host = NEW(struct host);
	first_host = this_host;
	this_host->real_pid = (int)sys(getpid);
	this_host->next = NULL;
}

bool is_child_host(void) { return this_host != first_host; }

bool is_only_host(void) {
	for (const struct host *h = first_host->next; h; h = h->next)
		if (!h->is_gone) return false;
	return this_host == first_host;
}

static void hand(struct host *to, u32 baton) {
	__atomic_store_n(&to->baton, baton, __ATOMIC_RELEASE);
	sys(futex, &to->baton, FUTEX_WAKE, 1);
}

// The fuzzer knows the process that it started, so that one stays while another serves. They
// have one table of descriptors, so the fuzzer's pipes close only if it ends when that one does.
static NORETURN void park(void) {
	while (sys(wait4, server_pid, 0, 0) == -EINTR) {}
	quit(0);
}

static void await_baton(void) {
	u32 baton;
	while ((baton = __atomic_exchange_n(&this_host->baton, WAIT, __ATOMIC_ACQUIRE)) == WAIT) sys(futex, &this_host->baton, FUTEX_WAIT, WAIT, 0);
	if (baton == PARK) park();
	if (baton == END) stop_run(ending_stop, ending_detail);
}

void pass_baton(struct host *to) {
	bool is_done = !this_host->process_count && this_host != first_host;
	this_host->is_gone = is_done;
	hand(to, RUN);
	if (is_done) quit(0);
	await_baton();
}

bool fork_host(struct process *p) {
	if (!share_pools(true)) return false;
	counters_unwatched();
	if (this_host == first_host && !adopts) adopts = !sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	struct host *host = NEW(struct host);
	long pid = sys(clone, CLONE_FILES | SIGCHLD | (this_host == first_host ? 0 : CLONE_PARENT));
	if (failed(pid)) return false;
	if (pid) {
		host->real_pid = (int)pid;
		host->process_count = 1;
		host->next = first_host->next;
		first_host->next = host;
		this_host->process_count--;
		p->host = host;
		return true;
	}
	this_host = host;
	keep_context(NULL);
	sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
	forget_ticks();
	start_ticks();
	if (!trap_syscalls()) quit(1);
	await_baton();
	return true;
}

static void kill_others(void) {
	for (struct host *h = first_host->next; h; h = h->next)
		if (h != this_host && !h->is_gone) sys(kill, h->real_pid, SIGKILL);
}

void gather_hosts(u32 stop, u32 detail) {
	if (this_host == first_host) return kill_others();
	ending_stop = stop;
	ending_detail = detail;
	this_host->is_gone = true;
	hand(first_host, END);
	quit(0);
}

void leave_hosts(void) {
	kill_others();
	server_pid = this_host->real_pid;
	if (this_host != first_host) hand(first_host, PARK);
	if (!share_pools(false)) quit(1);
	adopts = false;
}
