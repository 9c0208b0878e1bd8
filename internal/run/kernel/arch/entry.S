// The ways into and out of the agent that C cannot express.
#include <asm/unistd.h>
	.file "entry.S"
	.text

// The offsets in struct registers, which opens struct thread.
	.set offset, 0
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, eflags
	.set at_\register, offset
	.set offset, offset + 8
	.endr
	.set PLAIN_FLAGS, 0x202
	.set STACK_SIZE, 128 << 10

// The real kernel starts the agent here. Its stack goes when the program is loaded.
	.globl _start
_start:
	mov %rsp, %rdi
	lea kernel_stack_end(%rip), %rsp
	call agent_start

	.globl restore_signal
restore_signal:
	mov $__NR_rt_sigreturn, %eax
	syscall

// The fuzzed function returns here, which ends the run.
	.globl function_return
function_return:
	lea end_untouched_run(%rip), %rdi
	cmpb $0, is_state_untouched(%rip)
	jne on_kernel_stack
	mov $__NR_exit_group, %eax
	xor %edi, %edi
	cmpb $0, is_simulated(%rip)
	jne hook_entry
	syscall

// Stands for a syscall instruction: it returns to rcx, and spoils r11. The agent
// keeps off the program's stack, which may be tiny, and whose pages it would have to restore.
	.globl hook_entry
hook_entry:
	mov current(%rip), %r11
	.irp register, r8, r9, r10, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
	mov %\register, at_\register(%r11)
	.endr
	mov %rcx, at_rip(%r11)
	movq $PLAIN_FLAGS, at_eflags(%r11)
	lea kernel_stack_end(%rip), %rsp
	call serve_call
	mov current(%rip), %r11
	.irp register, r8, r9, r10, rdi, rsi, rdx, rax, rcx, rsp
	mov at_\register(%r11), %\register
	.endr
	jmp *%rcx

	.globl on_kernel_stack
on_kernel_stack:
	lea kernel_stack_end(%rip), %rsp
	call *%rdi
	ud2

	.globl load_registers
load_registers:
	mov at_rip(%rdi), %rax
	mov %rax, resume_at(%rip)
	push at_eflags(%rdi)
	popf
	mov %rdi, %rsp
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
	pop %\register
	.endr
	jmp *resume_at(%rip)

	.bss
	.balign 64
	.zero STACK_SIZE
	.globl kernel_stack_end
kernel_stack_end:
resume_at:
	.zero 8
