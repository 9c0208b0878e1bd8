// The files that the loader has loaded.
#include <linux/auxvec.h>

#include "shortcut.h"

// The start of the loader's struct r_debug.
static const struct debug {
	int version;
	const struct module *first;
} *debug;

u64 dynamic_value(const Elf64_Dyn *dynamic, long tag) {
	for (; dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag) return dynamic->d_un.d_val;
	return 0;
}

// The loader has added the bias to these, unless the table is read-only.
void *dynamic_address(const struct module *m, long tag) {
	u64 value = dynamic_value(m->dynamic, tag);
	return (void *)(value && value < m->bias ? value + m->bias : value);
}

const char *module_text(const struct module *m, u64 offset) { return (char *)dynamic_address(m, DT_STRTAB) + offset; }

const struct module *first_module(void) {
	const Elf64_Phdr *headers = (Elf64_Phdr *)auxiliary(AT_PHDR);
	u64 bias = 0, dynamic = 0;
	bool has_loader = false;
	for (const Elf64_Phdr *h = headers; h < headers + auxiliary(AT_PHNUM); h++) {
		if (h->p_type == PT_PHDR) bias = (u64)headers - h->p_vaddr, has_loader = true;
		if (h->p_type == PT_DYNAMIC) dynamic = h->p_vaddr;
	}
	if (!has_loader || !dynamic) return NULL;
	debug = (void *)dynamic_value((Elf64_Dyn *)(bias + dynamic), DT_DEBUG);
	return debug ? debug->first : NULL;
}

bool has_namespaces(void) { return debug->version > 1; }

bool is_named(const struct module *m, const char *name) {
	u64 own = dynamic_value(m->dynamic, DT_SONAME);
	const char *last = m->path;
	for (const char *at = m->path; *at; at++)
		if (*at == '/') last = at + 1;
	return (own && same_text(module_text(m, own), name)) || same_text(last, name) || same_text(m->path, name);
}

const struct module *find_glibc(void) {
	const struct module *m = first_module();
	while (m && !is_named(m, "libc.so.6")) m = m->next;
	return m;
}
