// Translates an original address in rcx to the landing of its copy, or to 0.
// Every other register and the flags are kept.
	.file "lookup.S"
#include "config.h"

.macro lookup name, table
	.globl \name
	.hidden \name
	.balign 32
\name:
	.cfi_startproc
	mov	%rax, -8(%rsp)
	mov	%rdx, -16(%rsp)
	mov	%rsi, -24(%rsp)
	lahf
	seto	%al
	lea	support_config(%rip), %rsi
	sub	%rsi, %rcx
	movslq	%ecx, %rdx
	cmp	%rdx, %rcx
	jne	2f			// in another module
	imul	$0x61c88647, %rcx, %rdx	// as hash in support.go
	shr	$24, %rdx
	and	support_config+\table+8(%rip), %rdx
	add	support_config+\table(%rip), %rdx
1:	cmp	(%rsi,%rdx), %ecx
	jne	4f
	movslq	4(%rsi,%rdx), %rcx
	add	%rsi, %rcx
3:	add	$127, %al		// sets the overflow flag again
	sahf
	mov	-8(%rsp), %rax
	mov	-16(%rsp), %rdx
	mov	-24(%rsp), %rsi
	ret
4:	add	$8, %rdx
	cmpl	$0, -8(%rsi,%rdx)
	jne	1b
2:	xor	%ecx, %ecx
	jmp	3b
	.cfi_endproc
.endm

	.text
	lookup support_lookup, CONFIG_TABLES
	lookup support_lookup_go, CONFIG_TABLES+16
	lookup support_lookup_return, CONFIG_TABLES+32

	.section .rodata
	.globl support_config
	.hidden support_config
	.balign 8
support_config:
	.zero CONFIG_SIZE
