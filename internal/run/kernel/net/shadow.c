// Which options a socket has, what values they take and what they read back as differs from kernel to
// kernel. So the real one is asked, on a socket that is never bound or connected, and its answers are kept.
#include "net.h"

// Enough for the few dozen questions that a server asks.
enum { ANSWERS = 256, WAYS = 4 };

static struct answer {
	u64 key;
	int result, size;
} answers[ANSWERS];
static u8 values[ANSWERS][MAX_OPTION_SIZE];

u64 digest(u64 seed, const void *data, u64 size) {
	for (const u8 *byte = data; size--; byte++) seed = (seed ^ seed >> 32 ^ *byte) * ABI_PATH_KEY + 1;
	return seed;
}

static void replay(int real, const struct option *o) {
	if (!o) return;
	replay(real, o->next);
	sys(setsockopt, real, o->level, o->name, o->value, o->size);
}

int open_shadow(const struct socket *s) {
	long real = sys(socket, s->family, s->type | O_CLOEXEC | O_NONBLOCK, 0);
	if (failed(real)) need_real_kernel();
	replay((int)real, s->options);
	return (int)real;
}

static u64 key_of(const struct socket *s, bool sets, int level, int name, int size) {
	int question[] = {s->family, s->type, sets, level, name, size};
	u64 key = s->options ? s->options->key : 0;
	for (u32 i = 0; i < COUNT(question); i++) key = (key ^ key >> 32 ^ (u32)question[i]) * ABI_PATH_KEY + 1;
	return key;
}

// place_for returns the answer with a key, or else one that can be replaced.
static struct answer *place_for(u64 key) {
	static u32 turn;
	struct answer *set = &answers[(key >> 32) % (ANSWERS / WAYS) * WAYS];
	for (u32 way = 0; way < WAYS; way++)
		if (set[way].key == key || !set[way].key) return &set[way];
	return &set[turn++ % WAYS];
}

long try_option(const struct socket *s, int level, int name, const void *value, int size) {
	u64 key = digest(key_of(s, true, level, name, size), value, size < 0 ? 0 : size);
	struct answer *a = place_for(key);
	if (a->key != key) {
		int real = open_shadow(s);
		*a = (struct answer){key, (int)sys(setsockopt, real, level, name, value, size), 0};
		sys(close, real);
	}
	return a->result;
}

long ask_option(const struct socket *s, int level, int name, void *value, int *size) {
	int room = *size < MAX_OPTION_SIZE ? *size : MAX_OPTION_SIZE;
	u64 key = key_of(s, false, level, name, room);
	struct answer *a = place_for(key);
	u8 *kept = values[a - answers];
	if (a->key != key) {
		int real = open_shadow(s);
		zero(kept, MAX_OPTION_SIZE);
		a->key = key, a->size = room, a->result = (int)sys(getsockopt, real, level, name, kept, &a->size);
		sys(close, real);
	}
	if (a->result >= 0) copy(value, kept, min((u32)a->size, min((u32)room, MAX_OPTION_SIZE)));
	if (a->result >= 0 || a->size != room) *size = a->size;
	return a->result;
}
