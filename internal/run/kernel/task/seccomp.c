// Seccomp filters. A real one would bind the agent too, so they are interpreted.
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "task.h"

// Filters are never changed or freed, so threads and children share them. Strict mode has no code.
struct filter {
	const struct filter *older;
	u32 size;
	struct sock_filter code[];
};

int seccomp_mode(const struct thread *t) { return !t->filter ? SECCOMP_MODE_DISABLED : t->filter->size ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT; }

// Here and below, code that Linux would not have accepted is left to Linux.
static u32 *word_at(u32 *words, u32 count, u32 index) {
	if (index >= count) need_real_kernel();
	return &words[index];
}

static u32 calculate(u32 operation, u32 a, u32 b) {
	switch (operation) {
	case BPF_ADD: return a + b;
	case BPF_SUB: return a - b;
	case BPF_MUL: return a * b;
	case BPF_OR: return a | b;
	case BPF_AND: return a & b;
	case BPF_XOR: return a ^ b;
	case BPF_LSH: return a << (b & 31);
	case BPF_RSH: return a >> (b & 31);
	case BPF_NEG: return -a;
	default:
		if (operation != BPF_DIV || !b) need_real_kernel();
		return a / b;
	}
}

static u32 jump(const struct sock_filter *i, u32 a, u32 b) {
	switch (BPF_OP(i->code)) {
	case BPF_JA: return i->k;
	case BPF_JEQ: return a == b ? i->jt : i->jf;
	case BPF_JGT: return a > b ? i->jt : i->jf;
	case BPF_JGE: return a >= b ? i->jt : i->jf;
	case BPF_JSET: return a & b ? i->jt : i->jf;
	default: need_real_kernel();
	}
}

static u32 load(const struct sock_filter *i, struct seccomp_data *call, u32 memory[BPF_MEMWORDS]) {
	switch (i->code & ~BPF_LDX) {
	case BPF_ABS: return *word_at((u32 *)call, i->k % sizeof(u32) ? 0 : sizeof *call / sizeof(u32), i->k / sizeof(u32));
	case BPF_LEN: return sizeof *call;
	case BPF_IMM: return i->k;
	case BPF_MEM: return *word_at(memory, BPF_MEMWORDS, i->k);
	default: need_real_kernel();
	}
}

static u32 interpret(const struct filter *f, struct seccomp_data *call) {
	u32 a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
	for (u64 at = 0; at < f->size; at++) {
		const struct sock_filter *i = &f->code[at];
		u32 operand = BPF_SRC(i->code) == BPF_X ? x : i->k;
		switch (BPF_CLASS(i->code)) {
		case BPF_LD: a = load(i, call, memory); break;
		case BPF_LDX: x = load(i, call, memory); break;
		case BPF_ST: *word_at(memory, BPF_MEMWORDS, i->k) = a; break;
		case BPF_STX: *word_at(memory, BPF_MEMWORDS, i->k) = x; break;
		case BPF_ALU: a = calculate(BPF_OP(i->code), a, operand); break;
		case BPF_JMP: at += jump(i, a, operand); break;
		case BPF_RET: return BPF_RVAL(i->code) == BPF_A ? a : i->k;
		default: a = x = BPF_MISCOP(i->code) == BPF_TAX ? a : x;
		}
	}
	need_real_kernel();
}

// The original makes none of these: those that its vDSO answers, the agent's own, and the cmp build's test of a pointer.
static bool is_ours(const struct registers *r) {
	switch (call_number(r)) {
	case __NR_clock_gettime: case __NR_gettimeofday: case __NR_time: case __NR_getcpu: case __NR_clock_getres: return true;
	case __NR_rt_sigprocmask: return (u32)call_argument(r, 0) > SIG_SETMASK;
	case __NR_prctl: return call_argument(r, 0) == ABI_ATTACH_OPTION;
	default: return call_number(r) == CALL_SPIN || call_number(r) == CALL_SLICE;
	}
}

static u32 judge(const struct filter *f, struct seccomp_data *call) {
	if (f->size) return interpret(f, call);
	bool is_allowed = call->nr == __NR_read || call->nr == __NR_write || call->nr == __NR_exit || call->nr == __NR_rt_sigreturn;
	return is_allowed ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_THREAD;
}

bool filter_call(void) {
	enum { LAST_ERRNO = 4095 };
	struct registers *r = &current->regs;
	if (is_ours(r)) return true;
	struct seccomp_data call = {(int)call_number(r), CALL_ARCH, shown_address(program_counter(r)), {ALL_ARGUMENTS(r)}};
	u32 verdict = SECCOMP_RET_ALLOW;
	for (const struct filter *f = current->filter; f; f = f->older) {
		u32 other = judge(f, &call);
		if ((int)(other & SECCOMP_RET_ACTION_FULL) < (int)(verdict & SECCOMP_RET_ACTION_FULL)) verdict = other;
	}
	u32 action = verdict & SECCOMP_RET_ACTION_FULL;
	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG) return true;
	if (action != SECCOMP_RET_ERRNO) need_real_kernel();
	current->in_call = false;
	set_call_result(r, -(long)min(verdict & SECCOMP_RET_DATA, LAST_ERRNO));
	return false;
}

static bool is_older(const struct filter *old, const struct filter *f) {
	while (f && f != old) f = f->older;
	return f == old;
}

static long add_filter(const struct sock_filter *code, u32 size, u32 flags) {
	struct filter *f = allocate(sizeof *f + size * sizeof *code);
	*f = (struct filter){current->filter, size};
	copy(f->code, code, size * sizeof *code);
	if ((size && BPF_CLASS(f->code[size - 1].code) != BPF_RET) || (f->older && !size)) return -EINVAL;
	if (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) need_real_kernel();
	bool is_for_all = flags & SECCOMP_FILTER_FLAG_TSYNC;
	EACH_THREAD(t)
		if (is_for_all && t->process == self && !is_older(t->filter, f)) return flags & SECCOMP_FILTER_FLAG_TSYNC_ESRCH ? -ESRCH : t->tid;
	EACH_THREAD(t)
		if (is_for_all ? t->process == self : t == current) t->filter = f;
	return 0;
}

long sys_seccomp(u32 operation, u32 flags, void *argument) {
	if (operation == SECCOMP_SET_MODE_STRICT) return flags || argument ? -EINVAL : add_filter(NULL, 0, 0);
	if (operation != SECCOMP_SET_MODE_FILTER) { // the others only ask
		if (operation == SECCOMP_GET_NOTIF_SIZES && !flags) zero(argument, sizeof(struct seccomp_notif_sizes)); // so that it is writable
		return perform_call();
	}
	// With no filter, the real kernel only checks the flags.
	long error = sys(seccomp, operation, flags, NULL);
	if (error != -EFAULT) return error;
	struct sock_fprog program = FETCH((struct sock_fprog *)argument);
	if (!program.len || program.len > BPF_MAXINSNS) return -EINVAL;
	if (!self->settings.has_no_new_privileges && !is_capable(CAP_SYS_ADMIN)) return -EACCES;
	return program.filter ? add_filter(program.filter, program.len, flags) : -EINVAL;
}
