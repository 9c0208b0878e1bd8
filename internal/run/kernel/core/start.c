// The agent as a program of its own. It sets the simulated kernel up, and executes the fuzzed program on it.
#include "../image/image.h"
#include "../net/net.h"
#include "../snapshot/snapshot.h"

struct abi_setup setup;
bool is_go_program, is_simulated;

// Only the soft limit is set, since the snapshot worker needs room of its own.
static void limit_memory(u64 bytes) {
	struct rlimit limit;
	if (sys(getrlimit, RLIMIT_AS, &limit)) return;
	limit.rlim_cur = min(bytes, limit.rlim_max);
	sys(setrlimit, RLIMIT_AS, &limit);
}

void take_setup(void) {
	setup = shared->setup;
	u64 size = segment_size(setup.segments[1]);
	if (setup.memory_limit) limit_memory(setup.memory_limit + setup.agent_size + size);
	sys(mprotect, shared->input_path, size - offsetof(struct abi_shared, input_path), PROT_READ);
}

static bool attach_shared(char **envp) {
	while (*envp && !starts_with(*envp, ABI_SHARED_ENV)) envp++;
	return *envp && !failed(sys(shmat, parse_number(*envp + sizeof ABI_SHARED_ENV), shared, 0));
}

static bool start_kernel(void) {
	if (!context_start() || !pools_start() || !trap_syscalls()) return false;
	allow_more(segment_size(setup.segments[0]));
	if (failed(sys(shmat, setup.segments[0], COUNTERS_BASE, 0))) return false;
	counters = setup.windows ? (u8 *)COUNTERS_BASE : NULL;
	take_input(0);
	is_simulated = true;
	clock_start();
	processes_start();
	signals_start();
	catch_signals();
	if (!files_start()) quit(1);
	sys(close, ABI_AGENT_FD);
	inherit_fds();
	hand_over();
	return true;
}

// stack is as the real kernel made it: argc, the arguments, the environment and the auxiliary vector.
NORETURN void agent_start(u64 *stack) {
	char **argv = (char **)stack + 1, **envp = argv + stack[0] + 1, **end = envp;
	while (*end) end++;
	if (!attach_shared(envp)) quit(1);
	take_setup();
	auxiliary_start((u64 *)end + 1);
	if (start_kernel()) execute_first(argv, envp);
	reply(ABI_REAL_HELLO, ABI_NO_CALL);
	quit(0);
}
