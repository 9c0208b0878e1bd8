// For --function, the driver calls one function of its library, which the executor takes over.
//
//	driver LIBRARY ADDRESS
#include "driver.h"

// The starts of the loader's struct link_map and struct r_debug.
struct module { word bias; const char *path; void *dynamic; struct module *next; };
struct debug { int version; struct module *first; };

#define CALL_NAMED(name, a, b, c) CALL_WITH((function *)dlsym(0, name), a, b, c, 0, 0, 0, 0, 0)

static const char *last_part(const char *path) {
	const char *slash = (const char *)CALL_NAMED("strrchr", path, '/', 0);
	return slash ? slash + 1 : path;
}

// A rewritten copy lies in another folder.
static const struct module *find_module(const char *path) {
	enum { DT_DEBUG = 21 };
	extern const word _DYNAMIC[];
	const word *entry = _DYNAMIC;
	while (*entry != DT_DEBUG) entry += 2;
	const struct module *m = ((const struct debug *)entry[1])->first;
	while (m && (int)CALL_NAMED("strcmp", last_part(m->path), last_part(path), 0)) m = m->next;
	return m;
}

int call_function(char **argv) {
	const struct module *library = find_module(argv[1]);
	if (!library) return FAILED;
	void (*callee)(word, ...) = (void (*)(word, ...))(library->bias + CALL_NAMED("strtoul", argv[2], 0, 0));
	int argc = 1, (*initialize)(int *, char ***) = dlsym(0, "LLVMFuzzerInitialize");
	argv[1] = 0;
	if (initialize) initialize(&argc, &argv);
	// The arguments that do not get the input are 0, those on the stack too.
	callee(0, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L);
	return FINISHED;
}
