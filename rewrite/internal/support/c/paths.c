// Wrappers for the C library's functions that would notice that the file has moved.
#include "text.h"

static int names_own_file(const char *path)
{
	if (!path || !(path = after(path, "/proc/")))
		return 0;
	const char *rest = after(path, "self");
	if (!rest) {
		unsigned long pid = 0;
		for (rest = path; *rest >= '0' && *rest <= '9'; rest++)
			pid = 10 * pid + (*rest - '0');
		if (pid != (unsigned long)system_call(SYS_GETPID, 0, 0, 0))
			return 0;
	}
	rest = after(rest, "/exe");
	return rest && !*rest;
}

// with_origin calls real with the link beside the program, which leads to the
// original, in place of one argument.
__attribute__((noinline)) static long with_origin(long *args, int which, function *real)
{
	char path[PATH_MAX], first;
	long at = system_call(SYS_READLINK, "/proc/self/exe", path, PATH_MAX);
	while (at > 0 && path[at - 1] != '/')
		at--;
	if (at > 0 && append(path, at, ".origin") < PATH_MAX && system_call(SYS_READLINK, path, &first, 1) > 0)
		args[which] = (long)path;
	return real(args[0], args[1], args[2], args[3], args[4]);
}

long support_path_first(long a, long b, long c, long d, long e, function *real)
{
	return names_own_file((const char *)a) ? with_origin((long[]){a, b, c, d, e}, 0, real) : real(a, b, c, d, e);
}

long support_path_second(long a, long b, long c, long d, long e, function *real)
{
	return names_own_file((const char *)b) ? with_origin((long[]){a, b, c, d, e}, 1, real) : real(a, b, c, d, e);
}

// rewritten_name returns the bare name of the rewritten copy of a library, which
// the loader finds through this module's search path, or else path.
static const char *rewritten_name(const char *path, const char *libraries)
{
	const char *slash = path;
	while (*slash && *slash != '/')
		slash++;
	for (; *slash && *libraries; libraries = next_string(next_string(libraries)))
		if (same_file(path, libraries))
			return next_string(libraries);
	return path;
}

long support_dlopen(const char *path, long flags, long c, long d, long e, function *real)
{
	const char *origin = config_at(support_config.paths);
	char expanded[PATH_MAX];
	if (path) {
		const char *rest = after(path, "$ORIGIN/") ?: after(path, "${ORIGIN}/");
		if (rest && append(expanded, append(expanded, 0, origin), rest - 1) < PATH_MAX)
			path = expanded;
		path = rewritten_name(path, next_string(origin));
	}
	return real((long)path, flags, c, d, e);
}
