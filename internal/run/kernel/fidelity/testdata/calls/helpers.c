#include "calls.h"

char buffer[1 << 17];
struct stat st;

long hash(const void *data, long size) {
	uint32_t sum = 0;
	for (long i = 0; i < size; i++) sum = sum * 257 + ((const unsigned char *)data)[i] + 1;
	return size < 0 ? -1 : (long)sum;
}

long contents(const char *path) {
	int fd = open(path, O_RDONLY);
	if (fd < 0) return -1;
	long sum = hash(buffer, read(fd, buffer, sizeof buffer));
	close(fd);
	return sum;
}

void put(const char *path, const char *text) {
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	R(write(fd, text, strlen(text)));
	close(fd);
}

long listing(const char *path) {
	DIR *dir = opendir(path);
	if (!dir) return -1;
	long sum = 0;
	for (struct dirent *entry; (entry = readdir(dir));) sum += hash(entry->d_name, strlen(entry->d_name)) * (entry->d_type + 1);
	closedir(dir);
	return sum;
}

long mode_of(const char *path) { return lstat(path, &st) ?: (long)st.st_mode; }
long size_of(const char *path) { return lstat(path, &st) ?: (long)st.st_size; }
long links_of(const char *path) { return lstat(path, &st) ?: (long)st.st_nlink; }

long nanos(clockid_t clock) {
	struct timespec time;
	return clock_gettime(clock, &time) ?: time.tv_sec * 1000 * MS + time.tv_nsec;
}

void nap(int ms) {
	for (struct timespec left = {0, ms * MS}; nanosleep(&left, &left);) {}
}

void handle(int sig, void (*handler)(int), int flags) { sigaction(sig, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL); }

void mask(int how, int sig) {
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, sig);
	pthread_sigmask(how, &set, NULL);
}

pthread_t spawn(void *(*work)(void *), void *arg) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, arg)) abort();
	return thread;
}

long join(pthread_t thread) {
	void *result;
	return pthread_join(thread, &result) ? -2 : (long)result;
}

long status_of(pid_t child) {
	int status;
	return waitpid(child, &status, 0) < 0 ? -1 : status & ~0x80;
}

void tick(int on) { setitimer(ITIMER_REAL, &(struct itimerval){{0, on * 3000}, {0, on * 3000}}, NULL); }
