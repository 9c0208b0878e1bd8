// The memory that the C library's functions and system calls use, for the checked build. The library reads whole words
// and vectors around a string, and QEMU copies some vectors out of our sight. So what a function must read and write is worked out as it is called.
#include <linux/uio.h>

#include "guest.h"

struct call {
	u8 *env;
	u64 pc, first, second, limit;
};

static u8 byte_of(const struct call *c, u64 string, u64 index) {
	if (shadow[(u32)(string + index)]) check_access(c->env, c->pc, string, index + 1, false);
	return *on_host(string + index);
}

static u64 length_of(const struct call *c, u64 string) {
	u64 size = 0;
	while (size < c->limit && byte_of(c, string, size)) size++;
	return size;
}

static u8 lower_case(u8 byte) { return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte; }

static void match(const struct call *c, bool in_any_case) {
	for (u64 i = 0; i < c->limit; i++) {
		u8 a = byte_of(c, c->first, i), b = byte_of(c, c->second, i);
		if (!a || (in_any_case ? lower_case(a) != lower_case(b) : a != b)) return;
	}
}

static void find_byte(const struct call *c, bool ends_at_nul) {
	for (u64 i = 0; i < c->limit; i++) {
		u8 byte = byte_of(c, c->first, i);
		if (byte == (u8)c->second || (ends_at_nul && !byte)) return;
	}
}

// glibc's strspn and strcspn read four bytes at a time, one by one, before they look at any.
enum { GROUP = 4 };
static u64 span_end;

static void span(const struct call *c, bool of_members) {
	bool is_member[256] = {0};
	for (u64 i = length_of(c, c->second); i--;) is_member[*on_host(c->second + i)] = true;
	u64 size = 0;
	for (u8 byte; (byte = byte_of(c, c->first, size)) && is_member[byte] == of_members;) size++;
	span_end = c->first + size;
}

// The loader has copies of those with no names, but its strings end in a NUL.
bool is_read_ahead(u64 addr) {
	for (u64 at = addr & -GROUP; at < addr; at++)
		if (!shadow[(u32)at] && (at == span_end || !*on_host(at))) return true;
	return false;
}

static void search(const struct call *c) {
	u64 size = length_of(c, c->second);
	for (u64 i = 0; size && byte_of(c, c->first, i); i++)
		if (i + 1 >= size && same_bytes(on_host(c->first + i + 1 - size), on_host(c->second), size)) return;
}

void check_function(u8 *env, const struct abi_hook *hook, u64 pc) {
	struct call c = {env, pc, get_argument(env, 0), get_argument(env, 1), hook->limit ? get_argument(env, hook->limit - 1) : UINT64_MAX};
	if (!may_be_heap(c.first) && !may_be_heap(c.second)) return;
	switch (hook->kind) {
	case ABI_HOOK_COPIES: check_access(env, pc, c.second, c.limit, false); // fall through
	case ABI_HOOK_FILLS: return check_access(env, pc, c.first, c.limit, true);
	case ABI_HOOK_COMPARES: return check_access(env, pc, c.first, c.limit, false), check_access(env, pc, c.second, c.limit, false);
	case ABI_HOOK_STRING: return (void)length_of(&c, c.first);
	case ABI_HOOK_SOURCE: return (void)length_of(&c, c.second);
	case ABI_HOOK_MATCHES: case ABI_HOOK_MATCHES_ANY_CASE: return match(&c, hook->kind == ABI_HOOK_MATCHES_ANY_CASE);
	case ABI_HOOK_FINDS: case ABI_HOOK_FINDS_BYTE: return find_byte(&c, hook->kind == ABI_HOOK_FINDS);
	case ABI_HOOK_SPANS: case ABI_HOOK_SPANS_OTHERS: return span(&c, hook->kind == ABI_HOOK_SPANS);
	default: return search(&c);
	}
}

static void check_buffers(const struct iovec *buffers, u64 count, u64 moved, bool writes) {
	for (const struct iovec *b = buffers; b < buffers + count && moved; moved -= min(moved, b->iov_len), b++)
		check_later((u64)b->iov_base - guest_base, min(moved, b->iov_len), writes);
}

// QEMU passes the guest's own buffers on. As under AddressSanitizer, only the bytes that were moved count.
void check_emulator_call(const struct registers *r, long result) {
	if (guest->build != ABI_CHECKED || !own || !own->env || result <= 0) return;
	struct message { void *name; int name_size; struct iovec *buffers; u64 count; } *message = (void *)call_argument(r, 1);
	struct iovec first = {(void *)call_argument(r, 0), call_argument(r, 1)}, second = {(void *)call_argument(r, 1), call_argument(r, 2)};
	switch (call_number(r)) {
	case __NR_read: case __NR_pread64: case __NR_recvfrom: case __NR_readlink: return check_buffers(&second, 1, result, true);
	case __NR_write: case __NR_pwrite64: case __NR_sendto: return check_buffers(&second, 1, result, false);
	case __NR_readv: case __NR_preadv: return check_buffers(second.iov_base, second.iov_len, result, true);
	case __NR_writev: case __NR_pwritev: return check_buffers(second.iov_base, second.iov_len, result, false);
	case __NR_recvmsg: case __NR_sendmsg: return check_buffers(message->buffers, message->count, result, call_number(r) == __NR_recvmsg);
	case __NR_getcwd: case __NR_getrandom: return check_buffers(&first, 1, result, true);
	default: return;
	}
}
