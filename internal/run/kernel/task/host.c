// The real processes of a run. They share the kernel's memory and the real
// descriptors, and pass a baton so that only one runs at a time.
#include <linux/futex.h>
#include <linux/sched.h>

#include "../snapshot/snapshot.h"
#include "task.h"

struct host *this_host;
STATE struct host *first_host;
static STATE u32 ending_stop, ending_detail;
static STATE int server_pid;
static bool adopts; // this real process has become the parent of its orphans

void hosts_start(void) {
	if (!this_host) this_host = NEW(struct host);
	first_host = this_host;
	this_host->real_pid = (int)sys(getpid);
	this_host->next = NULL;
}

bool has_brief_hosts(void) {
	for (const struct host *h = first_host->next; h; h = h->next)
		if (!h->is_gone) return true;
	return false;
}

static void hand(struct host *to, errand *task) {
	to->errand = task;
	__atomic_store_n(&to->has_baton, true, __ATOMIC_RELEASE);
	sys(futex, &to->has_baton, FUTEX_WAKE, 1);
}

static void await_baton(void) {
	while (!__atomic_exchange_n(&this_host->has_baton, false, __ATOMIC_ACQUIRE)) sys(futex, &this_host->has_baton, FUTEX_WAIT, false, 0);
	if (this_host->is_resident && is_restored) catch_up();
	if (this_host->errand) on_kernel_stack(this_host->errand);
}

static void leave_for(struct host *to, errand *task) {
	bool is_done = this_host != first_host && !this_host->is_resident && !this_space->process_count;
	this_host->is_gone = is_done;
	unload_context();
	hand(to, task);
	if (is_done) quit(0);
	await_baton();
}

void pass_baton(struct host *to) { leave_for(to, NULL); }

void send_errand(struct host *to, errand *task) {
	if (to == this_host) on_kernel_stack(task);
	leave_for(to, task);
	on_kernel_stack(proceed);
}

bool fork_host(struct host *host, struct space *s) {
	if (!share_pools(true)) return false;
	counters_unwatched();
	unload_context();
	if (this_host == first_host && !adopts) adopts = !sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	long pid = sys(clone, CLONE_FILES | SIGCHLD | (this_host == first_host ? 0 : CLONE_PARENT));
	if (failed(pid)) return false;
	if (pid) {
		host->real_pid = (int)pid;
		host->space = s, s->host = host;
		if (!host->is_resident) host->next = first_host->next, first_host->next = host;
		return true;
	}
	this_host = host;
	is_restored = false;
	sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
	forget_ticks();
	start_ticks();
	if (!trap_syscalls()) quit(1);
	await_baton();
	return true;
}

void end_host(struct host *h) {
	if (!h->is_gone) sys(kill, h->real_pid, SIGKILL);
	h->is_gone = true;
}

static void end_others(void) {
	for (struct host *h = first_host->next; h; h = h->next)
		if (h != this_host) end_host(h);
}

static NORETURN void stop_as_told(void) { stop_run(ending_stop, ending_detail); }

void gather_hosts(u32 stop, u32 detail) {
	if (this_host == first_host) return end_others();
	ending_stop = stop;
	ending_detail = detail;
	if (is_restored && stop != ABI_STOP_FAULT) send_errand(first_host, stop_as_told);
	this_host->is_gone = true;
	hand(first_host, stop_as_told);
	quit(0);
}

// The fuzzer knows the process that it started, so that one stays while another serves. They
// have one table of descriptors, so the fuzzer's pipes close only if it ends when that one does.
static NORETURN void park(void) {
	while (sys(wait4, server_pid, 0, 0) == -EINTR) {}
	quit(0);
}

void leave_hosts(void) {
	end_others();
	server_pid = this_host->real_pid;
	if (this_host != first_host) hand(first_host, park);
	if (!share_pools(false)) quit(1);
	adopts = false;
}
