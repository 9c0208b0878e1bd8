// The program's descriptors. They are numbers in our table, not the kernel's, so
// a run can close or replace any of them, and the input and output need no kernel.
#include <asm/ioctls.h>
#include <linux/fs.h>
#include <linux/poll.h>
#include <linux/uio.h>

#include "worker.h"

enum { MAX_FILES = 64 };

static struct table {
	u32 file_count;
	struct { u8 file /* from 1 */, close_on_exec; } fds[MAX_FDS];
	struct file files[MAX_FILES];
} table, start_table;

static struct stat null_stat;

static struct file *file_of(u32 fd) { return fd < MAX_FDS && table.fds[fd].file ? &table.files[table.fds[fd].file - 1] : NULL; }
static bool is_real(const struct file *f) { return f->kind >= FILE_OPENED; }

void files_save(void) {
	sys(stat, "/dev/null", &null_stat);
	for (int fd = 0; fd < MAX_FDS; fd++) {
		struct stat st;
		if (sys(fstat, fd, &st)) continue;
		if (table.file_count == MAX_FILES) quit(1);
		struct file *f = &table.files[table.file_count++];
		*f = (struct file){.kind = FILE_INHERITED, .references = 1, .flags = sys(fcntl, fd, F_GETFL), .real = fd};
		f->offset = sys(lseek, fd, 0, SEEK_CUR);
		if (is_input(&st)) f->kind = FILE_INPUT;
		else if (S_ISCHR(st.st_mode) && st.st_rdev == null_stat.st_rdev) f->kind = FILE_NULL;
		else if (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode) || f->offset < 0) f->kind = FILE_FOREIGN;
		else f->must_seek = true;
		table.fds[fd].file = table.file_count;
		table.fds[fd].close_on_exec = sys(fcntl, fd, F_GETFD);
	}
	copy(&start_table, &table, sizeof table);
}

void files_restore(void) {
	for (struct file *f = table.files; f < table.files + table.file_count; f++)
		if (f->references && f->kind == FILE_OPENED) sys(close, f->real);
	copy(&table, &start_table, offsetof(struct table, files[start_table.file_count]));
}

static long close_fd(u32 fd) {
	struct file *f = file_of(fd);
	if (!f) return -EBADF;
	table.fds[fd].file = 0;
	return --f->references == 0 && f->kind == FILE_OPENED ? sys(close, f->real) : 0;
}

static long add_fd(struct file *f, u32 least, bool close_on_exec) {
	u32 fd = least;
	while (file_of(fd)) fd++;
	need_room(fd < min(MAX_FDS, descriptor_limit()));
	table.fds[fd].file = f - table.files + 1;
	table.fds[fd].close_on_exec = close_on_exec;
	return fd;
}

long add_file(struct file file) {
	struct file *f = table.files;
	while (f < table.files + table.file_count && f->references) f++;
	if (f == table.files + MAX_FILES && file.kind == FILE_OPENED) sys(close, file.real);
	need_room(f < table.files + MAX_FILES);
	table.file_count = max(table.file_count, f - table.files + 1);
	*f = file;
	f->references = 1;
	f->flags = (file.flags & ~(O_CLOEXEC | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC)) | O_LARGEFILE;
	return add_fd(f, 0, file.flags & O_CLOEXEC);
}

long add_opened(long real, int flags) {
	return failed(real) ? real : add_file((struct file){.kind = FILE_OPENED, .flags = flags, .real = real});
}

static long duplicate(struct file *f, u32 least, bool close_on_exec) {
	long fd = add_fd(f, least, close_on_exec);
	f->references++;
	return fd;
}

static long real_of(const struct call *c, struct file *f) {
	if (!is_real(f) || f->kind == FILE_FOREIGN) unsupported(c);
	if (f->must_seek) sys(lseek, f->real, f->offset, SEEK_SET);
	f->must_seek = false;
	return f->real;
}

long real_fd(const struct call *c, int fd) { return file_of(fd) ? real_of(c, file_of(fd)) : -EBADF; }

static long pass(const struct call *c, struct file *f) {
	return syscall6(c->nr, real_of(c, f), c->arg[1], c->arg[2], c->arg[3], c->arg[4], c->arg[5]);
}

static struct input contents(const struct file *f) {
	if (f->kind == FILE_CACHED) return (struct input){f->cached->data, f->cached->stat.st_size};
	return f->kind == FILE_INPUT ? input : (struct input){0};
}

// The kernel cannot write to the pages that we watch, so it reads into ours.
static long read_real(long fd, u8 *to, u64 size, const long *offset) {
	static u8 block[64 << 10];
	for (u64 done = 0;;) {
		u64 wanted = min(size - done, sizeof block);
		long got = offset ? sys(pread64, fd, block, wanted, *offset + done) : sys(read, fd, block, wanted);
		if (got < 0) return done ? (long)done : got;
		copy(to + done, block, got);
		done += got;
		if ((u64)got < wanted || done == size) return done;
	}
}

// offset is NULL for the file's own.
static long read_file(const struct call *c, struct file *f, u8 *to, u64 size, long *offset) {
	if ((long)size < 0 || size > 1ul << 40 || (offset && *offset < 0)) unsupported(c);
	if (is_real(f)) return read_real(real_of(c, f), to, size, offset);
	if ((f->flags & O_ACCMODE) == O_WRONLY) return -EBADF;
	struct input all = contents(f);
	if (!offset) offset = &f->offset;
	if (*offset > INT64_MAX - (long)size) return -EINVAL;
	size = min(size, all.size - min(all.size, *offset));
	copy(to, all.data + *offset, size);
	*offset += size;
	return size;
}

static long read_parts(const struct call *c, struct file *f) {
	const struct iovec *part = (void *)c->arg[1];
	long done = 0;
	for (int i = 0; i < (int)c->arg[2]; i++) {
		long got = part[i].iov_len ? read_file(c, f, part[i].iov_base, part[i].iov_len, NULL) : 0;
		if (got < 0) return done ? done : got;
		done += got;
		if ((u64)got < part[i].iov_len) break;
	}
	return done;
}

static long write_file(const struct call *c, struct file *f) {
	if (is_real(f)) return pass(c, f);
	if ((f->flags & O_ACCMODE) == O_RDONLY) return -EBADF;
	u64 size = c->arg[2];
	if (c->nr == __NR_writev) {
		const struct iovec *part = (void *)c->arg[1];
		size = 0;
		for (int i = 0; i < (int)c->arg[2]; i++) size += part[i].iov_len;
	}
	if (f->kind != FILE_NULL || size > 1 << 30) unsupported(c);
	return size;
}

static long seek(const struct call *c, struct file *f) {
	if (is_real(f)) return pass(c, f);
	u32 whence = c->arg[2];
	if (whence > SEEK_END) unsupported(c);
	if (f->kind == FILE_NULL) return 0;
	long offset = (u64)c->arg[1] + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? (u64)f->offset : contents(f).size);
	if (offset < 0) return -EINVAL;
	if (offset > INT32_MAX && f->kind != FILE_INPUT) unsupported(c);
	if (f->kind == FILE_INPUT && offset > largest_input_offset) return -EINVAL;
	return f->offset = offset;
}

long stat_fd(int fd, struct stat *out) {
	struct file *f = file_of(fd);
	if (!f) return -EBADF;
	if (is_real(f)) {
		writable((long)out, sizeof *out);
		return sys(fstat, f->real, out);
	}
	if (f->kind == FILE_INPUT) stat_input(out);
	else copy(out, f->kind == FILE_NULL ? &null_stat : &f->cached->stat, sizeof *out);
	return 0;
}

static long control(const struct call *c, struct file *f) {
	enum { SETTABLE = O_APPEND | O_NONBLOCK };
	u8 *close_on_exec = &table.fds[(u32)c->arg[0]].close_on_exec;
	switch ((int)c->arg[1]) {
	case F_GETFD:
		return *close_on_exec;
	case F_SETFD:
		*close_on_exec = c->arg[2] & FD_CLOEXEC;
		return 0;
	case F_DUPFD: case F_DUPFD_CLOEXEC:
		return duplicate(f, c->arg[2], (int)c->arg[1] == F_DUPFD_CLOEXEC);
	case F_GETFL:
		return is_real(f) ? pass(c, f) : f->flags;
	case F_SETFL:
		if (f->kind == FILE_OPENED) return pass(c, f);
		if (is_real(f)) break;
		f->flags = (f->flags & ~SETTABLE) | (c->arg[2] & SETTABLE);
		return 0;
	}
	unsupported(c);
}

static long map_file(const struct call *c) {
	if (c->arg[3] & MAP_ANONYMOUS) return map_memory(c, -1);
	struct file *f = file_of(c->arg[4]);
	if (!f) return -EBADF;
	if (f->kind == FILE_INPUT) return map_copy(c, input.data, input.size);
	if (f->kind == FILE_CACHED) { // it becomes a real one
		long real = sys(open, f->cached->path, f->flags);
		need_room(!failed(real));
		sys(lseek, real, f->offset, SEEK_SET);
		f->kind = FILE_OPENED;
		f->real = real;
	}
	return map_memory(c, real_of(c, f));
}

// Files are always ready.
static long poll_files(const struct call *c) {
	struct pollfd *fds = (void *)c->arg[0];
	long ready = 0;
	for (u32 i = 0; i < (u32)c->arg[1]; i++) {
		struct file *f = file_of(fds[i].fd);
		if (!f || is_real(f)) unsupported(c);
		ready += (fds[i].revents = fds[i].events & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM)) != 0;
	}
	if (!ready && (int)c->arg[2]) unsupported(c);
	return ready;
}

static long make_pipe(int *out, int flags) {
	int ends[2];
	need_room(table.file_count + 2 <= MAX_FILES);
	long result = sys(pipe2, ends, flags);
	if (failed(result)) return result;
	int reader = add_opened(ends[0], flags), writer = add_opened(ends[1], flags);
	out[0] = reader;
	out[1] = writer;
	return 0;
}

static long descriptor_call(const struct call *c, struct file *f) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_read:
		return read_file(c, f, (u8 *)arg[1], arg[2], NULL);
	case __NR_pread64:
		return read_file(c, f, (u8 *)arg[1], arg[2], &(long){arg[3]});
	case __NR_readv:
		return read_parts(c, f);
	case __NR_write: case __NR_writev: case __NR_pwrite64:
		return write_file(c, f);
	case __NR_lseek:
		return seek(c, f);
	case __NR_fcntl:
		return control(c, f);
	case __NR_dup:
		return duplicate(f, 0, false);
	case __NR_dup2: case __NR_dup3:
		if ((u32)arg[0] == (u32)arg[1]) return c->nr == __NR_dup2 ? (int)arg[1] : -EINVAL;
		close_fd(arg[1]);
		return duplicate(f, arg[1], c->nr == __NR_dup3 && arg[2] & O_CLOEXEC);
	case __NR_ioctl:
		if ((u32)arg[1] != TCGETS && (u32)arg[1] != TIOCGWINSZ) unsupported(c);
		if (!is_real(f)) return -ENOTTY;
		writable(arg[2], (u32)arg[1] == TCGETS ? 36 : 8);
		return pass(c, f);
	case __NR_fadvise64:
		return is_real(f) ? pass(c, f) : 0;
	case __NR_getdents64:
		writable(arg[1], (u32)arg[2]);
		return pass(c, f);
	case __NR_connect: // libc tries the name service cache, which is seldom there
		if (f->kind != FILE_OPENED || pass(c, f) != -ENOENT) unsupported(c);
		return -ENOENT;
	}
	if (f->kind != FILE_OPENED) unsupported(c);
	return pass(c, f);
}

long file_call(const struct call *c) {
	const long *arg = c->arg;
	switch (c->nr) {
	case __NR_read: case __NR_pread64: case __NR_readv: case __NR_write: case __NR_writev: case __NR_pwrite64:
	case __NR_lseek: case __NR_fcntl: case __NR_dup: case __NR_dup2: case __NR_dup3: case __NR_ioctl:
	case __NR_fadvise64: case __NR_getdents64: case __NR_connect: case __NR_ftruncate: case __NR_fallocate:
	case __NR_fsync: case __NR_fdatasync: case __NR_fchmod: case __NR_fchown: case __NR_flock:
		need_room((int)arg[0] < MAX_FDS);
		return file_of(arg[0]) ? descriptor_call(c, file_of(arg[0])) : -EBADF;
	case __NR_close:
		return close_fd(arg[0]);
	case __NR_fstat:
		return stat_fd(arg[0], (struct stat *)arg[1]);
	case __NR_mmap:
		return map_file(c);
	case __NR_poll:
		return poll_files(c);
	case __NR_pipe: case __NR_pipe2:
		return make_pipe((int *)arg[0], c->nr == __NR_pipe ? 0 : arg[1]);
	case __NR_socket: case __NR_eventfd2: // their flags for close-on-exec equal open's
		if (c->nr == __NR_socket && arg[0] != 1 /* AF_UNIX */) unsupported(c);
		return add_opened(perform(c), arg[1] & O_CLOEXEC);
	}
	return path_call(c);
}
