// poll and select.
#include "io.h"

// Set by poll_file, for the wait that may follow.
static bool saw_real;

u32 poll_file(struct file *f) {
	saw_real |= f->ops == &real_ops;
	return f->ops->poll ? f->ops->poll(f) : READABLE | WRITABLE;
}

void begin_polling(void) { saw_real = false; }
void wait_for_files(u64 deadline) { wait_for(deadline, ON_EVENTS | (saw_real ? ON_REAL_EVENTS : 0)); }

u64 nanos_of_millis(int millis) { return millis < 0 ? NEVER : millis * (SECOND / 1000); }

static long poll_until(struct pollfd *fds, u32 count, u64 deadline) {
	if (count > self->limits[RLIMIT_NOFILE].rlim_cur) return -EINVAL;
	long ready = 0;
	begin_polling();
	for (struct pollfd *p = fds; p != fds + count; p++) {
		struct file *f = find_file(p->fd);
		if (f && !(f->flags & O_PATH)) p->revents = (short)(poll_file(f) & (p->events | POLLERR | POLLHUP));
		else p->revents = p->fd < 0 ? 0 : POLLNVAL;
		ready += p->revents != 0;
	}
	if (!ready && deadline > now) wait_for_files(deadline);
	return ready;
}

long sys_poll(struct pollfd *fds, u32 count, int millis) { return poll_until(fds, count, deadline_after(nanos_of_millis(millis))); }

// The program's time-out is counted down, and a repeat of the call does not read it again.
static u64 count_down(struct __kernel_timespec *timeout) {
	u64 deadline = deadline_after(timeout ? nanos_of(timeout) : NEVER);
	if (timeout && current->is_repeat && deadline != NEVER) *timeout = timespec_of(time_until(deadline));
	return deadline;
}

long sys_ppoll(struct pollfd *fds, u32 count, struct __kernel_timespec *timeout, const u64 *mask, u64 mask_size) {
	u64 deadline = count_down(timeout);
	wait_under_mask(mask, mask_size);
	return poll_until(fds, count, deadline);
}

enum { SETS = 3, WORD_BITS = 64 };

// select takes a descriptor with O_PATH for ready in every way.
static u32 poll_selected(int fd) {
	struct file *f = find_file(fd);
	if (!f) fail_call(-EBADF);
	return f->flags & O_PATH ? UINT32_MAX : poll_file(f);
}

static long select_until(int count, u64 *sets[SETS], u64 deadline) {
	const u32 meanings[SETS] = {READABLE | POLLRDBAND | POLLHUP | POLLERR, WRITABLE | POLLWRBAND | POLLERR, POLLPRI};
	static u64 results[SETS][MAX_FDS / WORD_BITS];
	if (count < 0) return -EINVAL;
	// Linux looks no further than its table, which has room for a word of descriptors at least.
	u32 limit = min(count, max(self->fd_room, WORD_BITS)), words = (limit + WORD_BITS - 1) / WORD_BITS;
	long ready = 0;
	begin_polling();
	for (u32 set = 0; set < SETS; set++) {
		for (u32 word = 0; sets[set] && word < words; word++) {
			results[set][word] = 0;
			for (u64 bits = sets[set][word]; bits; bits &= bits - 1) {
				u32 fd = word * WORD_BITS + __builtin_ctzl(bits);
				if (fd >= limit || !(poll_selected((int)fd) & meanings[set])) continue;
				results[set][word] |= bits & -bits;
				ready++;
			}
		}
	}
	if (!ready && deadline > now) wait_for_files(deadline);
	for (u32 set = 0; set < SETS; set++)
		if (sets[set]) copy(sets[set], results[set], words * sizeof(u64));
	return ready;
}

long sys_select(int count, u64 *readers, u64 *writers, u64 *others, struct __kernel_old_timeval *timeout) {
	enum { MICROS = 1000000 };
	u64 nanos = NEVER;
	if (timeout) nanos = nanos_of_timeval(&(struct __kernel_old_timeval){timeout->tv_sec + timeout->tv_usec / MICROS, timeout->tv_usec % MICROS});
	u64 deadline = deadline_after(nanos);
	if (timeout && current->is_repeat && deadline != NEVER) *timeout = timeval_of(time_until(deadline));
	return select_until(count, (u64 *[]){readers, writers, others}, deadline);
}

struct mask_argument {
	const u64 *mask;
	u64 size;
};

long sys_pselect6(int count, u64 *readers, u64 *writers, u64 *others, struct __kernel_timespec *timeout, const struct mask_argument *mask) {
	u64 deadline = count_down(timeout);
	if (mask) wait_under_mask(mask->mask, mask->size);
	return select_until(count, (u64 *[]){readers, writers, others}, deadline);
}
