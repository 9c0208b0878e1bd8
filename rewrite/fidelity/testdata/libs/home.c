#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int list(struct dl_phdr_info *file, size_t size, void *data) { return strstr(file->dlpi_name, "libhome") && puts(file->dlpi_name); }

__attribute__((constructor, noinline)) void by_name(void) {
	Dl_info info;
	struct link_map *map;
	dladdr1(by_name, &info, (void **)&map, RTLD_DL_LINKMAP);
	printf("%s\n%s\n", info.dli_fname, map->l_name);
	dl_iterate_phdr(list, NULL);
}

int covered_home(int argc) {
	char folder[4096];
	Dl_info info;
	by_name();
	dladdr(covered_home, &info);
	return !dlinfo(dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD), RTLD_DI_ORIGIN, folder) && puts(folder) > 0 ? 7 : 1;
}
