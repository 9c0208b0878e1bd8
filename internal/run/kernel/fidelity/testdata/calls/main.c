// calls                    lists the groups
// calls GROUP WHEN FILE    runs one, before it reads FILE if WHEN is "early"
//
// If FILE is empty, it prints its records. Otherwise FILE has a limit and then the records to
// expect. If they differ, it exits with 1, and writes a report to the file that REPORT names.
#include "random.h"

static struct {
	uint64_t limit; // if not 0, stop after this many records, and report the last
	long records[MAX_RECORDS];
} input;
static long input_size;

static long values[MAX_RECORDS];
static struct {
	const char *file, *text;
	int line;
} places[MAX_RECORDS];
static uint32_t count;

static void finish(void) {
	static char report[2500];
	if (!input_size) _exit(write(1, values, count * sizeof *values) < 0);
	size_t size = 0;
	for (uint32_t i = 0; i < count && size < sizeof report - 300; i++) {
		if (values[i] == input.records[i] && i + 1 != input.limit) continue;
		size += sprintf(report + size, "%s:%d: %.200s is %ld, really %ld\n", strrchr(places[i].file, '/') + 1, places[i].line, places[i].text, values[i], input.records[i]);
	}
	if (!input.limit && input_size != 8 + 8 * count) strcat(report, "the number of records differs\n");
	if (*report) seteuid(getuid()), write(open(getenv("REPORT"), O_WRONLY | O_CREAT | O_TRUNC, 0666), report, strlen(report));
	_exit(*report != 0);
}

long record(long value, const char *file, int line, const char *text) {
	if (count == MAX_RECORDS) abort();
	values[count] = value == -1 ? -errno : value;
	places[count].file = file, places[count].line = line, places[count].text = text;
	if (++count == input.limit) finish();
	errno = 0;
	return value;
}

extern const struct group __start_groups[], __stop_groups[];

int main(int argc, char **argv) {
	umask(022);
	for (const struct group *g = __start_groups; g < __stop_groups; g++) {
		if (argc < 4) puts(g->name);
		if (argc < 4 || strcmp(g->name, argv[1])) continue;
		seed(g->name);
		int early = !strcmp(argv[2], "early");
		if (early) g->run();
		int fd = open(argv[3], O_RDONLY);
		input_size = read(fd, &input, sizeof input);
		close(fd);
		if (!early) g->run();
		finish();
	}
	return argc >= 4;
}
