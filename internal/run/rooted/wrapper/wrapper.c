// rooted ROOT MEGABYTES COUNT QEMU OPTION... COMMAND...
//
// Becomes the command, and leaves behind a tracer that makes ROOT stand for "/"; see package rooted. The COUNT
// words from QEMU on are put before each guest program that is executed. Unless MEGABYTES is 0, a guest
// may map only so much for writing. Where ptrace is forbidden, the command runs alone.
#include <linux/ptrace.h>
#include <linux/wait.h>
#include <sys/user.h>

#include "resolve.h"

enum { RED_ZONE = 128, MAX_TASKS = 4096, MAX_WORDS = 1 << 16, SCRIPT_LINE = 256 };

static char **qemu;
static u64 qemu_count, data_limit;

// The call that is being changed. The stack below free_stack is ours.
static long task;
static struct user_regs_struct regs;
static u64 free_stack;

// The registers of each task whose present call was changed.
static struct saved { long task; struct user_regs_struct regs; } saved[MAX_TASKS];

static unsigned long long *argument(int n) {
	unsigned long long *all[] = {&regs.rdi, &regs.rsi, &regs.rdx, &regs.r10, &regs.r8};
	return all[n];
}

static void fetch(void *to, u64 from, u64 size) {
	u64 local[] = {(u64)to, size}, remote[] = {from, size};
	zero(to, size);
	sys(process_vm_readv, task, local, 1, remote, 1, 0);
}

static u64 push(const void *data, u64 size) {
	free_stack = (free_stack - size) & -8ul;
	for (u64 at = 0; at < size; at += 8) {
		u64 word = 0;
		copy(&word, (const char *)data + at, min(8, size - at));
		sys(ptrace, PTRACE_POKEDATA, task, free_stack + at, word);
	}
	return free_stack;
}

static u64 push_text(const char *text) { return push(text, length(text) + 1); }

static char *put_number(char *to, u64 number) {
	if (number > 9) to = put_number(to, number / 10);
	char digit[] = {(char)('0' + number % 10), 0};
	return put(to, digit);
}

static char *in_proc(char *to, const char *name) { return put(put(put_number(put(to, "/proc/"), task), "/"), name); }

static void read_file(const char *path, void *to, u64 size) {
	long fd = sys(open, path, O_RDONLY);
	sys(read, fd, to, size);
	sys(close, fd);
}

// A call of this machine's loader is finding QEMU's own libraries.
static bool is_in_loader(void) {
	enum { AT_BASE = 7, LARGEST_LOADER = 256 << 10 };
	char path[64];
	u64 list[128] = {0};
	in_proc(path, "auxv");
	read_file(path, list, sizeof list);
	for (u64 i = 0; i < COUNT(list); i += 2)
		if (list[i] == AT_BASE) return regs.rip - list[i + 1] < LARGEST_LOADER;
	return false;
}

// The start of an executable file, or zeros.
static void read_head(char *head, const char *real) {
	char path[ROOM];
	struct stat st = {0};
	if (starts(real, "/proc/self/")) in_proc(path, real + length("/proc/self/"));
	else put(put(path, view), real);
	zero(head, SCRIPT_LINE);
	if (!sys(stat, path, &st) && (st.st_mode & TYPE) == REGULAR && st.st_mode & 0111) read_file(path, head, SCRIPT_LINE - 1);
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Returns a script's interpreter, and sets option to what follows that.
static char *split_script(char *line, char **option) {
	char *end = line, *name = line + 2;
	while (*end && *end != '\n') end++;
	while (is_blank(end[-1])) end--;
	*end = 0;
	while (is_blank(*name)) name++;
	for (end = name; *end && !is_blank(*end);) end++;
	while (is_blank(*end)) *end++ = 0;
	*option = end;
	return name;
}

// Puts QEMU before a guest's program, or before the guest's interpreter of a script.
static bool execute(const char *folder, const char *path, const char *real, int path_argument) {
	enum { MACHINE_AT = 18, X86_64 = 62 };
	static u64 words[MAX_WORDS];
	char line[SCRIPT_LINE], head[SCRIPT_LINE], interpreter[ROOM], *name = NULL, *option = "";
	read_head(line, real);
	if (starts(line, "#!")) {
		name = split_script(line, &option);
		resolve(interpreter, folder, name, true);
		real = interpreter;
	}
	read_head(head, real);
	if (!starts(head, "\177ELF") || head[MACHINE_AT] == X86_64) return false;
	u64 given = *argument(path_argument + 1), first, count = 0;
	fetch(&first, given, sizeof first);
	for (u64 i = 0; i < qemu_count; i++) words[count++] = push_text(qemu[i]);
	words[count++] = push_text("-0");
	words[count++] = name || !first ? push_text(name ?: "") : first;
	words[count++] = push_text(real);
	if (*option) words[count++] = push_text(option);
	if (name) words[count++] = push_text(path);
	for (u64 word = first; word && count < MAX_WORDS - 1; count += word != 0) {
		fetch(&word, given += 8, sizeof word);
		words[count] = word;
	}
	words[count++] = 0;
	*argument(path_argument) = words[0];
	*argument(path_argument + 1) = push(words, count * sizeof *words);
	return true;
}

static bool is_exec(u64 number) { return number == __NR_execve || number == __NR_execveat; }

static void change(int path_argument, int folder_argument, bool follow) {
	char path[PATH_SIZE], folder[PATH_SIZE] = "", real[ROOM], link[64];
	fetch(path, *argument(path_argument), PATH_SIZE);
	if (folder_argument < 0 || (int)*argument(folder_argument) == AT_FDCWD) in_proc(link, "cwd");
	else put_number(in_proc(link, "fd/"), (u32)*argument(folder_argument));
	sys(readlink, link, folder, PATH_SIZE - 1);
	path[PATH_SIZE - 1] = 0;
	if (!*path || (*path != '/' && *folder != '/')) return; // the kernel will say what is wrong
	resolve(real, folder, path, follow);
	if (is_exec(regs.orig_rax) && execute(folder, path, real, path_argument)) return;
	bool is_plain = *path != '/' && starts(real, folder) && real[length(folder)] == '/' && same(real + length(folder) + 1, path);
	if (*root && !is_plain && !same(real, path)) *argument(path_argument) = push_text(real);
}

static u64 take_number(const char **text) {
	u64 number = 0;
	for (char digit; (digit = *(*text)++) >= '0';) number = 10 * number + digit - '0';
	return number;
}

// This is as in limit.go.
static u64 size_asked(void) {
	bool writes = regs.rdx & PROT_WRITE;
	if (regs.orig_rax == __NR_mmap) return writes && regs.r10 & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? regs.rsi : 0;
	if (regs.orig_rax == __NR_mprotect) return writes && regs.rsi > PAGE ? regs.rsi : 0;
	return regs.orig_rax == __NR_mremap ? regs.rdx - min(regs.rdx, regs.rsi) : 0;
}

static u64 data_size(void) {
	enum { DATA_FIELD = 6 };
	char path[64], sizes[128] = "";
	const char *next = sizes;
	u64 pages = 0;
	in_proc(path, "statm");
	read_file(path, sizes, sizeof sizes - DATA_FIELD);
	for (int field = 0; field < DATA_FIELD; field++) pages = take_number(&next);
	return pages * PAGE;
}

// QEMU may start on the simulated kernel. All that is mapped by the time that it leaves that is not the guest's.
static bool refuse_memory(void) {
	enum { USUAL_OWN_DATA = 144 << 20 };
	static u64 own_data;
	if (!data_limit) return false;
	if (regs.orig_rax == __NR_prctl && regs.rdi == PR_SET_SYSCALL_USER_DISPATCH) own_data = data_size();
	bool is_agent = regs.rip >> 30 == ABI_AGENT_BASE >> 30;
	if (is_agent || !size_asked() || data_size() + size_asked() <= (own_data ?: USUAL_OWN_DATA) + data_limit) return false;
	regs.orig_rax = __NR_mmap, regs.rdi = 0, regs.rsi = 1ul << 62, regs.r10 = MAP_PRIVATE | MAP_ANONYMOUS, regs.r9 = 0;
	return true;
}

static struct saved *find_saved(long owner) {
	for (u64 i = 0; i < MAX_TASKS; i++)
		if (saved[i].task == owner) return &saved[i];
	return NULL;
}

static void on_call(void) {
	sys(ptrace, PTRACE_GETREGS, task, 0, &regs);
	struct saved *s = find_saved(task);
	if (s) {
		s->task = 0;
		s->regs.rax = regs.rax;
		if (!is_exec(s->regs.orig_rax) || regs.rax) sys(ptrace, PTRACE_SETREGS, task, 0, &s->regs);
		return;
	}
	if ((long)regs.rax != -ENOSYS || !(s = find_saved(0))) return;
	copy(&s->regs, &regs, sizeof regs);
	free_stack = regs.rsp - RED_ZONE;
	in_proc(view, "root");
#define PATH(number, path, folder, follows, flags, reverses) \
	if (regs.orig_rax == (number)) change(path, folder, (follows) != !!(*argument(flags) & (reverses)));
#include "calls.def"
	if ((free_stack == regs.rsp - RED_ZONE && !refuse_memory()) || is_in_loader()) return;
	s->task = task;
	sys(ptrace, PTRACE_SETREGS, task, 0, &regs);
}

static NORETURN void trace(long first, int ready) {
	u64 all_signals = ~0ul; // Ctrl-C is for the program, or for its debugger
	sys(rt_sigprocmask, SIG_SETMASK, &all_signals, NULL, sizeof all_signals);
	sys(ptrace, PTRACE_SEIZE, first, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL);
	sys(ptrace, PTRACE_INTERRUPT, first);
	for (int fd = 0; fd <= ready || fd <= 2; fd++) sys(close, fd);
	for (int status = 0; (task = sys(wait4, -1, &status, __WALL, NULL)) > 0;) {
		int signal = status >> 8 & 0xff, event = status >> 16;
		struct saved *s = find_saved(task);
		if ((status & 0xff) != 0x7f) { // it has ended
			if (s) s->task = 0;
		} else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
			sys(ptrace, PTRACE_LISTEN, task);
		} else {
			if (signal == (SIGTRAP | 0x80)) on_call();
			sys(ptrace, PTRACE_SYSCALL, task, 0, event || signal & 0x80 ? 0 : signal);
		}
	}
	quit(0);
}

static NORETURN void fail(const char *text) {
	sys(write, 2, text, length(text));
	quit(2);
}

__attribute__((used)) static NORETURN void start(long *stack) {
	char **words = (char **)stack + 1, nothing;
	if (*stack < 6 || *words[1] != '/' || length(words[1]) >= PATH_SIZE) fail("usage: rooted /ROOT MEGABYTES COUNT /QEMU OPTION... /COMMAND...\n");
	root = same(words[1], "/") ? "" : words[1];
	data_limit = take_number(&(const char *){words[2]}) << 20;
	qemu_count = take_number(&(const char *){words[3]});
	qemu_count = min(qemu_count, *stack - 5);
	qemu = words + 4;
	// The tracer is no child of the program's, which may wait for all that it has.
	int ready[2] = {0};
	long self = sys(getpid);
	sys(pipe, ready);
	sys(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!sys(fork)) {
		if (!sys(fork)) trace(self, ready[1]);
		quit(0);
	}
	sys(close, ready[1]);
	sys(read, ready[0], &nothing, 1);
	sys(close, ready[0]);
	sys(prctl, PR_SET_PTRACER, 0);
	sys(wait4, -1, NULL, 0, NULL);
	sys(execve, qemu[qemu_count], qemu + qemu_count, words + *stack + 1);
	fail("rooted: the command cannot be executed\n");
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall start");
