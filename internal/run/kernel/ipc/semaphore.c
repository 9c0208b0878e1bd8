// System V semaphores.
#include "ipc.h"
// This one needs the other first.
#include <linux/sem.h>

// What a process's end will add to each semaphore of a set.
struct undo {
	struct undo *next;
	int pid;
	short amounts[];
};

struct set {
	struct object object;
	struct undo *undos;
	long used_at;
	u32 count;
	struct semaphore { int value, pid; } at[];
};

static STATE struct objects sets;

long sys_semget(int key, int count, int flags) {
	if (count < 0 || count > SEMMSL) return -EINVAL;
	const struct set *old = (struct set *)find_key(&sets, key, flags);
	if (old ? (u32)count > old->count : !count) return -EINVAL;
	if (old) return need_rights(&old->object.owner, flags), old->object.id;
	if (sets.count == SEMMNI) return -ENOSPC;
	struct set *s = allocate(sizeof *s + count * sizeof *s->at);
	s->count = count;
	return add_object(&sets, &s->object, key, flags);
}

static short *undo_of(struct set *s, int pid) {
	struct undo *u = s->undos;
	while (u && u->pid != pid) u = u->next;
	if (u) return u->amounts;
	u = allocate(sizeof *u + s->count * sizeof *u->amounts);
	*u = (struct undo){s->undos, pid};
	s->undos = u;
	return u->amounts;
}

enum { MUST_WAIT = 1 };

static void apply(struct set *s, const struct sembuf *op, int sign, int pid) {
	s->at[op->sem_num].value += sign * op->sem_op;
	if (op->sem_flg & SEM_UNDO) undo_of(s, pid)[op->sem_num] -= (short)(sign * op->sem_op);
}

static long obstacle_to(struct set *s, const struct sembuf *op, int pid) {
	int value = s->at[op->sem_num].value + op->sem_op;
	if (op->sem_op ? value < 0 : value) return op->sem_flg & IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
	int undone = op->sem_flg & SEM_UNDO ? undo_of(s, pid)[op->sem_num] - op->sem_op : 0;
	return value > SEMVMX || undone != (short)undone ? -ERANGE : 0;
}

// attempt does all of the operations or none. It may also say which stood in the way.
static long attempt(struct set *s, const struct sembuf *ops, u32 count, int pid, const struct sembuf **blocked) {
	u32 done = 0;
	long obstacle = 0;
	while (done < count && !(obstacle = obstacle_to(s, &ops[done], pid))) apply(s, &ops[done++], 1, pid);
	if (blocked) *blocked = &ops[done];
	while (obstacle && done) apply(s, &ops[--done], -1, pid);
	for (u32 i = 0; i < done; i++) s->at[ops[i].sem_num].pid = pid;
	if (!obstacle) s->used_at = seconds_now();
	return obstacle;
}

static long attempt_request(struct set *s, const struct wait_request *r, const struct sembuf **blocked) {
	return attempt(s, (struct sembuf *)r->details, r->size / sizeof(struct sembuf), r->thread->process->pid, blocked);
}

static bool alters(const struct sembuf *ops, u32 count) {
	while (count && !ops[count - 1].sem_op) count--;
	return count;
}

// Those who only wait for zero go first. After one who alters, all have their chance again.
static bool serve_one(struct set *s, bool of_those_who_alter) {
	EACH_REQUEST(r, s) {
		if (alters((struct sembuf *)r->details, r->size / sizeof(struct sembuf)) != of_those_who_alter) continue;
		long result = attempt_request(s, r, NULL);
		if (result != MUST_WAIT) return complete_request(r, result), true;
	}
	return false;
}

static long serve_waiters(struct set *s) {
	while (serve_one(s, false) || serve_one(s, true)) {}
	return 0;
}

static long await_turn(u64 deadline) {
	long result = await_request(deadline, 0).result;
	return result == -ETIMEDOUT ? -EAGAIN : result;
}

long sys_semtimedop(int id, const struct sembuf *given, u32 count, const struct __kernel_timespec *time) {
	if (current->request) return await_turn(current->deadline);
	struct sembuf ops[SEMOPM];
	struct __kernel_timespec limit = time ? FETCH(time) : (struct __kernel_timespec){0};
	if (!count || count > SEMOPM) return count ? -E2BIG : -EINVAL;
	copy(ops, given, count * sizeof *ops);
	u64 deadline = deadline_after(time ? nanos_of(&limit) : NEVER);
	struct set *s = object_of(&sets, id, 0);
	for (u32 i = 0; i < count; i++)
		if (ops[i].sem_num >= s->count) return -EFBIG; // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult): copy has filled it
	need_rights(&s->object.owner, alters(ops, count) ? TO_WRITE : TO_READ);
	long result = attempt(s, ops, count, self->pid, NULL);
	if (result != MUST_WAIT) return result ?: serve_waiters(s);
	post_request(s, ops, count * sizeof *ops);
	return await_turn(deadline);
}

long sys_semop(int id, const struct sembuf *ops, u32 count) { return sys_semtimedop(id, ops, count, NULL); }

void undo_semaphores(int pid) {
	for (struct set *s = (struct set *)sets.first; s; s = (struct set *)s->object.next) {
		struct undo **link = &s->undos;
		while (*link && (*link)->pid != pid) link = &(*link)->next;
		struct undo *u = *link;
		if (!u) continue;
		for (u32 i = 0; i < s->count; i++) {
			int value = s->at[i].value + u->amounts[i];
			if (u->amounts[i]) s->at[i] = (struct semaphore){value < 0 ? 0 : (int)min(value, SEMVMX), pid};
		}
		*link = u->next;
		release(u, sizeof *u + s->count * sizeof *u->amounts);
		s->used_at = seconds_now();
		serve_waiters(s);
	}
}

static struct semaphore *semaphore_at(struct set *s, u32 number) {
	if (number >= s->count) fail_call(-EINVAL);
	return &s->at[number];
}

static long count_waiters(struct set *s, u32 number, bool for_zero) {
	long count = 0;
	semaphore_at(s, number);
	EACH_REQUEST(r, s) {
		const struct sembuf *op;
		attempt_request(s, r, &op); // it cannot succeed, or it would not be waiting
		count += op->sem_num == number && !op->sem_op == for_zero;
	}
	return count;
}

static long set_values(struct set *s, u32 first, u32 count, const u16 *values) {
	need_rights(&s->object.owner, TO_WRITE);
	for (u32 i = 0; i < count; i++)
		if (values[i] > SEMVMX) return -ERANGE;
	for (u32 i = 0; i < count; i++) {
		s->at[first + i] = (struct semaphore){values[i], self->pid};
		for (struct undo *u = s->undos; u; u = u->next) u->amounts[first + i] = 0;
	}
	s->object.changed_at = seconds_now();
	return serve_waiters(s);
}

static long describe_all(struct seminfo *out, bool as_used) {
	struct seminfo info = {SEMMAP, SEMMNI, SEMMNS, SEMMNU, SEMMSL, SEMOPM, SEMUME, SEMUSZ, SEMVMX, SEMAEM};
	if (as_used) info.semusz = (int)sets.count, info.semaem = 0;
	for (const struct object *o = sets.first; o && as_used; o = o->next) info.semaem += (int)((struct set *)o)->count;
	*out = info;
	return highest_index(&sets);
}

static long describe(const struct set *s, struct semid64_ds *out) {
	*out = (struct semid64_ds){.sem_perm = s->object.owner, .sem_otime = s->used_at, .sem_ctime = s->object.changed_at, .sem_nsems = s->count};
	return s->object.id;
}

void list_sets(struct bytes *out, const struct subject *) {
	say(out, "key semid perms nsems uid gid cuid cgid otime ctime\n");
	for (const struct object *o = sets.first; o; o = o->next) {
		say_name(out, o);
		say(out, " %u", (long)((struct set *)o)->count);
		say_owner(out, o);
		say(out, " %d %d\n", ((struct set *)o)->used_at, o->changed_at);
	}
}

long sys_semctl(int id, u32 number, int command, void *argument) {
	struct set *s;
	if (id < 0) return -EINVAL;
	switch (command) {
	case IPC_INFO: case SEM_INFO: return describe_all(argument, command == SEM_INFO);
	case IPC_STAT: return describe(object_of(&sets, id, TO_READ), argument), 0;
	case SEM_STAT: case SEM_STAT_ANY: return describe(object_at(&sets, id, command == SEM_STAT ? TO_READ : 0), argument);
	case GETVAL: return semaphore_at(object_of(&sets, id, TO_READ), number)->value;
	case GETPID: return semaphore_at(object_of(&sets, id, TO_READ), number)->pid;
	case GETNCNT: case GETZCNT: return count_waiters(object_of(&sets, id, TO_READ), number, command == GETZCNT);
	case GETALL:
		s = object_of(&sets, id, TO_READ);
		for (u32 i = 0; i < s->count; i++) ((u16 *)argument)[i] = s->at[i].value;
		return 0;
	case SETALL:
		s = object_of(&sets, id, 0);
		return set_values(s, 0, s->count, argument);
	case SETVAL:
		if ((u32)(u64)argument > SEMVMX) return -ERANGE;
		s = object_of(&sets, id, 0);
		semaphore_at(s, number);
		return set_values(s, number, 1, &(u16){(u64)argument});
	case IPC_SET: {
		struct semid64_ds wanted = FETCH((struct semid64_ds *)argument);
		return change_owner(own_object(&sets, id, CAP_SYS_ADMIN), &wanted.sem_perm), 0;
	}
	case IPC_RMID:
		s = own_object(&sets, id, CAP_SYS_ADMIN);
		remove_object(&sets, &s->object);
		release(s, sizeof *s + s->count * sizeof *s->at);
		return 0;
	default: return -EINVAL;
	}
}
