// Chooses the programs that get a resident, and renews their workers.
#include "resident.h"

enum {
	// A shell script's usual commands fit. Each resident under QEMU takes some 20 MB.
	MAX_RESIDENTS = 12,
	// A program takes the place of a resident that has not been used while it was loaded so often.
	LOADS_TO_REPLACE = 8,
	// One whose recording has failed is loaded so often before the next try, and twice as often each time.
	LOADS_AFTER_FAILURE = 16,
	// About what a new worker costs, with the pages that it must learn again.
	RENEWAL_NANOS = 4000000,
};

// Every host can change this.
static struct table {
	u64 uses; // a clock that counts execve calls
	struct resident *residents[MAX_RESIDENTS];
	struct candidate { u64 key, since, loads, wait; } candidates[256];
} *table;
#define EACH_RESIDENT(r) for (struct resident **slot = table->residents, *r; slot < table->residents + MAX_RESIDENTS && (r = *slot); slot++)

// The one whose server or worker this real process is.
static struct resident *own_resident;

void residents_start(void) {
	table = allocate_cached(sizeof *table);
	shared->notes.translations.resident_micros = 0;
}

static u64 mix_bytes(u64 key, const void *data, u64 size) {
	for (const u8 *byte = data; byte < (const u8 *)data + size; byte++) key = (key ^ key >> 32 ^ *byte) * ABI_PATH_KEY;
	return key;
}

static u64 mix_words(u64 key, const u64 *words, u64 count) {
	for (u64 i = 0; i < count; i++) key = (key ^ key >> 32 ^ words[i]) * ABI_PATH_KEY;
	return key;
}

// The key is all that loading can learn of the process without naming a file.
static u64 key_of(const struct command *c) {
	const struct credentials *who = &self->credentials;
	const struct settings *s = &self->settings;
	u64 ignored = 0;
	for (int sig = 1; sig < SIGNALS; sig++) ignored |= self->actions[sig].handler ? signal_bit(sig) : 0;
	const u64 facts[] = {
		(u64)c->program.file, (u64)c->loader.file, (u64)c->guest, (u64)self->root, (u64)self->cwd, c->arguments.size, ignored, current->blocked,
		who->user[REAL_ID], who->group[REAL_ID], who->effective, who->bounding, s->personality, s->huge_pages_off, s->error_policy, s->has_no_new_privileges,
	};
	u64 key = mix_words(mix_words(1, facts, COUNT(facts)), (const u64 *)self->limits, 2ul * RLIM_NLIMITS);
	key = mix_bytes(mix_bytes(key, who->groups, who->group_count * sizeof *who->groups), c->path, text_size(c->path) + 1);
	return mix_bytes(mix_bytes(key, c->arguments.data, c->arguments.size), c->environment.data, c->environment.size);
}

static bool is_in_use(const struct resident *r) {
	EACH_PROCESS(p)
		if (p != self && !p->is_zombie && p->space->host == r->worker) return true;
	return r->worker->is_held;
}

// next_slot returns a free one, or else that of the resident which has been idle the longest.
static struct resident **next_slot(void) {
	struct resident **idlest = NULL;
	for (struct resident **slot = table->residents; slot < table->residents + MAX_RESIDENTS; slot++) {
		if (!*slot) return slot;
		if (!is_in_use(*slot) && (!idlest || (*slot)->last_use < (*idlest)->last_use)) idlest = slot;
	}
	return idlest;
}

static struct candidate *candidate_for(u64 key) { return &table->candidates[(key >> 32) % COUNT(table->candidates)]; }

static void consider(u64 key) {
	struct resident **slot = next_slot();
	struct candidate *c = candidate_for(key);
	if (c->key != key) *c = (struct candidate){key, table->uses, 0, 0};
	if (!slot || (*slot && (*slot)->last_use > c->since)) c->since = table->uses, c->loads = 0;
	if (!slot || ++c->loads < max(c->wait, *slot ? LOADS_TO_REPLACE : 1)) return;
	c->loads = 0, c->wait = max(2 * c->wait, LOADS_AFTER_FAILURE);
	begin_recording(key);
}

static struct host *new_resident_host(void) {
	struct host *h = allocate_cached(sizeof *h);
	h->is_resident = true;
	return h;
}

static NORETURN void begin_in_worker(void) {
	enter_space();
	give_id();
	begin_program();
}

static NORETURN void start_worker(void) {
	is_restored = true, keeps_blocks = false;
	if (!pages_watch()) stop_run(ABI_STOP_FAULT, 0);
	this_space = NULL;
	catch_up();
	begin_in_worker();
}

static NORETURN void fork_worker(void) {
	struct resident *r = own_resident;
	r->thread.regs = current->regs;
	r->account.avoidable = 0;
	if (r->worker) end_host(r->worker);
	r->worker = new_resident_host();
	r->worker->is_gone = !fork_host(r->worker, self->space);
	need_room(!r->worker->is_gone);
	send_errand(r->worker, start_worker);
}

static NORETURN void renew_worker(void) {
	this_space = self->space;
	if (own_resident->account.listed) translate_listed(fork_worker);
	fork_worker();
}

static bool is_due_for_renewal(const struct resident *r) { return r->worker->is_gone || r->account.avoidable > RENEWAL_NANOS; }

static NORETURN void begin_in(struct resident *r) {
	bool renews = is_due_for_renewal(r) && !is_in_use(r);
	r->last_use = table->uses;
	repeat_loading(r);
	self->space->host = renews ? r->server : r->worker;
	if (renews) hold_time_out();
	send_errand(self->space->host, renews ? renew_worker : begin_in_worker);
}

void resume_resident(const struct command *c) {
	bool can_repeat = is_as_on_host(c->program.file) && is_as_on_host(c->loader.file) && is_as_on_host(self->root) && is_as_on_host(self->cwd);
	if (phase != SNAPSHOT || !can_repeat || node_watches) return;
	u64 key = key_of(c);
	table->uses++;
	EACH_RESIDENT(r) {
		if (r->key != key || r->server->is_gone) continue;
		if (walks_hold(r)) begin_in(r);
		return;
	}
	consider(key);
}

void become_server(struct resident *r) {
	struct resident **slot = next_slot();
	if (!slot) return;
	if (*slot) end_host((*slot)->server), end_host((*slot)->worker);
	*slot = own_resident = r;
	r->last_use = table->uses;
	candidate_for(r->key)->wait = 0;
	r->server = new_resident_host();
	r->server->real_pid = this_host->real_pid;
	this_host->is_gone = true; // from the list of those that end with the run
	this_host = r->server;
	this_space = self->space;
	fork_worker();
}

bool holds_up_renewal(void) {
	EACH_RESIDENT(r)
		if (r->worker->is_held && is_due_for_renewal(r)) return true;
	return false;
}

void release_residents(void) { EACH_RESIDENT(r) r->worker->is_held = false; }
