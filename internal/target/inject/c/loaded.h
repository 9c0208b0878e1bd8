// The files that a program has loaded, as the loader lists them, and the functions that they export.
#pragma once
#include <linux/elf.h>

#include "unwind.h"

#define PEEK(type, addr, field) peek((addr) + offsetof(type, field), sizeof(((type *)0)->field))

struct loaded {
	u64 start, end, bias, dynamic, frames;
	u64 descriptor; // the abi_module of a rewritten file
	enum role { APPLICATION, RUNTIME, LOADER, OURS } role;
	char name[ABI_MAX_MODULE_NAME + 1]; // as a site has it
};

struct loads {
	u64 headers, header_count; // the program's, from its auxiliary vector
	const char *runtimes;      // as in abi_failures
	u32 count;
	struct loaded files[512];
};

// past returns what follows a prefix of a text, or NULL.
static inline const char *past(const char *text, const char *prefix) {
	while (*prefix && *text == *prefix) text++, prefix++;
	return *prefix ? NULL : text;
}

// peek_past is the same for a text of the program's.
static inline u64 peek_past(u64 text, const char *prefix) {
	while (*prefix && peek(text, 1) == (u8)*prefix) text++, prefix++;
	return *prefix ? 0 : text;
}

static inline enum role role_of(const char *runtimes, const char *name) {
	if (past(name, "libspotfuzz-")) return OURS;
	if (past(name, "ld.so") || (past(name, "ld-") && !past(name, "ld-musl"))) return LOADER; // musl's is also its C library
	for (const char *prefix = runtimes; *prefix; prefix++) {
		if (past(name, prefix)) return RUNTIME;
		while (*prefix) prefix++;
	}
	return APPLICATION;
}

static inline char name_letter(u64 c) { return c > ' ' && c <= '~' ? (char)c : '_'; }

static inline u64 tag_value(const struct loaded *file, u64 tag) {
	for (u64 at = file->dynamic; at && peek(at, 8); at += sizeof(Elf64_Dyn))
		if (peek(at, 8) == tag) return peek(at + 8, 8);
	return 0;
}

// Some loaders add the bias to these.
static inline u64 tag_address(const struct loaded *file, u64 tag) {
	u64 value = tag_value(file, tag);
	return value && value < file->bias ? value + file->bias : value;
}

static inline void read_headers(struct loaded *file, u64 bias, u64 headers, u64 count) {
	enum { FRAMES = 0x6474e550 };
	*file = (struct loaded){.start = UINT64_MAX, .bias = bias};
	for (u64 h = headers; h < headers + count * sizeof(Elf64_Phdr); h += sizeof(Elf64_Phdr)) {
		u64 type = PEEK(Elf64_Phdr, h, p_type), addr = bias + PEEK(Elf64_Phdr, h, p_vaddr);
		if (type == PT_LOAD) file->start = min(file->start, page_down(addr)), file->end = max(file->end, addr + PEEK(Elf64_Phdr, h, p_memsz));
		if (type == PT_DYNAMIC) file->dynamic = addr;
		if (type == FRAMES) file->frames = addr;
		if (type == ABI_MODULE_SEGMENT) file->descriptor = addr;
	}
}

// Without PT_PHDR, the headers are on the first page of a segment: the first, or in a rewritten file the last with code.
static inline u64 program_bias(const struct loads *l) {
	u64 first = UINT64_MAX, last_code = 0;
	bool is_rewritten = false;
	for (u64 h = l->headers; h < l->headers + l->header_count * sizeof(Elf64_Phdr); h += sizeof(Elf64_Phdr)) {
		u64 type = PEEK(Elf64_Phdr, h, p_type), addr = PEEK(Elf64_Phdr, h, p_vaddr);
		if (type == PT_PHDR) return l->headers - addr;
		if (type == PT_LOAD) first = min(first, addr);
		if (type == PT_LOAD && PEEK(Elf64_Phdr, h, p_flags) & PF_X) last_code = addr;
		is_rewritten |= type == ABI_MODULE_SEGMENT;
	}
	return page_down(l->headers) - page_down(is_rewritten ? last_code : first);
}

static inline void name_library(struct loaded *file, u64 path, const char *runtimes) {
	u64 soname = tag_value(file, DT_SONAME), name = path;
	for (u64 at = path, c; (c = peek(at, 1)); at++)
		if (c == '/') name = at + 1;
	if (soname) name = tag_address(file, DT_STRTAB) + soname;
	for (u64 i = 0, c; i < ABI_MAX_MODULE_NAME && (c = peek(name + i, 1)); i++) file->name[i] = name_letter(c);
	file->role = peek_past(path, "/proc/self/fd/") ? OURS : role_of(runtimes, file->name);
}

static inline void list_loaded(struct loads *l) {
	// The offsets in struct r_debug and struct link_map.
	enum { FIRST = 8, PATH = 8, NEXT = 24, MAGIC = 0x464c457f };
	read_headers(l->files, program_bias(l), l->headers, l->header_count);
	l->count = 1;
	u64 debug = tag_value(l->files, DT_DEBUG), link = debug ? peek(debug + FIRST, 8) : 0;
	while (link && (link = peek(link + NEXT, 8)) && l->count < COUNT(l->files)) {
		u64 bias = peek(link, 8);
		if (!bias || peek(bias, 4) != MAGIC) continue;
		read_headers(&l->files[l->count], bias, bias + PEEK(Elf64_Ehdr, bias, e_phoff), PEEK(Elf64_Ehdr, bias, e_phnum));
		name_library(&l->files[l->count++], peek(link + PATH, 8), l->runtimes);
	}
}

// loaded_at lists the files again if none has the address.
static inline const struct loaded *loaded_at(struct loads *l, u64 addr) {
	for (u32 round = 0; round < 2; round++) {
		if (round) list_loaded(l);
		for (const struct loaded *file = l->files; file < l->files + l->count; file++)
			if (addr - file->start < file->end - file->start) return file;
	}
	return NULL;
}

// exported returns a function that a file defines, or 0.
static inline u64 exported(const struct loaded *file, const char *name) {
	enum { GNU_HASH = 0x6ffffef5 };
	u64 table = tag_address(file, GNU_HASH), symbols = tag_address(file, DT_SYMTAB), names = tag_address(file, DT_STRTAB);
	u64 i = 0, end = UINT64_MAX, chain = 0;
	if (table && peek(table, 4)) {
		u32 hash = 5381;
		for (const char *c = name; *c; c++) hash = 33 * hash + *c;
		u64 buckets = table + 16 + 8 * peek(table + 8, 4);
		chain = buckets + 4 * (peek(table, 4) - peek(table + 4, 4));
		if (!(i = peek(buckets + 4 * (hash % peek(table, 4)), 4))) return 0;
	} else {
		end = (table = tag_address(file, DT_HASH)) ? peek(table + 4, 4) : 0;
	}
	for (; i < end; i++) {
		u64 s = symbols + i * sizeof(Elf64_Sym), rest = peek_past(names + PEEK(Elf64_Sym, s, st_name), name);
		if (rest && !peek(rest, 1) && PEEK(Elf64_Sym, s, st_shndx) && ELF64_ST_TYPE(PEEK(Elf64_Sym, s, st_info)) == STT_FUNC) return file->bias + PEEK(Elf64_Sym, s, st_value);
		if (chain && peek(chain + 4 * i, 4) & 1) break;
	}
	return 0;
}
