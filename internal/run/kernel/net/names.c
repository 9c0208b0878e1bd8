// Which Unix socket has which name.
#include "net.h"

static bool is_in_files(const struct address *a) { return a->path[0]; }

static long walk_to(const struct address *a, int flags, struct place *out) {
	char path[sizeof a->path + 1] = {0};
	copy(path, a->path, a->size);
	return walk(AT_FDCWD, path, flags, out);
}

static long make_file(struct socket *s, const struct address *a) {
	struct place place;
	long error = walk_to(a, 0, &place);
	if (error) return error;
	if (place.node) return -EADDRINUSE;
	if (s->local.size) return -EINVAL;
	s->node = create(&place, S_IFSOCK | (0777 & ~self->umask), &error);
	return s->node ? 0 : error;
}

static long check_abstract(const struct socket *s, const struct address *a) {
	if (s->local.size) return -EINVAL;
	EACH_BOUND(other)
		if (other->type == s->type && !other->is_fuzzers && same_address(&other->local, a)) return -EADDRINUSE;
	return 0;
}

long bind_unix(struct socket *s, const struct given_address *given) {
	if (given->size == sizeof given->family && given->family == AF_UNIX) return bind_if_need_be(s), 0;
	struct address a;
	long error = read_address(AF_UNIX, given, &a) ?: is_in_files(&a) ? make_file(s, &a) : check_abstract(s, &a);
	if (error) return error;
	bind_to(s, &a);
	note_bound(s, &a);
	return 0;
}

long find_by_name(const struct socket *from, const struct address *to, struct socket **out) {
	EACH_BOUND(s) {
		// The fuzzer's socket has no file, and the fuzzer has no working folder.
		bool by_name = !is_in_files(to) || s->is_fuzzers || from->is_fuzzers;
		if (by_name && s->type == from->type && same_address(&s->local, to)) return *out = s, 0;
	}
	if (!is_in_files(to) || from->is_fuzzers) return -ECONNREFUSED;
	struct place place;
	long error = walk_to(to, FOLLOW, &place);
	if (error) return error;
	if (!place.node) return -ENOENT;
	if (!may(place.node, MAY_WRITE)) return -EACCES;
	EACH_BOUND(s)
		if (s->node == place.node) return *out = s, s->type == from->type ? 0 : -EPROTOTYPE;
	return -ECONNREFUSED;
}
