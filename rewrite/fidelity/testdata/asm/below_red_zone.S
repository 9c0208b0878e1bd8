// Data lies well below the red zone across comparisons: by displacement, through
// another register, and by an index.
#include "asm.h"

.macro compare
	cmp $100, %rdi
	jb 9f
	add $3, %rdi
9:
.endm

.macro each_slot first, instruction:vararg
	.set slot, \first
	.rept 64
	\instruction
	.set slot, slot - 8
	.endr
.endm

func covered_trap
	call by_displacement
	mov %rax, %rdi
	call by_register
	mov %rax, %rdi
	jmp by_index
end covered_trap

func by_displacement
	each_slot -136, mov %rdi, slot(%rsp)
	compare
	mov %rdi, %rax
	each_slot -136, add slot(%rsp), %rax
	ret
end by_displacement

func by_register
	lea -100(%rsp), %rdx
	each_slot -36, mov %rdi, slot(%rdx)
	compare
	mov %rdi, %rax
	each_slot -36, add slot(%rdx), %rax
	ret
end by_register

func by_index
	mov $-64, %rcx
1:	mov %rdi, (%rsp,%rcx,8)
	inc %rcx
	jnz 1b
	compare
	mov %rdi, %rax
	mov $-64, %rcx
2:	add (%rsp,%rcx,8), %rax
	inc %rcx
	jnz 2b
	ret
end by_index
