// The folder that stands for "/" for another processor's program. Package rooted has the rules, for plain QEMU.
#include "../image/image.h"
#include "fs.h"

struct node *sysroot_node;

bool has_sysroot(void) { return sysroot_node && !self->root->parent && self->image.auxiliary.size && !is_loaders_call(); }

bool lies_in_sysroot(const struct node *n) {
	while (n && n != sysroot_node) n = n->parent;
	return n;
}

static bool first_name_is(const char *text, const char *end, const char *name) {
	while (text < end && *text == '/') text++;
	while (text < end && *name && *text == *name) text++, name++;
	return !*name && (text == end || *text == '/');
}

struct node *sysroot_top(const char *text, const char *end) {
	return first_name_is(text, end, "proc") || first_name_is(text, end, "dev") || first_name_is(text, end, "sys") ? self->root : sysroot_node;
}
