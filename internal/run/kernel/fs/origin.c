// The host's files. Programs look the same few up in every run (locales, plug-ins,
// settings), so each name is asked about once, and small files are read once.
#include "fs.h"

enum {
	BUCKETS = 1 << 14,
	LINKED_BUCKETS = 1 << 8,
	// A worker that has remembered this much is replaced, as when inputs name ever new files.
	MOST_NAMES = 1 << 17,
	MOST_FDS = 512,
	MOST_CACHED = 192 << 20,
	// A file of /proc or /sys has no size, and some never end.
	MOST_UNSIZED = 16 << 20,
};

static struct cache {
	u32 name_count, fd_count;
	struct name *buckets[BUCKETS];
	struct linked { struct linked *next; struct node *node; } *linked[LINKED_BUCKETS]; // the files that have several names
} *cache;

void origins_start(void) { cache = allocate_cached(sizeof *cache); }

bool is_cache_full(void) {
	static u64 at_start;
	if (!at_start) at_start = cache_used();
	return cache->name_count > MOST_NAMES || cache->fd_count > MOST_FDS || cache_used() > max(MOST_CACHED, at_start + (8 << 20));
}

u64 hash_name(const struct node *folder, const char *text) {
	u64 hash = (u64)folder;
	while (*text) hash = hash * 31 + *text++;
	return hash * ABI_PATH_KEY >> 32;
}

// What lies in a real folder may change, so it is known only for the run.
static void *allocate_for(const struct node *folder, u64 size) { return folder && (folder->kind == REAL || !is_cached(folder)) ? allocate(size) : allocate_cached(size); }

struct node *host_node(struct node *folder, const char *name, const char *path, const struct stat *st) {
	struct node *n = allocate_for(folder, sizeof *n + sizeof *n->origin);
	n->stat = *st;
	n->kind = folder && folder->kind == REAL ? REAL : same_text(path, "/proc") ? PROC : PLAIN;
	n->mount = mount_kind(folder, path);
	n->parent = folder;
	n->name = name;
	n->origin = (struct origin *)(n + 1);
	n->origin->path = path;
	return n;
}

const char *host_path(const struct node *folder, const char *name) {
	static char paths[2][PATH_MAX + NAME_MAX + 1];
	static u32 turn;
	if (text_size(folder->origin->path) >= PATH_MAX) fail_call(-ENAMETOOLONG);
	char *path = paths[turn++ % COUNT(paths)];
	put_text(put_text(put_text(path, folder->origin->path), "/"), name);
	return path;
}

static long ask_host(struct node *folder, const char *name, struct node **out) {
	struct stat st;
	const char *path = host_path(folder, name);
	long error = sys(lstat, path, &st);
	*out = NULL;
	if (error) return error == -ENOENT ? 0 : error;
	if (input_node && st.st_ino == input_node->stat.st_ino && st.st_dev == input_node->stat.st_dev) *out = input_node;
	if (scratch_node && st.st_ino == scratch_node->stat.st_ino && st.st_dev == scratch_node->stat.st_dev) *out = scratch_node;
	if (*out) return 0;
	char *kept = allocate_for(folder, text_size(path) + 1);
	const char *end = put_text(kept, path);
	*out = host_node(folder, end - text_size(name), kept, &st);
	return 0;
}

static void note_hard_link(struct node *n) {
	struct linked **bucket = &cache->linked[n->stat.st_ino % LINKED_BUCKETS], *entry = allocate_cached(sizeof *entry);
	for (const struct linked *other = *bucket; other; other = other->next) {
		if (!is_same_file(other->node, n) || other->node == n) continue;
		if (other->node->is_changed) need_real_kernel();
		other->node->has_twin = n->has_twin = true;
	}
	*entry = (struct linked){*bucket, n};
	*bucket = entry;
}

long find_on_host(struct node *folder, const char *name, struct node **out) {
	if (folder->kind == REAL || !is_cached(folder)) return ask_host(folder, name, out);
	u64 hash = hash_name(folder, name);
	struct name **bucket = &cache->buckets[hash % BUCKETS], *known = *bucket;
	while (known && (known->hash != hash || known->folder != folder || !same_text(known->text, name))) known = known->next_in_bucket;
	if (known) {
		*out = known->node;
		return 0;
	}
	long error = ask_host(folder, name, out);
	if (error) return error;
	if (*out && is_regular(*out) && (*out)->stat.st_nlink > 1) note_hard_link(*out);
	known = allocate_cached(sizeof *known + text_size(name) + 1);
	*known = (struct name){*bucket, NULL, folder, *out, hash};
	put_text(known->text, name);
	*bucket = known;
	cache->name_count++;
	return 0;
}

void mark_real_folders(void) {
	for (u32 i = 0; i < BUCKETS && *shared->real_folders; i++) {
		for (const struct name *known = cache->buckets[i]; known; known = known->next_in_bucket) {
			const struct node *n = known->node;
			while (n && n->kind != REAL && n != scratch_node && n != input_node) n = n->parent;
			if (n && n->kind == REAL) known->node->kind = REAL;
		}
	}
}

static long open_origin(const struct node *n) { return sys(open, *n->origin->path ? n->origin->path : "/", O_RDONLY | O_NONBLOCK | O_CLOEXEC); }

long origin_fd(struct node *n) {
	if (n->origin->real) return n->origin->real;
	long real = is_cached(n) ? open_origin(n) : own_real(open_origin(n));
	if (real == -EMFILE) need_real_kernel();
	if (failed(real)) return real;
	cache->fd_count += is_cached(n);
	n->origin->real = (int)real;
	return real;
}

long read_whole(int real, bool is_listing, struct bytes *out) {
	enum { STEP = 64 << 10 };
	while (out->size < MOST_UNSIZED) {
		if (!bytes_reserve(out, out->size + STEP)) need_real_kernel();
		u8 *end = out->data + out->size;
		long got = is_listing ? sys(getdents64, real, end, STEP) : sys(read, real, end, STEP);
		if (got <= 0) return out->size ? 0 : got;
		out->size += got;
	}
	need_real_kernel();
}

static long read_origin(struct node *n, struct bytes *out) {
	if (is_link(n)) {
		if (!bytes_reserve(out, PATH_MAX)) need_real_kernel();
		long size = sys(readlink, n->origin->path, out->data, PATH_MAX);
		out->size = failed(size) ? 0 : size;
		return failed(size) ? size : 0;
	}
	long real = open_origin(n);
	if (failed(real)) return real;
	long error = read_whole((int)real, is_folder(n), out);
	sys(close, real);
	return error;
}

long load_origin(struct node *n) {
	struct origin *o = n->origin;
	if (o->is_loaded && n->kind != REAL) return 0;
	struct bytes contents = {0};
	long error = read_origin(n, &contents);
	if (!error) {
		o->contents = (struct bytes){is_cached(n) ? allocate_cached(contents.size) : allocate(contents.size), contents.size, 0};
		copy(o->contents.data, contents.data, contents.size);
		o->is_loaded = true;
	}
	bytes_free(&contents);
	return error;
}
