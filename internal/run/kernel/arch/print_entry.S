// The ways into and out of print.c. A call that is declined reaches glibc with every register as it was.
	.file "print_entry.S"
	.text

// The offsets in struct print_call.
	.set offset, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rsp, r11, rax, rbx, rbp, r12, r13, r14, r15
	.set at_\register, offset
	.set offset, offset + 8
	.endr

	.globl print_entries
	.balign 16
print_entries:
	.set function, 0
	.rept 16
	mov $function, %r11d
	jmp enter_print
	.balign 16
	.set function, function + 1
	.endr

enter_print:
	lea print_call(%rip), %r10
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rsp, r11, rax, rbx, rbp, r12, r13, r14, r15
	mov %\register, at_\register(%r10)
	.endr
	lea kernel_stack_end(%rip), %rsp
	call try_print
	test %rax, %rax
	js decline_print
	mov print_call + at_rsp(%rip), %rsp
	ret

	.globl decline_print
decline_print:
	lea print_call(%rip), %r10
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rsp, r11, rax, rbx, rbp, r12, r13, r14, r15
	mov at_\register(%r10), %\register
	.endr
	lea real_prints(%rip), %r10
	jmp *(%r10, %r11, 8)
