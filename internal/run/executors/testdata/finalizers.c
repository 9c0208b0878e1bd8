// With NAME a library, and without it a program that exits with a hash of the order in which
// the libraries' finalizers and exit handlers ran. The input names a library whose handler is to crash.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char input[16];
extern unsigned order;

#ifdef NAME

static void handler(void) {
	if (input[0] == NAME && !input[1]) abort();
	order = order * 31 + NAME + 100;
	if (NAME == 'b') _exit(1 + order % 251);
}

__attribute__((constructor)) static void begin(void) { atexit(handler); }
__attribute__((destructor)) static void end(void) { order = order * 31 + NAME; }

#else

char input[16];
unsigned order;

__attribute__((destructor)) static void end(void) {
	Dl_info caller;
	if (!strcmp(input, "caller")) _exit(dladdr(__builtin_return_address(0), &caller) != 0);
	order = 7;
}

int main(int argc, char **argv) {
	return read(0, input, sizeof input - 1) < 0 || argc < 2 || (!strcmp(input, "plug-in") && !dlopen(argv[1], RTLD_NOW));
}

#endif
