// Stands in for an allocator that is linked into the program. A pointer that is
// not ours goes on to the program's own function.
#include "check.h"

// is_address tells a pool from a size. A program that is not position-independent
// has its variables between 4 MiB and our own code.
static bool is_address(u64 value) {
	const struct abi_module *m = this_module();
	return (value >> 44 && !(value >> 47)) || ((u64)m == m->self && value >= 4 << 20 && value < m->self);
}

// own_allocate clears the block, since a pool's users may count on that.
static bool own_allocate(struct operation op, u32 position) {
	if (!position) {
		position = is_address(argument(op.frame, 0)) ? 2 : 1;
		if (position == 2) state->pool_first = true;
		u64 size = argument(op.frame, position - 1);
		if (!size || is_address(size)) return false;
	}
	op.frame->registers[RAX] = (u64)heap_allocate(op, argument(op.frame, position - 1), 0, ZEROED | OWN);
	return true;
}

static bool own_free(struct operation op, u32 position) {
	if (!position) position = state->pool_first && is_address(argument(op.frame, 0)) && heap_is_own_block(argument(op.frame, 1)) &&
	                          !heap_is_own_block(argument(op.frame, 0)) ? 2 : 1;
	u64 p = argument(op.frame, position - 1);
	if (!heap_is_own_block(p)) return false;
	heap_free(op, (void *)p);
	op.frame->registers[RAX] = 0;
	return true;
}

// own_realloc calls the code that follows the hook, with the flags of a hook that has declined.
void *own_realloc(void *p, u64 size, u64 resume) __attribute__((visibility("hidden")));
__asm__(".text\nown_realloc: xor %eax, %eax; cmp $1, %al; jmp *%rdx");

// move_out gives a block that we cannot grow to the program's allocator.
static void *move_out(struct operation op, void *p, u64 size) {
	void *moved = own_realloc(NULL, size, op.frame->resume);
	if (!moved) return NULL;
	copy(moved, p, min(size, heap_size(op, p)));
	heap_free(op, p);
	return moved;
}

bool run_hook(struct operation op, u32 rule) {
	u64 a = argument(op.frame, 0), b = argument(op.frame, 1), *result = &op.frame->registers[RAX], total;
	void *p = (void *)a;
	switch (rule & ABI_RULE_KIND) {
	case ABI_RULE_OWN_ALLOC: return own_allocate(op, position_of(rule));
	case ABI_RULE_OWN_FREE: return own_free(op, position_of(rule));
	case ABI_RULE_MALLOC: p = heap_allocate(op, a, 0, 0); break;
	case ABI_RULE_MEMALIGN: p = heap_allocate(op, b, a, 0); break;
	case ABI_RULE_CALLOC: p = __builtin_mul_overflow(a, b, &total) ? NULL : heap_allocate(op, total, 0, ZEROED); break;
	case ABI_RULE_REALLOC:
		if (p && !heap_owns(p)) return false;
		if (!(p = heap_reallocate(op, p, b)) && a) {
			*result = b ? (u64)move_out(op, (void *)a, b) : 0;
			return true;
		}
		break;
	case ABI_RULE_FREE:
		if (!heap_owns(p)) return false;
		heap_free(op, p);
		return true;
	case ABI_RULE_USABLE_SIZE:
		if (!heap_owns(p)) return false;
		*result = heap_size(op, p);
		return true;
	case ABI_RULE_POSIX_MEMALIGN:
		if (b < sizeof p || b & (b - 1) || !(p = heap_allocate(op, argument(op.frame, 2), b, 0))) return false;
		*(void **)a = p;
		*result = 0;
		return true;
	}
	*result = (u64)p;
	// Where we have no memory the program's function fails too, and sets errno.
	return p;
}
