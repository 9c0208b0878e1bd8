// A mail store on 127.0.0.1:7071, whose login takes ten lines. It looks the user up, stretches
// the password with SHA-256, checks a one-time code and reads the mailbox's index.
//
// Its bug lies behind all that. MARK remembers a letter, EXPUNGE frees the deleted ones, and
// AGAIN then flags the remembered one, which may be gone.
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 100 // real servers take thousands
#endif
enum { USERS = 200, LETTERS = 12 };

typedef struct {
	uint32_t word[8];
} Hash;

static uint32_t constants[64];
static Hash initial;

// SHA-256's constants are the fractions of the roots of the first primes.
static uint32_t fraction_of_root(int number, int degree) {
	double x = number;
	for (int i = 0; i < 64; i++) x = ((degree - 1) * x + number / (degree == 2 ? x : x * x)) / degree;
	return (uint32_t)((x - (int)x) * 4294967296.0);
}

static void make_constants(void) {
	for (int number = 2, count = 0; count < 64; number++) {
		int divisor = 2;
		while (number % divisor) divisor++;
		if (divisor < number) continue;
		if (count < 8) initial.word[count] = fraction_of_root(number, 2);
		constants[count++] = fraction_of_root(number, 3);
	}
}

static uint32_t turn(uint32_t x, int bits) { return x >> bits | x << (32 - bits); }

// mix takes one block, which is the start of a text.
static Hash mix(Hash hash, const char *text) {
	uint32_t w[64] = {0}, v[8];
	memcpy(w, text, strnlen(text, 64));
	for (int i = 16; i < 64; i++)
		w[i] = w[i - 16] + (turn(w[i - 15], 7) ^ turn(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] + (turn(w[i - 2], 17) ^ turn(w[i - 2], 19) ^ w[i - 2] >> 10);
	memcpy(v, &hash, sizeof v);
	for (int i = 0; i < 64; i++) {
		uint32_t first = v[7] + (turn(v[4], 6) ^ turn(v[4], 11) ^ turn(v[4], 25)) + ((v[4] & v[5]) ^ (~v[4] & v[6])) + constants[i] + w[i];
		uint32_t second = (turn(v[0], 2) ^ turn(v[0], 13) ^ turn(v[0], 22)) + ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
		v[7] = v[6], v[6] = v[5], v[5] = v[4], v[4] = v[3] + first, v[3] = v[2], v[2] = v[1], v[1] = v[0], v[0] = first + second;
	}
	for (int i = 0; i < 8; i++) hash.word[i] += v[i];
	return hash;
}

static Hash stretch(const char *salt, const char *password) {
	Hash hash = mix(initial, salt);
	for (int i = 0; i < ROUNDS; i++) hash = mix(hash, password);
	return hash;
}

typedef struct {
	char name[16], code[8];
	Hash password;
} User;

static User users[USERS];

static void make_users(void) {
	for (int i = 0; i < USERS; i++) snprintf(users[i].name, sizeof users[i].name, "user%d", i);
	users[USERS - 1] = (User){"alice", "492817", stretch("alice", "correct horse")};
}

typedef struct {
	char subject[48];
	bool is_deleted, is_flagged;
} Letter;

typedef struct {
	int steps; // of the login
	const User *user;
	Hash transcript;
	Letter *letters[LETTERS];
	int marked; // from 1
} Session;

static bool take_user(Session *s, const char *name) {
	for (const User *u = users; u < users + USERS && !s->user; u++)
		if (!strcasecmp(u->name, name)) s->user = u;
	return s->user;
}

static bool take_password(Session *s, const char *password) {
	Hash given = stretch(s->user->name, password);
	return !memcmp(&given, &s->user->password, sizeof given);
}

static bool take_code(Session *s, const char *code) { return !strcmp(code, s->user->code); }
static bool take_method(Session *s, const char *method) { return s && !strcasecmp(method, "PASSWORD+CODE"); }

static bool take_mailbox(Session *s, const char *name) {
	if (strcasecmp(name, "INBOX")) return false;
	for (int i = 0; i < LETTERS; i++) {
		s->letters[i] = calloc(1, sizeof(Letter));
		snprintf(s->letters[i]->subject, sizeof s->letters[i]->subject, "letter %d to %s", i + 1, s->user->name);
	}
	return true;
}

static const struct {
	const char *command;
	bool (*take)(Session *, const char *);
} login[] = {
	{"HELLO", NULL}, {"VERSION", NULL}, {"LANGUAGE", NULL}, {"AUTH", take_method}, {"USER", take_user},
	{"NONCE", NULL}, {"PASS", take_password}, {"CODE", take_code}, {"DEVICE", NULL}, {"SELECT", take_mailbox},
};
enum { STEPS = sizeof login / sizeof *login };

static const char *log_in(Session *s, const char *command, const char *argument) {
	if (strcmp(command, login[s->steps].command)) return "503 out of order";
	if (login[s->steps].take && !login[s->steps].take(s, argument)) return "535 refused";
	s->transcript = mix(s->transcript, argument);
	return ++s->steps == STEPS ? "230 welcome" : "334 go on";
}

static const char *expunge(Session *s) {
	for (int i = 0; i < LETTERS; i++) {
		if (!s->letters[i] || !s->letters[i]->is_deleted) continue;
		free(s->letters[i]);
		s->letters[i] = NULL; // but it stays marked
	}
	return "250 expunged";
}

static const char *search(const Session *s, const char *text) {
	for (int i = 0; i < LETTERS; i++)
		if (s->letters[i] && strstr(s->letters[i]->subject, text)) return s->letters[i]->subject;
	return "550 none";
}

static const char *obey(Session *s, const char *command, const char *argument) {
	if (s->steps < STEPS) return log_in(s, command, argument);
	if (!strcmp(command, "EXPUNGE")) return expunge(s);
	if (!strcmp(command, "SEARCH")) return search(s, argument);
	if (!strcmp(command, "AGAIN") && s->marked) {
		s->letters[s->marked - 1]->is_flagged = true;
		return "250 flagged";
	}
	int number = atoi(argument);
	Letter *letter = number >= 1 && number <= LETTERS ? s->letters[number - 1] : NULL;
	if (!letter) return "550 no such letter";
	if (!strcmp(command, "FETCH")) return letter->subject;
	if (!strcmp(command, "DELETE")) letter->is_deleted = true;
	else if (!strcmp(command, "KEEP")) letter->is_deleted = false;
	else if (!strcmp(command, "MARK")) s->marked = number;
	else return "500 what?";
	return "250 done";
}

static void serve(int client) {
	Session session = {.transcript = initial};
	FILE *in = fdopen(client, "r");
	dprintf(client, "220 mail\r\n");
	for (char line[256]; fgets(line, sizeof line, in);) {
		char *rest = line;
		line[strcspn(line, "\r\n")] = 0;
		const char *command = strsep(&rest, " ");
		if (!strcmp(command, "QUIT")) break;
		char reply[80];
		int size = snprintf(reply, sizeof reply, "%s\r\n", obey(&session, command, rest ? rest : ""));
		send(client, reply, size, MSG_NOSIGNAL);
	}
	for (int i = 0; i < LETTERS; i++) free(session.letters[i]);
	fclose(in);
}

int main(void) {
	make_constants();
	make_users();
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7071), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) {
		perror("127.0.0.1:7071");
		return 1;
	}
	for (int client; (client = accept(listener, NULL, NULL)) >= 0;) serve(client);
	return 1;
}
