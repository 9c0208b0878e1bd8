// Programs whose crash a fuzzer can miss, or invent. Each does something ordinary,
// and crashes if and only if its input starts with "bad!". If a step fails, it exits with 1.
//
//	cases            lists them, each with the executors that cannot see its crash
//	cases NAME FILE
#define _GNU_SOURCE
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct program {
	const char *name, *blind;
	void (*run)(void);
};
#define CASE(name, blind) \
	static void name(void); \
	__attribute__((used, section("cases"), aligned(8))) static const struct program entry_##name = {#name, blind, name}; \
	static void name(void)

enum { PAGE = 4096, RW = PROT_READ | PROT_WRITE };

static const char *path;
static char input[16];
static volatile int steps;

static void must(long ok) {
	if (!ok) _exit(1);
}

static void load_from(const char *file) {
	int fd = open(file, O_RDONLY);
	must(read(fd, input, sizeof input) >= 0), close(fd);
}

static void load(void) { load_from(path); }

static int is_bad(const volatile char *text) { return text[0] == 'b' && ++steps && text[1] == 'a' && ++steps && text[2] == 'd' && ++steps && text[3] == '!'; }

static void *parse(void *text) {
	if (is_bad(text)) *(volatile int *)16 = 0;
	return NULL;
}

static char *joined(const char *a, const char *b) {
	char *text;
	must(asprintf(&text, "%s%s", a, b) > 0);
	return text;
}

static int create(const char *file) { return open(file, O_RDWR | O_CREAT | O_EXCL, 0600); }

static void in_thread(void *(*work)(void *)) {
	pthread_t thread;
	must(!pthread_create(&thread, NULL, work, input)), pthread_join(thread, NULL);
}

static long millis(clockid_t clock) {
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

// Other processes

CASE(in_child, "") { load(), fork() ? wait(NULL) : (parse(input), _exit(0), 0); }
CASE(in_grandchild, "") { load(), fork() || fork() ? wait(NULL) : (parse(input), 0); }
CASE(in_unwaited_child, "") { load(), fork() || parse(input); }
CASE(aborting_child, "") { load(), fork() ? wait(NULL) : is_bad(input) && (abort(), 0); }
CASE(in_daemon, "") { must(!daemon(0, 0)), load(), parse(input); }
CASE(in_late_daemon, "") { load(), must(!daemon(0, 0)), parse(input); }
CASE(under_supervisor, "") { fork() ? wait(NULL) : (load(), parse(input), 0); }

CASE(in_worker, "") {
	int jobs[2];
	must(!pipe(jobs));
	if (!fork()) read(jobs[0], input, sizeof input), parse(input), _exit(0);
	load(), write(jobs[1], input, sizeof input), wait(NULL);
}

CASE(helper_is_killed, "") {
	load();
	pid_t helper = fork();
	while (!helper) pause();
	kill(helper, SIGTERM), wait(NULL), parse(input);
}

CASE(in_executed_child, "") {
	load();
	if (!fork()) execl("/bin/sh", "sh", "-c", is_bad(input) ? "kill -SEGV $$" : ":", NULL);
	wait(NULL);
}

// Files

CASE(writes_beside, "") { load(), must(create(joined(path, ".out")) >= 0), parse(input); }
CASE(writes_here, "") { load(), must(!mkdir("out", 0700) && create("out/result") >= 0), parse(input); }
CASE(writes_in_tmp, "") { load(), must(tmpfile() && create("/tmp/spotfuzz-cases-result") >= 0), parse(input); }
CASE(replaces_input, "") { load(), must(!rename(path, joined(path, ".old")) && create(path) >= 0), parse(input); }
CASE(locks_input_away, "") { load(), must(!stat(path, &(struct stat){0}) && !chmod(path, 0) && !chmod(getenv("TMPDIR"), 0500)), parse(input); }
CASE(keeps_pid_file, "") { must(!flock(create("pid"), LOCK_EX | LOCK_NB)), load(), must(!unlink("pid")), parse(input); }
CASE(crashes_under_lock, "") { load(), must(create(joined(getenv("TMPDIR"), "/lock")) >= 0), in_thread(parse); }
CASE(runs_a_tool_under_lock, "") { load(), must(create(joined(getenv("TMPDIR"), "/lock")) >= 0 && !system("exit 0")), parse(input); }

CASE(appends_to_early_log, "") {
	int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
	write(log, "start", 5), load(), write(log, "run", 3), must(lseek(log, 0, SEEK_END) == 8), parse(input);
}

// Other ways to the input

CASE(through_stdin, "") { dup2(open(path, O_RDONLY), 0), load_from("/dev/stdin"), parse(input); }
CASE(through_proc, "") { dup2(open(path, O_RDONLY), 7), load_from("/proc/self/fd/7"), parse(input); }
CASE(through_link, "") { must(!symlink(path, "way")), load_from("way"), parse(input); }
CASE(through_folder, "") { must(!chdir(getenv("TMPDIR"))), load_from(strrchr(path, '/') + 1), parse(input); }

CASE(after_dropping_pages, "") {
	char *mapped = mmap(NULL, PAGE, RW, MAP_PRIVATE, open(path, O_RDONLY), 0);
	mapped[0] = 0, must(!madvise(mapped, PAGE, MADV_DONTNEED)), parse(mapped);
}

// What start-up saw

CASE(same_pid, "") {
	long pid = getpid(), tid = syscall(SYS_gettid);
	load(), must(pid == getpid() && tid == syscall(SYS_gettid) && !kill(pid, 0)), parse(input);
}

CASE(signals_itself, "") { load(), is_bad(input) && raise(SIGABRT); }

CASE(holds_mutex, "") {
	pthread_mutexattr_t kind;
	pthread_mutex_t mutex;
	pthread_mutexattr_init(&kind), pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK), pthread_mutex_init(&mutex, &kind);
	pthread_mutex_lock(&mutex), load(), must(!pthread_mutex_unlock(&mutex)), parse(input);
}

// A run must not see what the one before it wrote to memory that start-up shared.
static void count_once(int flags, int fd) {
	int *count = mmap(NULL, PAGE, RW, MAP_SHARED | flags, fd, 0);
	++*count, load();
	if (!fork()) ++*count, _exit(0);
	wait(NULL), must(++*count == 3), parse(input);
}

CASE(shares_memory, "") { count_once(MAP_ANONYMOUS, -1); }

CASE(shares_a_file, "") {
	int fd = create("counter");
	ftruncate(fd, PAGE), count_once(0, fd);
}

CASE(reads_its_mapped_file, "") {
	int fd = create("state"), seen = 0;
	ftruncate(fd, PAGE);
	int *state = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	load(), ++*state, pread(fd, &seen, sizeof seen, 0), must(seen == 1), parse(input);
}

CASE(after_a_wait, "") {
	long began = millis(CLOCK_MONOTONIC);
	load(), usleep(3000), must(millis(CLOCK_MONOTONIC) - began >= 3), parse(input);
}

static void give_up_root(void) { must(getuid() || (!setgroups(0, NULL) && !setgid(65534) && !setuid(65534) && setuid(0))); }

CASE(as_another_user, "") { give_up_root(), load(), must(create(joined(path, ".out")) >= 0), parse(input); }
CASE(later_as_another_user, "") { load(), give_up_root(), parse(input); }

// Memory that is not mapped

CASE(after_moving, "") {
	char *volatile old = mmap(NULL, 3 * PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	load(), mremap(old, PAGE, PAGE + is_bad(input) * 99 * PAGE, MREMAP_MAYMOVE), old[0] = 1;
}

CASE(after_realloc, "") {
	load();
	volatile char *volatile old = malloc(300000), *volatile fence = malloc(300000);
	fence = realloc((void *)old, 300000 + is_bad(input) * 9000000), old[99] = 1;
}

CASE(after_free, "") {
	char *volatile block = malloc(1 << 20);
	load(), is_bad(input) ? free(block) : (void)0, steps = block[PAGE];
}

CASE(past_heap, "") { load(), steps = *(volatile char *)(is_bad(input) ? (char *)syscall(SYS_brk, 0) + 2 * PAGE : input); }

extern char end[];
CASE(past_data, "") { load(), steps = *(volatile char *)(is_bad(input) ? end + 2 * PAGE : input); }

// With fixed addresses, the heap of the original lies right after its data.
CASE(past_data_with_heap, "ptrace") { syscall(SYS_brk, syscall(SYS_brk, 0) + 9 * PAGE), past_data(); }

CASE(past_mapped_input, "") {
	volatile char *mapped = mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
	steps = mapped[is_bad(mapped) * PAGE];
}

static int descend(long depth) {
	volatile char frame[1000] = {1};
	return depth ? descend(depth - 1) + frame[0] : 0;
}

static void *overflow(void *text) { return (void *)(long)descend(is_bad(text) ? 1 << 30 : 50); }

CASE(past_stack, "") { load(), overflow(input); }
CASE(past_thread_stack, "") { load(), in_thread(overflow); }

// Handlers

static void report_and_die(int sig) { signal(sig, SIG_DFL), raise(sig); }
static void report_and_exit(int sig) { _exit(sig); }

CASE(reraised, "") { signal(SIGSEGV, report_and_die), load(), parse(input); }
CASE(turned_into_exit, "") { signal(SIGSEGV, report_and_exit), load(), parse(input); }

static sigjmp_buf escape;
static void jump_out(int sig) { siglongjmp(escape, sig); }

CASE(hidden_by_jump, "") {
	signal(SIGSEGV, jump_out), load();
	if (!sigsetjmp(escape, 1)) parse(input);
}

CASE(with_signals_blocked, "") {
	sigset_t all;
	sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL), load(), in_thread(parse);
}

extern const struct program __start_cases[], __stop_cases[];

int main(int argc, char **argv) {
	for (const struct program *p = __start_cases; p < __stop_cases; p++) {
		if (argc < 3) printf("%s %s\n", p->name, p->blind);
		else if (!strcmp(p->name, argv[1])) path = argv[2], p->run();
	}
	return 0;
}
