// Finds the loaded files' imports from glibc, and points them at the shortcuts.
#include "../mem/mem.h"
#include "shortcut.h"

bool takes_shortcuts;
struct stream *const *standard_output;
static struct range libc_text;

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

// glibc's own import of stdout leads to the copy that the program may have.
static void note_output(const char *name, void **slot) {
	if (same_text(name, "stdout")) standard_output = *slot;
}

static bool changes_printf;

static void note_custom_format(const char *name, void **) { changes_printf |= starts_with(name, "register_printf_"); }

static struct diversion {
	void **slot;
	void (*stand_in)(void);
} diversions[4096];
static u32 diversion_count;

static void divert(const struct shortcut *s, void **slot) {
	if ((*s->real && *s->real != *slot) || diversion_count == COUNT(diversions)) return; // the first is another version of the symbol
	*s->real = *slot;
	diversions[diversion_count++] = (struct diversion){slot, s->stand_in};
}

void install_shortcuts(void) {
	for (const struct diversion *d = diversions, *end = d + diversion_count; d < end;) {
		u64 page = page_down((u64)d->slot);
		if (sys(mprotect, page, PAGE, PROT_RW)) return;
		for (; d < end && page_down((u64)d->slot) == page; d++) *d->slot = d->stand_in;
		sys(mprotect, page, PAGE, range_at(&saved, page, page + PAGE).prot);
	}
}

static void divert_import(const char *name, void **slot) {
	struct shortcut s;
	if ((u64)*slot - libc_text.start >= libc_text.end - libc_text.start) return;
	for (u32 i = 0; !changes_printf && print_shortcut(i, &s); i++)
		if (same_text(name, s.name)) divert(&s, slot);
	for (u32 i = 0; translation_shortcut(i, &s); i++)
		if (same_text(name, s.name)) divert(&s, slot);
	if (same_text(name, "memset")) divert(&(struct shortcut){name, short_memset, &real_memset}, slot);
}

void find_shortcuts(void) {
	const struct module *libc = find_glibc();
	if (!libc) return;
	plan_finish();
	libc_text = (struct range){.start = libc->bias, .end = (u64)libc->dynamic};
	each_import(libc, note_output);
	for (const struct module *m = first_module(); m; m = m->next) each_import(m, note_custom_format);
	for (const struct module *m = first_module(); m; m = m->next)
		if (m != libc) each_import(m, divert_import);
}
