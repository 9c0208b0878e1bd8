// Descriptors. They are numbers in the process's table, not the real kernel's,
// and every kind of open file is read, written and waited for in one way.
#pragma once
#include <linux/poll.h>
#include <linux/uio.h>

#include "../task/task.h"

#pragma GCC visibility push(hidden)

// The most descriptors that a process can have, whatever its RLIMIT_NOFILE.
enum { MAX_FDS = 1 << 16 };
enum { READABLE = POLLIN | POLLRDNORM, WRITABLE = POLLOUT | POLLWRNORM };
enum { PIPE_MODE = S_IFIFO | 0600 };

// An io is what is left of the program's buffers in a read or a write.
struct io {
	const struct iovec *part;
	u64 offset; // in the part
	u64 left;   // in all parts
	long *position; // in the file, if it has one
};

struct file;

// The operations of one kind of file. Any may be NULL.
struct file_ops {
	// read and write return a count, or -EAGAIN if the caller has to wait.
	long (*read)(struct file *f, struct io *io);
	long (*write)(struct file *f, struct io *io);
	// seek is lseek. A file without it has no position.
	long (*seek)(struct file *f, long offset, int whence);
	// poll returns the events that are true now. A file without it is always ready.
	u32 (*poll)(struct file *f);
	// unread is FIONREAD.
	long (*unread)(struct file *f);
	// ioctl takes the requests that are not common to all files.
	long (*ioctl)(struct file *f, u32 request, void *argument);
	// close is called when the last reference goes.
	void (*close)(struct file *f);
	// make_real turns the file into a real one, for a program that is to be executed.
	void (*make_real)(struct file *f);
	u32 mode;         // for fstat, if the file has no node
	const char *name; // as /proc/self/fd shows it, likewise
};

// An open file.
struct file {
	const struct file_ops *ops;
	u32 references;
	int flags;
	u32 changes;     // see file_changed
	u32 watch_count; // epoll's
	int real;        // the real kernel's descriptor, in a real file
	bool is_frozen;  // a process that was left behind at the start point has it open
	long position;
	struct node *node;
	void *data; // the kind's own
	u64 value;  // likewise
};

struct descriptor {
	struct file *file;
	bool close_on_exec;
};

static inline bool can_read(const struct file *f) { return (f->flags & O_ACCMODE) != O_WRONLY; }
static inline bool can_write(const struct file *f) { return (f->flags & O_ACCMODE) != O_RDONLY; }

// table.c

// new_file returns a file with one reference. flags are open's.
struct file *new_file(const struct file_ops *ops, int flags);
void drop_file(struct file *f);
// find_file returns NULL if the descriptor is not open.
struct file *find_file(int fd);
// file_of fails the call with EBADF instead, and for O_PATH.
struct file *file_of(int fd);
// need_free_fds fails the call with EMFILE unless so many descriptors can be added.
void need_free_fds(u32 count);
// add_fd gives a reference the lowest free descriptor from least on. If there is none, it drops it and returns -EMFILE.
long add_fd(struct file *f, u32 least, bool close_on_exec);
long duplicate(int fd, u32 least, bool close_on_exec);
long sys_close(int fd);
void copy_fds(struct process *to);
void close_all_fds(struct process *p);
// file_changed tells those who wait that the file may have become ready. It is an edge for EPOLLET.
void file_changed(struct file *f);

// transfer.c

// io_of checks a list of buffers. If it is not valid, the call fails.
struct io io_of(const struct iovec *parts, long count);
// io_give copies to the program's buffers, zeros if from is NULL, and io_take copies from them. Both return how much, and move on.
u64 io_give(struct io *io, const void *from, u64 size);
u64 io_take(struct io *io, void *to, u64 size);
// io_next returns the next unbroken piece, of at most size bytes, and moves past it.
struct iovec io_next(struct io *io, u64 size);
void io_skip(struct io *io, u64 size);
// read_file and write_file wait if the file is blocking.
long read_file(struct file *f, struct io *io);
long write_file(struct file *f, struct io *io);
// wait_for_file waits for a change in a file.
NORETURN void wait_for_file(struct file *f, u64 deadline);

// queue.c

// A queue is bytes that are read in the order in which they were written.
struct queue {
	struct bytes bytes;
	u64 head;
};
static inline u64 queue_size(const struct queue *q) { return q->bytes.size - q->head; }
static inline const u8 *queue_front(const struct queue *q) { return q->bytes.data + q->head; }
// queue_put moves size bytes from the program. If memory is full, the call fails.
void queue_put(struct queue *q, struct io *io, u64 size);
void queue_drop(struct queue *q, u64 size);

// poll.c

// poll_file returns the events that are true of a file now.
u32 poll_file(struct file *f);
// wait_for_files waits for a change in the files polled since begin_polling. A signal's handler always fails the call.
void begin_polling(void);
NORETURN void wait_for_files(u64 deadline);
u64 nanos_of_millis(int millis);

// epoll.c

// forget_watches takes a file that is closing out of every epoll set.
void forget_watches(struct file *f);

// pipe.c

// open_fifo opens a named pipe.
long open_fifo(struct node *node, int flags);
long pipe_size(struct file *f, long new_size);

// device.c

// device_ops returns the operations of a simulated device, or NULL.
const struct file_ops *device_ops(const struct stat *st);
bool is_null_device(const struct file *f);
bool is_zero_device(const struct file *f);

// real.c

extern const struct file_ops real_ops;
// inherit_fds takes over the descriptors that the real process has.
void inherit_fds(void);
// become_real makes a file stand for a real descriptor.
void become_real(struct file *f, int real);
// own_real notes a real descriptor, to be closed at the end of the run. It passes an error through.
long own_real(long real);
void close_real(int real);
void reals_at_start_point(void);
void reals_restore(void);

#pragma GCC visibility pop
