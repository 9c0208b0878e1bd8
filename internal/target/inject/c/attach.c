// Connects a module to the fuzzer, if there is one.
#include "plant.h"
#include "runtime.h"
#include "thread.h"

void *spot_log;

// The ids of the fuzzer's segments; -1 where there is none.
struct segments { long map, shared; };

static void read_id(const char *setting, const char *name, long *id) {
	while (*name && *setting == *name) setting++, name++;
	if (*name || *setting++ != '=' || !*setting) return;
	long value = 0;
	for (; *setting >= '0' && *setting <= '9' && value <= INT32_MAX; setting++) value = value * 10 + *setting - '0';
	if (!*setting && value <= INT32_MAX) *id = value;
}

static void read_setting(const char *setting, struct segments *ids) {
	if (ids->map < 0) read_id(setting, ABI_AFL_MAP_ENV, &ids->map);
	read_id(setting, ABI_MAP_ENV, &ids->map);
	read_id(setting, ABI_SHARED_ENV, &ids->shared);
}

// A library asks the kernel for the environment, since only glibc passes it to DT_INIT.
static void read_environ(struct segments *ids) {
	char block[1024], setting[48];
	u64 length = 0;
	long fd = sys(open, "/proc/self/environ", O_RDONLY | O_CLOEXEC);
	if (failed(fd)) return;
	for (long got; (got = sys(read, fd, block, sizeof block)) > 0;) {
		for (long i = 0; i < got; i++) {
			if (length < sizeof setting) setting[length++] = block[i];
			if (block[i]) continue;
			setting[length - 1] = '\0';
			read_setting(setting, ids);
			length = 0;
		}
	}
	sys(close, fd);
}

static void say(const char *text, u64 size) { sys(write, 2, text, size); }

// Counters that do not fit stay private, so without a word their edges would just be missing.
static void warn_of_small_map(u32 needed) {
	static const char text[] = "spotfuzz: the AFL map is too small, so edges will be lost; set AFL_MAP_SIZE=";
	char digits[16], *first = digits + sizeof digits;
	for (*--first = '\n'; needed; needed /= 10) *--first = '0' + needed % 10;
	say(text, sizeof text - 1);
	say(first, digits + sizeof digits - first);
}

static void take_log(long log) {
	if (spot_module.build == ABI_FAST) return;
	spot_log = (void *)log;
	if (spot_module.build == ABI_TIMED) timed_attach();
}

// On the simulated kernel, the agent does all of the attaching.
static bool attach_to_agent(const long *stack) {
	long log = sys(prctl, ABI_ATTACH_OPTION, &spot_module, stack);
	if (!failed(log)) take_log(log);
	return !failed(log);
}

// attach_map returns the size of the segment, or 0 if it is of no use.
static u64 attach_map(const struct segments *ids) {
	const struct abi_module *m = &spot_module;
	// AFL's map is no place for a log.
	if (ids->map < 0 || (m->build != ABI_FAST && ids->shared < 0)) return 0;
	u64 size = page_up(segment_size(ids->map));
	long base = sys(shmat, ids->map, 0, 0);
	if (failed(base)) return 0;
	take_log(base);
	if (m->build != ABI_FAST) return size;
	if (size < m->map_size && m->flags & ABI_MODULE_MAIN) warn_of_small_map(m->map_size);
	if (window_size(m, size)) map_window(m, base);
	sys(munmap, base, size);
	return size;
}

static void plant_points(struct abi_setup *setup) {
	plant(&setup->entry, &spot_module);
	plant(&setup->exit, &spot_module);
}

void attach_library(void) {
	if (attach_to_agent(NULL)) return;
	struct segments ids = {-1, -1};
	read_environ(&ids);
	if (!attach_map(&ids) || ids.shared < 0) return;
	struct abi_shared *shared = (void *)sys(shmat, ids.shared, 0, 0);
	if (failed((long)shared)) return;
	plant_points(&shared->setup);
	sys(munmap, shared, segment_size(ids.shared));
}

// run_agent loads the executor's own server for runs on the real kernel. It stays out of the file so
// that each module carries only what it needs to run alone or under AFL.
static bool run_agent(struct abi_shared *shared) {
	struct abi_setup *setup = &shared->setup;
	u8 *agent = (u8 *)sys(mmap, ABI_AGENT_BASE, setup->agent_size, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1);
	if (failed((long)agent)) return false;
	copy(agent, shared->agent, setup->agent_text);
	if (sys(mprotect, agent, setup->agent_text, PROT_READ | PROT_EXEC)) return false;
	plant_points(setup);
	((void (*)(void))(agent + setup->agent_entry))();
	return true;
}

void attach_program(long *stack) {
	if (attach_to_agent(stack)) return;
	char **argv = (char **)stack + 1, **envp = argv + stack[0] + 1;
	struct segments ids = {-1, -1};
	for (char **setting = envp; *setting; setting++) read_setting(*setting, &ids);
	int commands = ids.shared < 0 ? ABI_AFL_COMMAND_FD : ABI_COMMAND_FD;
	if (!attach_map(&ids)) return;
	bool serves = !failed(sys(fcntl, commands, F_GETFD));
	struct abi_shared *shared = (void *)sys(shmat, ids.shared, ABI_SHARED_BASE, 0);
	if (!failed((long)shared)) {
		// With no agent, the program needs these addresses.
		if (!shared->setup.agent_size || (!serves && !shared->setup.alone)) sys(shmdt, shared);
		else if (!(serves && has_threads()) && run_agent(shared)) return;
	}
	if (serves) afl_serve(argv, envp, commands);
}
