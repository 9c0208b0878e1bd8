// stat, statm, status and limits in a process's folder. Figures that only the real kernel keeps, such as the resident size, are the start point's.
#include "../mem/mem.h"
#include "proc.h"

static const char *state_of(const struct subject *s) {
	if (s->process->is_frozen) need_frozen();
	if (!s->thread) return "Z (zombie)";
	if (s->process->is_stopped) return "T (stopped)";
	// One that an event has roused may find that it was for another, so it has its turn first.
	if (s->thread->is_waiting && others_can_run() && !current->is_repeat) wait_for(now, IGNORES_SIGNALS);
	return s->thread->is_waiting && s->thread->deadline > now ? "S (sleeping)" : "R (running)";
}

static const struct scheduling *scheduling_in(const struct subject *s) { return &(s->thread ?: current)->scheduling; }

static u64 signals_with(const struct process *p, bool handler) {
	u64 set = 0;
	for (int sig = 1; sig < SIGNALS; sig++)
		if (p->actions[sig].handler && is_function(p->actions[sig].handler) == handler) set |= signal_bit(sig);
	return set;
}

static u64 size_in(const struct subject *s) { return s->process->space == this_space ? bytes_mapped() : 0; }

// stat_field gives a field by its number in proc_pid_stat(5), or reports that the model's will do.
static bool stat_field(const struct subject *s, int number, long *out) {
	enum { OLD_SIGNALS = INT32_MAX };
	const struct process *p = s->process;
	const struct scheduling *scheduling = scheduling_in(s);
	switch (number) {
	case 4: return *out = parent_id(p), true;
	case 5: return *out = p->group, true;
	case 6: return *out = p->session, true;
	case 14: case 15: case 16: case 17: {
		struct tms ticks = ticks_of(p);
		return *out = (&ticks.tms_utime)[number - 14], true;
	}
	case 18: return *out = scheduling->priority ? -1 - scheduling->priority : 20 + scheduling->nice, true;
	case 19: return *out = scheduling->nice, true;
	case 20: return *out = (long)max(p->thread_count, 1), true;
	case 23: return (*out = (long)size_in(s)) != 0;
	case 31: return *out = s->thread ? (long)s->thread->pending.set & OLD_SIGNALS : 0, true;
	case 32: return *out = s->thread ? (long)s->thread->blocked & OLD_SIGNALS : 0, true;
	case 33: case 34: return *out = (long)signals_with(p, number == 34) & OLD_SIGNALS, true;
	case 38: return *out = s->id == p->pid ? p->exit_signal : -1, true;
	case 40: return *out = scheduling->priority, true;
	case 41: return *out = scheduling->policy, true;
	case 52: return *out = p->is_zombie ? p->status : 0, true;
	default: return false;
	}
}

static const char *skip_to(const char *text, char end) {
	while (*text && *text != end && *text != '\n') text++;
	return text;
}

void describe_stat(struct bytes *out, const struct subject *s) {
	struct bytes model = {0};
	say(out, "%d (%s) %S", (long)s->id, name_of(s), state_of(s), 1ul);
	add_model(&model, STAT_MODEL);
	const char *field = (char *)model.data + model.size;
	while (field > (char *)model.data && *field != ')') field--;
	field = *field ? field + sizeof ") R" - 1 : field;
	for (int number = 4; *field == ' '; number++) {
		const char *end = skip_to(field + 1, ' ');
		long value;
		if (stat_field(s, number, &value)) say(out, " %d", value);
		else say(out, "%S", field, (u64)(end - field));
		field = end;
	}
	say(out, "\n");
	bytes_free(&model);
}

void describe_statm(struct bytes *out, const struct subject *s) {
	struct bytes model = {0};
	u64 size = size_in(s);
	add_model(&model, STATM_MODEL);
	if (size) say(out, "%u", size / PAGE);
	say(out, "%s", s->process->is_zombie ? "0 0 0 0 0 0 0\n" : size ? skip_to((char *)model.data, ' ') : (char *)model.data);
	bytes_free(&model);
}

static void say_ids(struct bytes *out, const u32 ids[IDS]) {
	say(out, "%u\t%u\t%u\t%u", (long)ids[REAL_ID], (long)ids[EFFECTIVE_ID], (long)ids[SAVED_ID], (long)ids[EFFECTIVE_ID]);
}

static void say_cpus(struct bytes *out, const struct cpus *cpus) {
	const char *comma = "";
	for (long cpu = 0, first = 0; cpu <= MAX_CPUS; cpu++) {
		if (cpu < MAX_CPUS && cpus->words[cpu / 64] >> cpu % 64 & 1) continue;
		if (cpu > first) say(out, cpu > first + 1 ? "%s%d-%d" : "%s%d", comma, first, cpu - 1), comma = ",";
		first = cpu + 1;
	}
}

// say_value reports whether it knows the line of status with a label.
static bool say_value(struct bytes *out, const struct subject *s, const char *label) {
	const struct process *p = s->process;
	const struct thread *t = s->thread;
	const struct credentials *c = &p->credentials;
	const struct { char label[12], format[6]; u64 value; } numbers[] = {
		{"Umask:", "%4o", p->umask}, {"Tgid:", "%d", p->pid}, {"Pid:", "%d", s->id}, {"PPid:", "%d", parent_id(p)},
		{"TracerPid:", "%d", p->is_traced ? parent_id(p) : 0}, {"FDSize:", "%d", max(p->fd_room, 64)},
		{"NStgid:", "%d", p->pid}, {"NSpid:", "%d", s->id}, {"NSpgid:", "%d", p->group}, {"NSsid:", "%d", p->session},
		{"Threads:", "%d", max(p->thread_count, 1)}, {"SigPnd:", "%16x", t ? t->pending.set : 0}, {"ShdPnd:", "%16x", p->pending.set},
		{"SigBlk:", "%16x", t ? t->blocked : 0}, {"SigIgn:", "%16x", signals_with(p, false)}, {"SigCgt:", "%16x", signals_with(p, true)},
		{"CapInh:", "%16x", c->inheritable}, {"CapPrm:", "%16x", c->permitted}, {"CapEff:", "%16x", c->effective},
		{"CapBnd:", "%16x", c->bounding}, {"CapAmb:", "%16x", c->ambient}, {"NoNewPrivs:", "%d", p->settings.has_no_new_privileges},
	};
	for (u32 i = 0; i < COUNT(numbers); i++)
		if (starts_with(label, numbers[i].label)) return say(out, numbers[i].format, numbers[i].value), true;
	if (starts_with(label, "Name:")) say(out, "%s", name_of(s));
	else if (starts_with(label, "State:")) say(out, "%s", state_of(s));
	else if (starts_with(label, "Uid:")) say_ids(out, c->user);
	else if (starts_with(label, "Gid:")) say_ids(out, c->group);
	else if (starts_with(label, "Cpus_allowed_list:")) say_cpus(out, scheduling_in(s)->cpus);
	else if (starts_with(label, "Seccomp:") && t && t->filter) say(out, "%d", (long)seccomp_mode(t));
	else if (starts_with(label, "VmSize:") && size_in(s)) say(out, "%u kB", size_in(s) >> 10);
	else if (starts_with(label, "VmLck:") && p->space == this_space) say(out, "%u kB", marked_size(LOCKED, 0, ADDRESS_LIMIT) >> 10);
	else if (!starts_with(label, "Groups:")) return false;
	else for (u32 i = 0; i < max(c->group_count, 1); i++) say(out, c->group_count ? "%u " : " ", c->group_count ? (long)c->groups[i] : 0);
	return true;
}

void describe_status(struct bytes *out, const struct subject *s) {
	struct bytes model = {0};
	add_model(&model, STATUS_MODEL);
	for (const char *line = (char *)model.data, *end; *(end = skip_to(line, '\n')); line = end + 1) {
		const char *value = skip_to(line, '\t');
		value += value < end;
		say(out, "%S", line, (u64)(value - line));
		if (!say_value(out, s, line)) say(out, "%S", value, (u64)(end - value));
		say(out, "\n");
	}
	bytes_free(&model);
}

// The real file has the names and the units, in columns.
void describe_limits(struct bytes *out, const struct subject *s) {
	enum { SOFT_AT = 26, UNITS_AT = 68 };
	struct bytes model = {0};
	add_real_text(&model, "/proc/self/limits");
	int which = -1;
	for (const char *line = (char *)model.data, *end; *(end = skip_to(line, '\n')) && which < RLIM_NLIMITS; line = end + 1, which++) {
		say(out, "%S", line, (u64)(which < 0 ? UNITS_AT : SOFT_AT));
		for (int i = 0; i < 2 && which >= 0; i++) {
			u64 limit = i ? s->process->limits[which].rlim_max : s->process->limits[which].rlim_cur;
			if (limit == RLIM_INFINITY) say(out, "%-21s", "unlimited");
			else say(out, "%-21u", limit);
		}
		say(out, "%S\n", line + UNITS_AT, (u64)(end - line - UNITS_AT));
	}
	bytes_free(&model);
}
