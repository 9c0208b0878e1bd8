// The mounts that are read-only on the host. The executor lists them, since in the sandbox all look so.
#include "fs.h"

u8 mount_kind(const struct node *folder, const char *path) {
	u8 kind = folder ? folder->mount : ABI_MOUNT_WRITABLE;
	for (const char *entry = (char *)shared->mounts; *entry; entry += text_size(entry) + 1)
		if (same_text(entry + 1, path)) kind = *entry;
	return kind;
}

bool is_read_only(const struct node *n) { return n->mount > ABI_MOUNT_WRITABLE && n->kind == PLAIN && n != input_node; }

// Writing to a device, a pipe or a socket changes no file system.
long check_rights(const struct node *n, int rights, int id) {
	bool is_refused = rights & MAY_WRITE && is_read_only(n) && (is_regular(n) || is_folder(n) || is_link(n));
	if (is_refused && n->mount == ABI_MOUNT_FROZEN) return -EROFS;
	return !may_as(n, rights, id) ? -EACCES : is_refused ? -EROFS : 0;
}
