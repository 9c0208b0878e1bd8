// Finds room for stubs, and puts them together.
#include "../mem/mem.h"
#include "stubs.h"

enum { JUMP = 0xe9, REACH = 0x70000000, MAX_PAGES = 64 };

static u8 *next_free[MAX_PAGES]; // in each page of stubs

void forget_stubs(void) { zero(next_free, sizeof next_free); }

static bool in_reach(const u8 *a, const u8 *b) { return (u64)(a - b + REACH) < 2ul * REACH; }

static u8 *map_code(u64 hint, u64 size, int placement) {
	allow_more(size);
	long page = sys(mmap, hint, size, PROT_READ | PROT_EXEC, MAP_ZEROS | placement, -1);
	return failed(page) ? NULL : (u8 *)page;
}

static u8 *map_near(const u8 *site) {
	// Below the site, or low, or far above it. The program's own mappings then lie as they would without us.
	u64 hints[] = {(u64)site - REACH / 2, 0x100000, (u64)site + REACH - REACH / 16, 0};
	for (u64 i = 0; i < COUNT(hints); i++) {
		u8 *page = map_code(page_down(hints[i]), PAGE, 0);
		if (page && in_reach(page, site)) return page;
		if (page) sys(munmap, page, PAGE);
	}
	return NULL;
}

bool stub_near(struct stub *s, const u8 *site) {
	for (u64 i = 0; i < MAX_PAGES; i++) {
		if (!next_free[i]) next_free[i] = map_near(site);
		if (!next_free[i]) return false;
		if (!in_reach(next_free[i], site) || ((u64)next_free[i] + STUB_SIZE) % PAGE == 0) continue;
		s->place = next_free[i];
		s->size = 0;
		next_free[i] += STUB_SIZE;
		return true;
	}
	return false;
}

bool stub_at(struct stub *s, u8 *place) {
	u64 start = page_down((u64)place), size = page_up((u64)place + STUB_SIZE) - start;
	s->place = place;
	s->size = 0;
	return is_left_free(start) && map_code(start, size, MAP_FIXED_NOREPLACE);
}

void stub_add(struct stub *s, const void *code, u32 size) {
	copy(s->code + s->size, code, size);
	s->size += size;
}

void stub_add_moved(struct stub *s, const u8 *instruction, u32 size, u32 offset_at) {
	u8 *moved = s->code + s->size;
	long distance = instruction - (s->place + s->size);
	stub_add(s, instruction, size);
	if (offset_at) *(u32 *)(moved + offset_at) += distance;
}

void stub_add_call(struct stub *s) {
	u64 target = (u64)hook_entry;
	stub_add(s, "\x48\x8d\x0d\x0f\0\0\0", 7); // again: lea back(%rip), %rcx
	stub_add(s, "\x49\xbb", 2);               // movabs $hook_entry, %r11
	stub_add(s, &target, sizeof target);
	stub_add(s, "\x41\xff\xe3", 3); // jmp *%r11
	stub_add(s, "\xeb\xea", 2);     // jmp again; back:
}

static void put_jump(u8 code[JUMP_SIZE], const u8 *runs_at, const u8 *target) {
	code[0] = JUMP;
	*(u32 *)(code + 1) = target - runs_at - JUMP_SIZE;
}

void stub_add_jump(struct stub *s, const u8 *target) {
	put_jump(s->code + s->size, s->place + s->size, target);
	s->size += JUMP_SIZE;
}

bool stub_install(const struct stub *s, u8 *from) {
	u8 jump[JUMP_SIZE];
	put_jump(jump, from, s->place);
	return write_code(s->place, s->code, s->size) && write_code(from, jump, JUMP_SIZE);
}
