// Breakpoints, which a module has only in memory.
#pragma once
#include "sys.h"

// plant sets a point's breakpoint, if it is in this module.
static inline void plant(struct abi_point *point, const struct abi_module *module) {
	if (!point->addr || point->module != module->index) return;
	u8 *code = (u8 *)bias_of(module) + point->addr, int3 = 0xcc;
	point->planted = (u64)code;
	point->byte = *code;
	write_code(code, &int3, 1);
}
