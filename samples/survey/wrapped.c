// A small parser of settings, inside one of the things that real programs have around theirs.
//
//	wrapped WRAPPER FILE
//
// It crashes on a file that starts with "BUG!". A wrapper aborts if its own calls fail.
#define _GNU_SOURCE
#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

static const char *path;
static char text[4096];
static size_t size;
static volatile int matched;

static void must(int ok) {
	if (!ok) abort();
}

static void load(void) {
	FILE *file = fopen(path, "r");
	must(file != NULL);
	size = fread(text, 1, sizeof text - 1, file);
	fclose(file);
}

static long parse_value(const char *value) {
	long sum = 0, number = 0;
	if (*value == '"') return strcspn(value + 1, "\"");
	for (; *value; value++) {
		if (isdigit((unsigned char)*value)) number = (10 * number + *value - '0') % 1000000;
		else if (*value == ',') sum += number, number = 0;
		else return -1;
	}
	return sum + number;
}

static void *parse(void *unused) {
	if (text[0] == 'B' && ++matched && text[1] == 'U' && ++matched && text[2] == 'G' && ++matched && text[3] == '!') *(volatile int *)0 = 1;
	long sections = 0, total = 0;
	for (char *rest, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *value = strchr(line, '=');
		if (line[0] == '[') sections += strchr(line, ']') != NULL;
		else if (line[0] != '#' && value) total += parse_value(value + 1);
	}
	printf("%ld sections, total %ld\n", sections, total);
	return unused;
}

static pthread_t spawn(void *(*work)(void *)) {
	pthread_t thread;
	must(!pthread_create(&thread, NULL, work, NULL));
	return thread;
}

static void plain(void) { load(), parse(NULL); }

static void thread_per_run(void) { load(), pthread_join(spawn(parse), NULL); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_waits = PTHREAD_COND_INITIALIZER, work_done = PTHREAD_COND_INITIALIZER;
static int jobs, finished;

static void *serve_pool(void *unused) {
	for (pthread_mutex_lock(&lock);; pthread_cond_signal(&work_done)) {
		while (!jobs) pthread_cond_wait(&work_waits, &lock);
		jobs--, parse(NULL), finished++;
	}
	return unused;
}

static void pool(void) {
	for (int i = 0; i < 4; i++) spawn(serve_pool);
	load();
	pthread_mutex_lock(&lock);
	jobs++;
	pthread_cond_signal(&work_waits);
	while (!finished) pthread_cond_wait(&work_done, &lock);
}

static atomic_int ticks;

static void *tick(void *unused) {
	for (;; ticks++) usleep(1000);
	return unused;
}

static void timer_thread(void) { spawn(tick), plain(); }

static atomic_int loaded, parsed;

static void *spin_then_parse(void *unused) {
	while (!loaded) {}
	parse(NULL);
	parsed = 1;
	return unused;
}

static void spin_wait(void) {
	load();
	spawn(spin_then_parse);
	loaded = 1;
	while (!parsed) {}
}

static void counting_spin_wait(void) {
	static volatile long turns;
	load();
	loaded = 1;
	spawn(spin_then_parse);
	while (!parsed) turns++;
}

static void sleeps(void) { load(), usleep(10000), parse(NULL); }

static void temporary_file(void) {
	load();
	FILE *spool = tmpfile();
	must(spool && fwrite(text, 1, size, spool) == size);
	rewind(spool);
	memset(text, 0, size);
	must(fread(text, 1, size, spool) == size);
	fclose(spool);
	parse(NULL);
}

static void output_folder(void) {
	load();
	must(!mkdir("results", 0755));
	int out = open("results/copy.part", O_WRONLY | O_CREAT | O_EXCL, 0644);
	must(write(out, text, size) == (ssize_t)size && !close(out) && !rename("results/copy.part", "results/copy"));
	parse(NULL);
}

static void early_log(void) {
	FILE *log = fopen("parser.log", "a");
	must(log && fputs("started\n", log) >= 0 && !fflush(log));
	plain();
	must(fprintf(log, "read %zu bytes\n", size) > 0 && !fclose(log));
}

static void event_loop(void) {
	int loop = epoll_create1(0), wake = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0), channel[2];
	must(!pipe(channel));
	for (int i = 0, fds[] = {wake, timer, channel[0]}; i < 3; i++)
		must(!epoll_ctl(loop, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.fd = fds[i]}}));
	load();
	must(write(channel[1], text, size + 1) > 0);
	for (struct epoll_event event; epoll_wait(loop, &event, 1, -1) == 1 && event.data.fd != wake;) {
		if (event.data.fd == timer) must(!eventfd_write(wake, 1));
		else must(read(channel[0], text, sizeof text) > 0 && !timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 2000000}, NULL));
	}
	parse(NULL);
}

static volatile sig_atomic_t signals;

static void count_signal(int sig) { signals += sig == SIGUSR1; }

static void handled_signal(void) {
	signal(SIGUSR1, count_signal);
	load();
	raise(SIGUSR1);
	must(signals == 1);
	parse(NULL);
}

static const struct {
	const char *name;
	void (*run)(void);
} wrappers[] = {
	{"plain", plain}, {"thread", thread_per_run}, {"pool", pool}, {"timer", timer_thread},
	{"spin", spin_wait}, {"sleep", sleeps}, {"temporary", temporary_file}, {"folder", output_folder},
	{"log", early_log}, {"events", event_loop}, {"signal", handled_signal}, {"count", counting_spin_wait},
};

int main(int argc, char **argv) {
	for (size_t i = 0; argc == 3 && i < sizeof wrappers / sizeof *wrappers; i++) {
		if (strcmp(argv[1], wrappers[i].name)) continue;
		path = argv[2];
		wrappers[i].run();
		return 0;
	}
	fprintf(stderr, "usage: wrapped WRAPPER FILE\n");
	return 2;
}
