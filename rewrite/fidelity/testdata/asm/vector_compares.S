// Flags, the argument registers and vector registers are live across floating-point and vector comparisons.
#include "asm.h"

func covered_trap
	cvtsi2sd %rdi, %xmm9
	movups %xmm9, -16(%rsp)
	mov %rdi, %rax
	lea 5(%rdi), %rsi
	lea 9(%rdi), %rdx
	ucomisd limit(%rip), %xmm9
	movaps %xmm9, %xmm1
	cmplesd -16(%rsp), %xmm1
	pcmpeqb limit(%rip), %xmm9
	pcmpeqd %xmm9, %xmm1
	adc %rsi, %rax
	ucomiss %xmm1, %xmm9
	adc %rdx, %rax
	pmovmskb %xmm9, %ecx
	lea (%rcx,%rax,8), %rax
	pmovmskb %xmm1, %ecx
	lea (%rcx,%rax,8), %rax
	add %rdi, %rax
	ret
end covered_trap

	.section .rodata
	.balign 16
limit:	.double 100, 0
