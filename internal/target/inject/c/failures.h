// What the simulated kernel and an export's program share of failing calls: the names of faults, and
// the sites of calls. Package failure defines both.
#pragma once
#include "loaded.h"

// A site's file is NULL if it is anywhere.
struct site {
	const char *file;
	u64 addr;
	enum role role; // LOADER if the call is the loader's, and OURS if it is ours
	bool is_direct; // as ABI_DIRECT
};

struct fault {
	u64 key; // of its call and site
	u32 occurrence, seen, call;
	char result[16];
};

static inline u64 mix(u64 hash, u64 value) { return (hash ^ hash >> 29 ^ value) * ABI_PATH_KEY + 1; }

static inline u64 key_of(u32 call, const char *file, const char *end, u64 addr) {
	u64 key = mix(call, addr);
	while (file && file != end && *file) key = mix(key, (u8)*file++);
	return key;
}

static inline bool is_word(const char *text, const void *word) {
	const char *rest = past(text, word);
	return rest && (!*rest || *rest == ' ');
}

static inline const char *word_end(const char *text) {
	while (*text && *text != ' ') text++;
	return text;
}

static inline const char *next_word(const char *text) { return *(text = word_end(text)) ? text + 1 : text; }

static inline u64 word_number(const char *text, u32 base) {
	u64 number = 0;
	for (const char *end = word_end(text); text < end; text++) number = number * base + (*text <= '9' ? *text - '0' : *text - 'a' + 10);
	return number;
}

// rule_for returns the one by which a fault's call fails so in a situation, or NULL.
static inline const struct abi_failure_rule *rule_for(const struct abi_failures *table, const struct fault *f, u32 situation) {
	for (const struct abi_failure_rule *r = table->rules; r->call; r++)
		if (r->call == f->call && (situation & r->when) == r->when && is_word(f->result, r->result)) return r;
	return NULL;
}

static inline bool parse_fault(const struct abi_failures *table, const char *name, struct fault *f) {
	const char *site = next_word(name), *occurrence = next_word(site), *result = next_word(occurrence), *plus = NULL;
	*f = (struct fault){.occurrence = word_number(occurrence, 10), .call = 1};
	while (f->call < COUNT(table->calls) && !is_word(name, table->calls[f->call].name)) f->call++;
	for (u32 i = 0; result[i] && i < sizeof f->result - 1; i++) f->result[i] = result[i];
	for (const char *c = site; c < occurrence; c++)
		if (*c == '+') plus = c;
	const char *digits = past(plus ? plus + 1 : site, "0x");
	f->key = key_of(f->call, plus ? site : NULL, plus, digits ? word_number(digits, 16) : 0);
	return f->occurrence && (digits || is_word(site, ABI_ANYWHERE)) && rule_for(table, f, UINT32_MAX);
}

// count_call_for reports whether a call is the one that a fault names.
static inline bool count_call_for(struct fault *f, u32 call, const struct site *s) {
	if (f->call != call || s->role == OURS || (f->key != key_of(call, NULL, NULL, 0) && f->key != key_of(call, s->file, NULL, s->addr))) return false;
	return ++f->seen == f->occurrence && s->role != LOADER;
}

// original_return returns 0 for a call that the rewriter has added.
static inline u64 original_return(const struct loaded *file, u64 pc) {
	if (!file->descriptor || pc - file->bias < PEEK(struct abi_module, file->descriptor, added)) return pc - file->bias;
	u64 entry = file->bias + PEEK(struct abi_module, file->descriptor, returns), count = PEEK(struct abi_module, file->descriptor, return_count);
	for (u64 half; (half = count / 2); count -= half)
		if (peek(entry + 8 * half, 4) <= pc - file->start) entry += 8 * half;
	return count && peek(entry, 4) == pc - file->start ? file->start - file->bias + peek(entry + 4, 4) + 1 : 0;
}

// find_site starts from a system call, or from where a function is to return to. It leaves the frame at the site.
static inline struct site find_site(struct loads *l, struct frame *f, bool is_system_call) {
	enum { DEEPEST = 64 };
	for (u32 depth = 0; depth < DEEPEST; depth++) {
		const struct loaded *file = loaded_at(l, f->pc - 1);
		if (!file) break;
		bool is_maker = is_system_call && !depth;
		if (file->role == LOADER || (is_maker && file->role != RUNTIME)) return (struct site){.role = file->role};
		u64 addr = file->role == APPLICATION ? original_return(file, f->pc) : 0;
		if (addr) return (struct site){file->name, addr, APPLICATION, depth == 1};
		if (!step_out(f, file->frames)) break;
	}
	return (struct site){0};
}

// find_allocator returns 0 if the program has no such function.
static inline u64 find_allocator(struct loads *l, const struct abi_allocator *a, bool *is_glibcs) {
	*is_glibcs = a->is_glibcs;
	if (a->addr) return l->files->bias + a->addr;
	for (const struct loaded *file = l->files; file < l->files + l->count; file++) {
		u64 addr = exported(file, (const char *)a->symbol);
		*is_glibcs = past(file->name, "libc.so.6");
		if (addr) return addr;
	}
	return 0;
}

// shortened is the third argument of a transfer that is cut short.
static inline u64 shortened(const struct abi_failing_call *c, u64 whole) { return c->shape == ABI_WRITES ? whole / 2 : 1; }
