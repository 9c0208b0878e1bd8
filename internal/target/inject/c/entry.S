// The start-up entry points. Package abi states their contracts.
	.file "entry.S"
	.text

// Calls a C function with the address just above our return address.
// The agent's divert_finish knows where rdx is saved.
.macro entry name, function
	.globl \name
\name:
	push %rbp
	mov %rsp, %rbp
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	and $-16, %rsp
	lea 16(%rbp), %rdi
	call \function
	lea -72(%rbp), %rsp
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
	pop %\register
	.endr
	ret
.endm

	entry spot_start, attach_program
	entry spot_attach, attach_library

// Defined here so that the compiler cannot fold its zeros into the code.
	.section .rodata
	.balign 8
	.globl spot_module
spot_module:
	.zero 128
