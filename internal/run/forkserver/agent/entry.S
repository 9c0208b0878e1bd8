// The ways into the agent that C cannot express.
#include <asm/unistd.h>
	.file "entry.S"
	.text

	.globl restore_signal
restore_signal:
	mov $__NR_rt_sigreturn, %eax
	syscall

// The fuzzed function returns here, which ends the run.
	.globl function_return
function_return:
	mov $__NR_exit_group, %eax
	xor %edi, %edi
	jmp *hook_target(%rip)

// Calls function(struct call *) and returns to rcx, keeping what the kernel keeps.
// The stack pointer to go back to is in r11.
.macro dispatch function
	and $-16, %rsp
	.irp register, r11, rcx, rcx, rax, r9, r8, r10, rdx, rsi, rdi
	push %\register
	.endr
	mov %rsp, %rdi
	call \function
	.irp register, rdi, rsi, rdx, r10, r8, r9, rcx, rcx, rcx
	pop %\register
	.endr
	pop %rsp
	jmp *%rcx
.endm

	.globl hook_entry
hook_entry:
	mov %rsp, %r11
	sub $128, %rsp // the red zone
	dispatch hooked_call

// The worker keeps off the program's stack, whose pages it would otherwise have to restore.
	.globl worker_entry
worker_entry:
	mov %rsp, %r11
	mov worker_stack_top(%rip), %rsp
	dispatch file_call

// resume(struct sigcontext *, void *xstate, u64 features)
	.globl resume
resume:
	mov %rdx, %rax
	shr $32, %rdx
	xrstor64 (%rsi)
	mov 128(%rdi), %rax
	mov %rax, resume_at(%rip)
	push 136(%rdi)
	popf
	mov %rdi, %rsp
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
	pop %\register
	.endr
	jmp *resume_at(%rip)

	.lcomm resume_at, 8
