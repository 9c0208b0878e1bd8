// Loads a library and calls one of its functions, which the executor takes over.
//
//	host LIBRARY NAME|ADDRESS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "abi.h"

int main(int argc, char **argv) {
	void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
	struct link_map *map;
	char *end, *function = NULL;
	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &map)) {
		unsigned long addr = strtoul(argv[2], &end, 0);
		function = *end ? dlsym(library, argv[2]) : (char *)map->l_addr + addr;
	}
	if (!function) {
		fprintf(stderr, "%s\n", dlerror() ?: "usage: host LIBRARY NAME|ADDRESS");
		return ABI_HOST_FAILED;
	}
	int (*initialize)(int *, char ***) = dlsym(library, "LLVMFuzzerInitialize");
	argc = 1, argv[1] = NULL;
	if (initialize) initialize(&argc, &argv);
	// The arguments that do not get the input are 0, those on the stack too.
	((void (*)(long, ...))function)(0, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L);
	return 0;
}
