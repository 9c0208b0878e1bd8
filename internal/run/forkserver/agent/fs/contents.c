// The contents of regular files. They lie in one of three places: on the host, until
// the program changes them; in memory; or behind a real descriptor. That is for a
// file in a real folder, and for one that is mapped or given to another program.
#include <linux/memfd.h>

#include "../mem/mem.h"
#include "fs.h"

// A larger file on the host is read as it is needed.
enum { MOST_LOADED = 256 << 10 };

// The files that start-up has moved to a memfd.
struct moved {
	struct moved *next;
	struct node *node;
};
static STATE struct moved *moved;

void note_shared_mapping(struct node *n) {
	if (phase != STARTING || setup.start == ABI_START_AT_POINT || n->kind == REAL || n->mapped_at) return;
	u32 point = note_turning_point();
	change(n);
	n->mapped_at = point;
}

// At the start point a mapping parts from its file, since each is put back in its own way.
// A run that goes on to use the file must therefore make the mapping itself.
static void need_contents(struct node *n) {
	if (n == input_node) need_input();
	if (n->mapped_at && phase != STARTING) stop_run(ABI_STOP_NEEDS_PARENT, n->mapped_at);
}

u64 size_of(struct node *n) {
	struct stat st;
	if (n == input_node) need_input();
	if (n->real) return sys(fstat, n->real, &st) ? 0 : st.st_size;
	return !n->is_ours && n->origin->is_loaded ? n->origin->contents.size : (u64)n->stat.st_size;
}

bool contents_of(struct node *n, struct bytes *out) {
	need_contents(n);
	if (n->real) return false;
	if (!n->is_ours && (n->stat.st_size > MOST_LOADED || n->origin->real || load_origin(n))) return false;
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
		struct iovec piece = io_next(io, size - done);
		writable(piece.iov_base, piece.iov_len);
		long got = sys(pread64, real, piece.iov_base, piece.iov_len, position + done);
		if (got < 0 && !done) return got;
		done += got > 0 ? got : 0;
		if ((u64)got != piece.iov_len) break;
	}
	return (long)done;
}

long read_node(struct node *n, struct io *io, long position) {
	struct bytes contents;
	bool is_in_memory = contents_of(n, &contents);
	u64 file_size = size_of(n), size = min(io->left, file_size - min(file_size, position));
	if (!is_in_memory) return read_real(n->real ?: origin_fd(n), io, position, size);
	u64 held = min(size, contents.size - min(contents.size, position));
	io_give(io, contents.data + position, held);
	io_give(io, NULL, size - held);
	return (long)size;
}

// take_over moves the first size bytes of a file to memory of the overlay's own.
static long take_over(struct node *n, u64 size) {
	if (n->is_ours) return 0;
	size = min(size, size_of(n));
	struct bytes bytes = {0};
	if (size > MAX_FILE_SIZE) return -EFBIG;
	if (size && !bytes_reserve(&bytes, size)) return -ENOSPC;
	struct iovec whole = {bytes.data, size};
	struct io io = io_of(&whole, 1);
	long got = size ? read_node(n, &io, 0) : 0;
	if (got < 0) return got;
	change(n);
	n->is_ours = true;
	n->bytes = bytes;
	n->bytes.size = n->stat.st_size = got;
	return 0;
}

// allowed_size is the most that a file can grow to. The program's own limit also raises a signal.
static u64 allowed_size(u64 wanted, bool is_all_or_nothing, u64 position) {
	u64 limit = self->limits[RLIMIT_FSIZE].rlim_cur;
	if (limit < MAX_FILE_SIZE && (is_all_or_nothing ? wanted > limit : position >= limit)) raise_signal(SIGXFSZ);
	return min(wanted, min(limit, MAX_FILE_SIZE));
}

long seal(struct file *f, bool adds, u32 seals) {
	enum { KNOWN = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE };
	if (!f->node || !f->node->is_memfd || (adds && seals & ~KNOWN)) return -EINVAL;
	if (!adds) return f->node->seals;
	if (f->node->seals & F_SEAL_SEAL || !can_write(f)) return -EPERM;
	f->node->seals |= seals;
	return 0;
}

// is_sealed reports whether a file has one of some seals, or one against taking a size.
static bool is_sealed(struct node *n, u64 size, u32 seals) {
	return n->seals & (seals | (size > size_of(n) ? F_SEAL_GROW : 0) | (size < size_of(n) ? F_SEAL_SHRINK : 0));
}

static long write_real(int real, struct io *io, long position) {
	long done = 0;
	while (io->left) {
		struct iovec piece = io_next(io, io->left);
		long put = sys(pwrite64, real, piece.iov_base, piece.iov_len, position + done);
		if (put < 0) return done ?: put;
		done += put;
		if ((u64)put != piece.iov_len) break;
	}
	return done;
}

long write_node(struct node *n, struct io *io, long position) {
	need_contents(n);
	if (n->seals && io->left && is_sealed(n, max(position + io->left, size_of(n)), F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) return -EPERM;
	if (n->real) return write_real(n->real, io, position);
	if (!io->left) return 0;
	u64 end = allowed_size(position + io->left, false, position);
	if (end <= (u64)position) return -EFBIG;
	long error = take_over(n, UINT64_MAX);
	if (error) return error;
	stamp(n, MODIFIED | CHANGED);
	struct bytes *b = &n->bytes;
	if (!bytes_reserve(b, end)) return -ENOSPC;
	if ((u64)position > b->size) zero(b->data + b->size, position - b->size);
	io_take(io, b->data + position, end - position);
	b->size = max(b->size, end);
	n->stat.st_size = (long)max(n->stat.st_size, end);
	return (long)end - position;
}

long resize_node(struct node *n, u64 size) {
	need_contents(n);
	if (n->seals && is_sealed(n, size, 0)) return -EPERM;
	if (n->real) return sys(ftruncate, n->real, size);
	if (size > size_of(n) && allowed_size(size, true, 0) < size) return -EFBIG;
	long error = take_over(n, size);
	if (error) return error;
	stamp(n, MODIFIED | CHANGED);
	n->bytes.size = min(n->bytes.size, size);
	n->stat.st_size = (long)size;
	return 0;
}

long copy_contents(struct node *n, int real) {
	long error = take_over(n, UINT64_MAX) ?: sys(ftruncate, real, n->stat.st_size);
	struct iovec whole = {n->bytes.data, n->bytes.size};
	struct io io = io_of(&whole, 1);
	return error ?: write_real(real, &io, 0) == (long)whole.iov_len ? 0 : -ENOSPC;
}

long real_contents(struct node *n, bool to_write) {
	need_contents(n);
	if (n->real) return n->real;
	if (!n->is_ours && !to_write) return origin_fd(n);
	long real = own_real(sys(memfd_create, MEMFD_NAME, MFD_CLOEXEC));
	long error = failed(real) ? real : copy_contents(n, (int)real);
	if (error) return error;
	change(n);
	n->real = (int)real;
	bytes_free(&n->bytes);
	if (phase == STARTING) {
		struct moved *m = NEW(struct moved);
		*m = (struct moved){moved, n};
		moved = m;
	}
	return real;
}

// A write to a memfd would outlast the run, so start-up's go back to memory.
void contents_at_start_point(void) {
	for (; moved; moved = moved->next) {
		struct node *n = moved->node;
		if (!n->real) continue;
		n->is_ours = false;
		take_over(n, UINT64_MAX);
		n->real = 0;
	}
}
