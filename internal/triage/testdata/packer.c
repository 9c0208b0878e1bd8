// Holds the static program INNER, and runs it from memory of no file.
#include <elf.h>

extern const char inner[];
__asm__(".section .rodata\n.balign 8\ninner: .incbin \"" INNER "\"\n"
	".section .unpack, \"awx\"\n.globl _start\n_start: mov %rsp, %rdi; call unpack; xor %edx, %edx; jmp *%rax\n.text");

static void map(unsigned long start, unsigned long size, long protection) {
	register long flags __asm__("r10") = 0x32, fd __asm__("r8") = -1, offset __asm__("r9") = 0;
	long call = 9;
	__asm__ volatile("syscall" : "+a"(call) : "D"(start & -4096), "S"(size + start % 4096), "d"(protection), "r"(flags), "r"(fd), "r"(offset) : "rcx", "r11", "memory");
}

unsigned long unpack(unsigned long *stack) {
	const Elf64_Ehdr *header = (void *)inner;
	const Elf64_Phdr *segments = (void *)(inner + header->e_phoff);
	for (const Elf64_Phdr *p = segments; p < segments + header->e_phnum; p++) {
		if (p->p_type != PT_LOAD) continue;
		map(p->p_vaddr, p->p_memsz, p->p_flags & PF_X ? 7 : 3);
		for (unsigned long i = 0; i < p->p_filesz; i++) ((volatile char *)p->p_vaddr)[i] = inner[p->p_offset + i];
	}
	for (stack += *stack + 2; *stack++;) {}
	for (; *stack; stack += 2) {
		if (*stack == AT_PHDR) stack[1] = segments->p_vaddr + header->e_phoff;
		if (*stack == AT_PHNUM) stack[1] = header->e_phnum;
	}
	return header->e_entry;
}
