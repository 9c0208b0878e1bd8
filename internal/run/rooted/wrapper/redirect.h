// Changes the system calls of a QEMU, as redirect.go and limit.go do.
#pragma once
#include <linux/auxvec.h>

#include "resolve.h"

enum { RED_ZONE = 128, MAX_WORDS = 1 << 16, SCRIPT_LINE = 256 };

static char **qemu;
static u64 qemu_count, data_limit;

// The stack below this is ours, in the call that is being changed.
static u64 free_stack;

// The registers of each task whose present call was changed.
static struct saved { int task; struct user_regs_struct regs; } saved[MAX_TASKS];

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

// A call of this machine's loader is finding QEMU's own libraries.
static bool is_in_loader(void) {
	enum { LARGEST_LOADER = 256 << 10 };
	return regs.rip - auxiliary(AT_BASE) < LARGEST_LOADER;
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

// This is as in limit.go.
static u64 size_asked(void) {
	bool writes = regs.rdx & PROT_WRITE;
	if (regs.orig_rax == __NR_mmap) return writes && regs.r10 & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? regs.rsi : 0;
	if (regs.orig_rax == __NR_mprotect) return writes && regs.rsi > PAGE ? regs.rsi : 0;
	return regs.orig_rax == __NR_mremap ? regs.rdx - min(regs.rdx, regs.rsi) : 0;
}

static u64 data_size(void) {
	enum { DATA_FIELD = 6 };
	char sizes[128] = "";
	const char *next = sizes;
	u64 pages = 0;
	read_proc("statm", sizes, sizeof sizes - 1);
	for (int field = 0; field < DATA_FIELD; field++) next = take_number(next, field ? " " : "", 10, &pages);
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

static struct saved *find_saved(int owner) {
	for (u64 i = 0; i < MAX_TASKS; i++)
		if (saved[i].task == owner) return &saved[i];
	return NULL;
}

static void forget_call(void) {
	struct saved *s = find_saved(task);
	if (s) s->task = 0;
}

// redirect is for both ends of each system call.
static void redirect(void) {
	struct saved *s = find_saved(task);
	if (s) {
		s->task = 0;
		s->regs.rax = regs.rax;
		if (!is_exec(s->regs.orig_rax) || regs.rax) sys(ptrace, PTRACE_SETREGS, task, 0, &s->regs);
		return;
	}
	if (!is_entering() || !(s = find_saved(0))) return;
	copy(&s->regs, &regs, sizeof regs);
	free_stack = regs.rsp - RED_ZONE;
	in_proc(view, "root");
#define PATH(number, path, folder, follows, flags, reverses) \
	if (regs.orig_rax == (number)) change(path, folder, (follows) != !!(*argument(flags) & (reverses)));
#include "calls.def"
	if ((free_stack == regs.rsp - RED_ZONE && !refuse_memory()) || is_in_loader()) return;
	s->task = task;
	store_registers();
}

// take_root reads ROOT MEGABYTES COUNT QEMU OPTION..., and returns the command that follows.
static char **take_root(char **words, char **end) {
	if (end - words < 5 || *words[0] != '/' || length(words[0]) >= PATH_SIZE) fail("usage: rooted /ROOT MEGABYTES COUNT /QEMU OPTION... /COMMAND...\n");
	root = same(words[0], "/") ? "" : words[0];
	take_number(words[1], "", 10, &data_limit);
	take_number(words[2], "", 10, &qemu_count);
	data_limit <<= 20, qemu = words + 3, qemu_count = min(qemu_count, end - qemu - 1);
	return qemu + qemu_count;
}
