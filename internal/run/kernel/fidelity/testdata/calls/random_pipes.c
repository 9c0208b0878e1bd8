// Random calls on pipes and on the descriptors that stand for events. None of them waits.
#include "random.h"

#include <sys/sendfile.h>

enum { SET = 3, FILE_FD = 4, FIRST_FD = 5, FDS = 8, EPOLL_PWAIT2 = 441 };

// What the signals have said since it was last asked.
static volatile long heard;

static void hear(int sig, siginfo_t *info, void *unused) { heard += sig + (sig == SIGPIPE ? 0 : 100 * (info->si_code + 200L * info->si_band + (info->si_fd << 20))); }

static long signals_heard(void) {
	long sum = heard;
	heard = 0;
	return sum;
}

// A descriptor that blocks would stop the sequence.
static long unblocked(long fd) { return fd < 0 ? fd : fcntl(fd, F_SETFL, O_NONBLOCK) ?: fd; }

// A page that is lent to a pipe must not change while it is there.
static const char lent[3 * PAGE] __attribute__((aligned(PAGE))) = "text";

static void pipe_step(void) {
	int fd = FIRST_FD + below(6), other = FIRST_FD + below(6), ends[2], waiting, flags = ONE_OF(int, 0, SPLICE_F_NONBLOCK, SPLICE_F_MORE, 1 << 9);
	int reader = FIRST_FD + 2 * below(3), writer = FIRST_FD + 1 + 2 * below(3);
	long size = ONE_OF(int, 0, 1, 100, 3000, PAGE, 5000, 70000), at = ONE_OF(int, 0, 4000, 9000);
	if (!below(9)) reader = fd, writer = other;
	operands("fd=%d,%d reader=%d writer=%d size=%ld at=%ld flags=%#x", fd, other, reader, writer, size, at, flags);
	memset(buffer, 'a' + below(26), size);
	MAYBE((close(reader), close(reader + 1), below(2) ? syscall(SYS_pipe2, ends, O_NONBLOCK | ONE_OF(int, 0, 0, O_DIRECT)) : syscall(SYS_pipe, ends) ?: unblocked(ends[0]) + unblocked(ends[1])));
	MAYBE(below(9) ? 0 : close(fd));
	MAYBE(write(writer, buffer, size));
	MAYBE(write(writer, buffer, size));
	MAYBE(hash(buffer, read(reader, buffer, size)));
	MAYBE(hash(buffer, read(reader, buffer, size)));
	MAYBE(ioctl(fd, FIONREAD, &waiting) ?: waiting);
	MAYBE(fcntl(fd, F_SETPIPE_SZ, size));
	MAYBE(splice(reader, NULL, writer, NULL, size, flags));
	MAYBE(splice(FILE_FD, &at, writer, below(9) ? NULL : &at, size, flags) * 100000 + at);
	MAYBE(splice(reader, NULL, 20, &at, size, flags) * 100000 + at + contents("new"));
	MAYBE(sendfile(writer, FILE_FD, &at, size));
	MAYBE(tee(reader, writer, size, flags));
	MAYBE(fcntl(fd, F_GETFL) & O_WRONLY ? vmsplice(fd, &(struct iovec){(char *)lent + 100, size % 9000}, 1, SPLICE_F_NONBLOCK) : hash(buffer, vmsplice(fd, &(struct iovec){buffer, size}, 1, SPLICE_F_NONBLOCK)));
	MAYBE(fcntl(fd, F_SETOWN, ONE_OF(int, getpid(), getpid(), 0, INT_MAX)) ?: fcntl(fd, F_GETOWN) == getpid());
	MAYBE(fcntl(fd, F_SETFL, O_NONBLOCK | (below(4) ? O_ASYNC : 0)) ?: fcntl(fd, F_GETFL));
	MAYBE(fcntl(fd, F_SETSIG, ONE_OF(int, 0, SIGIO, 40, 99)) ?: fcntl(fd, F_GETSIG));
	R(signals_heard());
}

GROUP(random_pipes) {
	open("dir", O_RDONLY), open("old", O_RDWR), dup2(open("new", O_RDWR | O_CREAT, 0600), 20), close(FIRST_FD);
	pwrite(FILE_FD, memset(buffer, 'f', 12000), 12000, 10);
	for (int i = 0; i < 3; i++) {
		sigaction((int[]){SIGIO, SIGPIPE, 40}[i], &(struct sigaction){.sa_sigaction = hear, .sa_flags = SA_SIGINFO}, NULL);
		pipe2((int[2]){}, O_NONBLOCK);
	}
	draw(1500, pipe_step);
}

static struct epoll_event due[FDS];

static long reported(long count) {
	long sum = 0;
	for (int i = 0; i < count; i++) sum += (long)due[i].events << 5 * (due[i].data.fd - FIRST_FD);
	return count < 0 ? -1 : sum;
}

static long selected(int call, long bits, void *timeout) {
	long sets[] = {bits, bits, bits};
	return syscall(call, 16, sets, sets + 1, sets + 2, timeout, NULL) < 0 ? -1 : sets[0] | sets[1] << 16 | sets[2] << 32;
}

static void making(int fd, int other) {
	uint64_t signals = 1 << (SIGUSR1 - 1);
	int flags = ONE_OF(int, O_NONBLOCK, O_NONBLOCK, O_NONBLOCK | O_CLOEXEC, O_NONBLOCK | 4);
	MAYBE((close(fd), close(other), pipe2((int[2]){}, O_NONBLOCK)));
	MAYBE((close(fd), syscall(SYS_eventfd2, below(2), flags | (fd & EFD_SEMAPHORE))));
	MAYBE((close(fd), unblocked(syscall(SYS_eventfd, 2))));
	MAYBE((close(fd), timerfd_create(ONE_OF(int, CLOCK_MONOTONIC, CLOCK_REALTIME, 99), flags)));
	MAYBE((close(fd), syscall(SYS_signalfd4, -1, &signals, 8, flags)));
	MAYBE(syscall(SYS_signalfd, fd, &signals, ONE_OF(int, 8, 8, 4)));
	MAYBE(close(syscall(SYS_epoll_create, below(2))));
	MAYBE(close(epoll_create1(ONE_OF(int, 0, EPOLL_CLOEXEC, 1))));
	MAYBE(dup2(fd, other));
}

static void waiting_step(void) {
	int fd = FIRST_FD + below(FDS), other = FIRST_FD + below(FDS), size = ONE_OF(int, 1, 8, 8, 8, 100), room = below(9) ? FDS : 0;
	struct epoll_event wanted = {ONE_OF(int, EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT) | ONE_OF(int, 0, 0, EPOLLONESHOT, EPOLLET, EPOLLET, EPOLLEXCLUSIVE), {.fd = fd}};
	struct pollfd one = {fd, POLLIN | POLLOUT};
	struct timespec instant = {0, below(9) ? 0 : -1};
	struct itimerspec timer = {{below(2) * 1000}, {below(2) * 1000, instant.tv_nsec}};
	memset(buffer, 0, size), buffer[0] = 1 + below(9);
	operands("fd=%d,%d size=%d events=%#x", fd, other, size, wanted.events);
	making(fd, other);
	for (int i = 0; i < 3; i++) {
		MAYBE(write(fd, buffer, size));
		MAYBE(hash(buffer, read(fd, buffer, size)));
		MAYBE(epoll_ctl(SET, EPOLL_CTL_ADD, fd, &wanted));
	}
	MAYBE(lseek(fd, 0, SEEK_SET));
	MAYBE(timerfd_settime(fd, ONE_OF(int, 0, 0, 8), &timer, NULL));
	MAYBE(timerfd_gettime(fd, &timer) ?: timer.it_interval.tv_sec + !timer.it_value.tv_sec);
	MAYBE(syscall(SYS_poll, &one, 1, 0) * one.revents);
	MAYBE(syscall(SYS_ppoll, &one, 1, &instant, NULL, 8) * (one.revents + 1));
	MAYBE(selected(SYS_select, 1 << fd | 1 << other, &(struct timeval){0}));
	MAYBE(selected(SYS_pselect6, 1 << fd, &instant));
	MAYBE(epoll_ctl(SET, EPOLL_CTL_MOD, fd, &wanted));
	MAYBE(epoll_ctl(below(9) ? SET : other, ONE_OF(int, EPOLL_CTL_DEL, EPOLL_CTL_DEL, 9), fd, &wanted));
	MAYBE(reported(syscall(SYS_epoll_wait, SET, due, room, 0)));
	MAYBE(reported(syscall(SYS_epoll_pwait, SET, due, room, 0, &(uint64_t){0}, ONE_OF(int, 8, 8, 4))));
	MAYBE(reported(syscall(EPOLL_PWAIT2, below(9) ? SET : fd, due, room, &instant, NULL, 8)));
}

GROUP(random_waiting) {
	epoll_create1(0), open("old", O_RDONLY);
	handle(SIGPIPE, SIG_IGN, 0);
	draw(1500, waiting_step);
}
