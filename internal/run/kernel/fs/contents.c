// The contents of regular files. They lie in one of three places: on the host, until
// the program changes them; in memory; or behind a real descriptor. That is for a
// file in a real folder, and for one that is mapped, large or sparse.
#include <linux/fs.h>

#include "../snapshot/snapshot.h"
#include "sinks.h"

enum {
	// A larger file on the host is read as it is needed.
	MOST_LOADED = 256 << 10,
	// Filling a larger hole with zeros costs more than a memfd does.
	MOST_ZEROED = 1 << 20,
};

void need_contents(struct node *n, bool changes) {
	if (n->is_input) need_input_in(n);
	if (n->name == marker_file) touch_marker(changes ? ABI_MARKER_WRITTEN : ABI_MARKER_READ);
	if (n->is_in_point && (changes || n->is_watched)) need_base();
	if (n->was_mapped) need_views_to_follow(n, changes);
}

u64 size_of(struct node *n) {
	struct stat st;
	if (n->is_input) need_input_in(n);
	if (n->real) return sys(fstat, n->real, &st) ? 0 : st.st_size;
	return !n->is_ours && n->origin->is_loaded ? n->origin->contents.size : (u64)n->stat.st_size;
}

// contents_of returns a file's contents if they are in memory. Their size may be less than the file's.
static bool contents_of(struct node *n, struct bytes *out) {
	if (n->real || n->base) return false;
	if (!n->is_ours && (n->stat.st_size > MOST_LOADED || (n->origin->real && !n->origin->is_loaded) || load_origin(n))) return false;
	*out = n->is_ours ? n->bytes : n->origin->contents;
	return true;
}

long check_readable(struct node *n) {
	struct bytes contents;
	if (n->is_ours || contents_of(n, &contents)) return 0;
	long real = origin_fd(n);
	return failed(real) ? real : 0;
}

static long read_real(long real, struct io *io, long position, u64 size) {
	if (failed(real)) return real;
	u64 done = 0;
	while (done < size) {
		struct iovec piece = io_next_touched(io, size - done, true);
		long got = sys(pread64, real, piece.iov_base, piece.iov_len, position + done);
		if (got < 0 && !done) return got;
		done += got > 0 ? got : 0;
		if ((u64)got != piece.iov_len) break;
	}
	return (long)done;
}

long read_node(struct node *n, struct io *io, long position) {
	struct bytes contents;
	need_contents(n, false);
	bool is_in_memory = contents_of(n, &contents);
	u64 file_size = size_of(n), size = min(io->left, file_size - min(file_size, position));
	if (!is_in_memory) return read_real(n->real ?: n->base ?: origin_fd(n), io, position, size);
	u64 held = min(size, contents.size - min(contents.size, position));
	io_give(io, contents.data + position, held);
	io_give(io, NULL, size - held);
	return (long)size;
}

// room_at returns where the bytes from start to end go in a file that is in memory. Call note_held once they are there.
static u8 *room_at(struct node *n, u64 start, u64 end) {
	struct bytes *b = &n->bytes;
	if (!bytes_reserve(b, end)) need_real_kernel();
	if (start > b->size) zero(b->data + b->size, start - b->size);
	return b->data + start;
}

long take_over(struct node *n, u64 size) {
	if (n->is_ours && !n->base && !n->real) return 0;
	size = min(size, size_of(n));
	if (size > MOST_IN_MEMORY) return move_to_memfd(n, size);
	struct node taken = {0};
	EACH_EXTENT(e, n, size) {
		struct iovec whole = {room_at(&taken, e.start, e.end), e.end - e.start};
		struct io io = io_of(&whole, 1);
		long got = read_node(n, &io, (long)e.start);
		if (got < 0) return got;
		note_held(&taken, e.start, e.start + got);
	}
	change(n);
	n->is_ours = true;
	n->real = n->base = 0;
	n->bytes = taken.bytes;
	n->holes = taken.holes;
	n->stat.st_size = (long)size;
	return 0;
}

static NORETURN void exceed_limit(void) {
	raise_signal(SIGXFSZ);
	fail_call(-EFBIG);
}

u64 allowed_write(u64 position, u64 size) {
	u64 limit = self->limits[RLIMIT_FSIZE].rlim_cur;
	if (position >= limit) exceed_limit();
	return min(size, limit - position);
}

void note_modified(struct node *n) {
	if (n->kind == REAL) return;
	stamp(n, MODIFIED | CHANGED);
	if (!is_capable(CAP_FSETID)) drop_privileges(n);
}

long write_node(struct node *n, struct io *io, long position) {
	if (!io->left) return 0;
	need_contents(n, true);
	io->left = allowed_write(position, io->left);
	u64 end = position + io->left;
	if (n->seals && is_sealed(n, max(end, size_of(n)), F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) return -EPERM;
	long error = n->real ? 0 : take_over(n, UINT64_MAX);
	if (!error && !n->real && (end > MOST_IN_MEMORY || (u64)position > n->bytes.size + MOST_ZEROED)) error = move_to_memfd(n, UINT64_MAX);
	if (error) return error;
	note_modified(n);
	if (n->real) return write_real(n, io, position);
	io_take(io, room_at(n, position, end), end - position);
	note_held(n, position, end);
	n->stat.st_size = (long)max(n->stat.st_size, end);
	return (long)end - position;
}

long resize_node(struct node *n, u64 size) {
	need_contents(n, true);
	if (n->seals && is_sealed(n, size, 0)) return -EPERM;
	if (size > self->limits[RLIMIT_FSIZE].rlim_cur && size > size_of(n)) exceed_limit();
	long error = n->real ? 0 : take_over(n, size);
	if (error) return error;
	note_modified(n);
	n->reserved = min(n->reserved, size);
	if (n->real) return sys(ftruncate, n->real, size);
	n->bytes.size = min(n->bytes.size, size);
	n->stat.st_size = (long)size;
	return 0;
}
