// The descriptors that stand for events: eventfd, timerfd and signalfd.
#include <linux/signalfd.h>
#include <linux/time.h>
#include <linux/timerfd.h>

#include "../fs/fs.h"

#define COMMON_FLAGS (O_CLOEXEC | O_NONBLOCK)
#define MOST_EVENTS (UINT64_MAX - 1)
enum { AS_SEMAPHORE = 1 }; // EFD_SEMAPHORE

static struct file *new_notice(const struct file_ops *ops, int flags) { return new_file(ops, O_RDWR | (flags & COMMON_FLAGS)); }

static long give_count(struct io *io, u64 count) {
	if (io->left < sizeof count) return -EINVAL;
	return count ? (long)io_give(io, &count, sizeof count) : -EAGAIN;
}

// An eventfd's count is the file's value. Its data is not NULL if it is a semaphore.
static long read_events(struct file *f, struct io *io) {
	u64 count = f->data ? f->value != 0 : f->value;
	long result = give_count(io, count);
	if (result < 0) return result;
	f->value -= count;
	file_became(f, POLLOUT);
	return result;
}

static long write_events(struct file *f, struct io *io) {
	u64 count = 0;
	if (io->left != sizeof count) return -EINVAL;
	io_take(io, &count, sizeof count);
	if (count > MOST_EVENTS) return -EINVAL;
	if (count > MOST_EVENTS - f->value) return -EAGAIN;
	if (f->is_frozen) need_frozen();
	f->value += count;
	file_became(f, POLLIN);
	return sizeof count;
}

static u32 poll_events(struct file *f) { return (f->value ? POLLIN : 0) | (f->value < MOST_EVENTS ? POLLOUT : 0); }

static const struct file_ops event_ops = {.read = read_events, .write = write_events, .poll = poll_events, .mode = ANONYMOUS_MODE, .name = "anon_inode:[eventfd]"};

long sys_eventfd2(u32 count, int flags) {
	if (flags & ~(COMMON_FLAGS | AS_SEMAPHORE)) return -EINVAL;
	struct file *f = new_notice(&event_ops, flags);
	f->value = count;
	f->data = flags & AS_SEMAPHORE ? f : NULL;
	return add_fd(f, 0, flags & O_CLOEXEC);
}

long sys_eventfd(u32 count) { return sys_eventfd2(count, 0); }

static long read_timer(struct file *f, struct io *io) {
	struct timer *t = f->data;
	run_timers();
	long result = give_count(io, t->expirations);
	if (result > 0) t->expirations = 0;
	return result;
}

static u32 poll_timer(struct file *f) {
	run_timers();
	return ((struct timer *)f->data)->expirations ? POLLIN : 0;
}

static void close_timer(struct file *f) { delete_timer(f->data); }

static const struct file_ops timer_ops = {.read = read_timer, .poll = poll_timer, .close = close_timer, .mode = ANONYMOUS_MODE, .name = "anon_inode:[timerfd]"};

long sys_timerfd_create(int clock, int flags) {
	bool is_offered = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || (clock >= CLOCK_BOOTTIME && clock <= CLOCK_BOOTTIME_ALARM);
	if (!is_offered || flags & ~COMMON_FLAGS) return -EINVAL;
	if (clock > CLOCK_BOOTTIME) need_real_kernel(); // an alarm needs a capability
	struct timer *t = new_timer(clock);
	t->file = new_notice(&timer_ops, flags);
	t->file->data = t;
	return add_fd(t->file, 0, flags & O_CLOEXEC);
}

static struct file *file_of_kind(int fd, const struct file_ops *ops) {
	struct file *f = file_of(fd);
	if (f->ops != ops) fail_call(-EINVAL);
	return f;
}

long sys_timerfd_settime(int fd, int flags, const struct __kernel_itimerspec *new, struct __kernel_itimerspec *old) {
	nanos_of(&new->it_value), nanos_of(&new->it_interval);
	if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) return -EINVAL;
	return set_timer(file_of_kind(fd, &timer_ops)->data, flags & TFD_TIMER_ABSTIME, new, old);
}

long sys_timerfd_gettime(int fd, struct __kernel_itimerspec *out) { return set_timer(file_of_kind(fd, &timer_ops)->data, false, NULL, out); }

static struct signalfd_siginfo describe(const siginfo_t *info) {
	struct signalfd_siginfo out = {.ssi_signo = info->si_signo, .ssi_errno = info->si_errno, .ssi_code = info->si_code};
	int code = info->si_code;
	bool has_reason = code > SI_USER && code < SI_KERNEL;
	if (code == SI_TIMER) {
		out.ssi_tid = info->si_tid;
		out.ssi_overrun = info->si_overrun;
	} else if (code == SI_SIGIO || (has_reason && info->si_signo != SIGCHLD)) {
		out.ssi_band = info->si_band;
		out.ssi_fd = info->si_fd;
		return out;
	} else {
		out.ssi_pid = info->si_pid;
		out.ssi_uid = info->si_uid;
	}
	if (has_reason) out.ssi_status = info->si_status;
	if (code < 0) out.ssi_int = info->si_int, out.ssi_ptr = (u64)info->si_ptr;
	return out;
}

// A signalfd's mask is the file's value.
static long read_signals(struct file *f, struct io *io) {
	long size = 0;
	siginfo_t info;
	if (io->left < sizeof(struct signalfd_siginfo)) return -EINVAL;
	while (io->left >= sizeof(struct signalfd_siginfo) && take_signal(f->value, &info)) {
		struct signalfd_siginfo out = describe(&info);
		size += (long)io_give(io, &out, sizeof out);
	}
	return size ?: -EAGAIN;
}

// Nothing tells the file when a signal comes, so it has an edge whenever it has one.
static u32 poll_signals(struct file *f) {
	bool has_one = pending_signals() & f->value;
	if (has_one && f->watch_count) wake_watches(f, POLLIN);
	return has_one ? POLLIN : 0;
}

static const struct file_ops signal_ops = {.read = read_signals, .poll = poll_signals, .mode = ANONYMOUS_MODE, .name = "anon_inode:[signalfd]"};

long sys_signalfd4(int fd, const u64 *mask, u64 size, int flags) {
	if (size != sizeof *mask || flags & ~COMMON_FLAGS) return -EINVAL;
	u64 wanted = *mask & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
	struct file *f = fd == -1 ? new_notice(&signal_ops, flags) : file_of_kind(fd, &signal_ops);
	f->value = wanted;
	announce_event();
	return fd == -1 ? add_fd(f, 0, flags & O_CLOEXEC) : fd;
}

long sys_signalfd(int fd, const u64 *mask, u64 size) { return sys_signalfd4(fd, mask, size, 0); }
