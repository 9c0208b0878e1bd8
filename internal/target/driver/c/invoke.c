// Makes one call, as the processor's convention wants it.
#include "driver.h"

void add_word(struct arguments *a, word value) { a->words[a->count++] = value; }

void add_wide(struct arguments *a, u64 value) {
	union { u64 whole; word parts[sizeof(u64) / sizeof(word)]; } wide = {value};
#if defined __arm__ || defined __mips__
	a->count += a->count & 1;
#endif
	for (u32 i = 0; i < COUNT(wide.parts); i++) add_word(a, wide.parts[i]);
}

static inline void add_as_words(struct arguments *a, u64 bits, int is_double) {
	if (is_double) add_wide(a, bits);
	else add_word(a, bits);
}

#if defined __arm__

// File gives the driver the library's flags. A float takes the first free half of a register, also one that a double has passed over.
void add_float(struct arguments *a, u64 bits, int is_double) {
	enum { FLAGS_AT = 9, HARD_FLOAT = 0x400 };
	extern const u32 __ehdr_start[];
	if (!(__ehdr_start[FLAGS_AT] & HARD_FLOAT)) return add_as_words(a, bits, is_double);
	u32 mask = is_double ? 3 : 1, at = 0, *halves = (u32 *)a->floats;
	while (a->taken >> at & mask) at += 1 + is_double;
	if (at >= 2 * FLOAT_REGISTERS) return;
	a->taken |= mask << at, a->float_count++, halves[at] = bits;
	if (is_double) halves[at + 1] = bits >> 32;
}
#define LOAD_FLOATS ".fpu vfp\nvldmia %0, {d0-d7}"

#elif defined __mips__

// The first two are in registers too, if nothing else comes before them.
void add_float(struct arguments *a, u64 bits, int is_double) {
	int leads = a->count == a->taken && a->float_count < 2;
	add_as_words(a, bits, is_double);
	if (leads) a->floats[a->float_count++] = bits, a->taken = a->count;
}
#define LOAD_FLOATS "ldc1 $f12, 0(%0); ldc1 $f14, 8(%0)"

#elif defined __i386__

void add_float(struct arguments *a, u64 bits, int is_double) { add_as_words(a, bits, is_double); }
#define LOAD_FLOATS ""

#else

void add_float(struct arguments *a, u64 bits, int) {
	if (a->float_count < FLOAT_REGISTERS) a->floats[a->float_count++] = bits;
}
#ifdef __aarch64__
#define LOAD_FLOATS ".arch_extension fp\nldp d0, d1, [%0]; ldp d2, d3, [%0, 16]; ldp d4, d5, [%0, 32]; ldp d6, d7, [%0, 48]"
#else
#define LOAD_FLOATS "movq (%0), %%xmm0; movq 8(%0), %%xmm1; movq 16(%0), %%xmm2; movq 24(%0), %%xmm3\n" \
	"movq 32(%0), %%xmm4; movq 40(%0), %%xmm5; movq 48(%0), %%xmm6; movq 56(%0), %%xmm7"
#endif

#endif

#ifdef __aarch64__
// The address goes in a register that C has no way to set.
__attribute__((used)) static volatile word apart[2];
void pass_apart(void);
__asm__(".text\n.type pass_apart, %function\npass_apart: adrp x16, apart; add x16, x16, :lo12:apart; ldp x8, x16, [x16]; br x16");

void *with_result(void *callee, struct arguments *a) {
	apart[0] = a->words[0], apart[1] = (word)callee;
	for (u32 i = 1; i < a->count; i++) ((volatile word *)a->words)[i - 1] = a->words[i];
	a->count -= a->count > 0;
	return pass_apart;
}
#else
void *with_result(void *callee, struct arguments *) { return callee; }
#endif

// The unwinder asks twice: whether invoke catches an exception, and again when the library's destructors have run.
enum { HANDLER_FOUND = 6, UNWINDING_FAILED = 9 };
#ifdef __arm__
__attribute__((used)) static int catch_all(int state) {
	enum { SEARCHING = 0, TRACING = 8 };
	if (state != SEARCHING && state != TRACING) leave(ESCAPED);
	return state == SEARCHING ? HANDLER_FOUND : UNWINDING_FAILED;
}
// The driver's other functions name this one of libgcc's. No unwinding goes past them.
int __aeabi_unwind_cpp_pr0(void) { return UNWINDING_FAILED; }
__asm__(".hidden __aeabi_unwind_cpp_pr0");
#define CATCH ".personality catch_all"
#else
__attribute__((used)) static int catch_all(int, int actions) {
	enum { SEARCHING = 1 };
	if (!(actions & SEARCHING)) leave(ESCAPED);
	return HANDLER_FOUND;
}
#define CATCH ".cfi_personality 0x1b, catch_all" // relative, in 32 bits
#endif

#define EIGHT(n) w[n], w[n + 1], w[n + 2], w[n + 3], w[n + 4], w[n + 5], w[n + 6], w[n + 7]

// Arguments that the list leaves out are 0, so that a function which takes more does the same in every build.
__attribute__((noinline)) word invoke(void *callee, struct arguments *a) {
	enum { FEW = 8 };
	word *w = a->words, result;
	for (u32 i = a->count; i < (a->count <= FEW ? FEW : MOST_WORDS); i++) w[i] = 0;
	__asm__ volatile(CATCH);
#ifdef __i386__
	__asm__ volatile("" : : "r"(__builtin_alloca(a->count))); // so that the stack pointer is restored, since a callee pops the address for its result
#endif
	if (a->float_count) __asm__ volatile(LOAD_FLOATS : : "r"(a->floats) : "memory");
	if (a->count <= FEW) result = ((word (*)(word, ...))callee)(EIGHT(0));
	else result = ((word (*)(word, ...))callee)(EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40));
#ifdef __i386__
	__asm__ volatile("emms"); // which drops a floating-point result
#endif
	__asm__ volatile("" : "+r"(result)); // a tail call would leave no frame to catch in
	return result;
}
