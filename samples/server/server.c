// A server of notes, with a line for each command, on 127.0.0.1:7070.
//
// Its bug takes five messages in order: log in, open a notebook, begin an edit,
// close the notebook, and commit. The commit then writes to no notebook.
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
	char text[64];
} Notebook;

typedef struct {
	bool logged_in, editing;
	Notebook *open;
	char draft[64];
} Session;

static const char *edit(Session *s, const char *command, const char *argument) {
	if (!strcmp(command, "WRITE")) {
		snprintf(s->draft, sizeof s->draft, "%s", argument);
		return "250 written";
	}
	if (!strcmp(command, "COMMIT")) {
		memcpy(s->open->text, s->draft, sizeof s->draft);
		s->editing = false;
		return "250 saved";
	}
	return "500 what?";
}

static const char *obey(Session *s, const char *command, const char *argument) {
	if (!strcmp(command, "LOGIN")) {
		s->logged_in = !strcmp(argument, "guest");
		return s->logged_in ? "230 welcome" : "530 who?";
	}
	if (!s->logged_in) return "530 log in first";
	if (!strcmp(command, "OPEN") && !s->open) {
		s->open = calloc(1, sizeof *s->open);
		return "250 opened";
	}
	if (!strcmp(command, "CLOSE") && s->open) {
		free(s->open);
		s->open = NULL; // but an edit goes on
		return "250 closed";
	}
	if (!strcmp(command, "BEGIN") && s->open) {
		s->editing = true;
		return "354 go ahead";
	}
	if (!strcmp(command, "READ") && s->open) return s->open->text;
	return s->editing ? edit(s, command, argument) : "500 what?";
}

static void serve(int client) {
	Session session = {0};
	FILE *in = fdopen(client, "r");
	dprintf(client, "220 notes\r\n");
	for (char line[256]; fgets(line, sizeof line, in);) {
		char *rest = line;
		line[strcspn(line, "\r\n")] = 0;
		const char *command = strsep(&rest, " ");
		if (!strcmp(command, "QUIT")) break;
		char reply[80];
		int size = snprintf(reply, sizeof reply, "%s\r\n", obey(&session, command, rest ? rest : ""));
		send(client, reply, size, MSG_NOSIGNAL);
	}
	free(session.open);
	fclose(in);
}

int main(void) {
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7070), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) {
		perror("127.0.0.1:7070");
		return 1;
	}
	for (int client; (client = accept(listener, NULL, NULL)) >= 0;) serve(client);
	return 1;
}
