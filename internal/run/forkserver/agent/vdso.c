// The vDSO answers some calls without entering the kernel. Its functions are
// diverted to the agent, so that the program sees one clock and one source of chance.
#include <asm/auxvec.h>
#include <linux/elf.h>

#include "agent.h"

static const struct { const char *name; u32 nr; } functions[] = {
	{"__vdso_clock_gettime", __NR_clock_gettime},
	{"__vdso_gettimeofday", __NR_gettimeofday},
	{"__vdso_time", __NR_time},
	{"__vdso_getcpu", __NR_getcpu},
	{"__vdso_getrandom", __NR_getrandom},
};

// None has more than three arguments that matter, and those are in the same registers for a system call.
static void divert(u8 *function, u32 nr) {
	struct stub s;
	if (!stub_near(&s, function)) return;
	stub_add(&s, "\xb8", 1); // mov $nr, %eax
	stub_add(&s, &nr, sizeof nr);
	stub_add_call(&s);
	stub_add(&s, "\xc3", 1); // ret
	if (!write_code(s.place, s.code, s.size)) return;
	u8 jump[JUMP_SIZE] = {0xe9};
	*(u32 *)(jump + 1) = s.place - function - JUMP_SIZE;
	copy(function, jump, sizeof jump);
}

static void divert_symbols(u8 *image, const Elf64_Shdr *sections, const Elf64_Shdr *table) {
	const char *names = (char *)image + sections[table->sh_link].sh_offset;
	const Elf64_Sym *symbols = (Elf64_Sym *)(image + table->sh_offset);
	for (u64 i = 0; i < table->sh_size / sizeof *symbols; i++)
		for (u64 j = 0; j < COUNT(functions); j++)
			if (same_text(names + symbols[i].st_name, functions[j].name)) divert(image + symbols[i].st_value, functions[j].nr);
}

void divert_vdso(void) {
	u8 *image = (u8 *)auxiliary(AT_SYSINFO_EHDR);
	if (!image) return;
	const Elf64_Ehdr *header = (Elf64_Ehdr *)image;
	const Elf64_Shdr *sections = (Elf64_Shdr *)(image + header->e_shoff);
	// The kernel refuses to split the vDSO's mapping, which ends with its section headers.
	u64 size = page_up(header->e_shoff + header->e_shnum * sizeof *sections);
	if (sys(mprotect, image, size, PROT_RW | PROT_EXEC)) return;
	for (u32 i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_DYNSYM) divert_symbols(image, sections, &sections[i]);
	sys(mprotect, image, size, PROT_READ | PROT_EXEC);
}
