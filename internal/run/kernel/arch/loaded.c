// Stops a program where its loader has finished, so that it can then be given its command. Rewritten
// modules would attach only after that, as their constructors begin, so they are made to attach first.
#include <linux/auxvec.h>

#include "../image/image.h"
#include "../shortcut/shortcut.h"

enum { CALL = 0xe8, CALL_SIZE = 5 };

static u8 *point, replaced;
static bool have_attached;

static void plant_point(void) {
	replaced = *point;
	write_code(point, "\xcc", 1);
}

// glibc's loader opens with "mov %rsp, %rdi" and a call that does all but run the constructors. musl runs them from the program.
void stop_when_loaded(u8 *entry) {
	enum { ENDBR = 0xfa1e0ff3 };
	static const char opening[] = "\x48\x89\xe7\xe8";
	if (*(u32 *)entry == ENDBR) entry += sizeof(u32);
	bool is_glibc = auxiliary(AT_BASE) && starts_with((char *)entry, opening);
	point = is_glibc ? entry + sizeof opening - 1 + sizeof(int) : (u8 *)auxiliary(AT_ENTRY);
	have_attached = false;
	plant_point();
}

bool is_loaded(const struct registers *r) { return point && breakpoint_site(r) == (u64)point; }

static void push(struct registers *r, const void *addr) {
	r->rsp -= sizeof addr;
	*(const void **)r->rsp = addr;
}

// A module's starter opens with its calls, which keep all registers. Each is made to return into the next.
static void take_calls(struct registers *r, u8 *starter, bool keeps_last) {
	u8 *end = starter;
	while (*end == CALL) end += CALL_SIZE;
	for (u8 *after = end; after > starter; after -= CALL_SIZE) {
		push(r, after + *(int *)(after - sizeof(int)));
		if (after < end || !keeps_last) write_code(after - CALL_SIZE, "\x0f\x1f\x44\0\0", CALL_SIZE); // a nop
	}
}

static bool is_rewritten(const Elf64_Phdr *headers, u64 count) {
	while (count && headers[count - 1].p_type != ABI_MODULE_SEGMENT) count--;
	return count;
}

static void take_librarys_calls(struct registers *r, const struct module *m) {
	const Elf64_Ehdr *h = (void *)m->bias;
	u64 init = dynamic_value(m->dynamic, DT_INIT);
	if (!init || !is_readable(h) || !starts_with((const char *)h->e_ident, ELFMAG)) return;
	const Elf64_Phdr *headers = (void *)(m->bias + h->e_phoff);
	if (is_readable(headers) && is_readable(headers + h->e_phnum - 1) && is_rewritten(headers, h->e_phnum)) take_calls(r, (u8 *)m->bias + init, false);
}

// The program attaches last, so that its first stack lies above its return address. It does so again
// in each run, since only then is the loader's part of exit known.
static NORETURN void attach_ahead(struct registers *r) {
	have_attached = true;
	r->rdi = *(u64 *)r->rsp, r->rsi = r->rsp + sizeof(u64); // as a constructor has them
	push(r, point);
	if (is_rewritten((void *)auxiliary(AT_PHDR), auxiliary(AT_PHNUM))) take_calls(r, (u8 *)auxiliary(AT_ENTRY), true);
	for (const struct module *m = first_module(); m && m->next; m = m->next) take_librarys_calls(r, m->next);
	plant_point();
	r->rip = *(u64 *)r->rsp, r->rsp += sizeof(u64);
	resume();
}

void on_loaded(void) {
	struct registers *r = &current->regs;
	write_code(point, &replaced, 1);
	r->rip = (u64)point;
	if (!have_attached) attach_ahead(r);
	point = NULL;
	note_first_stack((struct stack_form){.word_size = sizeof(u64)}, r->rsp);
	if (is_loading) end_loading();
	reach_start_point();
}
