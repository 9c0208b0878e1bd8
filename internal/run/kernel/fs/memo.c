// Where paths have led. Every run walks the same few, and until it changes a folder or a link they lead to the same places.
#include "sinks.h"

enum { MEMOS = 256, LONGEST_PATH = 128, LONGEST_NAME = 64 };

static struct memo {
	const struct node *start, *root;
	int flags, error;
	struct node *folder, *node;
	bool ends_in_slash;
	char name[LONGEST_NAME], path[LONGEST_PATH];
} memos[MEMOS];

static STATE bool is_tree_changed;
// The present walk has met something that another run may see otherwise.
static bool is_unsettled;

void note_tree_changed(void) { is_tree_changed = phase == SNAPSHOT; }

void note_step(const struct node *folder, const struct node *found) {
	is_unsettled |= folder->kind != PLAIN || !is_cached(folder) || (found && found != input_node && !is_cached(found));
}

bool is_tree_as_saved(void) { return phase == SNAPSHOT && !is_tree_changed && !watches_sinks(); }
static bool is_as_saved(void) { return is_tree_as_saved() && !self->credentials.changed; }

// Paths mostly differ in their ends.
static struct memo *memo_for(const struct node *start, const char *path, u64 size, int flags) {
	return &memos[(hash_name(start, path + size - min(size, 8)) + 8 * size + flags) % MEMOS];
}

bool recall_walk(const struct node *start, const char *path, u64 size, int flags, struct place *out, long *error) {
	is_unsettled = (start && !is_cached(start)) || !is_cached(self->root);
	const struct memo *m = memo_for(start, path, size, flags);
	if (!is_as_saved() || m->root != self->root || m->start != start || m->flags != flags || !same_text(m->path, path)) return false;
	if (!m->node && may_be_part(m->folder, m->name) && !lacks_all_beside()) return false;
	out->folder = m->folder;
	out->node = m->node;
	out->ends_in_slash = m->ends_in_slash;
	put_text(out->name, m->name);
	*error = m->error;
	return true;
}

void remember_walk(const struct node *start, const char *path, u64 size, int flags, const struct place *p, long error) {
	if (is_unsettled || !is_as_saved() || !size || (error && error != -ENOENT) || size >= LONGEST_PATH || text_size(p->name) >= LONGEST_NAME) return;
	struct memo *m = memo_for(start, path, size, flags);
	*m = (struct memo){start, self->root, flags, (int)error, p->folder, p->node, p->ends_in_slash, "", ""};
	put_text(m->name, p->name);
	put_text(m->path, path);
}
