// The copies that saved points keep. They lie in one stack, each point's above those of the point below.
#include "snapshot.h"

enum { ROOM = 1 << 30, ALIGNMENT = 32 };

struct records records[MAX_DEPTH + 1];

// Most programs never save a point, so the addresses are taken only now.
bool has_room_for_records(u64 size) {
	static bool is_mapped;
	is_mapped = is_mapped || !failed(sys(mmap, RECORDS_BASE, ROOM, PROT_RW, MAP_ZEROS | MAP_FIXED_NOREPLACE, -1));
	return is_mapped && size <= ROOM - records[depth].end;
}

void clear_records(void) { records[depth] = (struct records){.end = records[depth - 1].end}; }

void keep_as(enum use use, void *place, const void *bytes, u64 size) {
	if (!size || !depth) return;
	struct records *all = &records[depth];
	u64 start = (all->end + sizeof(struct record) + ALIGNMENT - 1) & -(u64)ALIGNMENT;
	need_room(start + size <= ROOM);
	struct record *r = (struct record *)(RECORDS_BASE + start) - 1;
	*r = (struct record){all->first[use], place, size};
	copy(r->bytes, bytes, size);
	all->first[use] = r;
	all->end = start + size;
}

void put_back(enum use use) { EACH_RECORD(r, depth, use) copy(r->place, r->bytes, r->size); }

bool conditions_hold(void) {
	EACH_RECORD(r, depth, AS_CONDITION)
		if (!same_bytes(r->place, r->bytes, r->size)) return false;
	return true;
}
