// Restores a router's settings from a backup, which must be of the model that /etc/model names.
#include <stdio.h>
#include <string.h>

void apply_setting(const char *line);

int main(int argc, char **argv) {
	char model[32], line[256];
	FILE *own = fopen("/etc/model", "r"), *backup = argc > 1 ? fopen(argv[1], "r") : NULL;
	if (!own || !fgets(model, sizeof model, own)) return perror("/etc/model"), 2;
	if (!backup) return fputs("usage: restore FILE\n", stderr), 2;
	if (!fgets(line, sizeof line, backup) || strncmp(line, model, strlen(model))) return fputs("that is for another model\n", stderr), 1;
	while (fgets(line, sizeof line, backup)) apply_setting(line);
	return 0;
}
