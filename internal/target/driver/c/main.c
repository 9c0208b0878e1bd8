// Starts as a program does, and runs the calls in the file that lies beside the input.
//
//	driver INPUT
#include "driver.h"

#pragma GCC visibility pop
typedef int starter(int (*)(int, char **), word, char **, word, word, word, word *);
__attribute__((weak)) starter __libc_start_main, __uClibc_main;

struct libc libc;
u64 stand_in_call, stand_in_result;

void leave(int status) {
	for (;;) LIBC(_exit, status);
}

// It stands in for each function that a plug-in expects of its host.
__attribute__((visibility("default"))) word spotfuzz_stand_in(void) {
	if (!stand_in_call || --stand_in_call) return 0;
	if (!stand_in_result) leave(ESCAPED);
	return stand_in_result;
}

static int open_calls(const char *input) {
	static const char name[] = "spotfuzz-calls";
	char path[4096 + sizeof name];
	word folder = LIBC(strlen, input);
	while (folder && input[folder - 1] != '/') folder--;
	if (folder + sizeof name > sizeof path) return -1;
	LIBC(memcpy, path, input, folder);
	LIBC(memcpy, path + folder, name, sizeof name);
	return (int)LIBC(open, path);
}

static int run(int argc, char **argv) {
	if (argc == 3) return call_function(argv);
#define FIND(name) libc.name = dlsym(0, #name);
	EACH_IMPORT(FIND)
	memory_start();
	int fd = argc == 2 ? open_calls(argv[1]) : -1;
	u8 *room = reserve(MAX_CODE);
	if (fd < 0 || !room) leave(FAILED);
	open_input(argv[1]);
	// Runs start here, and with the same calls, where those first need the input.
	if ((long)LIBC(read, fd, room - MAX_CODE, MAX_CODE) > 0) run_code((u32 *)(room - MAX_CODE));
	finish();
}

// The stack has argc, and then the arguments.
__attribute__((used)) static void start(word *stack) { (__uClibc_main ?: __libc_start_main)(run, *stack, (char **)stack + 1, 0, 0, 0, stack); }

#define ENTER ".text\n.globl enter\n.hidden enter\n.type enter, %function\nenter:\n"
#if defined __x86_64__
__asm__(ENTER ".cfi_startproc; .cfi_undefined rip; xor %ebp, %ebp; mov %rsp, %rdi; and $-16, %rsp; call start; hlt; .cfi_endproc\n.size enter, . - enter\n");
#elif defined __i386__
__asm__(ENTER "xor %ebp, %ebp; mov %esp, %eax; and $-16, %esp; sub $12, %esp; push %eax; call start; hlt\n");
#elif defined __aarch64__
__asm__(ENTER "mov x29, #0; mov x30, #0; mov x0, sp; b start\n");
#elif defined __arm__
__asm__(ENTER "mov fp, #0; mov lr, #0; mov r0, sp; b start\n");
#else
// Not every loader says where it has jumped to, so the global pointer is worked out from a return address.
__asm__(".set push\n.set noreorder\n" ENTER "bal 2f; nop\n1: .gpword 1b; .gpword start\n"
	"2: lw $8, 0($31); nop; subu $gp, $31, $8; lw $25, 4($31); move $4, $sp; addu $25, $gp; li $8, -8; and $sp, $8; move $31, $0; jr $25; addiu $sp, -16\n.set pop\n");
#endif

// These give the file the headers that File fills in: its loader's, and a spare one.
__asm__(".section .interp, \"a\"\n.string \"?\"\n.section .note.spare, \"a\", %note\n.balign 4\n.long 0, 0, 0\n.text\n");
