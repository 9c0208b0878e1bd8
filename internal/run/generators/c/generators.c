// Stands in for libraries' generators of random bytes, and takes the kernel's.
#include "sys.h"

// The program's buffer is written here, so that a bad one faults as it would have.
static int fill(volatile u8 *to, u64 size) {
	u8 drawn[256];
	for (u64 done = 0; done < size; done += sizeof drawn) {
		long part = (long)min(size - done, sizeof drawn);
		if (sys(getrandom, drawn, part, 0) != part) return 0;
		for (long i = 0; i < part; i++) to[done + i] = ((volatile u8 *)drawn)[i];
	}
	return 1;
}

int RAND_bytes(u8 *to, int size) { return size >= 0 && fill(to, size); }
int RAND_priv_bytes(u8 *to, int size) __attribute__((alias("RAND_bytes")));
int RAND_pseudo_bytes(u8 *to, int size) __attribute__((alias("RAND_bytes")));

int RAND_bytes_ex(void *, u8 *to, u64 size) { return fill(to, size); }
int RAND_priv_bytes_ex(void *, u8 *to, u64 size) __attribute__((alias("RAND_bytes_ex")));

// std::random_device::_M_getval()
u32 _ZNSt13random_device9_M_getvalEv(void) {
	u32 value = 0;
	fill((u8 *)&value, sizeof value);
	return value;
}
