// See processor.h.
#include "shim.h"

#define FUNCTION(name) ".text\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ":\n"

#if defined __aarch64__

__asm__(FUNCTION(call) "mov x8, x0; mov x0, x1; mov x1, x2; mov x2, x3; mov x3, x4; mov x4, x5; mov x5, #0; svc #0; ret\n"
	FUNCTION(enter) "mov x0, sp; bl start; mov x16, x0; mov x0, #0; mov x30, #0; br x16\n");

u8 *code_of(word function) { return (u8 *)function; }

u32 write_jump(u32 *code, word, word target) {
	code[0] = 0x58000050, code[1] = 0xd61f0200, code[2] = target, code[3] = target >> 32; // ldr x16, 8; br x16
	return 16;
}

#elif defined __arm__

__asm__(FUNCTION(call) "push {r4, r5, r7, lr}; mov r7, r0; mov r0, r1; mov r1, r2; mov r2, r3; ldr r3, [sp, #16]; ldr r4, [sp, #20]\n"
	"mov r5, #0; svc #0; pop {r4, r5, r7, pc}\n"
	FUNCTION(enter) "mov r0, sp; bl start; mov ip, r0; mov r0, #0; mov lr, #0; bx ip\n");

u8 *code_of(word function) { return (u8 *)(function & ~1ul); }

// Thumb's load needs an aligned word, so a nop may come first.
u32 write_jump(u32 *code, word function, word target) {
	code[0] = function & 1 ? 0xf000f8df : 0xe51ff004, code[1] = target; // ldr pc, the next word
	if (!(function & 2)) return 8;
	code[0] = 0xf8dfbf00, code[1] = 0xf000 | target << 16, code[2] = target >> 16;
	return 10;
}

#elif defined __i386__

__asm__(FUNCTION(call) "push %ebx; push %esi; push %edi; push %ebp; xor %ebp, %ebp\n"
	"mov 20(%esp), %eax; mov 24(%esp), %ebx; mov 28(%esp), %ecx; mov 32(%esp), %edx; mov 36(%esp), %esi; mov 40(%esp), %edi\n"
	"int $0x80; pop %ebp; pop %edi; pop %esi; pop %ebx; ret\n"
	FUNCTION(enter) "mov %esp, %esi; and $-16, %esp; sub $12, %esp; push %esi; call start; mov %esi, %esp; xor %edx, %edx; jmp *%eax\n");

u8 *code_of(word function) { return (u8 *)function; }

u32 write_jump(u32 *code, word function, word target) {
	word distance = target - function - 5;
	code[0] = 0xe9 | distance << 8, code[1] = distance >> 24;
	return 5;
}

#else

// With no loader, the global offset table still has the addresses that it was linked with, which are below where it has been put.
__asm__(".set push\n.set noreorder\n"
	FUNCTION(call) "move $2, $4; move $4, $5; move $5, $6; move $6, $7; lw $7, 16($sp); lw $8, 20($sp)\n"
	"addiu $sp, -32; sw $8, 16($sp); sw $0, 20($sp); syscall; beqz $7, 1f; addiu $sp, 32; negu $2\n"
	"1: jr $31; nop\n"
	FUNCTION(enter) "bal 2f; nop\n"
	"1: .gpword 1b; .gpword first_byte; .gpword table_start; .gpword table_end; .gpword start\n"
	"2: lw $8, 0($31); subu $gp, $31, $8\n"
	"lw $8, 4($31); addu $8, $gp; lw $9, 8($31); addu $9, $gp; lw $10, 12($31); addu $10, $gp\n"
	"3: lw $11, 0($9); sltu $12, $11, $8; beqz $12, 4f; addu $11, $8; sw $11, 0($9)\n"
	"4: addiu $9, 4; bne $9, $10, 3b; nop\n"
	"lw $25, 16($31); addu $25, $gp; move $16, $sp; move $4, $sp; li $8, -8; and $sp, $8; jalr $25; addiu $sp, -16\n"
	"move $sp, $16; move $25, $2; move $31, $0; jr $25; move $2, $0\n"
	".set pop\n");

u8 *code_of(word function) { return (u8 *)(function & ~1ul); }

u32 write_jump(u32 *code, word function, word target) {
	code[0] = 0x3c190000 | target >> 16, code[1] = 0x37390000 | (target & 0xffff), code[2] = 0x03200008, code[3] = 0; // li t9; jr t9
	return function & 1 ? 0 : 16; // not from MIPS16
}

#endif
