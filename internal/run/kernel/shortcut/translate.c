// gettext and its kin. A message that had no translation once is not looked up again.
#include "../mem/mem.h"
#include "shortcut.h"

enum { GETTEXT, DGETTEXT, DCGETTEXT, DCNGETTEXT, FUNCTIONS };
enum { MESSAGES = 5, MEMO_BITS = 12 }; // the first is LC_MESSAGES

static void *real[FUNCTIONS];
static struct untranslated { const char *domain, *message; } memo[1 << MEMO_BITS];

// A run's first look into a domain allocates, and the heap must be as it would be, so that is left to glibc.
static STATE u64 opened_domains;

static u64 hash(const char *text, u32 bits) { return (u64)text * ABI_PATH_KEY >> (64 - bits); }

bool is_constant(const char *text) {
	struct range r = piece_at((u64)text, (u64)text + 1);
	return r.kind == SAVED_FILE && !(r.prot & PROT_WRITE);
}

static bool is_untranslated(const char *domain, const char *message) {
	const struct untranslated *known = &memo[hash(message, MEMO_BITS)];
	return opened_domains >> hash(domain, 6) & 1 && known->message == message && known->domain == domain;
}

static const char *learn(const char *domain, const char *message, const char *untranslated, const char *result) {
	is_state_untouched = false;
	opened_domains |= 1ul << hash(domain, 6);
	if (result == untranslated && is_constant(message) && (!domain || is_constant(domain))) memo[hash(message, MEMO_BITS)] = (struct untranslated){domain, message};
	return result;
}

static const char *short_gettext(const char *message) {
	typeof(short_gettext) *full = real[GETTEXT];
	if (!may_take_shortcut()) return full(message);
	return is_untranslated(NULL, message) ? message : learn(NULL, message, message, full(message));
}

static const char *short_dgettext(const char *domain, const char *message) {
	typeof(short_dgettext) *full = real[DGETTEXT];
	if (!may_take_shortcut()) return full(domain, message);
	return is_untranslated(domain, message) ? message : learn(domain, message, message, full(domain, message));
}

static const char *short_dcgettext(const char *domain, const char *message, int category) {
	typeof(short_dcgettext) *full = real[DCGETTEXT];
	if (!may_take_shortcut() || category != MESSAGES) return full(domain, message, category);
	return is_untranslated(domain, message) ? message : learn(domain, message, message, full(domain, message, category));
}

static const char *short_dcngettext(const char *domain, const char *one, const char *many, u64 count, int category) {
	typeof(short_dcngettext) *full = real[DCNGETTEXT];
	if (!may_take_shortcut() || category != MESSAGES) return full(domain, one, many, count, category);
	const char *form = count == 1 ? one : many;
	return is_untranslated(domain, one) ? form : learn(domain, one, form, full(domain, one, many, count, category));
}

bool translation_shortcut(u32 index, struct shortcut *s) {
	static const struct shortcut all[FUNCTIONS] = {
		{"gettext", (void (*)(void))short_gettext, &real[GETTEXT]},
		{"dgettext", (void (*)(void))short_dgettext, &real[DGETTEXT]},
		{"dcgettext", (void (*)(void))short_dcgettext, &real[DCGETTEXT]},
		{"dcngettext", (void (*)(void))short_dcngettext, &real[DCNGETTEXT]},
	};
	if (index < FUNCTIONS) *s = all[index];
	return index < FUNCTIONS;
}
