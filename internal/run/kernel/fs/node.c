// The overlay: the nodes and names that the program has changed.
#include <linux/time.h>

#include "../snapshot/snapshot.h"
#include "fs.h"

enum { FIRST_BUCKETS = 16 };
// The host's inode numbers lie well below these.
#define FIRST_INODE (1ul << 44)

// The host's nodes are in the cache, which no restore touches. So the journal holds what each was before this run changed it.
struct journal {
	struct journal *next;
	struct node *node, before;
};

static STATE struct journal *journal;
static STATE struct name **buckets;
static STATE u32 name_count, bucket_count;
static STATE u64 inode_count;

void change(struct node *n) {
	if (n->has_twin || is_read_only(n)) need_real_kernel();
	if (is_cached(n) && !n->is_journaled) {
		struct journal *entry = NEW(struct journal);
		entry->next = journal;
		entry->node = n;
		entry->before = *n;
		journal = entry;
		n->is_journaled = true;
	}
	n->is_changed = true;
	if (is_folder(n) || is_link(n)) note_tree_changed();
}

void nodes_save(void) {
	KEEP(FOR_DROP, journal);
	for (; journal; journal = journal->next) journal->node->is_journaled = false;
}

void nodes_restore(void) {
	for (const struct journal *entry = journal; entry; entry = entry->next) *entry->node = entry->before;
}

void stamp(struct node *n, int which) {
	struct __kernel_timespec time = timespec_of(read_clock(CLOCK_REALTIME));
	struct stat *st = &n->stat;
	change(n);
	if (which & ACCESSED) st->st_atime = time.tv_sec, st->st_atime_nsec = time.tv_nsec;
	if (which & MODIFIED) st->st_mtime = time.tv_sec, st->st_mtime_nsec = time.tv_nsec;
	if (which & CHANGED) st->st_ctime = time.tv_sec, st->st_ctime_nsec = time.tv_nsec;
}

struct node *new_node(struct node *folder, u32 mode) {
	struct node *n = NEW(struct node);
	bool takes_group = folder && folder->stat.st_mode & S_ISGID;
	n->is_ours = true;
	n->parent = folder;
	n->name = "";
	n->stat.st_dev = folder ? folder->stat.st_dev : 0;
	n->stat.st_ino = FIRST_INODE + inode_count++;
	n->stat.st_mode = mode | (takes_group && S_ISDIR(mode) ? S_ISGID : 0);
	n->stat.st_uid = effective_user();
	n->stat.st_gid = takes_group ? folder->stat.st_gid : effective_group();
	n->stat.st_blksize = PAGE;
	n->stat.st_size = S_ISDIR(mode) ? PAGE : 0;
	if (S_ISREG(mode) && mode & S_IXGRP && !may_keep_group(n)) n->stat.st_mode &= ~S_ISGID;
	stamp(n, ACCESSED | MODIFIED | CHANGED);
	return n;
}

struct name *find_changed(const struct node *folder, const char *text) {
	if (!folder->names) return NULL;
	u64 hash = hash_name(folder, text);
	struct name *name = buckets[hash & (bucket_count - 1)];
	while (name && (name->hash != hash || name->folder != folder || !same_text(name->text, text))) name = name->next_in_bucket;
	return name;
}

static void add_to_bucket(struct name *name) {
	struct name **bucket = &buckets[name->hash & (bucket_count - 1)];
	name->next_in_bucket = *bucket;
	*bucket = name;
}

static void grow_buckets(void) {
	struct name **old = buckets;
	u32 old_count = bucket_count, count = max(FIRST_BUCKETS, 4ul * old_count);
	buckets = allocate(count * sizeof(void *));
	bucket_count = count;
	for (u32 i = 0; i < old_count; i++) {
		for (struct name *name = old[i], *next; name; name = next) {
			next = name->next_in_bucket;
			add_to_bucket(name);
		}
	}
	release(old, old_count * sizeof(void *));
}

void set_name(struct node *folder, const char *text, struct node *n) {
	struct name *name = find_changed(folder, text);
	stamp(folder, MODIFIED | CHANGED);
	if (!name) {
		if (name_count == bucket_count) grow_buckets();
		name = allocate(sizeof *name + text_size(text) + 1);
		*name = (struct name){NULL, folder->names, folder, NULL, hash_name(folder, text)};
		put_text(name->text, text);
		add_to_bucket(name);
		folder->names = name;
		name_count++;
	}
	name->node = n;
	if (!n) return;
	change(n);
	n->parent = folder;
	n->name = name->text;
}

// The contents go when the last name and the last descriptor have. A real file's descriptor goes with the latter.
static void free_if_unused(struct node *n) {
	if (is_cached(n) || n->open_count || (n->stat.st_nlink && n->kind != REAL)) return;
	bytes_free(&n->bytes);
	if (n->real && n->was_mapped) n->stat.st_size = (long)size_of(n);
	if (n->real) close_real(n->real);
	n->real = 0;
}

void open_node(struct node *n) {
	if (!is_cached(n)) n->open_count++;
}

void close_node(struct node *n) {
	if (is_cached(n)) return;
	n->open_count--;
	free_if_unused(n);
}

void unlink_node(struct node *n) {
	stamp(n, CHANGED);
	n->stat.st_nlink = is_folder(n) ? 0 : n->stat.st_nlink - 1;
	notify_if_gone(n);
	free_if_unused(n);
}

const char *path_of(const struct node *n) {
	static char path[PATH_MAX];
	char *start = path + sizeof path - 1;
	for (; n != self->root && n->parent; n = n->parent) {
		u64 size = text_size(n->name);
		if (size >= (u64)(start - path)) fail_call(-ENAMETOOLONG);
		start -= size;
		copy(start, n->name, size);
		*--start = '/';
	}
	return *start ? start : "/";
}
