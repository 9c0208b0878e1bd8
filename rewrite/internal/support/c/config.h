// What the rewriter tells the support routines. It mirrors Config in
// support.go, and every address is an offset from the structure itself.
#pragma once

#define CONFIG_TABLES 0
#define CONFIG_SIZE 72

#ifndef __ASSEMBLER__
#include <stdint.h>

struct config {
	struct {
		int64_t slots;
		uint64_t mask;
	} tables[3];
	int64_t runs;
	uint64_t run_count;
	int64_t paths;
};
_Static_assert(sizeof(struct config) == CONFIG_SIZE, "lookup.S reserves another size");

extern const struct config support_config __attribute__((visibility("hidden")));

static inline const char *config_at(int64_t offset)
{
	return (const char *)((uintptr_t)&support_config + offset);
}
#endif
