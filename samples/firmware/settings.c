// Two bugs that both end in the C library, so that only their stacks tell them apart.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char name[256];
static int channel;

__attribute__((noinline)) static void set_name(const char *value) { snprintf(name, sizeof name, "%.*s", (int)strcspn(value, "\n"), value); }
__attribute__((noinline)) static void set_channel(const char *value) { channel = (int)strtol(value, NULL, 10); }

void apply_setting(const char *line) {
	const char *value = strchr(line, '='); // a line may have none
	if (!strncmp(line, "name", 4)) set_name(value + 1);
	if (!strncmp(line, "channel", 7)) set_channel(value + 1);
	printf("%s on channel %d\n", name, channel);
}
