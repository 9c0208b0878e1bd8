// Which file each piece of the guest's code comes from.
#include <linux/auxvec.h>

#include "guest.h"

static u64 hex(const char **text) {
	u64 value = 0;
	for (char c; (c = *(*text)++) != '-' && c != ' ';) value = value * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
	return value;
}

static bool is_covered(const char *name) {
	for (const char *prefix = (const char *)guest->uncovered; *prefix; prefix += text_size(prefix) + 1)
		if (starts_with(name, prefix)) return false;
	return true;
}

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". Code that is in no file is known by its address.
static struct region parse_region(const char *line) {
	enum { PERMISSIONS = 5 };
	struct region r = {.is_covered = true};
	r.start = hex(&line);
	r.end = hex(&line);
	r.place = r.start - guest_base;
	line += PERMISSIONS;
	u64 offset = hex(&line), hash = 0xcbf29ce484222325;
	while (*line && *line != '/') line++;
	if (!*line || starts_with(line, "/memfd:")) return r;
	const char *name = line + text_size(line);
	while (name[-1] != '/') name--;
	for (const char *c = name; *c; c++) hash = (hash ^ (u8)*c) * 0x100000001b3;
	r.place = hash + offset;
	r.is_covered = is_covered(name);
	return r;
}

static bool holds(const struct region *r, u64 addr) { return addr - r->start < r->end - r->start; }

void each_map_line(bool (*accepts)(const char *line)) {
	static char text[PAGE], line[PATH_MAX + 128];
	bool is_done = false;
	u64 length = 0;
	long fd = sys(open, "/proc/self/maps", O_RDONLY);
	for (long got; !is_done && (got = sys(read, fd, text, sizeof text)) > 0;) {
		for (long i = 0; i < got && !is_done; i++) {
			if (length < sizeof line) line[length++] = text[i];
			if (text[i] != '\n') continue;
			line[length - 1] = '\0';
			length = 0;
			is_done = accepts(line);
		}
	}
	sys(close, fd);
}

static u64 sought;
static struct region found;

static bool has_address(const char *line) { return found = parse_region(line), holds(&found, sought); }
static bool has_place(const char *line) { return found = parse_region(line), sought - found.place < found.end - found.start; }

static struct region read_region(u64 addr) {
	sought = addr;
	each_map_line(has_address);
	return holds(&found, addr) ? found : (struct region){page_down(addr), page_down(addr) + PAGE, page_down(addr) - guest_base, true};
}

u64 address_of(u64 place) {
	sought = place;
	each_map_line(has_place);
	return place - found.place < found.end - found.start ? found.start + (place - found.place) - guest_base : 0;
}

// QEMU's vDSO is one page, which no file holds. It is as little the program's as the C library is.
static u64 vdso;

void find_vdso(const u8 *env) {
	u64 word = processor->word_size;
	const u8 *at = on_host(get_register(env, processor->stack));
	for (at += (word_at(at) + 2) * word; word_at(at);) at += word; // past the arguments and the environment
	for (at += word; word_at(at) != AT_NULL && word_at(at) != AT_SYSINFO_EHDR;) at += 2 * word;
	vdso = word_at(at) ? (u64)on_host(word_at(at + word)) : 0;
}

struct region region_of(const struct block *b) {
	u64 addr = (u64)on_host(b->pc);
	if (vdso && addr - vdso < PAGE) return (struct region){vdso, vdso + PAGE, 0, false};
	for (u32 i = 0; i < min(own->region_count, COUNT(own->regions)); i++)
		if (holds(&own->regions[i], addr)) return own->regions[i];
	return own->regions[own->region_count++ % COUNT(own->regions)] = read_region(addr);
}

void forget_regions(u64 start, u64 end) {
	for (u32 i = 0; i < min(own->region_count, COUNT(own->regions)); i++) {
		struct region *r = &own->regions[i];
		if (r->start < end && start < r->end) r->end = r->start;
	}
}

const struct abi_hook *hook_in(const struct block *b, const struct region *r, u32 first_kind, u32 last_kind) {
	u64 place = place_of(b, r);
	for (const struct abi_hook *h = guest->hooks; h < guest->hooks + guest->hook_count; h++)
		if (h->kind >= first_kind && h->kind <= last_kind && (h->place - place < b->size || place - h->place < h->size)) return h;
	return NULL;
}
