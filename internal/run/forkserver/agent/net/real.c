// The real sockets that a program has inherited.
#include "net.h"

bool is_real_socket(int fd) {
	const struct file *f = file_of(fd);
	struct stat st = {0};
	return f->ops == &real_ops && !sys(fstat, f->real, &st) && S_ISSOCK(st.st_mode);
}

long move_on_real(int fd, const struct msghdr *m, int flags, bool sends) {
	struct file *f = file_of(fd);
	struct io io = io_of(m->parts, m->part_count);
	bool waits = !(flags & MSG_DONTWAIT) && !(f->flags & O_NONBLOCK), wants_all = sends || flags & MSG_WAITALL;
	io.position = &f->position;
	io_skip(&io, current->done);
	long size;
	do {
		size = sends ? f->ops->write(f, &io) : f->ops->read(f, &io);
		if (size == -EAGAIN && waits) wait_for_file(f, NEVER);
		if (size > 0) current->done += size;
	} while (wants_all && size > 0 && io.left);
	size = current->done ? (long)current->done : size;
	current->done = 0;
	return size;
}
