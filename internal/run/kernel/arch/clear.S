// memset, for tables that are cleared again and again though little has been put in
// them. Reading is about twice as fast as writing, so only what is not yet zero is written.
	.file "clear.S"
	.text
	.set GROUP, 256
	.set LEAST, 8 << 10
	.set MOST, 256 << 10
	.set MOST_DIRTY, 24

	.globl short_memset, decline_memset
short_memset:
	lea -LEAST(%rdx), %rax
	cmp $MOST - LEAST, %rax
	ja 4f
	test %sil, %sil
	jnz 4f
	cmpb $0, takes_shortcuts(%rip)
	jz 4f
	// Each page is written, so that one which may not be faults as it would.
	lea -GROUP(%rdi, %rdx), %r8
	mov %rdi, %rax
1:	movb $0, (%rax)
	add $4096, %rax
	cmp %r8, %rax
	jb 1b
	vpxor %xmm15, %xmm15, %xmm15
	vmovdqu %ymm15, (%rdi)
	.irp i, 0, 1, 2, 3, 4, 5, 6, 7
	vmovdqu %ymm15, 32 * \i(%r8)
	.endr
	// The groups go from rax to r8, and every other call the other way, so that it starts with what the cache still holds.
	lea 32(%rdi), %rax
	and $-32, %rax
	sub %rax, %r8
	and $-GROUP, %r8
	add %rax, %r8
	mov $GROUP, %r9d
	xorb $1, goes_down(%rip)
	jz 6f
	xchg %rax, %r8
	neg %r9
6:	add %r9, %r8
	mov $MOST_DIRTY, %ecx
2:	vmovdqa (%rax), %ymm0
	vmovdqa 32(%rax), %ymm1
	.irp i, 1, 2, 3
	vpor 64 * \i(%rax), %ymm0, %ymm0
	vpor 64 * \i + 32(%rax), %ymm1, %ymm1
	.endr
	vpor %ymm0, %ymm1, %ymm0
	vptest %ymm0, %ymm0
	jnz 5f
3:	add %r9, %rax
	cmp %r8, %rax
	jne 2b
	mov %rdi, %rax
	vzeroupper
	ret
5:	.irp i, 0, 1, 2, 3, 4, 5, 6, 7
	vmovdqa %ymm15, 32 * \i(%rax)
	.endr
	dec %ecx
	jnz 3b
decline_memset:
	vzeroupper
4:	jmp *real_memset(%rip)

	.bss
	.balign 8
	.globl real_memset
real_memset:
	.zero 8
goes_down:
	.zero 1
