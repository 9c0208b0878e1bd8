// The calls that make, remove and move names.
#include <linux/fs.h>

#include "sinks.h"

bool is_real(const struct place *p) {
	if (p->node && p->node->kind != REAL) return false; // such as the input
	return p->folder->kind == REAL || p->node; // a file can be real by itself
}

static struct place place_at(int at, const char *path) {
	struct place p;
	long error = walk(at, path, LAST_AS_IS, &p);
	if (error) fail_call(error);
	return p;
}

static long check_folder(const struct node *folder) {
	if (!folder->stat.st_nlink || folder->kind > REAL) return -ENOENT;
	if (is_read_only(folder)) return -EROFS;
	return may(folder, MAY_WRITE | MAY_EXECUTE) ? 0 : -EACCES;
}

static long check_free(const struct place *p, bool for_folder) {
	if (p->node) return -EEXIST;
	return p->ends_in_slash && !for_folder ? -ENOENT : check_folder(p->folder);
}

static long check_removal(const struct place *p) {
	bool is_sticky = p->folder->stat.st_mode & S_ISVTX && !p->node->is_input;
	return check_folder(p->folder) ?: is_sticky && !owns(p->node) && !owns(p->folder) ? -EPERM : 0;
}

// A folder has a link from each folder in it.
static void attach(const struct place *p, struct node *n) {
	if (watches_sinks()) watch_name(p);
	set_name(p->folder, p->name, n);
	note_made(p->folder, p->name);
	p->folder->stat.st_nlink += is_folder(n);
}

static void detach(const struct place *p) {
	if (watches_sinks()) watch_name(p);
	set_name(p->folder, p->name, NULL);
	p->folder->stat.st_nlink -= is_folder(p->node) && p->folder->stat.st_nlink > 2;
}

struct node *create(const struct place *p, u32 mode, long *error) {
	*error = check_free(p, S_ISDIR(mode));
	if (*error) return NULL;
	struct node *n = new_node(p->folder, mode);
	n->stat.st_nlink = is_folder(n) ? 2 : 1;
	attach(p, n);
	notify_name(p, n, IN_CREATE);
	return n;
}

long sys_mkdirat(int at, const char *path, u32 mode) {
	struct place p = place_at(at, path);
	long error = 0;
	mode &= 01777 & ~self->umask;
	if (is_real(&p)) return sys(mkdir, real_path(&p), mode);
	create(&p, S_IFDIR | mode, &error);
	return error;
}

long sys_mknodat(int at, const char *path, u32 mode, u32 device) {
	u32 type = mode & S_IFMT ?: S_IFREG;
	if (type == S_IFDIR) return -EPERM;
	if (type != S_IFREG && type != S_IFIFO && type != S_IFSOCK && type != S_IFCHR && type != S_IFBLK) return -EINVAL;
	struct place p = place_at(at, path);
	long error = 0;
	mode = type | (mode & 07777 & ~self->umask);
	if (is_real(&p)) return sys(mknod, real_path(&p), mode, device);
	// Anyone may make the device 0, which is an overlay's whiteout.
	if ((type == S_IFCHR || type == S_IFBLK) && (is_capable(CAP_MKNOD) || (type == S_IFCHR && !device)) && !check_free(&p, false)) need_real_kernel();
	if (type == S_IFCHR || type == S_IFBLK) return check_free(&p, false) ?: -EPERM;
	create(&p, mode, &error);
	return error;
}

long sys_symlinkat(const char *target, int at, const char *path) {
	u64 size = size_within(target, PATH_MAX);
	if (!size || size >= PATH_MAX) return size ? -ENAMETOOLONG : -ENOENT;
	struct place p = place_at(at, path);
	long error = 0;
	if (is_real(&p)) return sys(symlink, target, real_path(&p));
	struct node *n = create(&p, S_IFLNK | 0777, &error);
	if (!n) return error;
	n->bytes = (struct bytes){allocate(size), size, 0};
	copy(n->bytes.data, target, size);
	n->stat.st_size = (long)size;
	return 0;
}

// fs.protected_hardlinks decides whether a user may link to any other file.
static bool may_link(const struct node *n) {
	u32 mode = n->stat.st_mode;
	return owns(n) || (is_regular(n) && !(mode & S_ISUID) && !(mode & S_ISGID && mode & S_IXGRP) && may(n, MAY_READ | MAY_WRITE));
}

long sys_linkat(int from_at, const char *from, int at, const char *path, int flags) {
	if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) return -EINVAL;
	struct node *n = node_at(from_at, from, (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW));
	struct place p = place_at(at, path);
	if (is_real(&p) && n->kind == REAL && n->origin) return sys(link, n->origin->path, real_path(&p));
	long error = check_free(&p, false);
	if (error && error != -EACCES) return error;
	if (is_real(&p) || n->kind != PLAIN || n->stat.st_dev != p.folder->stat.st_dev) return -EXDEV;
	if (!may_link(n)) need_real_kernel();
	if (error || is_folder(n)) return error ?: -EPERM;
	if (!n->stat.st_nlink && !n->is_linkable) return -ENOENT;
	attach(&p, n);
	stamp(n, CHANGED);
	n->has_other_names = true;
	n->is_linkable = false;
	n->stat.st_nlink++;
	notify_self(n, IN_ATTRIB);
	notify_name(&p, n, IN_CREATE);
	return 0;
}

static long check_rmdir(const struct place *p) {
	if (is_dots(p->name)) return p->name[1] ? -ENOTEMPTY : p->node == self->root ? -EBUSY : -EINVAL;
	long error = check_removal(p);
	if (error) return error;
	if (!is_folder(p->node)) return -ENOTDIR;
	return is_empty_folder(p->node) ? 0 : -ENOTEMPTY;
}

static long check_unlink(const struct place *p) {
	if (is_dots(p->name) || p->ends_in_slash) return is_folder(p->node) ? -EISDIR : -ENOTDIR;
	return check_removal(p) ?: is_folder(p->node) ? -EISDIR : 0;
}

long sys_unlinkat(int at, const char *path, int flags) {
	if (flags & ~AT_REMOVEDIR) return -EINVAL;
	struct place p = place_at(at, path);
	if (is_read_only(p.folder) && !is_real(&p) && !is_dots(p.name)) return -EROFS;
	if (!p.node) return -ENOENT;
	if (is_real(&p)) return sys(unlinkat, AT_FDCWD, real_path(&p), flags);
	long error = flags ? check_rmdir(&p) : check_unlink(&p);
	if (error) return error;
	detach(&p);
	if (!flags) notify_self(p.node, IN_ATTRIB);
	unlink_node(p.node);
	notify_name(&p, p.node, IN_DELETE);
	return 0;
}

static bool is_within(const struct node *n, const struct node *folder) {
	while (n && n != folder) n = n->parent;
	return n;
}

// Moving a folder rewrites its "..".
static bool may_change_parent(const struct node *n) { return !is_folder(n) || may(n, MAY_WRITE); }

static long check_rename(const struct place *from, const struct place *to, bool exchanges) {
	if (!is_folder(from->node) && (from->ends_in_slash || (to->ends_in_slash && !exchanges))) return -ENOTDIR;
	if (exchanges && to->ends_in_slash && !is_folder(to->node)) return -ENOTDIR;
	if (is_within(to->folder, from->node)) return -EINVAL;
	if (to->node && is_within(from->folder, to->node)) return exchanges ? -EINVAL : -ENOTEMPTY;
	if (to->node == from->node) return 0;
	long error = check_removal(from) ?: to->node ? check_removal(to) : check_folder(to->folder);
	if (error) return error;
	bool replaces = to->node && !exchanges;
	if (replaces && is_folder(from->node) != is_folder(to->node)) return is_folder(to->node) ? -EISDIR : -ENOTDIR;
	if (from->folder != to->folder && !(may_change_parent(from->node) && (!exchanges || may_change_parent(to->node)))) return -EACCES;
	return replaces && is_folder(to->node) && !is_empty_folder(to->node) ? -ENOTEMPTY : 0;
}

long sys_renameat2(int from_at, const char *from_path, int to_at, const char *to_path, u32 flags) {
	if ((flags & ~RENAME_NOREPLACE) == RENAME_WHITEOUT) need_real_kernel();
	if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE) return -EINVAL;
	struct place from = place_at(from_at, from_path), to = place_at(to_at, to_path);
	if (is_real(&from) && is_real(&to)) return sys(renameat2, AT_FDCWD, real_path(&from), AT_FDCWD, real_path(&to), flags);
	if (is_real(&from) || is_real(&to) || from.folder->stat.st_dev != to.folder->stat.st_dev) return -EXDEV;
	if (is_dots(from.name) || is_dots(to.name)) return flags == RENAME_NOREPLACE && !is_dots(from.name) ? -EEXIST : -EBUSY;
	if (is_read_only(from.folder) || is_read_only(to.folder)) return is_read_only(from.folder) == is_read_only(to.folder) ? -EROFS : -EXDEV;
	if (!from.node || (flags == RENAME_EXCHANGE && !to.node)) return -ENOENT;
	if (flags == RENAME_NOREPLACE && to.node) return -EEXIST;
	long error = check_rename(&from, &to, flags == RENAME_EXCHANGE);
	if (error || from.node == to.node) return error;
	detach(&from);
	if (to.node) detach(&to);
	attach(&to, from.node);
	stamp(from.node, CHANGED);
	notify_name(&from, from.node, IN_MOVED_FROM);
	notify_name(&to, from.node, IN_MOVED_TO);
	if (to.node && !flags) notify_self(to.node, IN_ATTRIB);
	notify_self(from.node, IN_MOVE_SELF);
	if (to.node && !flags) unlink_node(to.node);
	if (flags != RENAME_EXCHANGE) return 0;
	attach(&from, to.node);
	notify_name(&to, to.node, IN_MOVED_FROM);
	notify_name(&from, to.node, IN_MOVED_TO);
	notify_self(to.node, IN_MOVE_SELF);
	return 0;
}

long sys_mkdir(const char *path, u32 mode) { return sys_mkdirat(AT_FDCWD, path, mode); }
long sys_mknod(const char *path, u32 mode, u32 device) { return sys_mknodat(AT_FDCWD, path, mode, device); }
long sys_symlink(const char *target, const char *path) { return sys_symlinkat(target, AT_FDCWD, path); }
long sys_link(const char *from, const char *to) { return sys_linkat(AT_FDCWD, from, AT_FDCWD, to, 0); }
long sys_unlink(const char *path) { return sys_unlinkat(AT_FDCWD, path, 0); }
long sys_rmdir(const char *path) { return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
long sys_renameat(int from_at, const char *from, int to_at, const char *to) { return sys_renameat2(from_at, from, to_at, to, 0); }
long sys_rename(const char *from, const char *to) { return sys_renameat(AT_FDCWD, from, AT_FDCWD, to); }
