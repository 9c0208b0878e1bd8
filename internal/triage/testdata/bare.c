// A program for RISC-V with no C library.
#define APART __attribute__((noinline))
static int *volatile nowhere;
static void (*volatile nothing)(void);

APART void first(void) { *nowhere = 1; }
APART void second(void) { nowhere[1] = 2; }
APART void third(void) { nothing(), nowhere = 0; }

void _start(void) {
	static char input;
	__asm__ volatile("li a0, 0; mv a1, %0; li a2, 1; li a7, 63; ecall" : : "r"(&input) : "a0", "a1", "a2", "a7", "memory");
	if (input == 'a') first();
	if (input == 'b') second();
	if (input == 'c') third();
	__asm__ volatile("li a0, 0; li a7, 94; ecall");
}
