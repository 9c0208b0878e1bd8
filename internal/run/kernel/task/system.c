// What a process asks of the system as a whole. Answers are taken once, at start-up, so that every run gets the same.
#include <linux/membarrier.h>
#include <linux/sysinfo.h>
#include <linux/time.h>
#include <linux/timex.h>
#include <linux/utsname.h>

#include "task.h"

static struct new_utsname names;
static struct sysinfo system_info;

void system_start(struct process *first) {
	sys(uname, &names);
	sys(sysinfo, &system_info);
	limits_start(first);
	settings_start(&first->settings);
	scheduling_start(&current->scheduling);
}

long sys_uname(struct new_utsname *out) {
	*out = names;
	return 0;
}

long sys_sysinfo(struct sysinfo *out) {
	*out = system_info;
	out->uptime = (long)((read_clock(CLOCK_BOOTTIME) + SECOND - 1) / SECOND);
	return 0;
}

// With one thread running at a time, every barrier has already taken effect. The command that registers for one is its next bit.
long sys_membarrier(u32 command, u32 flags) {
	enum {
		PRIVATE = MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
		OFFERED = MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED | MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | PRIVATE | PRIVATE << 1,
	};
	if (flags || command & ~OFFERED || command & (command - 1)) return -EINVAL;
	if (command == MEMBARRIER_CMD_QUERY) return OFFERED;
	if (command & PRIVATE && !(self->settings.barriers & command << 1)) return -EPERM;
	self->settings.barriers |= command;
	return 0;
}

// No run may set a clock, but one that tries with a bad time is told so.
long sys_clock_settime(int clock, const struct __kernel_timespec *time) {
	if (clock != CLOCK_REALTIME) return clock < 0 && is_clock(clock) ? -EPERM : -EINVAL;
	return nanos_of(time) == NEVER ? -EINVAL : -EPERM;
}

long sys_settimeofday(const struct __kernel_old_timeval *time, const struct timezone *zone) {
	if (zone) FETCH(zone);
	return time && nanos_of_timeval(time) == NEVER ? -EINVAL : -EPERM;
}

// The clock is as one that nothing adjusts.
long sys_clock_adjtime(int clock, struct __kernel_timex *state) {
	enum { ONE_SHOT = 0x8000, MOST_ERROR = 16000000, TOLERANCE = 500 << 16, TICK = 10000 };
	u32 modes = FETCH(state).modes;
	if (clock != CLOCK_REALTIME) return is_clock(clock) ? -EOPNOTSUPP : -EINVAL;
	if (modes & ONE_SHOT && !(modes & ADJ_OFFSET)) return -EINVAL;
	if (modes && modes != ADJ_OFFSET_SS_READ) return -EPERM;
	struct __kernel_old_timeval time = timeval_of(read_clock(CLOCK_REALTIME));
	*state = (struct __kernel_timex){
		.modes = modes, .maxerror = MOST_ERROR, .esterror = MOST_ERROR, .status = STA_UNSYNC, .constant = 2, .precision = 1,
		.tolerance = TOLERANCE, .time = {time.tv_sec, time.tv_usec}, .tick = TICK,
	};
	return TIME_ERROR;
}

long sys_adjtimex(struct __kernel_timex *state) { return sys_clock_adjtime(CLOCK_REALTIME, state); }
