// Diverts syscall instructions to the agent, at a fiftieth of the cost of a trap.
// The instruction has two bytes and a jump has five, so a neighbour has to help.
#include "../mem/mem.h"
#include "stubs.h"

enum { MAX_HOOKS = 1024, SHORT_JUMP = 0xeb };

static struct hook {
	u8 *site;
	u64 entry, back; // in the stub: where the call is made, and where it returns. 0 if the site cannot be hooked.
} hooks[MAX_HOOKS];
static u32 hook_count;

// movable returns the length of an instruction of the kinds that follow a
// syscall and can run anywhere, or 0.
static u32 movable(const u8 *code) {
	if (*(u64 *)code == 0x25048b4864) return 9; // mov %fs:0, %rax
	if (*code == 0xc3 && (*(u16 *)(code + 1) == 0x1f0f || *(u16 *)(code + 1) == 0x2e66)) return 3; // ret, padding
	u32 rex = (*code & 0xf0) == 0x40;
	code += rex;
	if (code[0] == 0x3d && *(u32 *)(code + 1) >= -4096u) return rex + 5; // cmp $-4096, %rax
	bool from_rax = (code[1] & 0xf8) == 0xc0, of_rax = (code[1] & 0xc7) == 0xc0;
	if ((code[0] == 0x89 && from_rax) || (code[0] == 0x63 && of_rax)) return rex + 2; // mov, movslq
	return code[0] == 0x85 && code[1] == 0xc0 ? rex + 2 : 0;                          // test
}

// movable_size returns how many bytes after a site must move to make room for a jump, or 0 if they cannot.
static u32 movable_size(const u8 *after) {
	u32 size = 0;
	while (SYSCALL_SIZE + size < JUMP_SIZE) {
		u32 length = movable(after + size);
		if (!length) return 0;
		size += length;
	}
	return size;
}

// setting_size returns the length of an instruction of the kinds that set a call's arguments, or 0.
static u32 setting_size(const u8 *code) {
	u32 rex = (*code & 0xf0) == 0x40, opcode = code[rex], mode = code[rex + 1] >> 6, base = code[rex + 1] & 7;
	if ((opcode & 0xf8) == 0xb8) return rex && *code & 8 ? 0 : rex + 5; // mov $constant, register
	if (opcode != 0x31 && opcode != 0x89 && opcode != 0x8b && opcode != 0x8d) return 0; // xor, mov, lea
	if (mode == 3) return rex + 2;
	if (mode == 0) return base == 5 ? rex + 6 : 0; // from rip
	return rex + 2 + (base == 4) + (mode == 1 ? 1 : 4);
}

// lead_of finds known instructions that run straight into a site, and returns the first, or NULL.
static u8 *lead_of(u8 *site, long nr) {
	enum { LONGEST_LEAD = 24, MOV_EAX = 0xb8 };
	// A thread ends in the loop "xor %edi, %edi; mov %edx, %eax; syscall; jmp".
	if (nr == __NR_exit && site[2] == SHORT_JUMP && site[3] == (u8)-8 && setting_size(site - 4) == 2 && setting_size(site - 2) == 2) return site - 4;
	for (u8 *lead = site - JUMP_SIZE; lead >= site - LONGEST_LEAD && is_lasting_code((u64)lead - 1); lead--) {
		if (*lead != MOV_EAX || *(u32 *)(lead + 1) != nr || (lead[-1] & 0xf1) == 0x41) continue;
		const u8 *at = lead;
		while (at < site && setting_size(at)) at += setting_size(at);
		return at == site ? lead : NULL;
	}
	return NULL;
}

static void add_lead(struct stub *s, const u8 *lead, const u8 *site) {
	for (u32 size; lead < site; lead += size) {
		size = setting_size(lead);
		u32 rex = (*lead & 0xf0) == 0x40;
		bool is_from_rip = (lead[rex] & 0xf8) != 0xb8 && (lead[rex + 1] & 0xc7) == 5;
		stub_add_moved(s, lead, size, is_from_rip ? rex + 2 : 0);
	}
}

// The two longest no-ops that compilers pad with. Each can hold a jump in its last five bytes, and still do nothing if it is run.
static const u8 long_nop[] = {0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0}, short_nop[] = {0x0f, 0x1f, 0x80, 0, 0, 0, 0};

static bool ends_with(const u8 *end, const u8 *bytes, long size) {
	for (long i = 0; i < size; i++)
		if (end[i - size] != bytes[i]) return false;
	return true;
}

// room_in_padding returns a place for a jump that a two-byte jump at site reaches, or NULL.
static u8 *room_in_padding(u8 *site) {
	enum { ALIGNMENT = 8, REACH = 120, SIZE_PREFIX = 0x66 };
	for (u8 *end = (u8 *)((u64)(site - REACH + ALIGNMENT) & -(u64)ALIGNMENT); end < site + REACH; end += ALIGNMENT) {
		if (!is_lasting_code((u64)end - ALIGNMENT)) continue;
		if (ends_with(end, long_nop, sizeof long_nop)) return end - JUMP_SIZE;
		u8 *start = end - sizeof short_nop;
		if (ends_with(end, short_nop, sizeof short_nop) && start[-1] != SIZE_PREFIX && write_code(start, (u8[]){SHORT_JUMP, JUMP_SIZE}, 2)) return end - JUMP_SIZE;
	}
	return NULL;
}

// The jump replaces the first of these that there is:
//   - the "mov $nr, %eax" that leads to the site;
//   - padding nearby, to which the site then jumps. With these two, a branch to any instruction still works;
//   - the site, and the usual instructions after it;
//   - the site alone. The next three bytes then double as the jump's, which dictates where the stub must lie.
static void divert(struct hook *h, long nr) {
	u8 *site = h->site, *after = site + SYSCALL_SIZE;
	u8 *lead = lead_of(site, nr), *room = lead ?: room_in_padding(site);
	u32 moved = room ? 0 : movable_size(after);
	u8 *dictated = site + JUMP_SIZE + (int)(*(u32 *)(site + 1) & ~0xffu);
	struct stub s;
	if (!(room || moved ? stub_near(&s, site) : stub_at(&s, dictated))) return;
	if (lead) add_lead(&s, lead, site);
	u64 entry = (u64)s.place + s.size;
	stub_add_call(&s);
	u64 back = (u64)s.place + s.size;
	stub_add(&s, after, moved);
	stub_add_jump(&s, after + moved);
	if (!stub_install(&s, room ?: site)) return;
	if (room && !lead) write_code(site, (u8[]){SHORT_JUMP, (u8)(room - after)}, SYSCALL_SIZE);
	*h = (struct hook){site, entry, back};
}

u64 hook_site(u8 *site, long nr) {
	for (u32 i = 0; i < hook_count; i++)
		if (hooks[i].site == site) return hooks[i].entry;
	if (hook_count == MAX_HOOKS || setup.guest_kernel > ABI_GUEST_SIMULATED) return 0; // QEMU is on its way to the real kernel
	struct hook *h = &hooks[hook_count++];
	*h = (struct hook){site, 0, 0};
	if (is_lasting_code((u64)site)) divert(h, nr);
	return h->entry;
}

void note_site(const u8 *site, long nr) {
	struct abi_notes *notes = &shared->notes;
	u32 count = min(notes->site_count, COUNT(notes->sites));
	for (u32 i = 0; i < count; i++)
		if (notes->sites[i].addr == (u64)site) return;
	if (count == COUNT(notes->sites) || has_new_program || !is_lasting_code((u64)site)) return;
	notes->sites[count] = (struct abi_site){(u64)site, nr};
	notes->site_count = count + 1;
}

// The program can write to the notes, so each is checked.
void hook_noted_sites(void) {
	enum { SYSCALL = 0x050f };
	static u32 taken;
	while (taken < min(shared->notes.site_count, COUNT(shared->notes.sites))) {
		struct abi_site s = shared->notes.sites[taken++];
		if (is_lasting_code(s.addr) && *(u16 *)s.addr == SYSCALL) hook_site((u8 *)s.addr, (long)s.call);
	}
}

void forget_hooks(u64 start, u64 end) {
	for (u32 i = hook_count; i-- > 0;)
		if ((u64)hooks[i].site - start < end - start) hooks[i] = hooks[--hook_count];
}

// Thread cancellation checks where a signal struck, and unwinds from there.
u64 shown_address(u64 addr) {
	for (const struct hook *h = hooks; h < hooks + hook_count; h++)
		if (h->back && (addr == h->back || addr == h->back - SYSCALL_SIZE)) return (u64)h->site + SYSCALL_SIZE - (h->back - addr);
	return addr;
}

u64 real_address(u64 addr) {
	for (const struct hook *h = hooks; h < hooks + hook_count; h++)
		if (h->back && (addr == (u64)h->site || addr == (u64)h->site + SYSCALL_SIZE)) return h->back - SYSCALL_SIZE + (addr - (u64)h->site);
	return addr;
}
