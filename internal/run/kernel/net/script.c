// The input's messages, as messages.Encoder writes them.
#include "../snapshot/snapshot.h"
#include "talk.h"

static bool has_size_at(u64 offset) { return offset + sizeof(u32) <= input.size; }
static u32 word_at(u64 offset) { return *(const u32 *)(input.data + offset); }
static u64 size_at(u64 offset) { return min(word_at(offset) & ~(u32)ABI_STEP_MARK, input.size - offset - sizeof(u32)); }

bool is_named_at(u64 offset) { return has_size_at(offset) && word_at(offset) & (u32)ABI_STEP_MARK; }

// Only a datagram may be empty.
bool has_part_at(u64 offset) { return has_size_at(offset) && (size_at(offset) || has_datagrams(&main_connection)); }

u64 size_of_parts(u32 count) {
	u64 offset = 0;
	for (; count && fuzzed_address.family && has_size_at(offset); count--) offset += sizeof(u32) + size_at(offset);
	return offset;
}

bool read_message(u64 offset, struct message *out) {
	static const struct abi_step plain;
	if (!has_size_at(offset)) return false;
	const u8 *start = lasting_input(offset) + sizeof(u32);
	out->step = is_named_at(offset) ? (const struct abi_step *)start : &plain;
	out->bytes = (struct bytes){(u8 *)start + out->step->data_at, size_at(offset) - out->step->data_at, 0};
	out->end = offset + sizeof(u32) + size_at(offset);
	return true;
}
