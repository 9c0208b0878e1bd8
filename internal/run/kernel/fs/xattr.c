// Extended attributes. A run reads a host's file's when it first asks for one.
#include <linux/xattr.h>

#include "fs.h"

// How much more than this a file can have depends on its file system.
enum { MOST_HELD = 2048 };

struct xattr {
	struct xattr *next;
	u64 size;
	u8 *value;
	char name[];
};

static struct xattr **find(struct xattr **link, const char *name) {
	while (*link && !same_text((*link)->name, name)) link = &(*link)->next;
	return link;
}

static void put(struct node *n, const char *name, const u8 *value, u64 size) {
	struct xattr **link = find(&n->xattrs, name), *x = allocate(sizeof *x + text_size(name) + 1 + size);
	x->next = *link ? (*link)->next : NULL;
	x->size = size;
	x->value = (u8 *)put_text(x->name, name) + 1;
	copy(x->value, value, size);
	*link = x;
}

static const char *path_of_origin(const struct node *n) { return *n->origin->path ? n->origin->path : "/"; }

static u8 block[XATTR_SIZE_MAX];

static void load(struct node *n) {
	static char names[XATTR_LIST_MAX];
	if (n->has_own_xattrs || !n->origin || n->origin->has_no_xattrs) return;
	long size = sys(llistxattr, path_of_origin(n), names, sizeof names);
	n->origin->has_no_xattrs = size <= 0;
	if (size <= 0) return;
	change(n);
	n->has_own_xattrs = true;
	for (const char *name = names; name < names + size; name += text_size(name) + 1) {
		long got = sys(lgetxattr, path_of_origin(n), name, block, sizeof block);
		put(n, name, block, failed(got) ? 0 : got);
	}
}

enum name_space { OTHER, USER, TRUSTED, SECURITY, ACCESS_LIST };

static enum name_space space_of(const char *name) {
	if (same_text(name, XATTR_NAME_POSIX_ACL_ACCESS) || same_text(name, XATTR_NAME_POSIX_ACL_DEFAULT)) return ACCESS_LIST;
	return starts_with(name, XATTR_USER_PREFIX) ? USER : starts_with(name, XATTR_TRUSTED_PREFIX) ? TRUSTED : starts_with(name, XATTR_SECURITY_PREFIX) ? SECURITY : OTHER;
}

// Whether a file system has a kind of attribute is asked once, of the nearest file that the program did not make.
static bool is_supported(const struct node *n, enum name_space space) {
	static const char *const probes[] = {[USER] = "user.-", [TRUSTED] = "trusted.-", [SECURITY] = "security.-", [ACCESS_LIST] = XATTR_NAME_POSIX_ACL_DEFAULT};
	if (space == OTHER || n->kind == PROC_FILE || (space == ACCESS_LIST && is_link(n))) return false;
	while (n->parent && !n->origin) n = n->parent;
	if (!n->origin) return false;
	u8 *answer = &n->origin->xattr_spaces[space - USER];
	if (!*answer) *answer = 1 + (sys(lgetxattr, path_of_origin(n), probes[space], 0, 0) != -EOPNOTSUPP);
	return *answer - 1;
}

static long check_access(struct node *n, const char *name, int right) {
	enum name_space space = space_of(name);
	long refusal = right == MAY_WRITE ? -EPERM : -ENODATA;
	if (right == MAY_WRITE && is_read_only(n)) return -EROFS;
	if (!is_capable(CAP_SYS_ADMIN) && (space == TRUSTED || (space == SECURITY && right == MAY_WRITE))) return refusal;
	if (space == USER && S_ISSOCK(n->stat.st_mode)) need_real_kernel(); // kernels differ
	if (space == USER && !is_regular(n) && !is_folder(n)) return refusal;
	if (space == USER && is_folder(n) && n->stat.st_mode & S_ISVTX && right == MAY_WRITE && !owns(n)) return -EPERM;
	if ((space == USER || (space == OTHER && !starts_with(name, XATTR_SYSTEM_PREFIX))) && !may(n, right)) return -EACCES;
	if (!is_supported(n, space)) return -EOPNOTSUPP;
	load(n);
	return same_text(name, XATTR_USER_PREFIX) || same_text(name, XATTR_TRUSTED_PREFIX) || same_text(name, XATTR_SECURITY_PREFIX) ? -EINVAL : 0;
}

static const char *checked(const char *name) {
	if (!*name || size_within(name, XATTR_NAME_MAX + 1) > XATTR_NAME_MAX) fail_call(-ERANGE);
	return name;
}

static long give(void *out, u64 room, const void *data, long size) {
	if (failed(size) || !room) return size;
	if ((u64)size > room) return -ERANGE;
	copy(out, data, size);
	return size;
}

static long get(struct node *n, const char *name, void *out, u64 room) {
	if (n->kind == REAL) return give(out, room, block, n->real ? sys(fgetxattr, n->real, name, block, sizeof block) : sys(lgetxattr, path_of_origin(n), name, block, sizeof block));
	long error = check_access(n, name, MAY_READ);
	const struct xattr *x = *find(&n->xattrs, name);
	return error ?: x ? give(out, room, x->value, (long)x->size) : -ENODATA;
}

static long list(struct node *n, char *out, u64 room) {
	if (n->kind == REAL) return give(out, room, block, n->real ? sys(flistxattr, n->real, block, sizeof block) : sys(llistxattr, path_of_origin(n), block, sizeof block));
	if (n->kind == PROC_FILE && S_ISSOCK(n->stat.st_mode)) need_real_kernel(); // one names its protocol
	char *end = (char *)block;
	load(n);
	for (const struct xattr *x = n->xattrs; x; x = x->next)
		if (is_capable(CAP_SYS_ADMIN) || space_of(x->name) != TRUSTED) end = put_text(end, x->name) + 1;
	return give(out, room, block, end - (char *)block);
}

static long note_changed(struct node *n) {
	stamp(n, CHANGED);
	n->has_own_xattrs = true;
	notify(n, IN_ATTRIB);
	return 0;
}

// Programs that copy a file's rights set a list with only the owner, the group and others in it, which is a mode.
static long set_access_list(struct node *n, const char *name, const u8 *value, u64 size) {
	const struct { u32 version; struct { u16 tag, rights; u32 id; } of[3]; } *l = (const void *)value;
	enum { VERSION = 2, OWNER = 1, GROUP = 4, OTHERS = 0x20 };
	bool is_mode = size == sizeof *l && l->version == VERSION && l->of[0].tag == OWNER && l->of[1].tag == GROUP && l->of[2].tag == OTHERS &&
		(l->of[0].rights | l->of[1].rights | l->of[2].rights) < 8 && same_text(name, XATTR_NAME_POSIX_ACL_ACCESS);
	if (*find(&n->xattrs, name) || (size && !is_mode)) need_real_kernel();
	if (!owns(n)) return -EPERM;
	return size ? change_mode(n, (n->stat.st_mode & 07000) | l->of[0].rights << 6 | l->of[1].rights << 3 | l->of[2].rights) : note_changed(n);
}

static long set(struct node *n, const char *name, const u8 *value, u64 size, int flags) {
	if (n->kind == REAL) return n->real ? sys(fsetxattr, n->real, name, value, size, flags) : sys(lsetxattr, path_of_origin(n), name, value, size, flags);
	long error = check_access(n, name, MAY_WRITE);
	if (error) return error;
	if (space_of(name) == ACCESS_LIST) return set_access_list(n, name, value, size);
	if (flags & (*find(&n->xattrs, name) ? XATTR_CREATE : XATTR_REPLACE)) return *find(&n->xattrs, name) ? -EEXIST : -ENODATA;
	u64 held = size;
	for (const struct xattr *x = n->xattrs; x; x = x->next) held += sizeof *x + text_size(x->name) + x->size;
	if (held > MOST_HELD || space_of(name) == SECURITY) need_real_kernel();
	change(n);
	put(n, name, value, size);
	return note_changed(n);
}

static long drop(struct node *n, const char *name) {
	if (n->kind == REAL) return n->real ? sys(fremovexattr, n->real, name) : sys(lremovexattr, path_of_origin(n), name);
	long error = check_access(n, name, MAY_WRITE);
	if (error) return error;
	if (space_of(name) == ACCESS_LIST) return set_access_list(n, name, NULL, 0);
	struct xattr **link = find(&n->xattrs, name);
	if (!*link) return -ENODATA;
	change(n);
	*link = (*link)->next;
	return note_changed(n);
}

// The arguments are checked before the file is looked up.
static void check_setting(const char *name, const u8 *value, u64 size, int flags) {
	if (flags & ~(XATTR_CREATE | XATTR_REPLACE)) fail_call(-EINVAL);
	checked(name);
	if (size > sizeof block) fail_call(-E2BIG);
	copy(block, value, size);
}

static struct node *at_path(const char *path) { return node_at(AT_FDCWD, path, 0); }
static struct node *at_link(const char *path) { return node_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW); }
static struct node *at_fd(int fd) { return node_of(file_of(fd)); }

#define CALLS(prefix, type, node) \
	long sys_##prefix##getxattr(type file, const char *name, void *out, u64 room) { return checked(name), get(node(file), name, out, room); } \
	long sys_##prefix##listxattr(type file, char *out, u64 room) { return list(node(file), out, room); } \
	long sys_##prefix##removexattr(type file, const char *name) { return checked(name), drop(node(file), name); } \
	long sys_##prefix##setxattr(type file, const char *name, const u8 *value, u64 size, int flags) { \
		return check_setting(name, value, size, flags), set(node(file), name, value, size, flags); \
	}
CALLS(, const char *, at_path)
CALLS(l, const char *, at_link)
CALLS(f, int, at_fd)
