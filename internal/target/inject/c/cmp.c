// The comparison build's logger.
#include "runtime.h"

// ENTRY calls a C function and keeps the flags and every register. Past the
// saves, rbx points 96 bytes below what the rewritten code pushed last.
#define ENTRY(name, arguments, function) \
	".text\n.globl " name "\n" name ":\n.cfi_startproc\n" \
	"	pushfq\n.cfi_adjust_cfa_offset 8\n" \
	"	.irp reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx\n" PUSH("%\\reg") ".endr\n.cfi_rel_offset rbx, 0\n" \
	"	mov %rsp, %rbx\n.cfi_def_cfa_register rbx\n" \
	"	and $-16, %rsp\n" \
	"	cld\n" arguments \
	"	call " function "\n" \
	"	mov %rbx, %rsp\n.cfi_def_cfa_register rsp\n" \
	"	.irp reg, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n" POP("%\\reg") ".cfi_restore rbx\n.endr\n" \
	"	popfq\n.cfi_adjust_cfa_offset -8\n" \
	"	ret\n.cfi_endproc\n"

__asm__(ENTRY("spot_compare", "mov 96(%rbx), %edi; mov 104(%rbx), %rsi; mov 112(%rbx), %rdx\n", "log_compare"));
__asm__(ENTRY("spot_compare_call", "mov 96(%rbx), %ecx\n", "log_call"));

static u32 kind_of(u32 site) { return site >> 31 << 2 | (site >> 2 & 3); }

// Each case of a switch has a count of its own, through its constant.
static u8 *repeats(struct abi_compare_log *log, u32 site, u64 constant) {
	const u64 golden = 0x9e3779b97f4a7c15;
	u64 key = ((u64)spot_module.index << 32 | site) * golden + constant;
	return &log->repeats[key * golden >> (64 - ABI_COMPARE_SITE_BITS)];
}

__attribute__((used)) static void log_compare(u32 site, u64 a, u64 b) {
	struct abi_compare_log *log = spot_log;
	if (!log) return;
	u64 mask = UINT64_MAX >> (64 - (8 << (site & 3)));
	a &= mask, b &= mask;
	u8 *seen = repeats(log, site, kind_of(site) == ABI_COMPARE_CONST ? b : 0);
	if (*seen >= ABI_COMPARE_EQUAL_REPEATS) return;
	*seen += a == b ? 1 : ABI_COMPARE_EQUAL_REPEATS / ABI_COMPARE_REPEATS;
	u32 i = __atomic_fetch_add(&log->count, 1, __ATOMIC_RELAXED);
	if (i < ABI_MAX_COMPARES) log->compares[i] = (struct abi_compare){site, spot_module.index, a, b};
}

static bool may_be_pointer(const u8 *p) { return (u64)p >= 0x10000 && (u64)p < 1ul << 47; }

// rt_sigprocmask reads its set before it rejects a bad "how", so it tests an
// address without a fault or any effect.
static bool ask_if_readable(u64 page) { return sys(rt_sigprocmask, -1, page, 0, 8) == -EINVAL; }

// Asking would be most of a log's time, so recent answers are kept. If a page has since been
// unmapped and a register still points into it, the run faults, which only cuts its log short.
static bool readable(u64 page) {
	static u64 known[256];
	u64 *slot = &known[page / PAGE % (sizeof known / sizeof *known)];
	if (*slot != page && ask_if_readable(page)) *slot = page;
	return *slot == page;
}

// peek copies from a readable address, with zeros for what lies on a page that is not.
static void peek(u8 *to, const u8 *from) {
	u64 next = page_down((u64)from) + PAGE, size = ABI_COMPARE_BYTES;
	if ((u64)from + size > next && !readable(next)) {
		zero(to, size);
		size = next - (u64)from;
	}
	copy(to, from, size);
}

__attribute__((used)) static void log_call(const u8 *a, const u8 *b, u64 length, u32 site) {
	struct abi_compare_log *log = spot_log;
	if (!log || log->call_count >= ABI_MAX_COMPARE_CALLS || !may_be_pointer(a) || !may_be_pointer(b)) return;
	u8 *seen = repeats(log, site, 0);
	if (*seen >= (kind_of(site) == ABI_COMPARE_VECTOR ? ABI_COMPARE_REPEATS : ABI_COMPARE_CALL_REPEATS)) return;
	++*seen;
	if (!readable(page_down((u64)a)) || !readable(page_down((u64)b))) return;
	u32 i = __atomic_fetch_add(&log->call_count, 1, __ATOMIC_RELAXED);
	if (i >= ABI_MAX_COMPARE_CALLS) return;
	struct abi_compare_args *call = &log->calls[i];
	call->site = site, call->module = spot_module.index, call->length = length;
	peek(call->a, a);
	peek(call->b, b);
}
