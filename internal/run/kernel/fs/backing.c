// The memfds that hold the overlay's mapped, large and sparse files.
#include <linux/memfd.h>
#include <linux/time_types.h>

#include "../snapshot/snapshot.h"
#include "fs.h"

// The files that start-up has moved to one.
struct moved {
	struct moved *next;
	struct node *node;
};
static STATE struct moved *moved;
static STATE u64 written;

// What a run writes takes the machine's memory. On the real kernel, the sandbox bounds that.
void need_space(u64 size) {
	written += size;
	if (size > MOST_WRITTEN || written > MOST_WRITTEN) need_real_kernel();
}

long write_real(struct node *n, struct io *io, long position) {
	long done = 0;
	if (n->kind != REAL) need_space(io->left);
	while (io->left) {
		struct iovec piece = io_next_touched(io, io->left, false);
		long put = sys(pwrite64, n->real, piece.iov_base, piece.iov_len, position + done);
		if (put < 0) return done ?: put;
		done += put;
		if ((u64)put != piece.iov_len) break;
	}
	return done;
}

static long copy_start(struct node *n, int real, u64 size) {
	static u8 block[64 << 10];
	size = min(size, size_of(n));
	if (sys(ftruncate, real, size)) need_real_kernel();
	EACH_EXTENT(e, n, size) {
		need_space(e.end - e.start);
		for (u64 at = e.start; at < e.end; at += sizeof block) {
			struct iovec part = {block, min(sizeof block, e.end - at)};
			struct io io = io_of(&part, 1);
			long got = read_node(n, &io, (long)at);
			if (failed(got)) return got;
			if (sys(pwrite64, real, block, got, at) != got) need_real_kernel();
		}
	}
	return 0;
}

long move_to_memfd(struct node *n, u64 size) {
	long real = own_memfd(sys(memfd_create, MEMFD_NAME, MFD_CLOEXEC), n);
	if (failed(real)) need_real_kernel();
	long error = copy_start(n, (int)real, size);
	if (error) return error;
	change(n);
	n->is_ours = true;
	n->real = (int)real;
	n->base = 0;
	n->holes = NULL;
	bytes_free(&n->bytes);
	if (phase == STARTING) {
		struct moved *m = NEW(struct moved);
		*m = (struct moved){moved, n};
		moved = m;
	}
	return 0;
}

long real_contents(struct node *n, bool to_write) {
	if (n->is_in_point && to_write) need_base();
	need_contents(n, to_write && !n->real);
	if (!n->real && !to_write && (n->base || !n->is_ours)) return n->base ?: origin_fd(n);
	return (n->real ? 0 : move_to_memfd(n, UINT64_MAX)) ?: n->real;
}

static void clear_times(const struct node *n) { sys(utimensat, n->real, NULL, (struct __kernel_timespec[2]){0}, 0); }

void watch_writes(struct node *n) {
	if (n->is_watched || n->kind == REAL) return;
	clear_times(n);
	n->is_watched = true;
}

// Only the real kernel sees the fault of the first write to a page.
void note_mapped_writes(struct node *n) {
	struct stat st;
	if (n->is_watched && n->is_in_point) need_base(); // the time and the holes would show earlier runs' writes
	if (!n->is_watched || !n->real || sys(fstat, n->real, &st) || !st.st_mtime) return;
	stamp(n, MODIFIED | CHANGED);
	clear_times(n);
}

// A write to a memfd would outlast the run. So a small file goes back to memory, and a run that changes a large one copies it.
void contents_at_start_point(void) {
	for (; moved; moved = moved->next) {
		struct node *n = moved->node;
		if (!n->real) continue;
		n->stat.st_size = (long)size_of(n);
		note_mapped_writes(n);
		n->is_watched = false;
		n->base = n->real;
		n->real = 0;
		if (n->stat.st_size <= MOST_IN_MEMORY / 4) take_over(n, UINT64_MAX);
	}
	written = 0;
}
