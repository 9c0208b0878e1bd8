// The entry points that checked code calls. Package abi states their contracts.
#include "check.h"

// ENTRY builds a frame, and passes it to a C function, which keeps rbp and r12 to r15.
#define ENTRY(name, enter, function, leave) \
	".text\n.globl " name "\n" name ":\n" enter "\n" \
	"	.irp reg, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rax, rbx, rdx, rcx, rax\n push %\\reg\n .endr\n" \
	"	mov %rsp, %rbx; mov %rsp, %rdi; and $-16, %rsp\n" \
	"	call " function "\n" \
	"	mov %rbx, %rsp\n" \
	"	cmp $1, %al\n" \
	"	.irp reg, rax, rcx, rdx, rbx, rsi, rsi, rsi, rdi, r8, r9, r10, r11\n pop %\\reg\n .endr\n" leave "\n"

__asm__(ENTRY("check_access", "pushfq; cld", "on_access", "lea 32(%rsp), %rsp; popfq; ret $144"));
__asm__(ENTRY("check_inline", "pushfq; cld", "on_inline", "lea 32(%rsp), %rsp; popfq; ret $136"));
__asm__(ENTRY("check_attach", "pushfq; cld", "on_attach", "lea 32(%rsp), %rsp; popfq; ret"));
__asm__(ENTRY("check_call", "push $0", "on_call", "lea 40(%rsp), %rsp; ret $8"));

// Defined in assembly, so that the compiler cannot fold its zero into the code.
__asm__(".section .rodata\n.balign 8\n.globl check_module\n.hidden check_module\ncheck_module: .quad 0\n.text");
extern const long check_module __attribute__((visibility("hidden")));

const struct abi_module *this_module(void) { return (void *)((u64)&check_module + check_module); }

u32 site_of(struct operation op) {
	const struct abi_module *m = this_module();
	return site_at((op.frame->resume - (u64)m) ^ (u64)m->index << 40);
}

__attribute__((used)) static void on_attach(void) {
	const struct abi_module *m = this_module();
	attach_state();
	gauge_range((u64)m - m->self + m->variables, m->added - m->variables);
	if (control->map_offset && m->probed) map_window(m, (u64)control + control->map_offset);
}

static bool apply(struct operation op) {
	u32 rule = op.frame->arg, kind = rule & ABI_RULE_KIND;
	for (u32 i = 0, strings = rule & ABI_RULE_AFTER ? 0 : rule >> ABI_RULE_STRINGS_SHIFT; strings; i++, strings >>= 1)
		if (strings & 1 && is_watched(op, argument(op.frame, i))) scan_string(op, argument(op.frame, i), -1, 0);
	if (kind < ABI_RULE_WRITE) check_string_rule(op, rule);
	else if (kind < ABI_RULE_MOVS) check_io_rule(op, rule);
	else if (kind < ABI_RULE_LONGJMP) check_instruction_rule(op, rule);
	else if (kind < ABI_RULE_MALLOC) forget_frames(op.stack - 8, kind == ABI_RULE_LONGJMP ? 1 : -1);
	else return run_hook(op, rule);
	return false;
}

__attribute__((used)) static void on_inline(frame *f) { apply(operation_of(f, RED_ZONE + 8)); }
__attribute__((used)) static bool on_call(frame *f) { return apply(operation_of(f, 8)); }
