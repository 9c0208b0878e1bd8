// The files of an input. The main one and those that the command names are real, and each run gives them their contents.
// Any other lies beside them, and is made when a run first looks for it, so that one which is not needed costs nothing.
//
// Start-up sees none of those. A run that has one which start-up has looked for starts again from before that.
#include "../snapshot/snapshot.h"
#include "fs.h"

enum { MOST_KEPT = 2 * ABI_MAX_NAMED_FILES, MOST_EARLY = 16 };

// The extra files that start-up can hold on to: the named ones, and under --entry any that it has found.
static struct kept { const char *name; struct node *node; } kept[MOST_KEPT];
static u32 kept_count;

// What start-up has looked for in vain. An empty name stands for all.
static struct early { u32 turning_point; struct node *folder; char name[NAME_MAX + 1]; } early[MOST_EARLY];
static u32 early_count;

// A library's calls are a named file, but as settings do, they decide all that comes before the rest of the input.
static struct node *calls_node;
bool has_calls(void) { return calls_node; }

static bool find_part(const char *name, struct extra *out) {
	*out = (struct extra){0};
	while (next_extra("file", out))
		if (same_text(out->name, name)) return true;
	return false;
}

// It is done in every run, so it needs no journal.
static void fill(struct node *n, const u8 *data, u64 size) {
	n->is_ours = true;
	n->bytes = (struct bytes){(u8 *)data, size, 0};
	n->stat.st_size = (long)size;
}

static void adopt(struct node *n) {
	stamp(n, ACCESSED | MODIFIED | CHANGED); // its real times differ between builds
	n->is_input = true;
	for (; n; n = n->parent) n->is_for_all = true;
}

bool inputs_start(void) {
	adopt(input_node);
	for (const char *name = (char *)shared->files.named; *name; name += text_size(name) + 1) {
		struct node *n = NULL;
		if (!scratch_node || find_on_host(scratch_node, name, &n) || !n) return false;
		adopt(n);
		if (same_text(name, ABI_CALLS_FILE)) calls_node = n;
		else kept[kept_count++] = (struct kept){name, n};
	}
	return true;
}

static void need_input_file(void) {
	static STATE bool has_set_up;
	need_input();
	if (calls_node && !has_set_up) has_set_up = true, offer_start();
	forbid_saving();
}

void need_input_in(const struct node *n) {
	if (n == calls_node) need_input();
	else need_input_file();
}

static char *listed_miss(const char *name) {
	for (u32 i = 0; i < COUNT(shared->misses.names); i++)
		if (same_text((char *)shared->misses.names[i], name)) return (char *)shared->misses.names[i];
	return NULL;
}

static void list_miss(const char *name) {
	char *room = shared->misses.wanted && !listed_miss(name) ? listed_miss("") : NULL;
	if (room) put_text(room, name);
}

void note_made(const struct node *folder, const char *name) {
	char *listed = shared->misses.wanted && may_be_part(folder, name) ? listed_miss(name) : NULL;
	if (listed) *listed = '\0';
}

static void note_early(struct node *folder, const char *name) {
	for (u32 i = 0; i < early_count; i++)
		if (!*early[i].name || same_text(early[i].name, name)) return;
	u32 point = note_turning_point();
	struct early *e = &early[early_count++];
	e->turning_point = point, e->folder = folder;
	put_text(e->name, early_count < MOST_EARLY ? name : "");
}

static bool is_kept(const char *name) {
	for (u32 i = 0; i < kept_count; i++)
		if (same_text(kept[i].name, name)) return true;
	return false;
}

static void review_early(const struct early *e) {
	for (struct extra part = {0}; next_extra("file", &part);)
		if (*e->name ? same_text(e->name, part.name) : !is_kept(part.name)) stop_run(ABI_STOP_NEEDS_PARENT, e->turning_point);
	if (*e->name && shared->misses.wanted && !find_changed(e->folder, e->name)) list_miss(e->name);
}

void set_input_files(void) {
	need_separate_views();
	fill(input_node, input.data, input.size);
	struct extra calls = {0};
	if (calls_node && next_extra(ABI_CALLS_RECORD, &calls)) fill(calls_node, calls.data, calls.size);
	for (u32 i = 0; i < kept_count; i++) {
		struct extra part;
		bool has_it = find_part(kept[i].name, &part);
		fill(kept[i].node, part.data, has_it ? part.size : 0);
	}
	for (u32 i = 0; i < early_count; i++) review_early(&early[i]);
}

static struct node *make_file(struct node *folder, const struct extra *part) {
	struct node *n = new_node(folder, S_IFREG | (input_node->stat.st_mode & 0777));
	n->stat.st_nlink = 1;
	n->stat.st_uid = scratch_node->stat.st_uid;
	n->stat.st_gid = scratch_node->stat.st_gid;
	n->is_input = n->is_for_all = true;
	fill(n, part->data, part->size);
	set_name(folder, part->name, n);
	if (phase == STARTING && kept_count < MOST_KEPT) {
		n->open_count++; // so that it outlives its name
		kept[kept_count++] = (struct kept){n->name, n};
	}
	return n;
}

// Reports whether the files beside the input can be seen now.
static bool look_beside(struct node *folder, const char *name) {
	bool is_early = phase == STARTING && setup.start != ABI_START_AT_POINT;
	if (is_early) note_early(folder, name);
	else need_input_file();
	return !is_early;
}

struct node *find_beside(struct node *folder, const char *name) {
	struct extra part;
	if (!look_beside(folder, name)) return NULL;
	if (find_part(name, &part)) return make_file(folder, &part);
	list_miss(name);
	return NULL;
}

bool lacks_all_beside(void) {
	need_input_file();
	return !extras.size && !shared->misses.wanted;
}

void make_all_beside(struct node *folder) {
	if (!look_beside(folder, "")) return;
	for (struct extra part = {0}; next_extra("file", &part);) {
		struct node *real = NULL;
		if (may_be_part(folder, part.name) && !find_changed(folder, part.name) && !find_on_host(folder, part.name, &real) && !real) make_file(folder, &part);
	}
}
