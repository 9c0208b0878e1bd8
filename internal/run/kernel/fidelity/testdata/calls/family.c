// Processes that wait for each other, end while they hold something, or look at each other.
#include "tasks.h"

#include <sys/msg.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>

static long change(int set, int number, int by, int flags) { return semop(set, &(struct sembuf){number, by, flags}, 1); }
static void ignore(int sig) { (void)sig; }

GROUP(system_v) {
	int set = semget(IPC_PRIVATE, 2, 0600), box = msgget(IPC_PRIVATE, 0600), segment = shmget(IPC_PRIVATE, 9, 0600);
	R(status_of(CHILD(change(set, 0, 3, SEM_UNDO), change(set, 1, 1, 0)))), R(semctl(set, 0, GETVAL)), R(semctl(set, 1, GETVAL));
	// A value that is there only for a moment is seen by those who wait, but not by the dead.
	pid_t zero = asleep(CHILD(_exit(change(set, 1, 0, 0)))), killed = asleep(CHILD(change(set, 0, -1, 0))), taker = asleep(CHILD(_exit(change(set, 0, -1, 0))));
	R(semctl(set, 1, GETZCNT)), R(semctl(set, 0, GETNCNT)), change(set, 1, -1, 0), change(set, 1, 1, 0), R(status_of(zero));
	kill(killed, SIGKILL), R(status_of(killed)), change(set, 0, 1, 0), R(change(set, 0, -1, IPC_NOWAIT)), R(status_of(taker));
	handle(SIGALRM, ignore, SA_RESTART), tick(1), R(change(set, 0, -1, 0)), R(msgrcv(box, buffer, 9, 0, 0)), tick(0);
	taker = asleep(CHILD(change(set, 0, -1, 0), _exit(errno))), semctl(set, 0, IPC_RMID), R(status_of(taker));
	pid_t small = asleep(CHILD(msgrcv(box, buffer, 1, 2, 0), _exit(errno))), other = asleep(CHILD(msgrcv(box, buffer, 9, 1, 0), _exit(errno)));
	taker = asleep(CHILD(_exit(msgrcv(box, buffer, 9, -2, 0))));
	R(msgsnd(box, (long[]){2, 7}, 5, 0)), msgctl(box, IPC_RMID, NULL), R(status_of(small)), R(status_of(other)), R(status_of(taker));
	struct shmid_ds status;
	int *first = shmat(segment, NULL, 0), *second = shmat(segment, NULL, SHM_RDONLY);
	R(shmctl(segment, IPC_RMID, NULL)), R(status_of(CHILD(shmctl(segment, IPC_STAT, &status), *first = status.shm_nattch))), R(*second);
	// A futex is one futex at every address that its memory has.
	taker = asleep(CHILD(_exit(RAW(futex, second, 0, *second)))), R(RAW(futex, first, 1, 1)), R(status_of(taker));
	R(munmap(first, PAGE)), R(shmctl(segment, IPC_STAT, &status)), R(status.shm_nattch), R(shmdt(second)), R(shmctl(segment, IPC_STAT, &status));
}

static int private_word;

GROUP(robust_mutexes) {
	pthread_mutex_t *mutex = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t kind;
	pthread_mutexattr_init(&kind), pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST), pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
		pthread_mutexattr_setprotocol(&kind, protocol), R(pthread_mutex_init(mutex, &kind));
		R(status_of(CHILD(pthread_mutex_lock(mutex)))), R(pthread_mutex_lock(mutex)), R(pthread_mutex_consistent(mutex)), R(pthread_mutex_unlock(mutex));
		R(status_of(CHILD(pthread_mutex_lock(mutex), execl("/bin/true", "true", NULL)))), R(pthread_mutex_trylock(mutex)), pthread_mutex_consistent(mutex), pthread_mutex_unlock(mutex);
		pid_t holder = asleep(CHILD(pthread_mutex_lock(mutex), pause())), waiter = asleep(CHILD(_exit(pthread_mutex_lock(mutex))));
		kill(holder, SIGKILL), R(status_of(waiter)), R(status_of(holder));
	}
	pid_t apart = asleep(CHILD(RAW(futex, &private_word, 0, 0)));
	R(RAW(futex, &private_word, 1, 1)), kill(apart, SIGKILL), R(status_of(apart));
}

static void *have_child(void *unused) { return (char *)unused + asleep(CHILD(prctl(PR_SET_PDEATHSIG, SIGUSR1), pause())); }

GROUP(orphans) {
	pid_t top = getpid();
	R(prctl(PR_SET_CHILD_SUBREAPER, 1));
	R(status_of(CHILD(CHILD(while (getppid() != top) nap(1); _exit(5))))), R(status_of(-1));
	// A stopped job whose shell has gone is hung up.
	R(status_of(CHILD(setsid(); pid_t job = CHILD(setpgid(0, 0), raise(SIGTSTP)); waitpid(job, NULL, WUNTRACED)))), R(status_of(-1)), R(wait(NULL));
	R(status_of(join(spawn(have_child, NULL))));
	// Each process may ask once to be traced.
	for (int i = 0; i < 2; i++) R(status_of(CHILD(_exit(ptrace(PTRACE_TRACEME, 0, 0, 0) + 2 * ptrace(PTRACE_TRACEME, 0, 0, 0)))));
	R(status_of(CHILD(setrlimit(RLIMIT_CPU, &(struct rlimit){0, 9}); for (;;) nanos(CLOCK_MONOTONIC))));
	R(status_of(CHILD(setuid(65534), setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}), fork(), _exit(errno))));
	long before = nanos(CLOCK_PROCESS_CPUTIME_ID);
	struct rusage usage;
	wait4(CHILD(while (nanos(CLOCK_PROCESS_CPUTIME_ID) < 20 * MS) {}), NULL, 0, &usage);
	R(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec > 15000), R(nanos(CLOCK_PROCESS_CPUTIME_ID) - before < 15 * MS);
}

static long rights_at(const void *addr) {
	char start[32];
	sprintf(start, "\n%lx-", (long)addr), read_proc(getpid(), "maps");
	return strstr(buffer, start) ? hash(strchr(strstr(buffer, start), ' '), 5) : 0;
}

static void *idle(void *unused) { return pause(), unused; }

GROUP(proc_of_others) {
	char path[99], name[16];
	pid_t child = asleep(CHILD(chdir("dir"), dup2(open("inner", O_RDONLY), 9), prctl(PR_SET_NAME, "child"), setrlimit(RLIMIT_CORE, &(struct rlimit){0, 7}), pause()));
	R(hash(buffer, read_proc(child, "comm"))), R(hash(buffer, read_proc(child, "cwd/inner"))), R(hash(buffer, read_proc(child, "fd/9"))), R(read_proc(getpid(), "fd/9"));
	R(read_proc(child, "limits") > 0), R(hash(strstr(buffer, "Max core"), 78)), sprintf(path, "/proc/%d/fd", child), R(listing(path));
	sprintf(path, "/proc/%d/stat", child);
	int fd = open(path, O_RDONLY);
	R(read(fd, buffer, 999) > 0), kill(child, SIGKILL), waitid(P_PID, child, (siginfo_t *)buffer, WEXITED | WNOWAIT), R(pread(fd, buffer, 999, 0) > 0), R(hash(strchr(buffer, '('), 9));
	R(status_of(child)), R(pread(fd, buffer, 999, 0)), R(access(path, F_OK));
	pthread_t other = spawn(idle, NULL);
	R(pthread_getname_np(other, name, sizeof name)), R(hash(name, 5)), R(links_of("/proc/self/task"));
	long size = (read_proc(getpid(), "statm"), atol(buffer));
	char *pages = mmap(NULL, 999 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	R((read_proc(getpid(), "statm"), atol(buffer) - size)), mprotect(pages + PAGE, PAGE, PROT_EXEC | PROT_READ), R(rights_at(pages + PAGE)), R(rights_at(pages + 2 * PAGE));
	munmap(pages + PAGE, PAGE), R(rights_at(pages + PAGE));
	mmap(pages + PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, open("old", O_RDONLY), 0), R(rights_at(pages + PAGE)), R(!strstr(buffer, "/old\n")), R(!strstr(buffer, "[stack]"));
}
