// /proc/PID/maps. The real one shows the snapshot worker's protections, and slots that are only kept warm.
#include "../snapshot/snapshot.h"
#include "proc.h"

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME".
struct line {
	u64 start, end, offset;
	bool is_shared;
	const char *origin, *next; // the origin is from the device on
};

static u64 hex(const char **text) {
	u64 value = 0;
	for (char c; (c = *(*text)++) != '-' && c != ' ';) value = value * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
	return value;
}

// find_line moves on through a text, and reports whether it has come to the line that holds an address.
static bool find_line(struct line *l, u64 addr) {
	while (l->end <= addr && *l->next) {
		const char *at = l->next;
		l->start = hex(&at);
		l->end = hex(&at);
		l->is_shared = at[3] == 's';
		at += sizeof "rwxp";
		l->offset = hex(&at);
		l->origin = at;
		while (*at && *at++ != '\n') {}
		l->next = at;
	}
	return l->start <= addr && addr < l->end;
}

static struct line first_line(const struct bytes *text) { return (struct line){.next = (char *)text->data}; }
static bool is_there(struct range piece) { return is_mapped(piece.start, piece.start + 1); }

u64 shared_memory_at(u64 addr, u64 *offset) {
	if (!first_mark(SHARED, addr, addr + 1)) return 0;
	struct bytes text = {0};
	add_real_text(&text, "/proc/self/maps");
	struct line l = first_line(&text);
	u64 memory = 0;
	if (find_line(&l, addr) && l.is_shared) {
		*offset = l.offset + addr - l.start;
		for (int spaces = 0; (spaces += *l.origin == ' ') < 2; l.origin++) memory = (memory ^ *l.origin) * ABI_PATH_KEY; // of the device and the inode
	}
	bytes_free(&text);
	return memory;
}

u64 bytes_mapped(void) {
	u64 size = 0;
	if (!is_space_saved) return 0;
	EACH_PIECE(p, 0, ADDRESS_LIMIT) size += is_there(p) ? p.end - p.start : 0;
	return size;
}

static void add_line(struct bytes *out, const struct line *l, int prot) {
	const char rights[] = {prot & PROT_READ ? 'r' : '-', prot & PROT_WRITE ? 'w' : '-', prot & PROT_EXEC ? 'x' : '-', l->is_shared ? 's' : 'p', '\0'};
	if (l->end) say(out, "%8x-%8x %s %8x %S", l->start, l->end, rights, l->offset, l->origin, (u64)(l->next - l->origin));
}

// line_for describes the start of a piece, as far as one line can.
static struct line line_for(struct range p, struct line *source) {
	static const char unnamed[] = "00:00 0 \n", heap[] = "00:00 0                          [heap]\n";
	// The stack has grown since its line was read.
	if (!source || !find_line(source, p.kind == SAVED_STACK ? p.end - 1 : p.start)) {
		const char *origin = is_in_heap(p.start) ? heap : unnamed;
		return (struct line){p.start, p.end, 0, false, origin, origin + text_size(origin)};
	}
	struct line l = *source;
	if (!starts_with(l.origin, "00:00 ")) l.offset += p.start - l.start;
	l.start = p.start;
	l.end = min(l.end, p.end);
	return l;
}

void describe_maps(struct bytes *out, const struct subject *s) {
	if (s->process->is_zombie) return;
	if (s->process->space != this_space) need_real_kernel();
	if (!is_space_saved) return add_model(out, MAPS_MODEL);
	need_base();
	struct bytes old_text = {0}, new_text = {0};
	add_model(&old_text, MAPS_MODEL);
	struct line old = first_line(&old_text), new = {0}, last = {0};
	int last_prot = 0;
	EACH_PIECE(p, 0, ADDRESS_LIMIT) {
		if (!is_there(p)) continue;
		if (p.kind == RUN_REAL && !new.next) {
			add_real_text(&new_text, "/proc/self/maps");
			new = first_line(&new_text);
		}
		struct line l = line_for(p, p.kind == RUN_REAL ? &new : p.kind <= SAVED_OTHER || p.kind == RUN_CHANGED ? &old : NULL);
		p.end = l.end;
		if (l.start == last.end && l.origin == last.origin && p.prot == last_prot) {
			last.end = l.end;
			continue;
		}
		add_line(out, &last, last_prot);
		last = l;
		last_prot = p.prot;
	}
	add_line(out, &last, last_prot);
	bytes_free(&old_text);
	bytes_free(&new_text);
}
