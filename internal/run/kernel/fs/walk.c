// Follows paths, and keeps the working folder.
#include <linux/openat2.h>

#include "../io/pipe.h"
#include "../image/image.h"
#include "sinks.h"

enum { MAX_LINKS = 40 };

long find_name(struct node *folder, const char *name, struct node **out) {
	*out = NULL;
	if (is_dots(name)) {
		*out = name[1] && folder != self->root && folder->parent ? folder->parent : folder;
		return 0;
	}
	const struct name *changed = find_changed(folder, name);
	if (changed) *out = changed->node;
	if (changed || !folder->origin || (folder->kind > REAL && find_in_proc(folder, name, out))) return 0;
	long error = find_on_host(folder, name, out);
	if (!error && !*out && may_be_part(folder, name)) *out = find_beside(folder, name);
	return error;
}

struct bytes link_target(struct node *link) {
	if (link->is_ours) return link->bytes;
	long error = load_origin(link);
	if (error) fail_call(error);
	return link->origin->contents;
}

// What holds for the whole of a walk.
struct walker {
	struct node *top; // where "/" leads and ".." stops
	u32 links, resolve;
	bool is_rooted, is_confined; // the sysroot counts, and ".." does not leave it
};

static long walk_text(struct node *folder, const char *text, const char *end, int flags, struct walker *w, struct place *out);

static long follow_link(int flags, struct walker *w, struct place *p) {
	if (++w->links > MAX_LINKS || w->resolve & RESOLVE_NO_SYMLINKS) return -ELOOP;
	if (p->node->kind == PROC_LINK) {
		if (w->resolve & ~RESOLVE_CACHED) return w->resolve & RESOLVE_NO_MAGICLINKS ? -ELOOP : -EXDEV;
		p->node = p->node->target;
		return 0;
	}
	struct bytes target = link_target(p->node);
	const char *text = (char *)target.data, *end = text + target.size;
	if (w->is_rooted) {
		bool is_inside = lies_in_sysroot(p->folder);
		w->top = is_inside ? sysroot_top(text, end) : self->root;
		w->is_confined |= is_inside;
	}
	return walk_text(p->folder, text, end, FOLLOW | (flags & AS_REAL_USER), w, p);
}

static long take_step(const struct walker *w, struct place *p) {
	if (w->is_confined && p->folder == sysroot_node && same_text(p->name, "..")) return 0;
	if (!w->resolve) return find_name(p->folder, p->name, &p->node);
	if (p->folder == w->top && same_text(p->name, "..")) return w->resolve & RESOLVE_BENEATH ? -EXDEV : 0;
	long error = find_name(p->folder, p->name, &p->node);
	bool crosses = !error && p->node && is_folder(p->node) && p->node->stat.st_dev != p->folder->stat.st_dev;
	return crosses && w->resolve & RESOLVE_NO_XDEV ? -EXDEV : error;
}

static long walk_text(struct node *folder, const char *text, const char *end, int flags, struct walker *w, struct place *out) {
	if (text == end) return -ENOENT;
	if (*text == '/' && (w->resolve & RESOLVE_BENEATH || (w->resolve & RESOLVE_NO_XDEV && w->links && folder->stat.st_dev != w->top->stat.st_dev))) return -EXDEV;
	out->folder = out->node = *text == '/' ? w->top : folder;
	put_text(out->name, ".");
	while (text < end && *text == '/') text++;
	while (text < end) {
		if (!out->node) return -ENOENT;
		if (!is_folder(out->node)) return -ENOTDIR;
		if (!may_as(out->node, MAY_EXECUTE, flags & AS_REAL_USER ? REAL_ID : EFFECTIVE_ID)) return -EACCES;
		u32 size = 0;
		while (text < end && *text != '/') {
			if (size == NAME_MAX) return -ENAMETOOLONG;
			out->name[size++] = *text++;
		}
		out->name[size] = '\0';
		bool has_slash = text < end;
		while (text < end && *text == '/') text++;
		out->folder = out->node;
		long error = take_step(w, out);
		if (!error && !out->node && watches_sinks()) out->node = find_marker(out->folder, out->name);
		note_step(out->folder, out->node);
		bool follows = text < end || flags & FOLLOW || (has_slash && !(flags & LAST_AS_IS));
		if (!error && out->node && is_link(out->node) && follows) error = follow_link(flags, w, out);
		if (error) return error;
		if (text == end) out->ends_in_slash |= has_slash;
		else out->ends_in_slash = false;
	}
	return 0;
}

struct node *node_of(struct file *f) {
	if (f->node) return f->node;
	f->node = new_node(NULL, f->ops->mode);
	f->node->kind = PROC_FILE;
	f->node->target = f;
	f->node->stat.st_nlink = f->node->open_count = 1;
	if (pipe_of(f)) f->node->stat.st_ino = pipe_of(f)->inode = pipe_of(f)->inode ?: f->node->stat.st_ino;
	if (is_anonymous(f)) f->node->stat.st_uid = f->node->stat.st_gid = 0;
	if (f->ops == &real_ops) sys(fstat, f->real, &f->node->stat);
	return f->node;
}

static struct node *start_of(int at) {
	if (at == AT_FDCWD) return self->cwd;
	struct file *f = find_file(at);
	if (!f) fail_call(-EBADF);
	return node_of(f);
}

u64 size_within(const char *text, u64 limit) {
	u64 size = 0;
	while (size < limit && text[size]) size++;
	return size;
}

// Takes this machine's file only if the sysroot has none. A new name is made in the sysroot.
static long walk_sysroot_first(const char *path, const char *end, int flags, struct walker *w, struct place *out) {
	struct walker inner = {sysroot_top(path, end), .is_rooted = true, .is_confined = true};
	struct place in_root = {0};
	long error = walk_text(NULL, path, end, flags, &inner, &in_root);
	if (error || (!in_root.node && !starts_with(path, "/etc/ld.so."))) {
		long error_here = walk_text(NULL, path, end, flags, w, out);
		if (error || (!error_here && out->node)) return error_here;
	}
	copy(out, &in_root, sizeof *out);
	return 0;
}

long walk(int at, const char *path, int flags, struct place *out) {
	u64 size = size_within(path, PATH_MAX);
	if (size >= PATH_MAX) return -ENAMETOOLONG;
	struct node *start = (*path == '/' && !(flags / RESOLVING & RESOLVE_IN_ROOT)) || !size ? NULL : start_of(at);
	struct route r = {start, path, size, flags, flags < RESOLVING && has_sysroot()};
	long error = take_route(r, out);
	if (is_loading) record_walk(r, out, error);
	return error;
}

long take_route(struct route r, struct place *out) {
	struct walker w = {self->root, 0, r.flags / RESOLVING, r.is_rooted, false};
	int key = w.is_rooted ? ~r.flags : r.flags;
	if (watches_sinks()) list_path(r.path, r.size);
	out->ends_in_slash = false;
	if (r.start && w.resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)) w.top = r.start;
	long error;
	if (!recall_walk(r.start, r.path, r.size, key, out, &error)) {
		error = w.is_rooted && *r.path == '/' ? walk_sysroot_first(r.path, r.path + r.size, r.flags, &w, out) : walk_text(r.start, r.path, r.path + r.size, r.flags, &w, out);
		remember_walk(r.start, r.path, r.size, key, out, error);
	}
	return !error && out->ends_in_slash && out->node && !is_folder(out->node) && !(r.flags & LAST_AS_IS) ? -ENOTDIR : error;
}

struct node *node_at(int at, const char *path, int at_flags) {
	if (at_flags & AT_EMPTY_PATH && (!path || !*path)) return start_of(at);
	struct place p;
	long error = walk(at, path, (at_flags & AT_SYMLINK_NOFOLLOW ? 0 : FOLLOW) | (at_flags & AT_REAL_USER ? AS_REAL_USER : 0), &p);
	if (error || !p.node) fail_call(error ?: -ENOENT);
	return p.node;
}

static long enter(struct node **setting, struct node *n) {
	if (!is_folder(n)) return -ENOTDIR;
	if (!may(n, MAY_EXECUTE)) return -EACCES;
	*setting = n;
	return 0;
}

long sys_chdir(const char *path) { return enter(&self->cwd, node_at(AT_FDCWD, path, 0)); }
long sys_fchdir(int fd) { return fd < 0 ? -EBADF : enter(&self->cwd, start_of(fd)); }

long sys_chroot(const char *path) {
	struct node *n = node_at(AT_FDCWD, path, 0);
	return is_folder(n) && may(n, MAY_EXECUTE) && !is_capable(CAP_SYS_CHROOT) ? -EPERM : enter(&self->root, n);
}

long sys_getcwd(char *out, u64 room) {
	if (!self->cwd->stat.st_nlink) return -ENOENT;
	const char *path = path_of(self->cwd);
	u64 size = text_size(path) + 1;
	if (size > room) return -ERANGE;
	copy(out, path, size);
	return (long)size;
}

long sys_readlinkat(int at, const char *path, char *out, int room) {
	if (room <= 0) return -EINVAL;
	struct node *n = node_at(at, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
	if (!is_link(n)) return *path ? -EINVAL : -ENOENT;
	struct bytes target = link_target(n);
	u64 size = min(target.size, room);
	copy(out, target.data, size);
	return (long)size;
}

long sys_readlink(const char *path, char *out, int room) { return sys_readlinkat(AT_FDCWD, path, out, room); }
