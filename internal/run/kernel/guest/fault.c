// Tells the fuzzer of a guest's crash. Triage needs that for the runs which plain QEMU cannot repeat: of a function, or of the checked build.
#include "guest.h"

#define fault (&shared->guest_fault)

static bool keep_line(const char *line) {
	const char *path = line;
	while (*path && *path != '/') path++;
	u64 size = text_size(line);
	if (!*path || fault->maps_size + size >= sizeof fault->maps) return false;
	*put_text((char *)fault->maps + fault->maps_size, line) = '\n';
	fault->maps_size += size + 1;
	return false;
}

void note_maps(void) {
	fault->base = guest_base;
	fault->start = own ? own->first_pc : 0;
	fault->maps_size = 0;
	each_map_line(keep_line);
}

void note_fault(const u8 *env) {
	if (phase != FORKED) return;
	fault->pc = get_pc(env);
	fault->sp = get_register(env, processor->stack);
	fault->last_call = own->after_call && get_return(env) == own->after_call ? own->after_call : own->last_call; // it may have led to no code
	copy(fault->state, env, sizeof fault->state);
	const u8 *stack = on_host(fault->sp);
	u64 size = 0;
	while (size < sizeof fault->stack && is_readable(stack + size)) size = min(page_down((u64)stack + size) + PAGE - (u64)stack, sizeof fault->stack);
	copy(fault->stack, stack, size);
	fault->stack_size = size;
	note_maps();
}

// QEMU ends itself with kill for a guest that dies of a signal. By then env has the instruction that faulted.
void note_death(int sig) {
	if (sig < 1 || sig >= SIGNALS || !(signal_bit(sig) & CRASHES)) return;
	if (is_simulated && current->guest_env) own->env = current->guest_env; // other threads may have run since the fault
	u64 pc = get_pc(own->env);
	shared->notes.fault_at = sig != SIGABRT && is_readable(on_host(pc)) ? pc : 0;
	note_fault(own->env);
	if (!is_simulated) count_death(sig);
}

static long kill_for_real(int pid, int sig) {
	if (own && own->env && pid == sys(getpid)) note_death(sig);
	return failed(sys(kill, pid, sig)) ? -1 : 0;
}

// The real kernel shows us no call, so the C library's kill is replaced. It lies near sigaction, and the guest's own calls go another way.
void watch_kill(u8 *near) {
	enum { REACH = 64 << 10, ALIGNMENT = 16, ENDBR64 = 0xfa1e0ff3 };
	static const u8 kill[] = {0xb8, __NR_kill, 0, 0, 0, 0x0f, 0x05}; // mov $number, %eax; syscall
	static bool has_looked;
	for (u8 *page = (u8 *)page_down((u64)near) - REACH; !has_looked && page < near + REACH; page += PAGE) {
		if (!is_readable(page)) continue;
		for (u8 *function = page; function < page + PAGE; function += ALIGNMENT) {
			u8 *at = function + (*(u32 *)function == ENDBR64 ? sizeof(u32) : 0);
			struct stub s;
			if (!same_bytes(at, kill, sizeof kill) || !stub_near(&s, at)) continue;
			stub_add(&s, "\x48\xb8", 2), stub_add(&s, &(u64){(u64)kill_for_real}, sizeof(u64)); // movabs $kill_for_real, %rax
			stub_add(&s, "\xff\xe0", 2);                                                        // jmp *%rax
			stub_install(&s, at);
		}
	}
	has_looked = true;
}

// In a library's function, it is the caller that tells one error from another.
void abort_guest(u8 *env, u64 pc, struct abi_check_report report) {
	set_pc(env, pc);
	struct block b = {.pc = pc};
	report.resume = (region_of(&b).is_covered ? pc : own->previous) * ABI_PATH_KEY + report.event;
	fault->heap = report;
	note_fault(env);
	if (is_simulated) call_kernel(CALL_DIE, SIGABRT);
	count_death(SIGABRT);
	die_of(SIGABRT);
}
