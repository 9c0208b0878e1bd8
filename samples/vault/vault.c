// A server and a client that speak TLS, with a planted bug behind it. Link with -lssl -lcrypto.
//
//	vault keygen > vault.pem
//	vault SHAPE [VERSION [CIPHERS]]
//
// The shape says where TLS begins, and so where the bug is:
//
//	server    at once, on port 7443
//	checks    the same, for a client that has vault.pem
//	again     the same, but the bug needs a second connection
//	heap      the same, with an overflow that only --heap-check sees
//	echo      the same, with no bug; it sends back what it gets
//	starttls  after STARTTLS
//	custom    after SECURE, which no standard has
//	ports     on port 7444, while 7443 is plain
//	backend   toward port 7445, which FETCH asks
//	client    toward port 7443; `careful` wants vault.pem there, and `upgrading` says STARTTLS first
#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { PORT = 7443, LISTENERS = 2, MOST = 8, LONGEST = 1 << 14 };

struct peer {
	int fd;
	SSL *tls;
	char id[17];
};

static const char *shape;
static SSL_CTX *context;
static int logins;

static bool is(const char *name) { return !strcmp(shape, name); }
static bool starts(const char *text, const char *word) { return !strncmp(text, word, strlen(word)); }
static int *volatile nowhere;
static void crash(void) { *nowhere = 0; }

static void say(struct peer *p, const char *text, int size) {
	if (p->tls) SSL_write(p->tls, text, size);
	else if (write(p->fd, text, size) < 0) perror("write");
}

static void reply(struct peer *p, const char *text) { say(p, text, strlen(text)); }

static int hear(struct peer *p, char *line) {
	int size = p->tls ? SSL_read(p->tls, line, LONGEST) : read(p->fd, line, LONGEST);
	line[size > 0 ? size : 0] = 0;
	return size;
}

static bool secure(struct peer *p, int (*shake)(SSL *)) {
	SSL_set_fd(p->tls = SSL_new(context), p->fd);
	return shake(p->tls) == 1;
}

static void hang_up(struct peer *p) {
	if (p->tls && SSL_is_init_finished(p->tls)) SSL_shutdown(p->tls);
	SSL_free(p->tls);
	close(p->fd);
	*p = (struct peer){-1};
}

static int open_port(int port, bool listens) {
	struct sockaddr_in at = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (listens ? !bind(fd, (void *)&at, sizeof at) && !listen(fd, MOST) : !connect(fd, (void *)&at, sizeof at)) return fd;
	close(fd);
	return -1;
}

static bool fetch(int port) {
	static char line[LONGEST + 1];
	struct peer p = {open_port(port, false)};
	bool goes_on = p.fd >= 0;
	if (goes_on && is("upgrading")) reply(&p, "STARTTLS\r\n"), goes_on = hear(&p, line) > 0 && starts(line, "220");
	if ((goes_on = goes_on && secure(&p, SSL_connect))) reply(&p, "GET / HTTP/1.0\r\n\r\n");
	while (goes_on && hear(&p, line) > 0)
		if (starts(line, "HTTP/1.1 418 Teapot")) crash();
	hang_up(&p);
	return goes_on;
}

static void log_in(struct peer *p) {
	unsigned long drawn;
	char text[64];
	RAND_bytes((void *)&drawn, sizeof drawn);
	sprintf(p->id, "%016lx", drawn);
	say(p, text, sprintf(text, "230 id=%s \r\n", p->id));
	logins++;
}

// A note of 24 bytes leaves no room for its NUL.
static void note(struct peer *p, const char *text) {
	char *kept = malloc(24);
	size_t size = strcspn(text, "\r\n");
	if (size < 24 + is("heap")) memcpy(kept, text, size), ((volatile char *)kept)[size] = 0;
	free(kept);
	reply(p, "250 noted\r\n");
}

static bool serve(struct peer *p) {
	static char line[LONGEST + 1];
	int size = hear(p, line);
	if (size <= 0 || starts(line, "QUIT")) return false;
	if (!p->tls && (is("starttls") ? starts(line, "STARTTLS") : is("custom") && starts(line, "SECURE")))
		return reply(p, is("custom") ? "go on\r\n" : "220 go on\r\n"), secure(p, SSL_accept);
	if (is("echo")) say(p, line, size);
	else if (starts(line, "FETCH") && is("backend")) reply(p, fetch(PORT + 2) ? "250 fetched\r\n" : "502 no back end\r\n");
	else if (!p->tls) reply(p, "530 not without TLS\r\n");
	else if (starts(line, "LOGIN")) log_in(p);
	else if (starts(line, "NOTE ")) note(p, line + 5);
	else if (!starts(line, "OPEN ") || !*p->id || !starts(line + 5, p->id)) reply(p, "500 no\r\n");
	else if (starts(line + 5 + strlen(p->id), " master") && (!is("again") || logins > 1)) crash();
	else reply(p, "250 open\r\n");
	return true;
}

static int run_server(void) {
	struct peer peers[MOST] = {{open_port(PORT, true)}, {is("ports") ? open_port(PORT + 1, true) : -1}};
	for (int i = LISTENERS; i < MOST; i++) peers[i].fd = -1;
	for (;;) {
		struct pollfd ready[MOST];
		for (int i = 0; i < MOST; i++) ready[i] = (struct pollfd){peers[i].fd, POLLIN};
		poll(ready, MOST, -1);
		for (int i = 0; i < MOST; i++) {
			if (!ready[i].revents) continue;
			struct peer *p = &peers[i < LISTENERS ? LISTENERS : i];
			if (i >= LISTENERS) {
				if (!serve(p)) hang_up(p);
				continue;
			}
			while (p->fd >= 0 && p < &peers[MOST - 1]) p++;
			hang_up(p);
			p->fd = accept(peers[i].fd, NULL, NULL);
			if ((i || is("server") || is("checks") || is("again") || is("heap") || is("echo")) && !secure(p, SSL_accept)) hang_up(p);
			else reply(p, "220 vault\r\n");
		}
	}
}

static int make_key(void) {
	EVP_PKEY *key = EVP_RSA_gen(1024);
	X509 *c = X509_new();
	X509_NAME_add_entry_by_txt(X509_get_subject_name(c), "CN", MBSTRING_ASC, (void *)"vault", -1, -1, 0);
	X509_set_issuer_name(c, X509_get_subject_name(c));
	X509_gmtime_adj(X509_getm_notBefore(c), -86400), X509_gmtime_adj(X509_getm_notAfter(c), 365 * 86400);
	X509_set_pubkey(c, key), X509_sign(c, key, EVP_sha256());
	return !PEM_write_X509(stdout, c) || !PEM_write_PrivateKey(stdout, key, NULL, NULL, 0, NULL, NULL);
}

int main(int argc, char **argv) {
	shape = argc > 1 ? argv[1] : "server";
	if (is("keygen")) return make_key();
	signal(SIGPIPE, SIG_IGN);
	context = SSL_CTX_new(TLS_method());
	SSL_CTX_set_security_level(context, 0);
	if (argc > 2) {
		int version = TLS1_VERSION + argv[2][2] - '0';
		SSL_CTX_set_min_proto_version(context, version), SSL_CTX_set_max_proto_version(context, version);
		if (argc > 3) (version == TLS1_3_VERSION ? SSL_CTX_set_ciphersuites : SSL_CTX_set_cipher_list)(context, argv[3]);
	}
	if (!SSL_CTX_use_certificate_file(context, "vault.pem", SSL_FILETYPE_PEM) || !SSL_CTX_use_PrivateKey_file(context, "vault.pem", SSL_FILETYPE_PEM))
		return fprintf(stderr, "make vault.pem first\n"), 1;
	if (is("checks") || is("careful")) {
		SSL_CTX_load_verify_file(context, "vault.pem");
		SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	}
	return is("client") || is("careful") || is("upgrading") ? !fetch(PORT) : run_server();
}
