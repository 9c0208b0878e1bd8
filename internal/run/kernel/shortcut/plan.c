// Reads a format into steps. Those of a constant format are remembered.
#include "shortcut.h"

enum { MEMO_BITS = 11, LONGEST = UINT8_MAX };

static struct plan plans[1 << MEMO_BITS] __attribute__((aligned(64)));

static int read_number(const char **at) {
	if (**at == '*') return ++*at, STAR;
	int n = 0;
	for (; **at >= '0' && **at <= '9' && n <= MAX_WIDTH; ++*at) n = 10 * n + **at - '0';
	return (int)min(n, MAX_WIDTH + 1);
}

static void read_conversion(const char *percent, struct step *s) {
	const char *at = percent + 1;
	for (; *at <= '0'; at++) {
		if (*at == '-') s->to_left = true;
		else if (*at == '0') s->zero_pads = true;
		else if (*at == '#') s->alternate = true;
		else if (*at == '+') s->sign = 2;
		else if (*at == ' ') s->sign = s->sign ?: 1;
		else break;
	}
	s->width = (short)read_number(&at);
	s->precision = (short)(*at == '.' ? (at++, read_number(&at)) : NO_PRECISION);
	s->has_star = s->width == STAR || s->precision == STAR;
	s->log_bytes = 2;
	if (*at == 'l') s->log_bytes = 3, at += at[1] == 'l' ? 2 : 1;
	else if (*at == 'h') s->log_bytes = at[1] != 'h', at += at[1] == 'h' ? 2 : 1;
	else if (*at == 'z' || *at == 'j' || *at == 't') s->log_bytes = 3, at++;
	bool fits = s->width <= MAX_WIDTH && s->precision <= MAX_WIDTH && at - percent < LONGEST;
	s->kind = (char)(fits && *at > ' ' ? *at : REFUSED);
	s->spelled = at + 1 - percent;
}

static void read_step(const char *at, struct step *s) {
	*s = (struct step){.kind = GO_ON};
	while (*at && *at != '%' && s->plain < LONGEST - 1) at++, s->plain++;
	if (!*at) s->kind = END;
	else if (*at == '%' && at[1] == '%') s->plain++, s->spelled = 1;
	else if (*at == '%') read_conversion(at, s);
}

const struct plan *plan_of(const char *format) {
	static struct plan passing;
	struct plan *known = &plans[(u64)format * ABI_PATH_KEY >> (64 - MEMO_BITS)];
	if (known->format == format) return known;
	const char *at = format;
	for (struct step *s = passing.steps; s < passing.steps + STEPS; at += s->plain + s->spelled, s++) {
		read_step(at, s);
		if (s->kind == END || s->kind == REFUSED) break;
	}
	passing.format = format;
	if (is_constant(format)) *known = passing;
	return &passing;
}
