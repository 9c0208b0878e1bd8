// Finds what a command runs: an ELF file and its loader, through any scripts. All that can fail in execve fails here.
#include <linux/auxvec.h>

#include "image.h"

enum { MAX_BUILDS = 64, MAX_SCRIPTS = 5, SCRIPT_LINE = 256, LONGEST_TEXT = 32 * PAGE };

// A covered program's build runs in its place, under whatever name it is executed.
static struct build { struct node *original, *file; } builds[MAX_BUILDS];
static u32 build_count;

static struct node *next_file(const char **list) {
	struct place p;
	const char *path = *list;
	*list += text_size(path) + 1;
	return walk(AT_FDCWD, path, FOLLOW, &p) ? NULL : p.node;
}

struct node *builds_start(void) {
	for (const char *list = (char *)shared->programs; *list && build_count < MAX_BUILDS; build_count++) {
		builds[build_count].original = next_file(&list);
		builds[build_count].file = next_file(&list);
	}
	return builds[0].file;
}

static struct node *build_of(struct node *n) {
	for (const struct build *b = builds; b < builds + build_count; b++)
		if (b->original && b->file && !n->is_ours && is_same_file(n, b->original)) return b->file;
	return n;
}

bool is_loaders_call(void) {
	u64 loader = find_entry((u64 *)self->image.auxiliary.data, AT_BASE), pc = shown_address(program_counter(&current->regs));
	const Elf64_Ehdr *header = (void *)loader;
	for (u32 i = 0; header && i < header->e_phnum; i++) {
		const Elf64_Phdr *s = (Elf64_Phdr *)(loader + header->e_phoff) + i;
		if (s->p_type == PT_LOAD && pc - loader - s->p_vaddr < s->p_memsz) return true;
	}
	return false;
}

struct node *shown_program(struct node *n) {
	if (is_loaders_call()) return n; // it finds the rewritten libraries through $ORIGIN
	for (const struct build *b = builds; b < builds + build_count; b++)
		if (b->original && b->file == n) return b->original;
	return n;
}

static void add_bytes(struct bytes *to, const void *data, u64 size) {
	need_room(bytes_reserve(to, to->size + size));
	copy(to->data + to->size, data, size);
	to->size += size;
}

static void add_text(struct bytes *to, const char *text) {
	u64 size = text_size(text) + 1;
	if (size > LONGEST_TEXT) fail_call(-E2BIG);
	add_bytes(to, text, size);
}

void add_texts(struct bytes *to, char *const *list, const char *unwanted) {
	for (; list && *list; list++)
		if (!unwanted || !starts_with(*list, unwanted)) add_text(to, *list);
}

static u64 read_part(struct node *n, void *to, u64 size, u64 offset) {
	struct iovec part = {to, size};
	struct io io = io_of(&part, 1);
	long got = offset > INT64_MAX ? 0 : read_node(n, &io, (long)offset);
	if (failed(got)) need_real_kernel(); // a program may be executable, and not readable
	return got;
}

static void check_executable(const struct node *n) {
	if (is_link(n)) fail_call(-ELOOP);
	if (!is_regular(n) || !may(n, MAY_EXECUTE)) fail_call(-EACCES);
	EACH_FILE(f)
		if (f->node == n && can_write(f) && !n->is_memfd) fail_call(-ETXTBSY);
}

static bool read_elf(struct elf *e, struct node *file) {
	const Elf64_Ehdr *h = &e->header;
	e->file = file;
	if (read_part(file, &e->header, sizeof *h, 0) != sizeof *h || !starts_with((char *)h->e_ident, ELFMAG)) return false;
	if (h->e_machine != ELF_MACHINE || h->e_ident[EI_CLASS] != ELFCLASS64 || h->e_phnum > MAX_SEGMENTS) need_real_kernel();
	u64 size = h->e_phnum * sizeof(Elf64_Phdr);
	return (h->e_type == ET_EXEC || h->e_type == ET_DYN) && h->e_phentsize == sizeof(Elf64_Phdr) && size && read_part(file, e->segments, size, h->e_phoff) == size;
}

// The loaders of glibc, musl and uClibc are ld-NAME, ld.so or ld64.so.
static bool is_strange_loader(const char *path) {
	const char *name = path + text_size(path);
	while (name > path && name[-1] != '/') name--;
	return !starts_with(name, "ld");
}

static void find_loader(struct command *c) {
	char path[PATH_MAX];
	c->loader.file = NULL;
	EACH_SEGMENT(s, &c->program, PT_INTERP) {
		if (s->p_filesz < 2 || s->p_filesz > PATH_MAX) fail_call(-ENOEXEC);
		if (read_part(c->program.file, path, s->p_filesz, s->p_offset) != s->p_filesz) fail_call(-EIO);
		if (path[s->p_filesz - 1]) fail_call(-ENOEXEC);
		if (!c->guest) c->has_strange_loader = is_strange_loader(path);
		struct node *file = node_at(AT_FDCWD, path, 0);
		check_executable(file);
		if (!read_elf(&c->loader, file)) fail_call(-ELIBBAD);
		return;
	}
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

// "#!INTERPRETER ARGUMENT" puts those two and the script's path in place of the first argument. The path becomes the interpreter's.
static void follow_script(struct command *c, char *line, char *path) {
	char *end = line, *name = line + 2;
	while (*end && *end != '\n') end++;
	bool is_cut = end == line + SCRIPT_LINE - 1;
	while (is_blank(end[-1])) end--;
	*end = '\0';
	while (is_blank(*name)) name++;
	char *argument = name;
	while (*argument && !is_blank(*argument)) argument++;
	if (!*name || (is_cut && argument == line + SCRIPT_LINE - 1)) fail_call(-ENOEXEC);
	while (is_blank(*argument)) *argument++ = '\0';

	struct bytes arguments = {0};
	u64 first = text_size((char *)c->arguments.data) + 1;
	add_text(&arguments, name);
	if (*argument) add_text(&arguments, argument);
	add_text(&arguments, path);
	add_bytes(&arguments, c->arguments.data + first, c->arguments.size - first);
	bytes_free(&c->arguments);
	c->arguments = arguments;
	put_text(path, name);
}

static u64 guests_number(struct node *file, u64 offset, u32 size) {
	u64 number = 0;
	read_part(file, &number, size, offset);
	return shared->guest.processor.is_big_endian ? __builtin_bswap64(number) >> (64 - 8 * size) : number;
}

static bool has_strange_guest_loader(struct node *file) {
	u32 word = shared->guest.processor.word_size;
	bool is_wide = word == sizeof(u64);
	u64 at = guests_number(file, is_wide ? offsetof(Elf64_Ehdr, e_phoff) : offsetof(Elf32_Ehdr, e_phoff), word);
	u64 count = guests_number(file, is_wide ? offsetof(Elf64_Ehdr, e_phnum) : offsetof(Elf32_Ehdr, e_phnum), sizeof(u16));
	for (count = min(count, MAX_SEGMENTS); count--; at += is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)) {
		if (guests_number(file, at, sizeof(u32)) != PT_INTERP) continue;
		char path[SCRIPT_LINE] = {0};
		read_part(file, path, sizeof path - 1, guests_number(file, at + word, word)); // p_offset is the second word
		return is_strange_loader(path);
	}
	return false;
}

// As binfmt_misc would, this puts QEMU before a program for the guest's processor.
static bool follow_guest(struct command *c, const char *head, const char *path) {
	enum { MACHINE = offsetof(Elf64_Ehdr, e_machine) };
	const char *wanted = (const char *)shared->guest.machine;
	if (!starts_with(head, ELFMAG) || !*wanted || *(u16 *)(head + EI_CLASS) != *(u16 *)wanted || *(u16 *)(head + MACHINE) != *(u16 *)(wanted + 2)) return false;
	struct bytes arguments = {0};
	u64 first = text_size((char *)c->arguments.data) + 1;
	for (const char *word = (const char *)shared->guest.command; *word; word += text_size(word) + 1) add_text(&arguments, word);
	add_bytes(&arguments, c->arguments.data, first);
	add_text(&arguments, "--");
	add_text(&arguments, path);
	c->loaded_size = arguments.size;
	add_bytes(&arguments, c->arguments.data + first, c->arguments.size - first);
	bytes_free(&c->arguments);
	c->arguments = arguments;
	return true;
}

void find_program(struct command *c, struct node *file) {
	char path[sizeof c->path];
	put_text(path, c->path);
	c->guest = NULL, c->has_strange_loader = false;
	if (!c->arguments.size) add_text(&c->arguments, "");
	for (int scripts = 0; scripts <= MAX_SCRIPTS; scripts++) {
		char line[SCRIPT_LINE] = {0};
		check_executable(file);
		read_part(file, line, sizeof line - 1, 0);
		if (follow_guest(c, line, path)) {
			c->guest = file, c->has_strange_loader = has_strange_guest_loader(file);
			put_text(path, (const char *)shared->programs);
			file = builds[0].file;
			continue;
		}
		if (!starts_with(line, "#!")) {
			if (!read_elf(&c->program, build_of(file))) fail_call(-ENOEXEC);
			if (!c->guest) c->loaded_size = text_size((char *)c->arguments.data) + 1;
			return find_loader(c);
		}
		follow_script(c, line, path);
		file = node_at(AT_FDCWD, path, 0);
	}
	fail_call(-ELOOP);
}
