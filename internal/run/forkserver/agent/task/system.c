// What a process asks of the system as a whole, and its own settings. Answers
// are taken once, at start-up, so that every run gets the same.
#include <linux/membarrier.h>
#include <linux/ptrace.h>
#include <linux/sysinfo.h>
#include <linux/utsname.h>

#include "../io/io.h"
#include "../mem/mem.h"

enum { MAX_CPUS = 1024 };

static struct new_utsname names;
static struct sysinfo system_info;
static u8 affinity[MAX_CPUS / 8];
static long affinity_size;
static u32 first_cpu;

static STATE bool is_undumpable, has_no_new_privileges, is_traced;
static STATE int nice;

void system_start(struct process *first) {
	sys(uname, &names);
	sys(sysinfo, &system_info);
	affinity_size = sys(sched_getaffinity, 0, sizeof affinity, affinity);
	while (first_cpu < MAX_CPUS - 1 && !(affinity[first_cpu / 8] >> first_cpu % 8 & 1)) first_cpu++;
	for (int i = 0; i < RLIM_NLIMITS; i++) sys(getrlimit, i, &first->limits[i]);
	// The agent keeps real descriptors open for the files that it remembers.
	struct rlimit files = {first->limits[RLIMIT_NOFILE].rlim_max, first->limits[RLIMIT_NOFILE].rlim_max};
	sys(setrlimit, RLIMIT_NOFILE, &files);
}

long sys_uname(struct new_utsname *out) {
	*out = names;
	return 0;
}

long sys_sysinfo(struct sysinfo *out) {
	*out = system_info;
	return 0;
}

long sys_sched_getaffinity(int, u32 size, u8 *out) {
	if (failed(affinity_size) || size < affinity_size || size % sizeof(u64)) return -EINVAL;
	copy(out, affinity, affinity_size);
	return affinity_size;
}

long sys_getcpu(u32 *cpu, u32 *node) {
	if (cpu) *cpu = first_cpu;
	if (node) *node = 0;
	return 0;
}

long sys_sched_getparam(int, int *priority) {
	*priority = 0;
	return 0;
}

long sys_sched_get_priority_max(void) { return perform_call(); }
long sys_sched_get_priority_min(void) { return perform_call(); }

// The kernel returns 20 less the nice value, so that it is never negative.
long sys_getpriority(void) { return 20 - nice; }

long sys_setpriority(int, int, int value) {
	value = value < -20 ? -20 : value > 19 ? 19 : value;
	if (value < nice && effective_user()) return -EACCES;
	nice = value;
	return 0;
}

// With one thread running at a time, every barrier has already taken effect.
long sys_membarrier(int command) {
	enum { OFFERED = MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED };
	if (command == MEMBARRIER_CMD_QUERY) return OFFERED;
	return command & ~OFFERED ? -EINVAL : 0;
}

// Some programs ask to be traced, to find out whether a debugger already does.
long sys_ptrace(long request) {
	if (request != PTRACE_TRACEME || is_traced) return -EPERM;
	is_traced = true;
	return 0;
}

long sys_personality(u32 persona) { return persona == UINT32_MAX ? perform_call() : 0; }

long sys_umask(u32 mask) {
	u32 previous = self->umask;
	self->umask = mask & 0777;
	return previous;
}

long sys_prlimit64(int pid, u32 which, const struct rlimit *new, struct rlimit *old) {
	struct process *p = pid ? find_process(pid) : self;
	if (!p) return -ESRCH;
	if (which >= RLIM_NLIMITS) return -EINVAL;
	struct rlimit previous = p->limits[which];
	if (new) {
		struct rlimit limit = *new;
		enum { MOST_FILES = 1 << 20 }; // the default of fs.nr_open
		if (limit.rlim_cur > limit.rlim_max) return -EINVAL;
		if (limit.rlim_max > previous.rlim_max && (effective_user() || (which == RLIMIT_NOFILE && limit.rlim_max > MOST_FILES))) return -EPERM;
		// The real kernel grows the stack.
		if (which == RLIMIT_STACK && !is_space_saved) sys(setrlimit, which, &limit);
		p->limits[which] = limit;
	}
	if (old) *old = previous;
	return 0;
}

long sys_getrlimit(u32 which, struct rlimit *out) { return out ? sys_prlimit64(0, which, NULL, out) : -EFAULT; }
long sys_setrlimit(u32 which, const struct rlimit *new) { return new ? sys_prlimit64(0, which, new, NULL) : -EFAULT; }

static long set_flag(bool *flag, bool value) {
	*flag = value;
	return 0;
}

static long set_thread_name(const char *name) {
	zero(current->name, sizeof current->name);
	for (u32 i = 0; i < sizeof current->name - 1 && name[i]; i++) current->name[i] = name[i];
	return 0;
}

// Seccomp filters and the like would bind the agent too, so they are refused as by a kernel without them.
long sys_prctl(int option, u64 value) {
	switch (option) {
	case ABI_ATTACH_OPTION:
		return attach_module((const struct abi_module *)value, (u64 *)current->regs.rdx);
	case PR_SET_NAME:
		return set_thread_name((const char *)value);
	case PR_GET_NAME:
		copy((void *)value, current->name, sizeof current->name);
		return 0;
	case PR_SET_PDEATHSIG:
		if (value >= SIGNALS) return -EINVAL;
		self->parent_death_signal = (int)value;
		return 0;
	case PR_GET_PDEATHSIG:
		*(int *)value = self->parent_death_signal;
		return 0;
	case PR_SET_DUMPABLE: return value > 1 ? -EINVAL : set_flag(&is_undumpable, !value);
	case PR_GET_DUMPABLE: return !is_undumpable;
	case PR_SET_KEEPCAPS: return value > 1 ? -EINVAL : set_flag(&self->credentials.keeps_capabilities, value);
	case PR_GET_KEEPCAPS: return self->credentials.keeps_capabilities;
	case PR_SET_NO_NEW_PRIVS: return value != 1 ? -EINVAL : set_flag(&has_no_new_privileges, true);
	case PR_GET_NO_NEW_PRIVS: return has_no_new_privileges;
	case PR_CAPBSET_READ: case PR_GET_TIMERSLACK: case PR_GET_THP_DISABLE: case PR_GET_SECUREBITS:
		return perform_call();
	case PR_CAPBSET_DROP: case PR_CAP_AMBIENT: case PR_SET_SECUREBITS: case PR_SET_TIMERSLACK: case PR_SET_THP_DISABLE:
	case PR_SET_CHILD_SUBREAPER: case PR_SET_PTRACER: case PR_GET_SECCOMP: case PR_SET_VMA:
		return 0;
	default:
		return -EINVAL;
	}
}
