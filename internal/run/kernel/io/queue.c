// The bytes in a pipe or a socket.
#include "io.h"

void queue_put(struct queue *q, struct io *io, u64 size) {
	u64 held = queue_size(q);
	size = min(size, io->left);
	// What has been read is reclaimed once it outweighs what has not, so each byte moves once on average.
	bool compacts = q->head >= held;
	if (!bytes_reserve(&q->bytes, compacts ? held + size : q->bytes.size + size)) need_real_kernel();
	if (compacts) {
		copy(q->bytes.data, queue_front(q), held);
		q->head = 0;
		q->bytes.size = held;
	}
	q->bytes.size += io_take(io, q->bytes.data + q->bytes.size, size);
}

void queue_drop(struct queue *q, u64 size) {
	q->head += size;
	if (q->head == q->bytes.size) q->head = q->bytes.size = 0;
}
