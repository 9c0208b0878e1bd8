// The part of a thread that entry.S does not save: its vector registers and FS base.
// The agent uses neither, so they are switched only when another thread is resumed.
#include <asm/hwcap2.h>
#include <cpuid.h>
#include <linux/auxvec.h>

#include "../mem/mem.h"
#include "../task/task.h"

enum { X87_CONTROL = 0x37f, SSE_CONTROL = 0x1f80 };

static struct thread *loaded; // whose are in the processor
static u64 features;
static bool has_fs_instructions;

bool context_start(void) {
	has_fs_instructions = auxiliary(AT_HWCAP2) & HWCAP2_FSGSBASE;
	u32 a = 0, b = 0, c = 0, d = 0;
	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE)) return false;
	__asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
	features = a & VECTOR_FEATURES;
	return true;
}

u64 vector_features(void) { return features; }

static void load_saved(const void *saved) { __asm__ volatile("xrstor64 (%0)" : : "r"(saved), "a"(features), "d"(0) : "memory"); }

void load_vectors(const struct ucontext *context) { load_saved(context->uc_mcontext.fpstate); }

void keep_context(struct thread *t) { loaded = t; }

void drop_context(const struct thread *t) {
	if (loaded == t) loaded = NULL;
}

void save_context(void) {
	if (!loaded) return;
	__asm__ volatile("xsave64 (%0)" : : "r"(loaded->context.vectors), "a"(features), "d"(0) : "memory");
	if (has_fs_instructions) __asm__ volatile("rdfsbase %0" : "=r"(loaded->context.fs_base));
	else sys(arch_prctl, ARCH_GET_FS, &loaded->context.fs_base);
}

void copy_context(struct thread *to, const struct thread *from) {
	copy(to->context.vectors, from->context.vectors, VECTORS_SIZE);
	to->context.fs_base = from->context.fs_base;
}

void new_context(struct thread *t) {
	t->context.vectors = allocate(VECTORS_SIZE);
	if (!current) return;
	save_context();
	copy_context(t, current);
}

void delete_context(struct thread *t) {
	drop_context(t);
	release(t->context.vectors, VECTORS_SIZE);
}

void set_thread_pointer(struct thread *t, u64 addr) { t->context.fs_base = addr; }

void reset_context(void) {
	zero(current->context.vectors, VECTORS_SIZE);
	((struct _fpstate *)current->context.vectors)->cwd = X87_CONTROL;
	reset_vectors();
	current->context.fs_base = 0;
}

// A clear bit in the header stands for a part's initial state.
void reset_vectors(void) {
	struct _xstate *state = (struct _xstate *)current->context.vectors;
	drop_context(current);
	state->xstate_hdr.xfeatures = 0;
	state->fpstate.mxcsr = SSE_CONTROL;
}

void unload_context(void) {
	save_context();
	loaded = NULL;
}

void load_context(void) {
	if (loaded == current) return;
	save_context();
	load_saved(current->context.vectors);
	if (has_fs_instructions) __asm__ volatile("wrfsbase %0" : : "r"(current->context.fs_base));
	else sys(arch_prctl, ARCH_SET_FS, current->context.fs_base);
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
			*(u64 *)value = current->context.fs_base;
			return 0;
		}
		drop_context(current);
		current->context.fs_base = value;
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
