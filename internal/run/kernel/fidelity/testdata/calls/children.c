// Processes: what a child shares, and how its parent hears of it.
#include "calls.h"

#include <spawn.h>

static int ends[2], variable;

GROUP(fork) {
	pid_t parent = getpid();
	R(wait(NULL)), R(status_of(CHILD(_exit(300)))), R(status_of(CHILD(_exit(getppid() == parent && getpid() != parent && getpid() == syscall(SYS_gettid)))));
	int *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), fd = open("old", O_RDONLY);
	R(*shared), R(status_of(CHILD(variable = 1, *shared = 2, read(fd, buffer, 2), close(fd), chdir("dir"), umask(0), close(creat("made", 0666)))));
	R(variable), R(*shared), R(lseek(fd, 0, SEEK_CUR)), R(mode_of("dir/made")), R(umask(022));
	pid_t child = vfork();
	if (!child) variable = 3, _exit(4);
	R(variable), R(status_of(child));
	int back[2];
	pipe(ends), pipe(back);
	child = CHILD(close(ends[1]); for (char c; read(ends[0], &c, 1) == 1;) c++, write(back[1], &c, 1));
	for (char c = 1; c < 6; c++) write(ends[1], &c, 1), read(back[0], &c, 1), R(c);
	R(waitpid(child, NULL, WNOHANG)), close(ends[1]), close(back[1]), R(read(back[0], buffer, 1)), R(status_of(child));
	R(status_of(CHILD(_exit(status_of(CHILD(_exit(9))) >> 8))));
	mask(SIG_BLOCK, SIGUSR1), raise(SIGUSR1), alarm(1000);
	R(status_of(CHILD(mask(SIG_UNBLOCK, SIGUSR1); _exit(alarm(0) != 0)))), alarm(0);
}

GROUP(wait) {
	int status;
	siginfo_t info;
	sigset_t set;
	sigemptyset(&set), sigaddset(&set, SIGCHLD), mask(SIG_BLOCK, SIGCHLD);
	pid_t child = CHILD(_exit(3));
	R(sigwaitinfo(&set, &info)), R(info.si_code), R(info.si_status), R(info.si_pid == child), R(kill(child, 0));
	R(waitid(P_PID, child, &info, WEXITED | WNOWAIT)), R(info.si_status), R(waitid(P_ALL, 0, &info, 0)), R(waitpid(child, NULL, 0x100000)), R(waitpid(getpid(), NULL, 0));
	R(wait4(-1, &status, 0, &(struct rusage){0}) == child), R(status), R(kill(child, 0));
	child = CHILD(for (;;) pause());
	R(waitid(P_ALL, 0, &info, WEXITED | WNOHANG)), R(info.si_pid), R(setpgid(child, child)), R(getpgid(child) == child), R(waitpid(0, NULL, WNOHANG));
	R(kill(child, SIGSTOP)), R(waitpid(child, &status, WUNTRACED) == child), R(status), R(kill(child, SIGCONT)), R(waitpid(child, &status, WCONTINUED) == child), R(status);
	R(kill(-child, SIGTERM)), R(status_of(-child));
	R(status_of(CHILD(_exit(setsid() == getpid() && getsid(0) == getpid() && setsid() < 0))));
	R(status_of(CHILD(pipe(ends), close(ends[0]), write(ends[1], "a", 1))));
	handle(SIGCHLD, SIG_IGN, 0), CHILD(), R(wait(NULL));
}

GROUP(forked_exec) {
	R(execl("none", "none", NULL)), R(execl("old", "old", NULL)), R(execl("dir", "dir", NULL));
	R(system("exit 3")), R(status_of(CHILD(execl("/bin/false", "false", NULL))));
	FILE *from = popen("echo text", "r");
	R(hash(buffer, fread(buffer, 1, 99, from))), R(pclose(from));
	FILE *to = popen("read word; exit $word", "w");
	R(fputs("5\n", to) >= 0), R(pclose(to));
	pid_t child;
	R(posix_spawn(&child, "none", NULL, NULL, (char *[]){"none", NULL}, environ));
}
