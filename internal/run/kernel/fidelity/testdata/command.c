// Exits with a sum over all the ways in which it and its library have seen their arguments and variables,
// and over stdin. On a "T" it exits with the time at which its start-up really ran.
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef LIBRARY
unsigned sum;

// The scratch folder differs from one process to another.
void add(const char *text) {
	if (!strncmp(text, "TMPDIR=", 7)) return;
	for (sum = sum * 31 + 1; *text; text++) sum = *text == 'x' ? sum + 7 : sum * 31 + (unsigned char)*text;
}

__attribute__((constructor)) static void construct(int argc, char **argv) {
	add(getenv("B") ?: "unset");
#ifdef __GLIBC__
	add(argv[argc / 2]);
#endif
}
#endif

#ifdef PROGRAM
extern unsigned sum;
extern char **environ;
void add(const char *text);

static void add_file(const char *path) {
	static char text[1 << 20];
	int fd = open(path, O_RDONLY), size = 0;
	for (int got; (got = read(fd, text + size, sizeof text - size)) > 0;) size += got;
	for (char *at = text; at < text + size; at += strlen(at) + 1) add(at);
}

int main(int argc, char **argv, char **envp) {
	unsigned began = 0;
#ifdef __x86_64__
	began = __builtin_ia32_rdtsc() >> 8;
#endif
	char **at = argv, *heap = malloc(100 * argc), data[8] = "";
	for (; *at; at++) add(*at);
	if (at != argv + argc || envp != at + 1 || envp != environ || (unsigned long)(argv - 1) % 8) return 252;
	if (argc > 1 && envp[0] != argv[argc - 1] + strlen(argv[argc - 1]) + 1) return 253;
	for (at = envp; *at; at++) add(*at);
	unsigned long *entry = (unsigned long *)at + 1;
	while (*entry && *entry != AT_ENTRY) entry += 2;
	if (entry[1] != getauxval(AT_ENTRY)) return 254;
	add_file("/proc/self/cmdline");
	add_file("/proc/self/environ");
	snprintf(heap, 100, "%s", argv[argc / 2]);
	if (!strcmp(heap, "--help")) return sum % 251;
	read(0, data, sizeof data - 1);
	if (*data == 'T') return began % 251;
	if (*data == 'R') close(open("/proc/self/pagemap", O_RDONLY)); // for the real kernel
	add(heap), add(data);
	return sum % 251;
}
#endif
