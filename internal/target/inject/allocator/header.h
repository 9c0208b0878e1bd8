// What lies just before each block, in its left redzone.
#pragma once
#include "marks.h"

struct header {
	u64 size;
	u64 capacity; // the block and its right redzone
	u32 serial;
	u32 next; // in the quarantine, or among the reusable blocks
	uint16_t moves; // how often realloc has moved these contents
	bool freed, own;
	u32 seal; // shows damage by code that is not checked
};
_Static_assert(sizeof(struct header) <= HEADER && HEADER % ALIGN == 0, "blocks stay aligned");

static inline struct header *header_of(u64 addr) { return (struct header *)(addr - HEADER); }
static inline u64 data_of(const struct header *h) { return (u64)h + HEADER; }
static inline struct block block_of(const struct header *h) { return (struct block){data_of(h), h->size, h->serial, h->freed}; }
static inline u32 seal(const struct header *h) { return ((u64)h ^ h->size ^ h->capacity << 24) * 0x9e3779b97f4a7c15 >> 32; }
