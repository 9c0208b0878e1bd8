// The functions of input and output: what they read of the program's memory is judged
// before the call. What they write is judged after it, since a buffer may be smaller
// than the size that comes with it, and yet hold the data.
#include "check.h"

struct piece { u64 base, size; };

// The kernel's struct user_msghdr. With the last field it is a struct mmsghdr.
struct message {
	u64 address;
	u32 address_size;
	const struct piece *pieces;
	u64 piece_count, ancillary, ancillary_size, flags;
	u32 size;
};

enum { MAX_PIECES = 1024 }; // UIO_MAXIOV

// The kernel answers a null pointer with EFAULT, so the checker must not follow one.
static bool is_pointer(u64 addr) { return addr >= 64 << 10 && !(addr >> 47); }

// check_pieces judges the first bytes of an array of iovec.
static void check_pieces(struct operation op, const struct piece *pieces, u32 count, u64 bytes, u32 access) {
	if (!is_pointer((u64)pieces) || count > MAX_PIECES) return;
	check_range(op, (u64)pieces, count * sizeof *pieces, READS);
	for (const struct piece *p = pieces; p < pieces + count && bytes; bytes -= min(p->size, bytes), p++)
		check_range(op, p->base, min(p->size, bytes), access);
}

static void check_message(struct operation op, const struct message *m, u64 bytes, u32 access) {
	if (!is_pointer((u64)m)) return;
	check_range(op, (u64)m, offsetof(struct message, flags), READS);
	check_pieces(op, m->pieces, m->piece_count, bytes, access);
	check_range(op, m->ancillary, (u32)m->ancillary_size, access); // musl has padding in the upper half
}

// check_address judges a peer's address, which the kernel cuts to the room that it was given.
static void check_address(struct operation op, u64 address, u64 size_at, u64 room) {
	if (room) check_range(op, address, min(room, *(u32 *)size_at), WROTE);
}

static u32 room_for(u64 address, u64 size_at) { return address && is_pointer(size_at) ? *(u32 *)size_at : 0; }

void check_wrote_string(struct operation op, u64 s, u64 unit) {
	if (!is_watched(op, s)) return;
	u64 size = 0;
	while (unit == 1 ? *(u8 *)(s + size) : *(u32 *)(s + size)) size += unit;
	check_range(op, s, size + unit, WROTE);
}

// A stream writes to its buffer where no check sees it, so one that is too small is looked at when the program exits.
static void lend(u64 buffer, u64 size) {
	if (!heap_owns((void *)buffer)) return;
	struct block b = nearest_block(buffer);
	if (size > b.addr + b.size - buffer) state->lent = b;
}

// In both of these, a starts at the argument that the rule names.
static void check_before(struct operation op, u32 rule, struct call *call, const u64 *a) {
	enum { BUFSIZ = 8192 };
	switch (rule & ABI_RULE_KIND) {
	case ABI_RULE_WRITE: return check_range(op, a[0], size_of_all(a[1], unit_of(rule)), READS);
	case ABI_RULE_FWRITE: return check_range(op, a[0], size_of_all(a[1], a[2]), READS);
	case ABI_RULE_WRITEV: return check_pieces(op, (void *)a[0], a[1], -1, READS);
	case ABI_RULE_SENDMSG: return check_message(op, (void *)a[0], -1, READS);
	case ABI_RULE_SENDMMSG:
		for (u32 i = 0; i < min((u32)a[1], MAX_PIECES); i++) check_message(op, (struct message *)a[0] + i, -1, READS);
		return;
	case ABI_RULE_SETVBUF: return lend(call->registers[1], position_of(rule) == 2 ? BUFSIZ : a[0]);
	case ABI_RULE_RECVFROM:
	case ABI_RULE_ACCEPT: // __recvfrom_chk has the size on the stack
		call->address_room = position_of(rule) < INTEGER_ARGUMENTS ? room_for(a[0], a[1]) : 0;
		return;
	case ABI_RULE_RECVMSG: call->address_room = room_for(a[0], a[0] + offsetof(struct message, address_size)); return;
	case ABI_RULE_SCANF:
	case ABI_RULE_PRINTF:
	case ABI_RULE_SPRINTF:
	case ABI_RULE_SNPRINTF:
		if (rule & ABI_RULE_LIST) call->rest = *(struct arguments *)a[1];
		else call->rest = arguments_from(call->registers, position_of(rule), (u64 *)op.stack + !!(rule & ABI_RULE_TAIL));
		if ((rule & ABI_RULE_KIND) != ABI_RULE_SCANF) check_printed(op, a[0], call->rest);
	}
}

static void check_after(struct operation op, u32 rule, const struct call *call, const u64 *a) {
	const u64 *all = call->registers, result = op.frame->registers[RAX], unit = unit_of(rule);
	const struct message *m = (void *)a[0];
	u32 kind = rule & ABI_RULE_KIND;
	if (kind == ABI_RULE_FGETS) return check_wrote_string(op, result, unit);
	if ((int)result < 0) return;
	switch (kind) {
	case ABI_RULE_READ: return check_range(op, a[0], min(result, a[1]) * unit, WROTE);
	case ABI_RULE_FREAD: return check_range(op, all[0], result * a[0], WROTE);
	case ABI_RULE_STRFTIME: return check_range(op, a[0], result ? min(result + 1, a[1]) * unit : 0, WROTE);
	case ABI_RULE_GETHOSTNAME: return (int)result ? (void)0 : check_wrote_string(op, a[0], unit);
	case ABI_RULE_READV: return check_pieces(op, (void *)a[0], a[1], result, WROTE);
	case ABI_RULE_RECVFROM:
		check_range(op, all[1], min(result, all[2]), WROTE);
		// fall through
	case ABI_RULE_ACCEPT: return check_address(op, a[0], a[1], call->address_room);
	case ABI_RULE_RECVMSG:
		check_message(op, m, result, WROTE);
		return check_address(op, m->address, (u64)&m->address_size, call->address_room);
	case ABI_RULE_RECVMMSG:
		for (int i = 0; i < (int)result; i++) check_message(op, m + i, m[i].size, WROTE);
		return;
	case ABI_RULE_SCANF: return check_scanned(op, a[0], call->rest, (int)result);
	case ABI_RULE_SPRINTF: return check_range(op, all[0], (u32)result + 1ul, WROTE);
	case ABI_RULE_SNPRINTF: return check_range(op, all[0], min((u32)result + 1ul, all[1]), WROTE);
	}
}

void check_io_rule(struct operation op, u32 rule) {
	enum { FILLING = 1 };
	struct call *pending = &state->pending[site_at(op.stack) / 2 % PENDING_CALLS], call;
	const u64 *named = call.registers + position_of(rule) - 1;
	if (rule & ABI_RULE_AFTER) {
		call = *pending;
		__asm__ volatile("" ::: "memory");
		if (call.stack != op.stack || pending->stack != op.stack) return; // another thread has taken the place
		if (!(rule & ABI_RULE_LIST) && (rule & ABI_RULE_KIND) == ABI_RULE_SCANF) call.rest.saved = (u8 *)call.registers;
		return check_after(op, rule, &call, named);
	}
	for (u32 i = 0; i < INTEGER_ARGUMENTS; i++) call.registers[i] = argument(op.frame, i);
	check_before(op, rule, &call, named);
	// Two threads that filled the place at once would leave a mixture.
	if ((rule & ABI_RULE_KIND) < ABI_RULE_READ || __atomic_exchange_n(&pending->stack, FILLING, __ATOMIC_ACQUIRE) == FILLING) return;
	call.stack = FILLING;
	*pending = call;
	__atomic_store_n(&pending->stack, op.stack, __ATOMIC_RELEASE);
}
