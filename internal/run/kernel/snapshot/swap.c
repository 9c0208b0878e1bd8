// Swaps one process's memory for another's in a host that is restored. What is stowed of a space is how it
// differs from the top point: its view of the mappings, and the pages that it has changed. Shared memory stays as it is.
// The copy is part of the kernel's state, so a saved point holds it like the contents of a file.
#include "../task/task.h"
#include "snapshot.h"

enum {
	// Beyond these a real fork is the better way, since it copies only what is written again.
	MOST_STOWED = 32 << 20,
	MOST_IN_ALL = 256 << 20,
	// The real kernel takes about 0.1 ms to tell which pages of so much are the process's own.
	MOST_REAL = 256 << 20,
	// A copy is quickest between whole lines of the cache.
	LINE = 64,
};

// The variables of the view come first, and then the pages.
struct piece {
	u8 *place;
	u64 size;
	bool is_page;
	_Alignas(LINE) u8 bytes[];
};

static u64 room_for(u64 size) { return sizeof(struct piece) + ((size + LINE - 1) & -(u64)LINE); }

static STATE u64 room_in_all;
static struct bytes *out;
static bool fits;
static u64 last_size; // the next is likely to be much the same

static void put(void *place, u64 size, bool is_page) {
	u64 end = out->size + room_for(size);
	room_in_all -= out->room;
	fits = fits && end <= MOST_STOWED && room_in_all + end <= MOST_IN_ALL && bytes_reserve(out, max(end, last_size));
	room_in_all += out->room;
	if (!fits) return;
	struct piece *p = (struct piece *)(out->data + out->size);
	p->place = place, p->size = size, p->is_page = is_page;
	copy(p->bytes, place, size);
	out->size = end;
}

static void put_variable(void *place, u64 size) { put(place, size, false); }

static struct range piece_of(const u8 *page) { return piece_at((u64)page, (u64)page + PAGE); }

static bool is_written_recycled(int kind) { return kind == RUN_PLAIN || kind == RUN_COPY; }
static bool is_guard(const struct range *r) { return is_written_recycled(r->kind) && r->prot == PROT_NONE; }

// Wiping leaves recycled memory open. So a guard page there is opened only once on its way out, and shut once on its way in.
static bool open_guard(struct range p) {
	bool is_recycled = is_guard(&p) && !has_contents(range_at(&saved, p.start, p.end).kind);
	if (is_recycled) need_room(open_recycled(p.start, p.end, PROT_RW));
	return is_recycled;
}

static void shut_guards(void) {
	EACH_RANGE(c, &changes, 0, UINT64_MAX) {
		if (!is_guard(c)) continue;
		EACH_BENEATH(r, c->start, c->end)
			if (!has_contents(r.kind)) need_room(open_recycled(r.start, r.end, c->prot));
	}
}

static void put_page(u8 *page) {
	struct range p = piece_of(page);
	if (p.kind == RUN_HOLE || !fits) return;
	bool is_shut = !(p.prot & PROT_READ) && !open_guard(p);
	if (is_shut) need_room(!sys(mprotect, page, PAGE, PROT_READ));
	if (!is_written_recycled(p.kind) || !is_zero_page(page)) put(page, PAGE, true);
	if (is_shut) need_room(!sys(mprotect, page, PAGE, p.prot));
}

// A page of a real mapping is the process's own if it is swapped out, or is in memory and not the file's.
static void put_own_pages(long page_map, const struct range *r) {
	enum { OF_FILE = 1, SWAPPED = 2, PRESENT = 4, FIRST_BIT = 61 };
	static u64 states[512];
	for (u64 at = r->start, count; fits && at < r->end; at += count * PAGE) {
		count = min((r->end - at) / PAGE, COUNT(states));
		fits = sys(pread64, page_map, states, count * sizeof *states, at / PAGE * sizeof *states) == (long)(count * sizeof *states);
		for (u64 i = 0; fits && i < count; i++)
			if (states[i] >> FIRST_BIT & (SWAPPED | PRESENT) && !(states[i] >> FIRST_BIT & OF_FILE)) put_page((u8 *)at + i * PAGE);
	}
}

// part_at returns as much of a range as one call can map, with its mark if it has one.
static struct range part_at(const struct range *r, u64 start, const struct mark **m) {
	*m = first_mark(VIEW | SHARED, start, start + 1);
	return (struct range){start, *m ? min((*m)->end, r->end) : unmarked_until(VIEW | SHARED, start, r->end), r->prot, r->kind};
}
#define EACH_PART(p, m, r) for (struct range p = {.end = (r)->start}; p.end < (r)->end && (p = part_at(r, p.end, &m), true);)

// real_size is how much the run has had the real kernel map, or more than MOST_REAL if some cannot be mapped again.
static u64 real_size(void) {
	const struct mark *m;
	u64 size = 0;
	EACH_RANGE(c, &changes, 0, UINT64_MAX)
		if (c->kind == RUN_REAL) EACH_PART(p, m, c) size += m && !m->view.lasting_fd ? MOST_REAL + 1 : p.end - p.start;
	return size;
}

void forget_stowed(struct space *s) {
	room_in_all -= s->stowed.room;
	bytes_free(&s->stowed);
}

static void empty_stowed(struct space *s) {
	if (bytes_are_borrowed(&s->stowed)) forget_stowed(s);
	s->stowed.size = 0;
}

bool stow(struct space *s) {
	u64 real = real_size();
	if (real > MOST_REAL || has_parked()) return false;
	unload_context();
	make_guards_dormant();
	out = &s->stowed, fits = true;
	each_view_variable(put_variable);
	each_change_variable(put_variable);
	each_changed_page(put_page);
	long page_map = real ? sys(open, "/proc/self/pagemap", O_RDONLY) : 0;
	EACH_RANGE(c, &changes, 0, UINT64_MAX) {
		if (is_written_recycled(c->kind)) each_touched(c->start, c->end, put_page);
		if (c->kind == RUN_REAL) put_own_pages(page_map, c);
	}
	if (real) sys(close, page_map);
	extend_time_out(out->size); // the way out and back in takes less than a nanosecond a byte
	last_size = min(out->size, MOST_STOWED / 16);
	if (!fits) forget_stowed(s);
	if (!fits || s != this_space) shut_guards(); // else it is about to be wiped
	return fits;
}

void empty_host(bool has_just_stowed) {
	unload_context();
	undo_changes();
	undo_own_pages(has_just_stowed);
	this_space = NULL;
}

static void map_again(const struct range *c) {
	const struct mark *m;
	give_up_recycled(c->start, c->end);
	EACH_PART(p, m, c) {
		int flags = !m ? MAP_ZEROS : m->kinds & SHARED ? MAP_SHARED : MAP_PRIVATE;
		need_room(!failed(sys(mmap, p.start, p.end - p.start, p.prot, flags | MAP_FIXED, m ? m->view.lasting_fd : -1, m ? m->view.offset + p.start - m->start : 0)));
	}
}

static void redo(const struct range *c) {
	if (c->kind == RUN_REAL) return map_again(c);
	EACH_BENEATH(r, c->start, c->end) {
		if (has_contents(r.kind)) need_room(!protect_saved(r.start, r.end, c->prot));
		else if (c->kind < RUN_REAL && !is_guard(c)) need_room(open_recycled(r.start, r.end, c->prot));
	}
}

static void load_page(const struct piece *p) {
	struct range r = piece_of(p->place);
	bool is_shut = !(r.prot & PROT_WRITE) && !open_guard(r);
	if (is_shut) need_room(!protect(r.start, r.end, PROT_RW));
	copy(p->place, p->bytes, PAGE);
	if (is_shut) need_room(!protect(r.start, r.end, r.prot));
}

void unstow(struct space *s) {
	const struct piece *p = (struct piece *)s->stowed.data, *end = (struct piece *)(s->stowed.data + s->stowed.size);
	if (p == end) return; // it has only just begun
	for (; p < end && !p->is_page; p = (struct piece *)((u8 *)p + room_for(p->size))) copy(p->place, p->bytes, p->size);
	EACH_RANGE(c, &changes, 0, UINT64_MAX) redo(c);
	close_unused();
	for (; p < end; p = (struct piece *)((u8 *)p + room_for(PAGE))) load_page(p);
	shut_guards();
	empty_stowed(s);
}
