// Opening files.
#include <linux/memfd.h>

#include "fs.h"

long open_file(struct node *n, const struct file_ops *ops, int flags) {
	struct file *f = new_file(ops, flags & O_PATH ? flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW) : flags | O_LARGEFILE);
	f->node = n;
	open_node(n);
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
	if ((flags & O_ACCMODE) == O_RDONLY || (flags & (O_TMPFILE | O_CREAT)) != O_TMPFILE) return -EINVAL;
	if (!may(folder, MAY_WRITE | MAY_EXECUTE)) return -EACCES;
	return open_file(new_node(folder, S_IFREG | (mode & 07777 & ~self->umask)), &regular_ops, flags);
}

static long open_existing(struct node *n, int flags) {
	const int rights_of[] = {[O_RDONLY] = MAY_READ, [O_WRONLY] = MAY_WRITE, [O_RDWR] = MAY_READ | MAY_WRITE, [O_ACCMODE] = MAY_READ | MAY_WRITE};
	int rights = rights_of[flags & O_ACCMODE] | (flags & O_TRUNC ? MAY_WRITE : 0);
	if (is_link(n)) return -ELOOP;
	if (is_folder(n) && (rights & MAY_WRITE || flags & O_CREAT)) return -EISDIR;
	if (!may(n, rights)) return -EACCES;
	if (is_folder(n)) return open_file(n, &folder_ops, flags);
	if (n->kind == PROC_FILE) { // it stands for a descriptor, of which this makes a copy
		struct file *f = n->target;
		if (!S_ISFIFO(n->stat.st_mode)) return -ENXIO;
		f->references++;
		return add_fd(f, 0, flags & O_CLOEXEC);
	}
	if (device_ops(&n->stat)) return open_file(n, device_ops(&n->stat), flags);
	if (S_ISFIFO(n->stat.st_mode) && !n->origin) return open_fifo(n, flags);
	if (!is_regular(n)) return open_special(n, n->origin ? n->origin->path : NULL, flags);
	long error = flags & O_TRUNC ? resize_node(n, 0) : rights & MAY_READ ? check_readable(n) : 0;
	return error ?: open_file(n, &regular_ops, flags);
}

long sys_openat(int at, const char *path, int flags, u32 mode) {
	if (flags & O_PATH) flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	bool must_be_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
	struct place p;
	need_free_fds(1);
	bool creates_folder = flags & O_CREAT && *path && path[text_size(path) - 1] == '/';
	long error = walk(at, path, creates_folder ? LAST_AS_IS : flags & O_NOFOLLOW || must_be_new ? 0 : FOLLOW, &p);
	if (error) return error;
	if (flags & O_CREAT && p.ends_in_slash) return -EISDIR;
	if (!p.node && !(flags & O_CREAT)) return -ENOENT;
	if (flags & __O_TMPFILE) return p.node ? open_unnamed(p.node, flags, mode) : -EINVAL;
	if (p.node && must_be_new) return -EEXIST;
	if (p.node && flags & O_DIRECTORY && !is_folder(p.node)) return -ENOTDIR;
	if (flags & O_PATH) return open_file(p.node, &regular_ops, flags);
	if (is_real(&p) && (!p.node || is_regular(p.node))) return open_real(&p, flags, mode);
	if (p.node) return open_existing(p.node, flags);
	struct node *n = create(&p, S_IFREG | (mode & 07777 & ~self->umask), &error);
	return n ? open_file(n, &regular_ops, flags) : error;
}

long sys_open(const char *path, int flags, u32 mode) { return sys_openat(AT_FDCWD, path, flags, mode); }
long sys_creat(const char *path, u32 mode) { return sys_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

long sys_memfd_create(const char *name, u32 flags) {
	enum { LONGEST_NAME = NAME_MAX - sizeof "memfd:" + 1, KNOWN_FLAGS = 0x1f };
	if (text_size(name) > LONGEST_NAME || flags & ~KNOWN_FLAGS) return -EINVAL;
	struct node *n = new_node(self->root, S_IFREG | 0777);
	char *text = allocate(NAME_MAX + 1);
	put_text(put_text(text, "memfd:"), name);
	n->name = text;
	n->is_memfd = true;
	n->seals = flags & MFD_ALLOW_SEALING ? 0 : F_SEAL_SEAL;
	return open_file(n, &regular_ops, O_RDWR | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}
