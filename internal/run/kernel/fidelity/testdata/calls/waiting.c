// Pipes, event counters, and the three ways to wait for descriptors.
#include "calls.h"

static int ends[2];

static long events_of(int fd) {
	struct pollfd one = {fd, POLLIN | POLLOUT | POLLPRI};
	return poll(&one, 1, 0) < 0 ? -1 : one.revents;
}

static void *drain(void *unused) {
	static char taken[1000];
	long sum = (long)unused;
	for (long got; (got = read(ends[0], taken, sizeof taken)) > 0;) sum += got;
	return (void *)sum;
}

GROUP(pipes) {
	int waiting;
	R(syscall(SYS_pipe, BAD)), R(pipe2(ends, 1)), R(pipe2(ends, O_NONBLOCK | O_CLOEXEC)), R(ends[0]), R(ends[1]);
	R(fcntl(ends[0], F_GETFL)), R(fcntl(ends[1], F_GETFL)), R(fcntl(ends[1], F_GETFD)), R(fstat(ends[0], &st)), R(st.st_mode);
	R(read(ends[0], buffer, 1)), R(read(ends[0], buffer, 0)), R(read(ends[1], buffer, 1)), R(write(ends[0], "a", 1)), R(lseek(ends[0], 0, SEEK_CUR)), R(pread(ends[0], buffer, 1, 0));
	R(events_of(ends[0])), R(events_of(ends[1])), R(write(ends[1], "abc", 3)), R(write(ends[1], "de", 2)), R(ioctl(ends[0], FIONREAD, &waiting)), R(waiting);
	R(events_of(ends[0])), R(read(ends[0], BAD, 1)), R(hash(buffer, read(ends[0], buffer, 99))), R(fsync(ends[1])), R(isatty(ends[0]));
	R(fcntl(ends[0], F_GETPIPE_SZ)), R(write(ends[1], buffer, sizeof buffer)), R(write(ends[1], "a", 1)), R(events_of(ends[1]));
	R(close(ends[1])), R(events_of(ends[0])), R(read(ends[0], buffer, sizeof buffer)), R(read(ends[0], buffer, 1)), R(events_of(ends[0]));
	R(pipe(ends)), R(fcntl(ends[1], F_SETPIPE_SZ, 5000));
	pthread_t reader = spawn(drain, NULL);
	R(write(ends[1], buffer, sizeof buffer)), close(ends[1]), R(join(reader));
	R(pipe(ends)), close(ends[0]), handle(SIGPIPE, SIG_IGN, 0), R(events_of(ends[1])), R(write(ends[1], "a", 1));
}

static void *write_fifo(void *unused) {
	int fd = open("fifo", O_WRONLY);
	write(fd, "text", 4), close(fd);
	return unused;
}

GROUP(fifos) {
	R(mkfifo("fifo", 0600)), R(mode_of("fifo")), R(open("fifo", O_WRONLY | O_NONBLOCK));
	int fd = R(open("fifo", O_RDONLY | O_NONBLOCK));
	R(read(fd, buffer, 1)), R(events_of(fd)), close(fd);
	pthread_t writer = spawn(write_fifo, NULL);
	R(contents("fifo")), join(writer);
	fd = R(open("fifo", O_RDWR));
	R(write(fd, "ab", 2)), R(read(fd, buffer, 9));
}

static void *post_later(void *fd) {
	nap(2);
	return (void *)(long)eventfd_write((long)fd, 1);
}

GROUP(eventfd) {
	eventfd_t value;
	R(eventfd(0, 2));
	int fd = R(eventfd(3, EFD_NONBLOCK));
	R(events_of(fd)), R(eventfd_write(fd, 4)), R(read(fd, buffer, 7)), R(read(fd, &value, 8)), R(value), R(read(fd, &value, 8)), R(events_of(fd));
	R(write(fd, buffer, 7)), R(eventfd_write(fd, -1)), R(eventfd_write(fd, -2)), R(eventfd_write(fd, 1)), R(events_of(fd)), R(fcntl(fd, F_GETFL));
	fd = eventfd(2, EFD_SEMAPHORE);
	R(eventfd_read(fd, &value)), R(value), R(eventfd_read(fd, &value));
	pthread_t poster = spawn(post_later, (void *)(long)fd);
	R(eventfd_read(fd, &value)), R(value), R(join(poster));
}

GROUP(poll_select) {
	int counter = eventfd(0, 0), file = open("old", O_RDONLY);
	pipe(ends);
	struct pollfd all[] = {{ends[0], POLLIN, 9}, {ends[1], POLLIN | POLLOUT}, {-1, POLLIN, 9}, {CLOSED, POLLIN}, {file, POLLIN | POLLOUT}};
	R(poll(all, 5, -1));
	for (int i = 0; i < 5; i++) R(all[i].revents);
	long began = nanos(CLOCK_MONOTONIC);
	R(poll(all, 1, 3)), R(poll(NULL, 0, 1)), R(nanos(CLOCK_MONOTONIC) - began >= 4 * MS), R(poll(BAD, 1, 0)), R(poll(all, 1 << 30, 0));
	R(ppoll(all, 1, &(struct timespec){0, MS}, NULL)), R(ppoll(all, 1, &(struct timespec){0, -1}, NULL));
	fd_set in, out, odd;
	struct timeval left = {0, 2000};
	in = (fd_set){0}, FD_SET(ends[0], &in), R(syscall(SYS_select, 9, &in, NULL, NULL, &left)), R(FD_ISSET(ends[0], &in)), R(left.tv_usec);
	FD_SET(ends[0], &in), FD_SET(file, &in), FD_SET(ends[1], &in), out = odd = in;
	R(select(9, &in, &out, &odd, NULL)), R(hash(&in, 8)), R(hash(&out, 8)), R(hash(&odd, 8));
	FD_SET(20, &in), R(select(21, &in, NULL, NULL, NULL)), R(select(-1, NULL, NULL, NULL, &left));
	pthread_t poster = spawn(post_later, (void *)(long)counter);
	in = (fd_set){0}, FD_SET(counter, &in), R(pselect(9, &in, NULL, NULL, &(struct timespec){1000, 0}, NULL)), join(poster);
}

static int watch(int set, int op, int fd, uint32_t events) { return epoll_ctl(set, op, fd, &(struct epoll_event){events, {.u64 = fd}}); }

// ready is a sum over the events that are due, in any order.
static long ready(int set, int timeout) {
	struct epoll_event events[8];
	long count = epoll_wait(set, events, 8, timeout), sum = 0;
	for (int i = 0; i < count; i++) sum += 1000 * events[i].events + events[i].data.u64;
	return count < 0 ? -1 : sum;
}

GROUP(epoll) {
	struct epoll_event first, second;
	R(syscall(SYS_epoll_create, 0)), R(epoll_create1(1));
	int set = R(epoll_create1(EPOLL_CLOEXEC)), outer = epoll_create1(0), counter = eventfd(0, 0);
	pipe(ends);
	R(watch(set, EPOLL_CTL_ADD, open("old", O_RDONLY), EPOLLIN)), R(watch(set, EPOLL_CTL_ADD, CLOSED, EPOLLIN)), R(watch(set, EPOLL_CTL_ADD, set, EPOLLIN));
	R(watch(counter, EPOLL_CTL_ADD, ends[0], EPOLLIN)), R(watch(set, EPOLL_CTL_MOD, ends[0], EPOLLIN)), R(watch(set, EPOLL_CTL_DEL, ends[0], 0)), R(watch(set, 9, ends[0], 0));
	R(watch(set, EPOLL_CTL_ADD, ends[0], EPOLLIN)), R(watch(set, EPOLL_CTL_ADD, ends[0], EPOLLIN)), R(epoll_wait(set, &first, 0, 0)), R(ready(counter, 0)), R(ready(set, 2));
	write(ends[1], "a", 1), R(ready(set, -1)), R(ready(set, 0));
	R(watch(outer, EPOLL_CTL_ADD, set, EPOLLIN)), R(watch(set, EPOLL_CTL_ADD, outer, EPOLLIN)), R(ready(outer, 0)), R(events_of(set));
	R(watch(set, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLET)), R(ready(set, 0)), R(ready(set, 0)), write(ends[1], "b", 1), R(ready(set, 0));
	R(watch(set, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT)), R(ready(set, 0)), write(ends[1], "c", 1), R(ready(set, 0));
	R(watch(set, EPOLL_CTL_MOD, ends[0], EPOLLIN)), R(watch(set, EPOLL_CTL_ADD, ends[1], EPOLLOUT)), R(ready(set, 0));
	R(epoll_wait(set, &first, 1, 0)), R(epoll_wait(set, &second, 1, 0)), R(first.data.u64 != second.data.u64);
	int copy = dup(ends[1]);
	close(ends[1]), R(ready(set, 0)), close(copy), R(ready(set, 0)), close(ends[0]), R(ready(set, 0));
	R(watch(set, EPOLL_CTL_ADD, counter, EPOLLIN | EPOLLET));
	pthread_t poster = spawn(post_later, (void *)(long)counter);
	R(ready(set, -1)), join(poster), R(ready(set, 0)), eventfd_write(counter, 1), R(ready(set, 0));
}
