// Diverts syscall instructions to the agent, at a hundredth of the cost of a trap.
// The instruction is too short for a jump, so a known neighbour gives up its room.
#include "agent.h"

void (*hook_target)(void);

enum { JUMP = 0xe9, JUMP_SIZE = 5, STUB_SIZE = 64, MAX_HOOKS = 256, REACH = 0x7f000000 };

static struct { u8 *site; u64 entry; } hooks[MAX_HOOKS];
static u32 hook_count;
static u8 *stubs[16]; // the next free byte of each page of stubs

static bool in_reach(const u8 *a, const u8 *b) { return (u64)(a - b + REACH) < 2ul * REACH; }

static u8 *map_near(const u8 *site) {
	// Anywhere; then below the site; then low, or far above the heap's start.
	u64 hints[] = {0, (u64)site - REACH / 2, 0x100000, (u64)site + REACH - REACH / 16};
	for (u64 i = 0; i < COUNT(hints); i++) {
		u8 *page = (u8 *)sys(mmap, page_down(hints[i]), PAGE, PROT_READ | PROT_EXEC, MAP_ZEROS, -1);
		if (failed((long)page)) continue;
		if (in_reach(page, site)) return page;
		sys(munmap, page, PAGE);
	}
	return NULL;
}

static u8 *new_stub(const u8 *site) {
	for (u64 i = 0; i < COUNT(stubs); i++) {
		if (!stubs[i] && !(stubs[i] = map_near(site))) return NULL;
		if (!in_reach(stubs[i], site) || ((u64)stubs[i] + STUB_SIZE) % PAGE == 0) continue;
		stubs[i] += STUB_SIZE;
		return stubs[i] - STUB_SIZE;
	}
	return NULL;
}

// movable returns the length of an instruction of the kinds that follow a
// syscall and can run anywhere, or 0.
static u32 movable(const u8 *code) {
	if (*(u64 *)code == 0x25048b4864) return 9; // mov %fs:0, %rax
	if (*code == 0xc3 && (*(uint16_t *)(code + 1) == 0x1f0f || *(uint16_t *)(code + 1) == 0x2e66)) return 3; // ret, padding
	u32 rex = (*code & 0xf0) == 0x40;
	code += rex;
	if (code[0] == 0x3d && *(u32 *)(code + 1) >= -4096u) return rex + 5; // cmp $-4096, %rax
	bool from_rax = (code[1] & 0xf8) == 0xc0, of_rax = (code[1] & 0xc7) == 0xc0;
	if ((code[0] == 0x89 && from_rax) || (code[0] == 0x63 && of_rax)) return rex + 2; // mov, movslq
	return code[0] == 0x85 && code[1] == 0xc0 ? rex + 2 : 0;                          // test
}

static u8 *put(u8 *to, const void *bytes, u64 size) {
	copy(to, bytes, size);
	return to + size;
}

static u8 *put_jump(u8 *to, const u8 *runs_at, const u8 *target) {
	*to = JUMP;
	*(u32 *)(to + 1) = target - runs_at - JUMP_SIZE;
	return to + JUMP_SIZE;
}

u64 hook_site(u8 *site, long nr) {
	for (u32 i = 0; i < hook_count; i++)
		if (hooks[i].site == site) return hooks[i].entry;
	// "mov $nr, %eax" before it is best: a branch to any instruction still works.
	u8 *after = site + SYSCALL_SIZE;
	bool by_mov = (u64)site % PAGE > 5 && site[-5] == 0xb8 && *(u32 *)(site - 4) == nr && (site[-6] & 0xf1) != 0x41;
	u32 moved = 0;
	for (u32 length; !by_mov && SYSCALL_SIZE + moved < JUMP_SIZE; moved += length)
		if (!(length = movable(after + moved))) return 0;
	u8 *stub = hook_count < MAX_HOOKS ? new_stub(site) : NULL;
	if (!stub) return 0;

	// Like the syscall instruction, the stub leaves its return address in rcx and spoils r11.
	u8 code[STUB_SIZE], *end = by_mov ? put(code, site - 5, 5) : code;
	u64 entry = (u64)stub + (end - code), target = (u64)&hook_target;
	end = put(end, "\x48\x8d\x0d\x0d\0\0\0\x49\xbb", 9); // lea 13(%rip), %rcx; movabs $target, %r11
	end = put(end, &target, 8);
	end = put(end, "\x41\xff\x23", 3); // jmp *(%r11)
	end = put(end, after, moved);
	end = put_jump(end, stub + (end - code), after + moved);

	u8 jump[JUMP_SIZE], *from = by_mov ? site - 5 : site;
	put_jump(jump, from, stub);
	if (!write_code(stub, code, end - code) || !write_code(from, jump, JUMP_SIZE)) return 0;
	hooks[hook_count].site = site;
	return hooks[hook_count++].entry = entry;
}
