// It starts in the root that LinkedRoot makes. Its argument, if "exec", has it start other programs too.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(holds) do if (!(holds)) return printf("not so: %s\n", #holds), __LINE__; while (0)

static int is_inside(int folder, const char *path) {
	char text[16] = "";
	int fd = openat(folder, path, O_RDONLY);
	return read(fd, text, sizeof text - 1) > 0 && !close(fd) && !strcmp(text, "inside\n");
}

static int runs(const char *path, const char *name, const char *argument) {
	int status;
	if (!fork()) _exit(execl(path, name, argument, NULL));
	return wait(&status) > 0 && !status;
}

int main(int argc, char **argv) {
	if (argc == 2 && !strcmp(argv[1], "-x")) return printf("%s %s\n", argv[0], argv[1]), !is_inside(AT_FDCWD, "/www/page");
	if (argc == 4) return printf("scripted %s %s %s\n", argv[1], argv[2], argv[3]), 0;
	struct stat st;
	// The simulated kernel hands a run with this call to the real one.
	if (getchar() == 'r') syscall(SYS_name_to_handle_at, AT_FDCWD, "/", (int[64]){0}, &st, 0);
	char text[4096] = "", *start = getcwd(NULL, 0);
	EXPECT(is_inside(AT_FDCWD, "/etc/passwd"));
	EXPECT(is_inside(AT_FDCWD, "/../etc/./passwd"));
	EXPECT(is_inside(AT_FDCWD, "/www/page"));
	EXPECT(is_inside(AT_FDCWD, "/www/climb"));
	EXPECT(is_inside(AT_FDCWD, "www/page"));
	EXPECT(is_inside(AT_FDCWD, strcat(strcpy(text, start), "/www/page")));
	EXPECT(is_inside(open("/www", O_RDONLY), "page"));
	EXPECT(!stat("/www/page", &st) && st.st_size == 7);
	EXPECT(!lstat("/www/page", &st) && S_ISLNK(st.st_mode));
	EXPECT(readlink("/www/page", text, sizeof text) == 11 && !memcmp(text, "/etc/passwd", 11));
	EXPECT(!stat("/www/null", &st) && S_ISCHR(st.st_mode));
	EXPECT(stat("/www/loop", &st));
	EXPECT(stat("/etc/passwd/", &st) && errno == ENOTDIR);
	EXPECT(!access("/proc/self/fd/1", F_OK));
	EXPECT(!access("/etc/group", F_OK)); // only this machine has it
	EXPECT(access("/etc/ld.so.cache", F_OK));
	EXPECT(!mkdir("/var/made", 0755) && !rename("/var/made", "/var/new") && !access("state/new", F_OK));
	EXPECT(!chdir("/www") && is_inside(AT_FDCWD, "page"));
	if (argc == 2 && !strcmp(argv[1], "exec")) {
		EXPECT(runs("/bin/named", "named", "-x"));
		EXPECT(runs("/www/script", "script", "z"));
	}
	puts("all is well");
	return 0;
}
