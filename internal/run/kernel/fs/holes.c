// The holes of sparse files. A file in memory has one wherever a whole page has not been written.
#include <linux/fs.h>

#include "fs.h"

enum { WORD_BITS = 64 };

// Past the bytes that are held there is only a hole. Before that, a bit of node.holes marks each.
static bool is_hole(const struct node *n, u64 page) {
	return page * PAGE >= n->bytes.size || (n->holes && n->holes[page / WORD_BITS] >> page % WORD_BITS & 1);
}

void note_held(struct node *n, u64 start, u64 end) {
	for (u64 page = page_up(n->bytes.size) / PAGE; page < start / PAGE; page++) {
		if (!n->holes) n->holes = allocate(MOST_IN_MEMORY / PAGE / 8);
		n->holes[page / WORD_BITS] |= 1ul << page % WORD_BITS;
	}
	for (u64 page = start / PAGE; n->holes && page * PAGE < end; page++) n->holes[page / WORD_BITS] &= ~(1ul << page % WORD_BITS);
	n->bytes.size = max(n->bytes.size, end);
}

long seek_extent(struct node *n, u64 position, int whence) {
	u64 size = size_of(n);
	if (position >= size) return -ENXIO;
	if (!n->is_ours && !n->real && (u64)n->stat.st_blocks * 512 >= size) return (long)(whence == SEEK_DATA ? position : size);
	if (!n->is_ours || n->real || n->base) {
		long found = sys(lseek, n->real ?: n->base ?: origin_fd(n), position, whence);
		// A file of /proc has no size, and so no extents.
		return (long)(found == -ENXIO && (n->is_ours || n->stat.st_size) ? (u64)found : failed(found) ? (whence == SEEK_DATA ? position : size) : min(found, size));
	}
	for (; position < n->bytes.size; position = page_down(position) + PAGE)
		if (is_hole(n, position / PAGE) == (whence == SEEK_HOLE)) return (long)position;
	if (whence == SEEK_HOLE) return (long)min(is_hole(n, position / PAGE) ? position : page_up(position), size);
	return is_hole(n, position / PAGE) ? -ENXIO : (long)position;
}

struct extent next_extent(struct node *n, u64 position, u64 limit) {
	long start = seek_extent(n, position, SEEK_DATA);
	if (failed(start) || (u64)start >= limit) return (struct extent){0};
	return (struct extent){start, min(seek_extent(n, start, SEEK_HOLE), limit)};
}

u64 blocks_of(struct node *n) {
	struct stat st;
	u64 held = page_up(n->bytes.size);
	for (u64 page = 0; n->holes && page * PAGE < n->bytes.size; page++) held -= is_hole(n, page) * PAGE;
	if ((n->real || n->base) && !sys(fstat, n->real ?: n->base, &st)) held = st.st_blocks * 512;
	return max(held, page_up(n->reserved)) / 512;
}
