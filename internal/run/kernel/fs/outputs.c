// Keeps what a run writes, for a fuzzer that wants to read it.
#include "fs.h"

static STATE const struct node *first_file;
static STATE u64 printed[ABI_STREAMS];

static void keep(u32 which, struct io io, u64 position) {
	struct abi_outputs *kept = &shared->outputs;
	u64 end = position + io.left, size = kept->sizes[which];
	is_state_untouched = false;
	if (end <= sizeof *kept->data) {
		if (position > size) zero(kept->data[which] + size, position - size);
		io_take(&io, kept->data[which] + position, io.left);
	}
	kept->sizes[which] = max(size, end);
}

void note_printed(int fd, const struct io *io) {
	if (fd != ABI_TO_STDOUT && fd != ABI_TO_STDERR) return;
	keep(fd, *io, printed[fd]);
	printed[fd] += io->left;
}

void note_written(const struct node *n, const struct io *io, u64 position) {
	if (!first_file) first_file = n;
	if (n == first_file) keep(ABI_TO_FIRST_FILE, *io, position);
}
