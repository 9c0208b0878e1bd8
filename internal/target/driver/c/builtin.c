// The list's own functions, as package calllist describes them.
#include "driver.h"

static word sum(word a, word b) { return a + b; }

static word product(word a, word b) {
	word result;
	return __builtin_mul_overflow(a, b, &result) ? -1ul : result;
}

static word less(word a, word b) { return a < b; }

static word array(word count, word each) {
	word *all = count <= MAX_ROUNDS ? new_block(count * sizeof(word)) : 0;
	for (word i = 0; all && i < count; i++) all[i] = each;
	return (word)all;
}

// Their names differ in the letter after the $.
void *built_in(const char *name) { return name[1] == 's' ? sum : name[1] == 'p' ? product : name[1] == 'l' ? less : array; }
