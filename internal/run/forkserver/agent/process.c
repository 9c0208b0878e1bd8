// The rest of a process's state: signals, limits and timers.
#include <linux/futex.h>
#include <linux/resource.h>
#include <linux/sysinfo.h>
#include <linux/time.h>
#include <linux/utsname.h>

#include "worker.h"

enum { SS_DISABLE = 2 };

// The kernel never sees the program's signal state, since faults must come to us.
static struct state {
	u64 blocked, pending;
	stack_t signal_stack;
	struct action actions[SIGNALS];
	struct rlimit limits[RLIM_NLIMITS];
} state, start_state;
static bool state_changed, timers_set, umask_set;

static long pid, start_umask;
static struct sysinfo system_info;

void process_save(void) {
	sys(rt_sigprocmask, SIG_BLOCK, 0, &state.blocked, sizeof(u64));
	sys(sigaltstack, 0, &state.signal_stack);
	for (int sig = 1; sig < SIGNALS; sig++) program_sigaction(sig, NULL, &state.actions[sig], sizeof(u64));
	for (int i = 0; i < RLIM_NLIMITS; i++) sys(getrlimit, i, &state.limits[i]);
	copy(&start_state, &state, sizeof state);
	pid = sys(getpid);
	start_umask = sys(umask, 0);
	sys(umask, start_umask);
	sys(sysinfo, &system_info);
}

void process_restore(void) {
	if (state_changed) copy(&state, &start_state, sizeof state);
	for (int timer = ITIMER_REAL; timers_set && timer <= ITIMER_PROF; timer++) sys(setitimer, timer, &(struct itimerval){0});
	if (umask_set) sys(umask, start_umask);
	state_changed = timers_set = umask_set = false;
}

u64 descriptor_limit(void) { return state.limits[RLIMIT_NOFILE].rlim_cur; }

void program_fault(int sig) {
	if (is_function(state.actions[sig].handler) && !(state.blocked & signal_bit(sig))) give_up(ABI_STOP_HANDLER, sig);
	end_run(sig);
}

static void deliver_pending(void) {
	u64 harmless = signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);
	u64 stopping = signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU);
	for (u64 due; (due = state.pending & ~state.blocked);) {
		int sig = __builtin_ctzl(due) + 1;
		signal_handler *handler = state.actions[sig].handler;
		state.pending &= ~signal_bit(sig);
		if (is_function(handler) || stopping & signal_bit(sig)) give_up(ABI_STOP_HANDLER, sig);
		if (!handler && !(harmless & signal_bit(sig))) end_run(sig);
	}
}

static long send_signal(const struct call *c, int to, u32 sig) {
	if (present_id(to) != pid || sig >= SIGNALS) unsupported(c);
	state_changed = true;
	if (sig) state.pending |= signal_bit(sig);
	deliver_pending();
	return 0;
}

static long set_action(u32 sig, const struct action *new, struct action *old) {
	if (!sig || sig >= SIGNALS || (new && (sig == SIGKILL || sig == SIGSTOP))) return -EINVAL;
	struct action previous = state.actions[sig];
	if (new) {
		state_changed = true;
		state.actions[sig] = *new;
		if (new->handler == (void *)SIG_IGN) state.pending &= ~signal_bit(sig);
	}
	if (old) *old = previous;
	return 0;
}

static long set_blocked(u32 how, const u64 *new, u64 *old) {
	u64 previous = state.blocked;
	if (new) {
		if (how > SIG_SETMASK) return -EINVAL;
		state_changed = true;
		state.blocked = how == SIG_BLOCK ? previous | *new : how == SIG_UNBLOCK ? previous & ~*new : *new;
		state.blocked &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
	}
	if (old) *old = previous;
	deliver_pending();
	return 0;
}

static long set_signal_stack(const stack_t *new, stack_t *old) {
	stack_t previous = state.signal_stack;
	if (new) {
		if (!(new->ss_flags & SS_DISABLE) && new->ss_size < MINSIGSTKSZ) return -ENOMEM;
		state_changed = true;
		state.signal_stack = new->ss_flags & SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : *new;
	}
	if (old) *old = previous;
	return 0;
}

// Only the limits that we can apply ourselves may be changed.
static long set_limit(const struct call *c, u32 which, const struct rlimit *new, struct rlimit *old) {
	if (which >= RLIM_NLIMITS) return -EINVAL;
	struct rlimit previous = state.limits[which];
	if (new) {
		if ((which != RLIMIT_CORE && which != RLIMIT_NOFILE) || new->rlim_max > previous.rlim_max || new->rlim_cur > new->rlim_max) unsupported(c);
		state_changed = true;
		state.limits[which] = *new;
	}
	if (old) *old = previous;
	return 0;
}

// answer makes a call that only writes size bytes to one of its arguments.
static long answer(const struct call *c, int argument, u64 size) {
	writable(c->arg[argument], size);
	return perform(c);
}

long process_call(const struct call *c) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_exit_group: case __NR_exit: end_run((arg[0] & 0xff) << 8);
	case __NR_getpid: case __NR_gettid: return pid;
	case __NR_sysinfo: // qsort asks how much memory there is
		copy((void *)arg[0], &system_info, sizeof system_info);
		return 0;

	case __NR_rt_sigaction: return set_action(arg[0], (void *)arg[1], (void *)arg[2]);
	case __NR_rt_sigprocmask: return set_blocked(arg[0], (u64 *)arg[1], (u64 *)arg[2]);
	case __NR_sigaltstack: return set_signal_stack((void *)arg[0], (void *)arg[1]);
	case __NR_kill: case __NR_tkill: return send_signal(c, arg[0], arg[1]);
	case __NR_tgkill: return send_signal(c, arg[1], arg[2]);
	case __NR_rt_sigpending:
		*(u64 *)arg[0] = state.pending;
		return 0;

	case __NR_getrlimit: return set_limit(c, arg[0], NULL, (void *)arg[1]);
	case __NR_setrlimit: return set_limit(c, arg[0], (void *)arg[1], NULL);
	case __NR_prlimit64:
		if ((int)arg[0]) break;
		return set_limit(c, arg[1], (void *)arg[2], (void *)arg[3]);
	case __NR_umask:
		umask_set = true;
		return perform(c);
	case __NR_alarm: case __NR_setitimer:
		timers_set = true;
		return answer(c, 2, c->nr == __NR_alarm ? 0 : sizeof(struct itimerval));
	case __NR_futex: // there is no other thread to wake
		if ((arg[1] & FUTEX_CMD_MASK) != FUTEX_WAKE) break;
		return 0;
	case __NR_shmctl: // by a rewritten plug-in
		if (arg[0] != setup.segments[0] && arg[0] != setup.segments[1]) break;
		return answer(c, 2, 112);

	case __NR_prctl:
		if (arg[0] != PR_CAPBSET_READ) break;
		return perform(c);
	case __NR_getppid: case __NR_getpgrp: case __NR_sched_yield: case __NR_pause: return perform(c);
	case __NR_getrandom: return answer(c, 0, arg[1]);
	case __NR_uname: return answer(c, 0, sizeof(struct new_utsname));
	case __NR_time: return answer(c, 0, sizeof(long));
	case __NR_times: return answer(c, 0, 4 * sizeof(long));
	case __NR_getrusage: return answer(c, 1, sizeof(struct rusage));
	case __NR_getitimer: return answer(c, 1, sizeof(struct itimerval));
	case __NR_sched_getaffinity: return answer(c, 2, (u32)arg[1]);
	case __NR_statfs: return answer(c, 1, 120);
	case __NR_clock_gettime: case __NR_clock_getres: case __NR_nanosleep: return answer(c, 1, sizeof(struct timespec));
	case __NR_clock_nanosleep: return answer(c, 3, sizeof(struct timespec));
	case __NR_gettimeofday:
		writable(arg[1], sizeof(struct timezone));
		return answer(c, 0, sizeof(struct timeval));
	}
	return user_call(c);
}
