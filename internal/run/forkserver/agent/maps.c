// Reads /proc/self/maps.
#include "agent.h"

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

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME".
static void visit_line(const char *line, void (*visit)(const struct mapping *)) {
	struct mapping m;
	m.start = hex(&line);
	m.end = hex(&line);
	m.prot = (line[0] == 'r') * PROT_READ | (line[1] == 'w') * PROT_WRITE | (line[2] == 'x') * PROT_EXEC;
	m.is_shared = line[3] == 's';
	const char *name = next_field(next_field(next_field(next_field(line))));
	m.is_file = *name == '/';
	m.is_stack = same_text(name, "[stack]");
	m.is_kernels = starts_with(name, "[v");
	if (m.start >> 40 != ABI_AGENT_BASE >> 40) visit(&m);
}

bool each_mapping(void (*visit)(const struct mapping *)) {
	static char block[PAGE];
	char line[128]; // enough for the start of the name
	u64 length = 0;
	long fd = sys(open, "/proc/self/maps", O_RDONLY);
	if (failed(fd)) return false;
	for (long got; (got = sys(read, fd, block, sizeof block)) > 0;) {
		for (long i = 0; i < got; i++) {
			if (length < sizeof line) line[length++] = block[i];
			if (block[i] != '\n') continue;
			line[length - 1] = '\0';
			visit_line(line, visit);
			length = 0;
		}
	}
	sys(close, fd);
	return true;
}
