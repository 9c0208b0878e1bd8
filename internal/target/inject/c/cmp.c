// The comparison build's logger.
#include "compares.h"
#include "runtime.h"

// ENTRY calls a C function and keeps the flags and every register. Past the
// saves, rbx points 96 bytes below what the rewritten code pushed last.
#define ENTRY(name, arguments, function) \
	".text\n.globl " name "\n" name ":\n.cfi_startproc\n" \
	"	pushfq\n.cfi_adjust_cfa_offset 8\n" \
	"	.irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx\n" PUSH("%\\reg") ".endr\n.cfi_rel_offset rbx, 0\n" \
	"	mov %rsp, %rbx\n.cfi_def_cfa_register rbx\n" \
	"	and $-16, %rsp\n" \
	"	cld\n" arguments \
	"	call " function "\n" \
	"	mov %rbx, %rsp\n.cfi_def_cfa_register rsp\n" \
	"	.irp reg, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n" POP("%\\reg") ".cfi_restore rbx\n.endr\n" \
	"	popfq\n.cfi_adjust_cfa_offset -8\n" \
	"	ret\n.cfi_endproc\n"

__asm__(ENTRY("spot_compare", "mov 96(%rbx), %edi; mov 104(%rbx), %rsi; mov 112(%rbx), %rdx\n", "compared"));
__asm__(ENTRY("spot_compare_call", "mov 96(%rbx), %ecx\n", "called"));

__attribute__((used)) static void compared(u32 site, u64 a, u64 b) {
	if (spot_log) log_compare(spot_log, spot_module.index, site, a, b);
}

__attribute__((used)) static void called(const u8 *a, const u8 *b, u64 length, u32 site) {
	if (spot_log) log_call(spot_log, spot_module.index, site, a, b, length);
}
