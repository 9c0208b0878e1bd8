// The processors that a thread may run on. The real process stays where the fuzzer put it.
#include "task.h"

static long mask_size; // the real kernel's, in bytes

const struct cpus *affinity_start(void) {
	struct cpus *cpus = NEW(struct cpus);
	mask_size = sys(sched_getaffinity, 0, sizeof *cpus, cpus);
	return cpus;
}

// The real kernel knows which processors are on line, and in the cpuset.
static long keep_allowed(struct cpus *wanted) {
	struct cpus before;
	sys(sched_getaffinity, 0, sizeof before, &before);
	long error = sys(sched_setaffinity, 0, sizeof *wanted, wanted);
	sys(sched_getaffinity, 0, sizeof *wanted, wanted);
	sys(sched_setaffinity, 0, sizeof before, &before);
	return error;
}

long sys_sched_setaffinity(int id, u32 size, const void *given) {
	struct cpus wanted = {0};
	if (failed(mask_size)) need_real_kernel();
	copy(&wanted, given, min(size, mask_size));
	struct scheduling *s = scheduling_of(id);
	long error = may_schedule(id) ? keep_allowed(&wanted) : -EPERM;
	if (error) return error;
	struct cpus *cpus = NEW(struct cpus);
	*cpus = wanted;
	s->cpus = cpus;
	return 0;
}

long sys_sched_getaffinity(int id, u32 size, void *out) {
	if (failed(mask_size)) need_real_kernel();
	if (!size || size % sizeof(u64)) return -EINVAL;
	// The mask may be longer than the machine's processors need.
	if (size < mask_size && failed(sys(sched_getaffinity, 0, size, &(struct cpus){0}))) return -EINVAL;
	copy(out, scheduling_of(id)->cpus, min(size, mask_size));
	return (long)min(size, mask_size);
}

long sys_getcpu(u32 *cpu, u32 *node) {
	const u64 *words = current->scheduling.cpus->words;
	u32 word = 0;
	while (word < MAX_CPUS / 64 - 1 && !words[word]) word++;
	if (cpu) *cpu = words[word] ? 64 * word + __builtin_ctzl(words[word]) : 0;
	if (node) *node = 0;
	return 0;
}
