// A library with each kind of parameter. Its functions are named so as to give nothing away. It needs no system header.
typedef __SIZE_TYPE__ size_t;
typedef struct _IO_FILE FILE;
void *malloc(size_t), *memcpy(void *, const void *, size_t), free(void *);
size_t strlen(const char *), fread(void *, size_t, size_t, FILE *);
FILE *fopen(const char *, const char *);
int fputs(const char *, FILE *), strcmp(const char *, const char *);
long read(int, void *, size_t);

struct doc { char *text; size_t size; int sum; };
enum mode { LOOSE = 3, STRICT = 9 };
struct counts { int lines, words, letters; };

static __attribute__((noinline)) int sum(const unsigned char *at, size_t size) {
	int total = 0;
	for (const unsigned char *end = at + size; at < end; at++) total = total * 31 + *at;
	return total;
}

struct doc *a_bytes(const unsigned char *input, size_t length) {
	struct doc *d = malloc(sizeof *d);
	if (d) d->sum = sum(input, length);
	return d;
}

int b_out(struct doc **out, const unsigned char *input, size_t length) {
	*out = a_bytes(input, length);
	return *out ? 0 : -1;
}

int c_text(const char *s) { return strcmp(s, "yes") ? strlen(s) / 3 : 7; }
int d_opens(const char *s) { return fopen(s, "rb") ? 3 : 5; }
int e_reads(FILE *f) { char c; return fread(&c, 1, 1, f) ? c & 7 : 9; }
int f_prints(struct doc *d, FILE *f) { return fputs(d->text, f) & 7; }
int g_number(int n) { char c; return read(n, &c, 1) ? c & 7 : 9; }
int h_each(struct doc *d, int (*visit)(int)) { return visit(*d->text) * 3; }
int i_copies(struct doc *d, void *to, size_t length) { memcpy(to, d->text, length); return 5; }
int j_ends(struct doc *d) { free(d->text); free(d); return 5; }
int k_counts(struct doc *d, struct counts *c) { c->lines = *d->text; c->words = d->sum; c->letters = 1; return 5; }
int l_choice(enum mode m) { return m == STRICT ? c_text("a") + 1 : 2; }
int m_many(int a, int b, int c, int d, int e, int f, int g, int h, const char *s) { return (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h) * strlen(s); }

// The arguments reach their use through a structure.
struct cursor { const unsigned char *at; size_t left; };
__attribute__((noinline)) void start(struct cursor *c, const unsigned char *at, size_t left) { c->at = at, c->left = left; }
__attribute__((noinline)) int rest(struct cursor *c) { return sum(c->at, c->left) ^ 1; }
int n_in_steps(const unsigned char *input, size_t length) { struct cursor c; start(&c, input, length); return rest(&c); }

// These only meet in an object.
struct job { long flags; const unsigned char *at; size_t left; };
void p_gives(struct job *j, const unsigned char *at, size_t left) { j->at = at, j->left = left; }
int q_runs(struct job *j) { return sum(j->at, j->left) ^ j->flags; }

// Only a case of a switch shows what it takes.
int o_cases(int n, const char *s) {
	switch (n) {
	case 0: return l_choice(1) + 1;
	case 1: return g_number(2) * 3;
	case 2: return c_text("b") * 5;
	case 3: return fopen(s, "r") ? 7 : 8;
	case 4: return c_text("c") * 9;
	case 5: return g_number(3) * 11;
	}
	return 0;
}

// Two kinds of object have their methods at the same offset, and only one's table is seen to be stored.
struct filter { long state[9]; const struct filter_methods { int (*run)(struct filter *, int, int, int); } *methods; };
struct port { long state[9]; const struct port_methods { int (*close)(struct port *, int); } *methods; };
static int blend(struct filter *f, int a, int b, int c) { return f->state[0] * a * b * c; }
static const struct filter_methods blending = {blend};
void r_blends(struct filter *f) { f->methods = &blending; }
int s_closes(struct port *p) { return p->methods->close(p, 7) * 3; }
