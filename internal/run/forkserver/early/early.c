// A library that the loader initialises before all others. It loads the agent
// then, not at the entry point, for a program whose libraries start threads as they load.
#include <elf.h>
#include <stddef.h>

#include "abi.h"

static const struct abi_module *find_module(const Elf64_auxv_t *auxiliary) {
	const Elf64_Phdr *headers = NULL;
	uint64_t count = 0, bias = 0, module = 0;
	for (; auxiliary->a_type != AT_NULL; auxiliary++) {
		if (auxiliary->a_type == AT_PHDR) headers = (const Elf64_Phdr *)auxiliary->a_un.a_val;
		if (auxiliary->a_type == AT_PHNUM) count = auxiliary->a_un.a_val;
	}
	for (uint64_t i = 0; headers && i < count; i++) {
		if (headers[i].p_type == PT_PHDR) bias = (uint64_t)headers - headers[i].p_vaddr;
		if (headers[i].p_type == ABI_MODULE_SEGMENT) module = headers[i].p_vaddr;
	}
	return module ? (const struct abi_module *)(bias + module) : NULL;
}

// The runtime keeps the offset of its attach_program just before its Module.
// When that runs again at the entry point, it finds no fuzzer and returns.
__attribute__((constructor)) static void attach_early(int argc __attribute__((unused)), char **argv, char **envp) {
	while (*envp) envp++;
	const struct abi_module *module = find_module((const Elf64_auxv_t *)(envp + 1));
	if (!module) return;
	void (*attach_program)(long *) = (void *)((const char *)module + ((const long *)module)[-1]);
	attach_program((long *)argv - 1);
}
