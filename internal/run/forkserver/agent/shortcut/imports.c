// Finds the loaded files' imports from glibc, and points them at the shortcuts.
#include <linux/auxvec.h>
#include <linux/elf.h>

#include "../mem/mem.h"
#include "shortcut.h"

enum { GLOB_DAT = 6, JUMP_SLOT = 7 };

// The public part of the loader's struct link_map.
struct module {
	u64 bias;
	const char *path;
	const Elf64_Dyn *dynamic;
	const struct module *next;
};

struct stream *const *standard_output;
static struct range libc_text;

static u64 dynamic_value(const Elf64_Dyn *dynamic, long tag) {
	for (; dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag) return dynamic->d_un.d_val;
	return 0;
}

// The loader has added the bias to these, unless the table is read-only.
static void *dynamic_address(const struct module *m, long tag) {
	u64 value = dynamic_value(m->dynamic, tag);
	return (void *)(value && value < m->bias ? value + m->bias : value);
}

static const struct module *first_module(void) {
	const Elf64_Phdr *headers = (Elf64_Phdr *)auxiliary(AT_PHDR);
	u64 bias = 0, dynamic = 0;
	bool has_loader = false;
	for (const Elf64_Phdr *h = headers; h < headers + auxiliary(AT_PHNUM); h++) {
		if (h->p_type == PT_PHDR) bias = (u64)headers - h->p_vaddr, has_loader = true;
		if (h->p_type == PT_DYNAMIC) dynamic = h->p_vaddr;
	}
	if (!has_loader || !dynamic) return NULL;
	const struct { int version; const struct module *first; } *debug = (void *)dynamic_value((Elf64_Dyn *)(bias + dynamic), DT_DEBUG);
	return debug ? debug->first : NULL;
}

typedef void import_visitor(const char *name, void **slot);

static void each_in_table(const struct module *m, long table_tag, long size_tag, import_visitor *visit) {
	const Elf64_Sym *symbols = dynamic_address(m, DT_SYMTAB);
	const char *names = dynamic_address(m, DT_STRTAB);
	const Elf64_Rela *table = dynamic_address(m, table_tag), *end = table + dynamic_value(m->dynamic, size_tag) / sizeof *table;
	for (const Elf64_Rela *r = table; table && r < end; r++)
		if (ELF64_R_TYPE(r->r_info) == GLOB_DAT || ELF64_R_TYPE(r->r_info) == JUMP_SLOT)
			visit(names + symbols[ELF64_R_SYM(r->r_info)].st_name, (void **)(m->bias + r->r_offset));
}

static void each_import(const struct module *m, import_visitor *visit) {
	each_in_table(m, DT_RELA, DT_RELASZ, visit);
	each_in_table(m, DT_JMPREL, DT_PLTRELSZ, visit);
}

static bool is_glibc(const struct module *m) {
	u64 name = dynamic_value(m->dynamic, DT_SONAME);
	return name && same_text((char *)dynamic_address(m, DT_STRTAB) + name, "libc.so.6");
}

// glibc's own import of stdout leads to the copy that the program may have.
static void note_output(const char *name, void **slot) {
	if (same_text(name, "stdout")) standard_output = *slot;
}

static bool changes_printf;

static void note_custom_format(const char *name, void **) { changes_printf |= starts_with(name, "register_printf_"); }

static void divert(const struct shortcut *s, void **slot) {
	if (*s->real && *s->real != *slot) return; // another version of the symbol
	u64 page = page_down((u64)slot);
	if (sys(mprotect, page, PAGE, PROT_RW)) return;
	*s->real = *slot;
	*slot = s->stand_in;
	sys(mprotect, page, PAGE, range_at(&saved, page, page + PAGE).prot);
}

static void divert_import(const char *name, void **slot) {
	struct shortcut s;
	if ((u64)*slot - libc_text.start >= libc_text.end - libc_text.start) return;
	for (u32 i = 0; !changes_printf && print_shortcut(i, &s); i++)
		if (same_text(name, s.name)) divert(&s, slot);
	for (u32 i = 0; translation_shortcut(i, &s); i++)
		if (same_text(name, s.name)) divert(&s, slot);
}

void install_shortcuts(void) {
	const struct module *libc = first_module();
	while (libc && !is_glibc(libc)) libc = libc->next;
	if (!libc) return;
	libc_text = (struct range){.start = libc->bias, .end = (u64)libc->dynamic};
	each_import(libc, note_output);
	for (const struct module *m = first_module(); m; m = m->next) each_import(m, note_custom_format);
	for (const struct module *m = first_module(); m; m = m->next)
		if (m != libc) each_import(m, divert_import);
}
