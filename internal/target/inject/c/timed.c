// The timed probe. An edge's time runs from its probe to the next.
#include "runtime.h"

_Static_assert(sizeof(struct abi_module) <= 128, "entry.S leaves room for it");
_Static_assert(sizeof(struct abi_timed_log) == 32 && offsetof(struct abi_timed_log, last) == 8 &&
	offsetof(struct abi_timed_log, taken) == 12 && offsetof(struct abi_timed_log, untimed) == 24 &&
	sizeof(struct abi_timed_slot) == 32, "spot_edge knows the layout");

static u32 *taken_ids __attribute__((used));

// The fence keeps an edge's slow instructions from finishing on the next one's time.
__asm__(
	".text\n.globl spot_edge\n.balign 64\n"
	"spot_edge:\n.cfi_startproc\n"
	PUSH("%rcx")
	"	mov spot_log(%rip), %rcx\n"
	"	jrcxz 5f\n"
	"	jmp 6f\n"
	"5:	jmp 2f\n" // jrcxz does not reach so far
	"6:\n"
	PUSH("%rax")
	PUSH("%rdx")
	"	lahf\n"
	"	seto %al\n"
	PUSH("%rax")
	"	cmpq $0, 24(%rcx)\n"
	"	jne 3f\n"
	"	lfence\n"
	"	rdtsc\n"
	"	shl $32, %rdx\n"
	"	or %rdx, %rax\n"
	"	sub (%rcx), %rax\n"
	"	add %rax, (%rcx)\n"
	"	mov 8(%rcx), %edx\n" // the last edge gets the time
	"	shl $5, %rdx\n"
	"	add %rax, 40(%rcx,%rdx)\n"
	"3:	mov 40(%rsp), %edx\n" // this edge gets the count
	"	mov %edx, 8(%rcx)\n"
	"	shl $5, %rdx\n"
	"	cmp %rsp, 56(%rcx,%rdx)\n"
	"	jbe 4f\n"
	"	mov %rsp, 56(%rcx,%rdx)\n"
	"4:	mov $1, %eax\n"
	"	lock xadd %rax, 32(%rcx,%rdx)\n"
	"	test %rax, %rax\n"
	"	jnz 1f\n"
	"	mov %rsp, 48(%rcx,%rdx)\n"
	"	mov %rsp, 56(%rcx,%rdx)\n"
	"	inc %eax\n" // and is listed on its first traversal
	"	lock xadd %eax, 12(%rcx)\n"
	"	mov taken_ids(%rip), %rcx\n"
	"	shr $5, %rdx\n"
	"	mov %edx, (%rcx,%rax,4)\n"
	"1:\n"
	POP("%rax")
	"	add $127, %al\n"
	"	sahf\n"
	POP("%rdx")
	POP("%rax")
	"2:\n"
	POP("%rcx")
	"	ret\n.cfi_endproc\n");

static inline void probe(u64 edge) {
	__asm__ volatile("sub $128, %%rsp; push %0; call spot_edge; add $136, %%rsp" : : "r"(edge) : "memory", "cc");
}

void timed_attach(void) {
	struct abi_timed_log *log = spot_log;
	u32 spare = spot_module.map_size;
	struct abi_timed_slot *slot = (struct abi_timed_slot *)(log + 1) + spare;
	taken_ids = (u32 *)(slot + 1);
	if (log->probe_cost) return;
	u64 untimed = log->untimed;
	log->untimed = 0;
	// The probe's own cost is the least that it measures between two of itself.
	enum { ROUNDS = 16, PROBES = 64 };
	u64 cost = UINT64_MAX;
	slot->count = 1; // keeps the spare off the list
	log->last = spare;
	for (int round = 0; round < ROUNDS; round++) {
		probe(spare);
		slot->cycles = 0;
		for (int i = 0; i < PROBES; i++) probe(spare);
		cost = min(cost, slot->cycles / PROBES);
	}
	log->probe_cost = cost;
	log->untimed = untimed;
}
