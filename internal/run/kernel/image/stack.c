// A program's first stack: its arguments, its environment and the auxiliary vector.
#include <linux/auxvec.h>

#include "../mem/mem.h"
#include "image.h"

enum { MAX_ENTRIES = 24, FIRST_ROOM = 128 << 10 };

static const u64 inherited_types[] = {AT_MINSIGSTKSZ, AT_HWCAP, AT_PAGESZ, AT_CLKTCK, AT_HWCAP2};
static u64 inherited[COUNT(inherited_types)];
// It is that of the program that this real process has loaded. A zero type ends it.
static struct entry { u64 type, value; } entries_given[MAX_ENTRIES];
static u32 entry_count;

u64 find_entry(const u64 *vector, u64 type) {
	for (; vector[0] != AT_NULL; vector += 2)
		if (vector[0] == type) return vector[1];
	return 0;
}

u64 auxiliary(u64 type) { return find_entry(&entries_given->type, type); }

static void add_entry(u64 type, u64 value) { entries_given[entry_count++] = (struct entry){type, value}; }

static void start_entries(void) {
	entry_count = 0;
	for (u32 i = 0; i < COUNT(inherited); i++)
		if (inherited[i]) add_entry(inherited_types[i], inherited[i]);
}

void auxiliary_start(const u64 *vector) {
	for (u32 i = 0; i < COUNT(inherited); i++) inherited[i] = find_entry(vector, inherited_types[i]);
	start_entries();
}

static u64 headers_of(const struct elf *e) {
	EACH_SEGMENT(s, e, PT_LOAD)
		if (e->header.e_phoff - s->p_offset < s->p_filesz) return e->bias + s->p_vaddr + e->header.e_phoff - s->p_offset;
	return e->bias;
}

static void list_entries(const struct command *c, const u8 *path, const u8 *platform, const u8 *random) {
	const u32 *user = self->credentials.user, *group = self->credentials.group;
	start_entries();
	add_entry(AT_PHDR, headers_of(&c->program));
	add_entry(AT_PHENT, sizeof(Elf64_Phdr));
	add_entry(AT_PHNUM, c->program.header.e_phnum);
	add_entry(AT_BASE, c->loader.file ? c->loader.bias : 0);
	add_entry(AT_FLAGS, 0);
	add_entry(AT_ENTRY, c->program.bias + c->program.header.e_entry);
	add_entry(AT_UID, user[0]);
	add_entry(AT_EUID, user[1]);
	add_entry(AT_GID, group[0]);
	add_entry(AT_EGID, group[1]);
	add_entry(AT_SECURE, user[0] != user[1] || group[0] != group[1]);
	add_entry(AT_RANDOM, (u64)random);
	add_entry(AT_EXECFN, (u64)path);
	add_entry(AT_PLATFORM, (u64)platform);
	add_entry(AT_NULL, 0);
}

static u8 *push(u8 *top, const void *data, u64 size) {
	copy(top - size, data, size);
	return top - size;
}

// push_list pushes a pointer to each text from start to end, and a NULL after them.
static u64 *push_list(u64 *top, const u8 *start, const u8 *end) {
	*--top = 0;
	while (end-- > start)
		if (end == start || !end[-1]) *--top = (u64)end;
	return top;
}

u64 count_texts(struct bytes texts) {
	u64 count = 0;
	for (u64 i = 0; i < texts.size; i++) count += !texts.data[i];
	return count;
}

static void map_stack(const struct command *c, u64 size) {
	int prot = PROT_RW;
	EACH_SEGMENT(s, &c->program, PT_GNU_STACK) prot |= s->p_flags & PF_X ? PROT_EXEC : 0;
	sys(setrlimit, RLIMIT_STACK, &self->limits[RLIMIT_STACK]);
	size = max(page_up(size), min(page_up(size) + FIRST_ROOM, page_down(self->limits[RLIMIT_STACK].rlim_cur)));
	if (failed(sys(mmap, ADDRESS_LIMIT - size, size, prot, MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE, -1))) need_real_kernel();
}

u64 push_command(const struct command *c) {
	u64 argument_count = count_texts(c->arguments), words = argument_count + count_texts(c->environment) + 3;
	map_stack(c, text_size(c->path) + c->arguments.size + c->environment.size + words * sizeof(u64) + 2 * sizeof entries_given);
	u8 *path = push((u8 *)ADDRESS_LIMIT - sizeof(u64), c->path, text_size(c->path) + 1);
	u8 *environment = push(path, c->environment.data, c->environment.size), *arguments = push(environment, c->arguments.data, c->arguments.size);
	u8 *platform = push((u8 *)((u64)arguments & -16ul), PLATFORM, sizeof PLATFORM), *random = platform - RANDOM_SIZE;
	draw_random(random, RANDOM_SIZE, ABI_RANDOM_AUXILIARY);
	list_entries(c, path, platform, random);
	u64 vector_size = entry_count * sizeof(struct entry);
	// The stack pointer is to be a multiple of 16.
	u8 *vector = push((u8 *)((u64)random & -16ul) - words % 2 * sizeof(u64), entries_given, vector_size);
	u64 *top = push_list(push_list((u64 *)vector, environment, path), arguments, environment);
	*--top = argument_count;

	// The real kernel keeps the heap, and names it and the stack in /proc/self/maps.
	u64 end = mapped_end(&c->program);
	struct prctl_mm_map map = {
		.start_code = end - PAGE, .end_code = end, .start_data = end, .end_data = end, .start_brk = first_break(c), .brk = first_break(c),
		.start_stack = (u64)top, .arg_start = (u64)arguments, .arg_end = (u64)environment, .env_start = (u64)environment, .env_end = (u64)path,
		.auxv = (void *)vector, .auxv_size = vector_size, .exe_fd = -1,
	};
	if (sys(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map)) need_real_kernel();
	struct bytes kept = {allocate(vector_size), vector_size, 0};
	copy(kept.data, vector, vector_size);
	self->image = (struct image){c->program.file, c->arguments, c->environment, kept, {0}};
	return (u64)top;
}
