// Descriptors. They are numbers in the process's table, not the real kernel's,
// and every kind of open file is read, written and waited for in one way.
#pragma once
#include <linux/poll.h>
#include <linux/uio.h>

#include "../task/task.h"

#pragma GCC visibility push(hidden)

// A process that has more descriptors than this goes to the real kernel.
enum { MAX_FDS = 1 << 16 };
enum { READABLE = POLLIN | POLLRDNORM, WRITABLE = POLLOUT | POLLWRNORM };
// Linux moves at most this much in one call.
enum { MOST_AT_ONCE = 0x7ffff000 };
// An anonymous file, such as an eventfd, has no type.
enum { PIPE_MODE = S_IFIFO | 0600, ANONYMOUS_MODE = 0600 };

// An io is what is left of the program's buffers in a read or a write.
struct io {
	const struct iovec *part;
	u64 offset; // in the part
	u64 left;   // in all parts
	long *position; // in the file, if it has one
	int flipped; // the file's flags that are the other way round for this call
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
	u32 mode;         // for fstat, if the file has no node
	const char *name; // as /proc/self/fd shows it, likewise
};

// An open file.
struct file {
	const struct file_ops *ops;
	u32 references;
	int flags;
	u32 watch_count; // epoll's
	int real;        // the real kernel's descriptor, in a real file
	bool is_awaited; // by a thread in wait_to_read
	bool is_frozen;  // a process that was left behind at the start point has it open
	bool was_created; // by the open that made it
	struct { struct f_owner_ex who; int sig, fd; bool is_signalled; } owner; // for O_ASYNC
	long position;
	struct node *node;
	void *data; // the kind's own
	u64 value;  // likewise
};

struct descriptor {
	struct file *file;
	bool close_on_exec;
};

// A file with the access mode 3 can do neither.
static inline bool can_read(const struct file *f) { return (f->flags + 1) & 1; }
static inline bool can_write(const struct file *f) { return (f->flags + 1) & 2; }
static inline bool is_anonymous(const struct file *f) { return f->ops->mode == ANONYMOUS_MODE; }

// table.c

// new_file returns a file with one reference. flags are open's.
struct file *new_file(const struct file_ops *ops, int flags);
void drop_file(struct file *f);
// EACH_FILE_OF visits the open files of a process, and EACH_FILE those of all. A file comes once for each of its descriptors.
#define EACH_FILE_OF(f, p) \
	for (const struct descriptor *d_ = (p)->fds; d_ < (p)->fds + (p)->fd_room; d_++) \
		for (struct file *f = d_->file; f; f = NULL)
#define EACH_FILE(f) EACH_PROCESS(p_) EACH_FILE_OF(f, p_)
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
// file_became tells those who wait that some events may have become true of a file. It is an edge for EPOLLET.
void file_became(struct file *f, u32 events);
static inline void file_changed(struct file *f) { file_became(f, UINT32_MAX); }

// async.c

long set_async(struct file *f, int fd, bool is_on);
// control_owner serves the commands of fcntl that say who is signalled, and how.
long control_owner(struct file *f, int command, u64 argument);
// signal_ready signals a file's owner, if it has O_ASYNC. The reason is POLL_IN or the like.
void signal_ready(const struct file *f, int reason);

// transfer.c

// io_of checks a list of buffers. If it is not valid, the call fails.
struct io io_of(const struct iovec *parts, long count);
// io_give copies to the program's buffers, zeros if from is NULL, and io_take copies from them. Both return how much, and move on.
u64 io_give(struct io *io, const void *from, u64 size);
u64 io_take(struct io *io, void *to, u64 size);
// io_next returns the next unbroken piece, of at most size bytes, and moves past it.
struct iovec io_next(struct io *io, u64 size);
void io_skip(struct io *io, u64 size);
// io_next_touched is io_next for the real kernel, which would fail at the pages that the snapshot opens only at a fault.
struct iovec io_next_touched(struct io *io, u64 size, bool to_write);
// is_partial_transfer reports whether a fault of the agent's came after some of the program's buffers had been moved.
bool is_partial_transfer(u64 addr);
// need_writable fails the call with EFAULT, before it has done anything, unless a small result can be stored.
static inline void need_writable(void *start, u64 size) { touch_to_write(start), touch_to_write((u8 *)start + size - 1); }
// check_span fails the call unless the bytes from a position on all have one.
void check_span(long position, u64 size);
// read_file and write_file wait if the file is blocking.
long read_file(struct file *f, struct io *io);
long write_file(struct file *f, struct io *io);
// wait_for_file waits for a change in a file.
NORETURN void wait_for_file(struct file *f, u64 deadline);
// wait_to_read is the same for a call that reads or accepts. For a socket, nothing but a change of that can end such a wait.
NORETURN void wait_to_read(struct file *f);

// queue.c

// A queue is bytes that are read in the order in which they were written.
struct queue {
	struct bytes bytes;
	u64 head;
};
static inline u64 queue_size(const struct queue *q) { return q->bytes.size - q->head; }
static inline const u8 *queue_front(const struct queue *q) { return q->bytes.data + q->head; }
// queue_put moves size bytes from the program.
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

// wake_watches is file_became for the epoll sets that watch a file.
void wake_watches(const struct file *f, u32 events);
// forget_watches takes a file that is closing out of every epoll set.
void forget_watches(struct file *f);

// pipe.c

// open_fifo opens a named pipe.
long open_fifo(struct node *node, int flags);
// reopen_pipe opens the pipe of another file, as through /proc/self/fd.
long reopen_pipe(const struct file *f, int flags);
long pipe_size(struct file *f, bool sets, u32 size);

// splice.c

struct pipe;
long splice_to_pipe(struct file *from, long *position, struct pipe *to, u64 size, bool waits);

// copy.c

// gives_pages and takes_pages report whether splice and sendfile can read and write a file that is not a pipe.
bool gives_pages(const struct file *f);
bool takes_pages(const struct file *f);
// put_bytes writes the agent's own bytes, and does not wait.
long put_bytes(struct file *to, long *position, const void *data, u64 size);

// device.c

// device_ops returns the operations of a simulated device, or NULL.
const struct file_ops *device_ops(const struct stat *st);
bool is_device(const struct file *f);
bool is_null_device(const struct file *f);
bool is_full_device(const struct file *f);
bool is_zero_device(const struct file *f);

// real.c

extern const struct file_ops real_ops;
// inherit_fds takes over the descriptors that the real process has.
void inherit_fds(void);
// become_real makes a file stand for a real descriptor.
void become_real(struct file *f, int real);
// own_real notes a real descriptor, to be closed at the end of the run. It passes an error through.
long own_real(long real);
// own_memfd is the same for one that holds a file's contents.
struct node;
long own_memfd(long real, struct node *n);
void close_real(int real);
void reals_at_start_point(void);
// has_own_reals reports whether the run holds any other real descriptor, whose file no restore would put back.
bool has_own_reals(void);
// reals_save keeps the run's memfds open for as long as the top point lasts.
void reals_save(void);
void reals_restore(void);

#pragma GCC visibility pop
