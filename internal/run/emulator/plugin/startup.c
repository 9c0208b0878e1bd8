// Which system calls all runs can share, by the classes in package syscalls' table.
#include "plugin.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

// The option has a digit for each call.
uint8_t call_class(int64_t number) {
	static const char *classes;
	static size_t count;
	if (!classes)
		count = strlen(classes = option("CALLS"));
	return (uint64_t)number < count ? classes[number] - '0' : ABI_CALL_UNSAFE;
}

static bool not_stdin(uint32_t fd) { return fd != 0; }
static bool only_reads(uint64_t flags) { return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC)); }

static bool not_input(uint64_t path) {
	if (!path)
		return true;
	const char *name = basename((const char *)(guest_base + path));
	return strcmp(name, option("INPUT")) && strcmp(name, "stdin") && strcmp(name, "0");
}

bool call_shareable(int64_t number, const uint64_t *args) {
	switch (call_class(number)) {
	case ABI_CALL_PLAIN:
	case ABI_CALL_PROTECT:
		return true;
	case ABI_CALL_ON_FD:
		return not_stdin(args[0]);
	case ABI_CALL_ON_PATH:
		return not_input(args[0]);
	case ABI_CALL_ON_PATH_AT:
		return not_stdin(args[0]) && not_input(args[1]);
	case ABI_CALL_OPEN:
		return not_input(args[0]) && only_reads(args[1]);
	case ABI_CALL_OPEN_AT:
		return not_input(args[1]) && only_reads(args[2]);
	case ABI_CALL_MAP:
		return !(args[3] & MAP_SHARED && args[2] & PROT_WRITE) && (args[3] & MAP_ANONYMOUS || not_stdin(args[4]));
	}
	return false;
}
