// A library that is opened with RTLD_DEEPBIND or dlmopen finds glibc's malloc before a
// replacement, and two allocators would then be given each other's blocks. So the
// symbols in glibc's own table are pointed at the replacement, before anything is bound
// to them. The loader allocates between mapping a file and relocating it, which is the moment.
#pragma once
#include <elf.h>

#include "family.h"

// The public parts of the loader's struct link_map and struct r_debug_extended.
struct loaded {
	uintptr_t bias;
	const char *path;
	const Elf64_Dyn *dynamic;
	const struct loaded *next;
};

struct namespace {
	int version; // from 2 on there is a next
	const struct loaded *first;
	uintptr_t breakpoint;
	enum { CONSISTENT, ADDING } phase;
	uintptr_t loader;
	const struct namespace *next;
};

extern const struct namespace _r_debug __attribute__((weak, visibility("default")));

#define REPLACED(X) X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) X(pvalloc) X(malloc_usable_size)

// The exported names may be bound to a wrapper of the program's.
#define OWN_NAME(name) static __typeof__(name) own_##name __attribute__((alias(#name), copy(name)));
REPLACED(OWN_NAME)

#define REPLACEMENT(name) {#name, (void (*)(void))own_##name},
static const struct replacement { const char *name; void (*function)(void); } replacements[] = {REPLACED(REPLACEMENT)};
static const struct replacement *const replacements_end = replacements + sizeof replacements / sizeof *replacements;

// The functions of the program's own glibc, once its symbols no longer lead to them.
static void *originals[sizeof replacements / sizeof *replacements];

// original_of undoes the redirection of what a look-up has given.
static inline void *original_of(void *function) {
	for (const struct replacement *r = replacements; r < replacements_end; r++)
		if (function == (void *)r->function) return originals[r - replacements];
	return function;
}

static bool is_same_name(const char *a, const char *b) {
	while (*a && *a == *b) a++, b++;
	return *a == *b;
}

static uintptr_t dynamic_value(const struct loaded *file, long tag) {
	const Elf64_Dyn *d = file->dynamic;
	while (d->d_tag && d->d_tag != tag) d++;
	return d->d_tag ? d->d_un.d_val : 0;
}

// The loader adds the bias to the addresses of a dynamic section only if that is writable.
static void *dynamic_address(const struct loaded *file, long tag) {
	uintptr_t value = dynamic_value(file, tag);
	return (void *)(value && value < file->bias ? value + file->bias : value);
}

static Elf64_Sym *find_symbol(const struct loaded *file, const char *name) {
	const struct { uint32_t buckets, first, filters, shift; uint64_t filter[]; } *table = dynamic_address(file, DT_GNU_HASH);
	if (!table) return NULL;
	const uint32_t *buckets = (const uint32_t *)(table->filter + table->filters), *chain = buckets + table->buckets - table->first;
	const char *names = dynamic_address(file, DT_STRTAB);
	Elf64_Sym *symbols = dynamic_address(file, DT_SYMTAB);
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++) hash = 33 * hash + *c;
	for (uint32_t i = buckets[hash % table->buckets]; i; i = chain[i] & 1 ? 0 : i + 1)
		if (is_same_name(names + symbols[i].st_name, name)) return &symbols[i];
	return NULL;
}

// protect_symbols changes the segment that has them, which is glibc's first. It reports whether it could.
static bool protect_symbols(const struct loaded *file, bool writable) {
	const Elf64_Phdr *load = (void *)(file->bias + ((Elf64_Ehdr *)file->bias)->e_phoff);
	while (load->p_type != PT_LOAD) load++;
	long rights = (writable ? PROT_RW : PROT_READ) | (load->p_flags & PF_X ? PROT_EXEC : 0);
	if ((uintptr_t)dynamic_address(file, DT_SYMTAB) - file->bias >= load->p_memsz || load->p_flags & PF_W) return false;
	return !sys(mprotect, file->bias, load->p_memsz, rights);
}

static void redirect_file(const struct loaded *file, bool first_namespace) {
	uintptr_t name = file->dynamic ? dynamic_value(file, DT_SONAME) : 0;
	if (!name || !is_same_name((char *)dynamic_address(file, DT_STRTAB) + name, "libc.so.6")) return;
	Elf64_Sym *s = find_symbol(file, "malloc");
	if (!s || file->bias + s->st_value == (uintptr_t)own_malloc || !protect_symbols(file, true)) return;
	for (const struct replacement *r = replacements; r < replacements_end; r++) {
		if (!(s = find_symbol(file, r->name))) continue;
		if (first_namespace) originals[r - replacements] = (void *)(file->bias + s->st_value);
		s->st_value = (uintptr_t)r->function - file->bias;
	}
	protect_symbols(file, false);
}

// redirect_glibc is for each allocation.
static inline void redirect_glibc(void) {
	for (const struct namespace *n = &_r_debug; n; n = n->version >= 2 ? n->next : NULL)
		for (const struct loaded *file = n->phase == ADDING ? n->first : NULL; file; file = file->next) redirect_file(file, n == &_r_debug);
}
