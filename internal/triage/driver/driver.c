// Calls one function of a library on the bytes of a file.
//
//	cc -DDATA_ARG=1 -DSIZE_ARG=2 -o driver driver.c -ldl
//	./driver LIBRARY NAME|ADDRESS FILE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
	enum { PAGE = 4096 };
	struct link_map *map;
	struct stat status;
	void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
	FILE *file = library ? fopen(argv[3], "rb") : NULL;
	if (!file || dlinfo(library, RTLD_DI_LINKMAP, &map) || fstat(fileno(file), &status)) {
		fprintf(stderr, "%s\n", dlerror() ?: "usage: driver LIBRARY NAME|ADDRESS FILE");
		return 2;
	}
	char *end;
	unsigned long address = strtoul(argv[2], &end, 0);
	void (*function)(long, ...) = *end ? dlsym(library, argv[2]) : (void *)(map->l_addr + address);
	if (!function) {
		fprintf(stderr, "%s\n", dlerror());
		return 2;
	}

	// The input ends where an unreadable page begins.
	size_t size = status.st_size, room = (size / PAGE + 1) * PAGE;
	char *pages = mmap(NULL, room + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *data = pages + room - size;
	if (pages == MAP_FAILED || mprotect(pages + room, PAGE, PROT_NONE) || fread(data, 1, size, file) != size) {
		perror(argv[3]);
		return 2;
	}
	int (*initialize)(int *, char ***) = dlsym(library, "LLVMFuzzerInitialize");
	argc = 1, argv[1] = NULL;
	if (initialize) initialize(&argc, &argv);
	long a[17] = {[DATA_ARG] = (long)data, [SIZE_ARG] = size};
	function(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15], a[16]);
	return 0;
}
