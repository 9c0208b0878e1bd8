// Reads /proc/self/maps and smaps.
#include "../guest/hooks.h"
#include "../snapshot/snapshot.h"

static u64 hex(const char **text) {
	u64 value = 0;
	for (char c; (c = *(*text)++) != '-' && c != ' ';) value = value * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
	return value;
}

static const char *next_field(const char *text) {
	while (*text && *text != ' ') text++;
	while (*text == ' ') text++;
	return text;
}

static int kind_of(const char *name, bool is_shared, int prot) {
	bool is_programs = starts_with(name, "/dev/zero") || starts_with(name, "/memfd:" MEMFD_NAME);
	if (is_shared) return is_programs && prot & PROT_WRITE ? SAVED_SHARED : SAVED_OTHER;
	if (starts_with(name, "[v")) return SAVED_OTHER;
	if (same_text(name, "[stack]")) return SAVED_STACK;
	return *name == '/' ? SAVED_FILE : SAVED_PLAIN;
}

// A System V segment's inode is its id.
static bool is_map(const char *inode, const char *name) {
	char id[24];
	put_text(put_number(id, setup.segments[0]), " ");
	return starts_with(name, "/SYSV") && starts_with(inode, id);
}

// A mapping's line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME".
static struct range parse_mapping(const char *line, bool in_detail) {
	struct range r;
	r.start = hex(&line);
	r.end = hex(&line);
	r.prot = (line[0] == 'r') * PROT_READ | (line[1] == 'w') * PROT_WRITE | (line[2] == 'x') * PROT_EXEC;
	const char *offset = next_field(line), *inode = next_field(next_field(offset)), *name = next_field(inode);
	r.kind = kind_of(name, line[3] == 's', r.prot);
	if (in_detail && is_map(inode, name) && r.start != COUNTERS_BASE && !is_emulator) note_counters(r.start, r.end, hex(&offset));
	return r;
}

struct reader {
	void (*visit)(const struct range *);
	struct range mapping; // the one whose lines are being read
	bool has_pages;
};

static void finish_mapping(struct reader *r) {
	if (r->mapping.kind == SAVED_PLAIN && !r->mapping.prot && !r->has_pages) r->mapping.kind = SAVED_EMPTY;
	if (r->mapping.kind != UNMAPPED && (r->mapping.start < ABI_AGENT_BASE || r->mapping.start >= AGENT_END)) r->visit(&r->mapping);
}

// In smaps, lines such as "Rss: 8 kB" follow each mapping's.
static void read_line(struct reader *r, const char *line, bool in_detail) {
	if (*line >= 'A' && *line <= 'Z') {
		if (starts_with(line, "Rss:") || starts_with(line, "Swap:")) r->has_pages |= *next_field(line) != '0';
		return;
	}
	finish_mapping(r);
	r->mapping = parse_mapping(line, in_detail);
	r->has_pages = !in_detail;
}

bool each_mapping(void (*visit)(const struct range *), bool in_detail) {
	static char block[16 * PAGE];
	char line[128] = {0}; // enough for the start of the name
	u64 length = 0;
	struct reader r = {.visit = visit};
	long fd = sys(open, in_detail ? "/proc/self/smaps" : "/proc/self/maps", O_RDONLY);
	if (failed(fd)) return false;
	for (long got; (got = sys(read, fd, block, sizeof block)) > 0;) {
		for (long i = 0; i < got; i++) {
			if (length < sizeof line) line[length++] = block[i];
			if (block[i] != '\n') continue;
			line[length - 1] = '\0';
			read_line(&r, line, in_detail);
			length = 0;
		}
	}
	finish_mapping(&r);
	sys(close, fd);
	return true;
}
