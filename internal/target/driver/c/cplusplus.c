// Objects of the C++ library, as arguments.
#include "driver.h"

// libstdc++'s classes are made by their own constructors. None of them is this large.
enum { OBJECT_SIZE = 512, FOR_INPUT = 8, FOR_OUTPUT = 16 };

static word construct(const char *symbol, word a, word b) {
	function *constructor = dlsym(0, symbol);
	word object = constructor ? (word)new_block(OBJECT_SIZE) : 0;
	if (object) CALL_WITH(constructor, object, a, b, object, 0, 0, 0, 0); // the last is an allocator, which is empty
	return object;
}

#if __SIZEOF_LONG__ == 8
#define SIZE_TYPE "m"
#else
#define SIZE_TYPE "j"
#endif

word std_string(const void *bytes, word size, int is_old) {
	return construct(is_old ? "_ZNSsC1EPKc" SIZE_TYPE "RKSaIcE" : "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1EPKc" SIZE_TYPE "RKS3_", (word)bytes, size);
}

word std_istream(word string) {
	return string ? construct("_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC1ERKNS_12basic_stringIcS2_S3_EESt13_Ios_Openmode", string, FOR_INPUT) : 0;
}

word std_ostream(void) { return construct("_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEC1ESt13_Ios_Openmode", FOR_OUTPUT, 0); }

word std_vector(const void *bytes, word size) {
	function *operator_new = dlsym(0, "_Znw" SIZE_TYPE);
	word *vector = operator_new ? new_block(3 * sizeof(word)) : 0;
	if (!vector || !size) return (word)vector;
	vector[0] = LIBC(memcpy, CALL_WITH(operator_new, size, 0, 0, 0, 0, 0, 0, 0), bytes, size);
	vector[1] = vector[2] = vector[0] + size;
	return (word)vector;
}

word pair(word first, word second) {
	word *both = new_block(2 * sizeof(word));
	if (both) both[0] = first, both[1] = second;
	return (word)both;
}
