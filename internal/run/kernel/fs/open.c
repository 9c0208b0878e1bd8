// Opening files.
#include <linux/openat2.h>

#include "fs.h"

enum {
	PATH_FLAGS = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
	KNOWN_FLAGS = PATH_FLAGS | O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | FASYNC | O_DIRECT | O_LARGEFILE | O_NOATIME | O_TMPFILE,
};

long open_file(struct node *n, const struct file_ops *ops, int flags) {
	struct file *f = new_file(ops, flags & O_PATH ? flags : flags | O_LARGEFILE);
	f->node = n;
	open_node(n);
	if (!(flags & O_PATH)) notify(n, IN_OPEN);
	return add_fd(f, 0, flags & O_CLOEXEC);
}

// A device, or a pipe that another program made. Opening one may have an effect, or wait.
static long open_special(struct node *n, const char *path, int flags) {
	enum { TERMINAL = 0x500 }; // the program's session has none
	if (S_ISSOCK(n->stat.st_mode) || !path || (S_ISCHR(n->stat.st_mode) && n->stat.st_rdev == TERMINAL)) return -ENXIO;
	need_fork();
	long real = sys(open, path, (flags & ~O_CREAT) | O_NOCTTY);
	if (failed(real)) return real;
	long fd = open_file(n, &real_ops, flags);
	become_real(find_file((int)fd), (int)real);
	return fd;
}

static long open_real(const struct place *p, int flags, u32 mode) {
	long real = own_real(sys(open, real_path(p), (flags & ~O_APPEND) | O_CLOEXEC, mode & ~self->umask));
	if (failed(real)) return real;
	struct node *n = new_node(p->folder, 0);
	n->kind = REAL;
	n->real = (int)real;
	n->name = put_text(allocate(NAME_MAX + 1), p->name) - text_size(p->name);
	sys(fstat, real, &n->stat);
	if (flags & O_APPEND) sys(fcntl, real, F_SETFL, O_APPEND); // other processes may be writing too
	return open_file(n, &regular_ops, flags);
}

static long open_unnamed(struct node *folder, int flags, u32 mode) {
	if (!is_folder(folder)) return -ENOTDIR;
	if (is_read_only(folder)) return -EROFS;
	if (!may(folder, MAY_WRITE | MAY_EXECUTE)) return -EACCES;
	struct node *n = new_node(folder, S_IFREG | (mode & 07777 & ~self->umask));
	n->is_linkable = !(flags & O_EXCL);
	return open_file(n, &regular_ops, flags);
}

static long open_existing(struct node *n, int flags) {
	const int rights_of[] = {[O_RDONLY] = MAY_READ, [O_WRONLY] = MAY_WRITE, [O_RDWR] = MAY_READ | MAY_WRITE, [O_ACCMODE] = MAY_READ | MAY_WRITE};
	int rights = rights_of[flags & O_ACCMODE] | (flags & O_TRUNC ? MAY_WRITE : 0);
	if (is_link(n)) return -ELOOP;
	if (is_folder(n) && (rights & MAY_WRITE || flags & O_CREAT)) return -EISDIR;
	long error = flags & O_TRUNC && is_regular(n) && is_read_only(n) ? -EROFS : check_rights(n, rights, EFFECTIVE_ID);
	if (error) return error;
	if (rights & MAY_WRITE && is_running(n)) return -ETXTBSY;
	if (flags & O_NOATIME && !owns(n)) return -EPERM;
	if (flags & O_DIRECT && !is_regular(n)) need_real_kernel();
	if (is_folder(n)) return open_file(n, &folder_ops, flags);
	if (n->kind == PROC_TEXT) return open_in_proc(n, flags);
	if (n->kind == PROC_FILE) return S_ISFIFO(n->stat.st_mode) ? reopen_pipe(n->target, flags) : -ENXIO;
	if (device_ops(&n->stat)) return open_file(n, device_ops(&n->stat), flags);
	if (S_ISFIFO(n->stat.st_mode) && !n->origin) return open_fifo(n, flags);
	if (!is_regular(n)) return open_special(n, n->origin ? n->origin->path : NULL, flags);
	error = flags & O_TRUNC ? resize_node(n, 0) : rights & MAY_READ ? check_readable(n) : 0;
	long fd = error ?: open_file(n, &regular_ops, flags);
	if (!error && flags & O_TRUNC) notify(n, IN_MODIFY);
	return fd;
}

static long open_new(const struct place *p, int flags, u32 mode) {
	long error = 0;
	struct node *n = create(p, S_IFREG | (mode & 07777 & ~self->umask), &error);
	long fd = n ? open_file(n, &regular_ops, flags) : error;
	if (!failed(fd)) find_file((int)fd)->was_created = true;
	return fd;
}

static long open_path(int at, const char *path, int flags, u32 mode, int resolving) {
	if (flags & O_CREAT && flags & O_DIRECTORY) return -EINVAL;
	if (flags & __O_TMPFILE && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY)) return -EINVAL;
	if (flags & __O_SYNC) flags |= O_DSYNC;
	bool must_be_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
	struct place p;
	need_free_fds(1);
	bool creates_folder = flags & O_CREAT && *path && path[size_within(path, PATH_MAX) - 1] == '/';
	long error = walk(at, path, resolving | (creates_folder ? LAST_AS_IS : flags & O_NOFOLLOW || must_be_new ? 0 : FOLLOW), &p);
	if (error) return error;
	if (flags & O_CREAT && p.ends_in_slash) return -EISDIR;
	if (!p.node && !(flags & O_CREAT)) return -ENOENT;
	if (p.node && flags & __O_TMPFILE) return open_unnamed(p.node, flags, mode);
	if (p.node && must_be_new) return -EEXIST;
	if (p.node && flags & O_DIRECTORY && !is_folder(p.node)) return -ENOTDIR;
	if (p.node && flags & O_PATH) return open_file(p.node, &regular_ops, flags);
	if (is_real(&p) && (!p.node || is_regular(p.node))) return open_real(&p, flags, mode);
	return p.node ? open_existing(p.node, flags) : open_new(&p, flags, mode);
}

long sys_openat(int at, const char *path, int flags, u32 mode) { return open_path(at, path, flags & (flags & O_PATH ? PATH_FLAGS : KNOWN_FLAGS), mode, 0); }
long sys_open(const char *path, int flags, u32 mode) { return sys_openat(AT_FDCWD, path, flags, mode); }
long sys_creat(const char *path, u32 mode) { return sys_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

long sys_openat2(int at, const char *path, const struct open_how *given, u64 size) {
	enum { SCOPES = RESOLVE_BENEATH | RESOLVE_IN_ROOT, KNOWN = SCOPES | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_CACHED };
	struct open_how how;
	if (size < sizeof how) return -EINVAL;
	if (!fetch_extensible(&how, sizeof how, given, size)) return -E2BIG;
	if (how.flags & ~(how.flags & O_PATH ? PATH_FLAGS : KNOWN_FLAGS) || how.resolve & ~KNOWN || (how.resolve & SCOPES) == SCOPES) return -EINVAL;
	if (how.mode & ~(how.flags & (O_CREAT | __O_TMPFILE) ? 07777ul : 0)) return -EINVAL;
	if (how.resolve & RESOLVE_CACHED && how.flags & (O_TRUNC | O_CREAT | __O_TMPFILE)) return -EAGAIN;
	return open_path(at, path, (int)how.flags, how.mode, (int)how.resolve * RESOLVING);
}
