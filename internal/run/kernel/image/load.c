// Maps a program where the real kernel does when addresses are not randomised. It gets no
// vDSO, so its C library asks the agent for the time and for random bytes.
#include "../mem/mem.h"
#include "../shortcut/shortcut.h"
#include "image.h"

// Two thirds of the address space.
#define MOVABLE_BASE 0x555555554aaaul

static void unmap_range(const struct range *r) { sys(munmap, r->start, r->end - r->start); }

// Nothing is left but the agent. A kernel that seals the vDSO refuses the whole range that holds it.
static void clear_space(void) {
	sys(munmap, 0, ABI_AGENT_BASE);
	sys(munmap, SMALL_SLOTS_BASE, AGENT_END - SMALL_SLOTS_BASE);
	if (sys(munmap, AGENT_END, ADDRESS_LIMIT - AGENT_END)) each_mapping(unmap_range, false);
	sys(arch_prctl, ARCH_SET_GS, 0);
	forget_saved();
	forget_hooks(0, ADDRESS_LIMIT);
	forget_stubs();
	forget_finish();
}

// What goes wrong from here on is for the real kernel to judge: a noexec mount, say, or a damaged file.
static u64 must_map(u64 start, u64 size, int prot, int flags, long real, u64 offset) {
	long mapped = sys(mmap, start, size, prot, flags, real, offset);
	if (failed(mapped)) need_real_kernel();
	return mapped;
}

static void map_segment(const Elf64_Phdr *s, u64 bias, long real) {
	int prot = (s->p_flags & PF_R ? PROT_READ : 0) | (s->p_flags & PF_W ? PROT_WRITE : 0) | (s->p_flags & PF_X ? PROT_EXEC : 0);
	u64 start = page_down(bias + s->p_vaddr), file_end = bias + s->p_vaddr + s->p_filesz, end = page_up(bias + s->p_vaddr + s->p_memsz);
	u64 zeros = s->p_filesz ? page_up(file_end) : start;
	if (s->p_filesz) must_map(start, zeros - start, prot, MAP_PRIVATE | MAP_FIXED, real, s->p_offset - s->p_vaddr % PAGE);
	if (s->p_filesz && s->p_memsz > s->p_filesz && prot & PROT_WRITE) zero((void *)file_end, zeros - file_end);
	if (end > zeros) must_map(zeros, end - zeros, prot | PROT_RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

u64 mapped_end(const struct elf *e) {
	u64 end = 0;
	EACH_SEGMENT(s, e, PT_LOAD) end = max(end, page_up(e->bias + s->p_vaddr + s->p_memsz));
	return end;
}

// A file that can move goes to base, or where mmap finds room if that is 0.
static void map_elf(struct elf *e, u64 base) {
	u64 low = UINT64_MAX, alignment = PAGE, file_size = size_of(e->file);
	e->bias = 0;
	EACH_SEGMENT(s, e, PT_LOAD) {
		if (s->p_filesz > s->p_memsz || s->p_memsz > ADDRESS_LIMIT || s->p_offset > file_size || s->p_filesz > file_size - s->p_offset) need_real_kernel();
		low = min(low, page_down(s->p_vaddr));
		if (!(s->p_align & (s->p_align - 1))) alignment = max(alignment, s->p_align);
	}
	bool moves = e->header.e_type == ET_DYN;
	u64 size = mapped_end(e) - low, wanted = moves ? base & -alignment : low, slack = wanted ? 0 : alignment - PAGE;
	u64 room = must_map(wanted, size + slack, PROT_NONE, MAP_ZEROS | (wanted ? MAP_FIXED_NOREPLACE : 0), -1, 0);
	sys(munmap, room, size + slack);
	e->bias = moves ? ((room + slack) & -alignment) - low : 0;
	long real = real_contents(e->file, false);
	EACH_SEGMENT(s, e, PT_LOAD) map_segment(s, e->bias, real);
}

// A static program that can move lies among the mappings, where its heap could not grow.
u64 first_break(const struct command *c) { return c->program.header.e_type == ET_DYN && !c->loader.file ? page_up(MOVABLE_BASE) : mapped_end(&c->program); }

u64 load_image(struct command *c) {
	clear_space();
	map_elf(&c->program, c->loader.file ? MOVABLE_BASE : 0);
	if (c->loader.file) map_elf(&c->loader, 0);
	const struct elf *first = c->loader.file ? &c->loader : &c->program;
	return first->bias + first->header.e_entry;
}
