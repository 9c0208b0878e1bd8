// Pipes. As on Linux, one is full when its slots are, however few bytes each holds.
#pragma once
#include "io.h"

#pragma GCC visibility push(hidden)

// The default of fs.pipe-max-size, in pages.
enum { MAX_SLOTS = 256 };

// A slot holds up to a page of the pipe's bytes. A later write may add to it if it has room.
struct slot {
	u32 size : 13, room : 13, is_packet : 1;
};

struct pipe {
	struct queue queue;
	u32 capacity, first, used; // in slots
	u32 readers, writers;
	u32 opened[2]; // how often it has been, for reading and for writing
	struct end *ends;
	struct node *fifo;
	u64 inode; // its ends', once one has been asked
	struct slot slots[MAX_SLOTS];
};

static inline struct slot *slot_at(struct pipe *p, u32 index) { return &p->slots[(p->first + index) % MAX_SLOTS]; }
static inline bool is_full(const struct pipe *p) { return p->used >= p->capacity; }

// pipe_of returns NULL for any other file.
struct pipe *pipe_of(const struct file *f);
// add_slot moves a slot's bytes from the program.
void add_slot(struct pipe *p, struct io *io, struct slot slot);
// consume drops bytes that have been read.
void consume(struct pipe *p, u64 size);
// has_readers raises SIGPIPE if not.
bool has_readers(const struct pipe *p);
// tell_ends takes POLL_IN for the readers, or POLL_OUT for the writers. Without an edge it only signals them.
void tell_ends(const struct pipe *p, int reason, bool is_edge);

#pragma GCC visibility pop
