// The part of a thread that entry.S does not save: its vector registers and FS base.
// The agent uses neither, so they are switched only when another thread is resumed.
#include <asm/hwcap2.h>
#include <cpuid.h>
#include <linux/auxvec.h>

#include "../mem/mem.h"
#include "../task/task.h"

static struct thread *loaded; // whose are in the processor
static u64 features;
static bool has_fs_instructions;

u64 vector_features(void) {
	u32 a = 0, b = 0, c = 0, d = 0;
	if (features) return features;
	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE)) return 0;
	__asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
	features = a & VECTOR_FEATURES;
	return features;
}

void context_start(void) { has_fs_instructions = auxiliary(AT_HWCAP2) & HWCAP2_FSGSBASE; }

void load_vectors(const void *saved) { __asm__ volatile("xrstor64 (%0)" : : "r"(saved), "a"(features), "d"(0) : "memory"); }

void keep_context(struct thread *t) { loaded = t; }

void drop_context(const struct thread *t) {
	if (loaded == t) loaded = NULL;
}

void save_context(void) {
	if (!loaded) return;
	__asm__ volatile("xsave64 (%0)" : : "r"(loaded->vectors), "a"(features), "d"(0) : "memory");
	if (has_fs_instructions) __asm__ volatile("rdfsbase %0" : "=r"(loaded->fs_base));
	else sys(arch_prctl, ARCH_GET_FS, &loaded->fs_base);
}

// A clear bit in the header stands for a part's initial state.
void reset_vectors(void) {
	enum { SSE_CONTROL = 0x1f80 };
	struct _xstate *state = (struct _xstate *)current->vectors;
	drop_context(current);
	state->xstate_hdr.xfeatures = 0;
	state->fpstate.mxcsr = SSE_CONTROL;
}

void load_context(void) {
	if (loaded == current) return;
	save_context();
	load_vectors(current->vectors);
	if (has_fs_instructions) __asm__ volatile("wrfsbase %0" : : "r"(current->fs_base));
	else sys(arch_prctl, ARCH_SET_FS, current->fs_base);
	loaded = current;
}

void resume(void) {
	load_context();
	load_registers(&current->regs);
}

long sys_arch_prctl(int code, u64 value) {
	enum { HIGHEST_ADDRESS_BIT = 47 };
	if (code == ARCH_SET_FS && value >> HIGHEST_ADDRESS_BIT) return -EPERM;
	if (code == ARCH_SET_FS || code == ARCH_GET_FS) {
		save_context();
		if (code == ARCH_GET_FS) {
			*(u64 *)value = current->fs_base;
			return 0;
		}
		drop_context(current);
		current->fs_base = value;
		load_context();
		return 0;
	}
	if (code == ARCH_GET_CPUID) return perform_call();
	if (code == ARCH_SET_CPUID) need_real_kernel();
	// The GS base is common to all threads.
	if (code != ARCH_SET_GS && code != ARCH_GET_GS) return -EINVAL;
	if (code == ARCH_GET_GS) *(u64 *)value = 0; // so that the page is writable
	else if (is_space_saved) need_fork();
	return perform_call();
}
