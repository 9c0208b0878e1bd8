// Reads a format into steps. Those of a constant format are remembered.
#include "shortcut.h"

enum { MEMO_BITS = 11, LONGEST = UINT8_MAX };

static struct plan plans[1 << MEMO_BITS] __attribute__((aligned(64)));

static void plan_conversion(const char *percent, struct step *s) {
	const char *at = percent + 1;
	struct conversion c = read_conversion(&at);
	s->to_left = c.to_left, s->zero_pads = c.zero_pads, s->alternate = c.alternate;
	s->sign = c.sign == '+' ? 2 : c.sign == ' ';
	s->width = (short)c.width, s->precision = (short)c.precision;
	s->has_star = c.width == STAR || c.precision == STAR;
	s->log_bytes = __builtin_ctzl(min(c.length, OF_LONG));
	bool fits = c.width <= MAX_WIDTH && c.precision <= MAX_WIDTH && at - percent < LONGEST;
	s->kind = (char)(fits && !c.is_localised && *at > ' ' ? *at : REFUSED);
	s->spelled = at + 1 - percent;
}

static void read_step(const char *at, struct step *s) {
	*s = (struct step){.kind = GO_ON};
	while (*at && *at != '%' && s->plain < LONGEST - 1) at++, s->plain++;
	if (!*at) s->kind = END;
	else if (*at == '%' && at[1] == '%') s->plain++, s->spelled = 1;
	else if (*at == '%') plan_conversion(at, s);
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
