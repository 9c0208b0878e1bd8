// A socket's options.
#pragma once
#include "../core/core.h"

#pragma GCC visibility push(hidden)

struct socket;

// options.c

// Options form a list that is never changed, so an accepted socket shares its listener's. The newest comes first.
struct option {
	const struct option *next;
	u64 key; // stands for the whole list
	int level, name;
	u32 size;
	_Alignas(8) u8 value[]; // with zeros after it, up to the size of a struct timeval
};
enum { MAX_OPTION_SIZE = 320 }; // the largest that are kept, for joining a group, have 264 bytes
// option_value returns the program's setting, or NULL.
const void *option_value(const struct socket *s, int level, int name);
bool option_is_on(const struct socket *s, int level, int name);
int option_or(const struct socket *s, int level, int name, int usual);
// inherit_options gives the other end of a new connection those that Linux passes on.
void inherit_options(struct socket *s, const struct socket *listener);

// values.c

// buffer_size is SO_SNDBUF or SO_RCVBUF.
u64 buffer_size(const struct socket *s, int name);

// shadow.c

u64 digest(u64 seed, const void *data, u64 size);
// open_shadow makes a real socket of the same kind, with the same options. The caller closes it.
int open_shadow(const struct socket *s);
// try_option returns what the real kernel says to a setting. The size may be negative.
long try_option(const struct socket *s, int level, int name, const void *value, int size);
// ask_option is getsockopt on the real kernel, for a socket that has never been bound or connected.
long ask_option(const struct socket *s, int level, int name, void *value, int *size);

#pragma GCC visibility pop
