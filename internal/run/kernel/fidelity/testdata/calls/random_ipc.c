// System V objects and POSIX message queues, used by one process that never waits.
#include "tasks.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum { SLOTS = 3, NO_ID = INT_MAX, STAT = 2 }; // musl adds a flag to IPC_STAT
static int segments[SLOTS], sets[SLOTS], boxes[SLOTS];
static char *attached[SLOTS];

// Ids are not recorded, and keys follow from the pid, in case other processes share the namespace.
static long keep_id(int *ids, int slot, long id) {
	if (id < 0) return -1;
	int was_known = ids[slot] == id;
	return ids[slot] = id, was_known;
}

// summary leaves out the key, the times and the pids of a status, but not whether they are set.
static long summary(const long *status, const char *layout) {
	long sum = hash((char *)status + 4, 18) + !*(int *)status;
	for (const long *field = status + 6; *layout; layout++, field++) sum = sum * 31 + (*layout == 'n' ? *field : !(int)*field + 2 * !(*field >> 32));
	return sum & LONG_MAX;
}

static long attach(int slot, long at) { return at == -1 ? -1 : (attached[slot] && RAW(shmdt, attached[slot]), attached[slot] = (char *)at, 0); }

static void system_v_step(void) {
	int slot = below(SLOTS), key = getpid() * SLOTS + slot, flags = ONE_OF(int, IPC_CREAT, IPC_CREAT, IPC_CREAT | IPC_EXCL, 0) | SELDOM(int, 0600, 0400, 0200, 0);
	int count = SELDOM(int, 1 + below(3), 0, -1), number = SELDOM(int, below(2), 3, -1), type = below(6) - 2, size = ONE_OF(int, 0, 1, 9, 9, 5000, 9000);
	long status[16] = {0}, message[1200] = {SELDOM(long, 1 + below(3), 0), below(999)};
	void *out = SELDOM(void *, status, BAD);
	struct { int key, user, group, first_user, first_group, mode; long rest[8], room, more[3]; } wanted = {0, SELDOM(int, geteuid(), -1), getegid(), .mode = flags, .room = SELDOM(long, 16384, 20, 99999)};
	struct sembuf ops[3];
	for (int i = 0; i < 3; i++) ops[i] = (struct sembuf){SELDOM(int, below(2), 3), SELDOM(int, below(4) - 1, 32767, -9), IPC_NOWAIT | below(2) * SEM_UNDO};
	unsigned short values[] = {below(3), below(3), SELDOM(int, 0, 32767, 40000)};
	int command = SELDOM(int, ONE_OF(int, STAT, STAT, STAT, IPC_SET), IPC_RMID, IPC_RMID, IPC_RMID, 99);
	void *argument = command == IPC_SET && out != BAD ? &wanted : out;
	operands("slot=%d flags=%#o count=%d number=%d type=%d size=%d command=%d bad=%d", slot, flags, count, number, type, size, command, out == BAD);
	MAYBE(keep_id(segments, slot, RAW(shmget, key, size, flags)));
	MAYBE(attach(below(SLOTS), RAW(shmat, segments[slot], SELDOM(void *, NULL, BAD, attached[slot]), SELDOM(int, 0, SHM_EXEC))));
	MAYBE(below(2) ? 0 : RAW(shmdt, attached[slot] + SELDOM(int, 0, 1)) ?: (attached[slot] = NULL, 0));
	MAYBE(attached[slot] ? ++*attached[slot] : 0);
	MAYBE(RAW(shmctl, segments[slot], command, argument) ?: summary(status, "nttttn"));
	MAYBE(keep_id(sets, slot, RAW(semget, key, count, flags)));
	MAYBE(RAW(semop, sets[slot], out == BAD ? BAD : ops, count));
	MAYBE((ops->sem_flg = 0, RAW(semtimedop, sets[slot], ops, 1, SELDOM(void *, &(struct timespec){0}, BAD, (&(struct timespec){-1})))));
	MAYBE(RAW(semctl, sets[slot], number, ONE_OF(int, GETVAL, GETVAL, GETNCNT, GETZCNT, SETVAL), values[2]));
	MAYBE((type = RAW(semctl, sets[slot], number, GETPID)) > 0 ? type == getpid() : type);
	MAYBE(RAW(semctl, sets[slot], 0, ONE_OF(int, GETALL, SETALL), out == BAD ? BAD : values) ?: hash(values, sizeof values));
	MAYBE(RAW(semctl, sets[slot], 0, command, argument) ?: summary(status, "tntnn"));
	MAYBE(keep_id(boxes, slot, RAW(msgget, key, flags)));
	MAYBE(RAW(msgsnd, boxes[slot], out == BAD ? BAD : message, size, IPC_NOWAIT));
	MAYBE(RAW(msgsnd, boxes[slot], message, 9, IPC_NOWAIT));
	MAYBE((size = RAW(msgrcv, boxes[slot], out == BAD ? BAD : message, size, type, IPC_NOWAIT | below(4) * MSG_NOERROR)) < 0 ? -1 : hash(message, 8 + size));
	MAYBE(RAW(msgctl, boxes[slot], command, argument) ?: summary(status, "tttnnnt"));
}

static void remove_all(void) {
	for (int i = 0; i < SLOTS; i++) {
		RAW(shmctl, segments[i], IPC_RMID), RAW(semctl, sets[i], 0, IPC_RMID), RAW(msgctl, boxes[i], IPC_RMID);
		segments[i] = sets[i] = boxes[i] = NO_ID;
	}
}

GROUP(random_system_v) {
	for (int i = 0; i < SLOTS; i++) segments[i] = sets[i] = boxes[i] = NO_ID;
	draw(850, system_v_step), remove_all();
	if (!getuid()) seteuid(65534), draw(850, system_v_step), remove_all(), seteuid(0);
}

static int notices;
static void count_notice(int sig) { notices += sig; }

static const char *queue_name(int number) {
	static char name[32];
	return sprintf(name, "calls-%d-%d", getpid(), number), name;
}

static void queue_step(void) {
	const char *name = SELDOM(const char *, queue_name(below(2)), "", "a/b", BAD);
	int fd = 3 + below(4), flags = SELDOM(int, O_RDWR, O_RDONLY, O_WRONLY) | ONE_OF(int, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL) | below(2) * O_NONBLOCK;
	int size = SELDOM(int, 16, 0, 3, 17), priority = SELDOM(int, below(3), 32768);
	long attributes[8] = {SELDOM(long, flags & O_NONBLOCK, 1), SELDOM(long, 3, 0, 1 << 20), SELDOM(long, 16, -1)}, text[3] = {below(999)};
	void *past = SELDOM(void *, &(struct timespec){0}, BAD, (&(struct timespec){0, -1}));
	struct sigevent notice = {.sigev_notify = SELDOM(int, SIGEV_SIGNAL, SIGEV_NONE, 9), .sigev_signo = SELDOM(int, SIGUSR1, 99)};
	struct pollfd one = {fd, POLLIN | POLLOUT};
	operands("fd=%d flags=%#o size=%d priority=%d attributes=%ld,%ld,%ld", fd, flags, size, priority, attributes[0], attributes[1], attributes[2]);
	MAYBE((close(fd), RAW(mq_open, name, flags, 0600, SELDOM(void *, attributes, BAD))));
	MAYBE(below(4) ? 0 : RAW(mq_unlink, name));
	MAYBE(RAW(mq_timedsend, fd, text, size, priority, past) ?: notices);
	MAYBE((size = RAW(mq_timedreceive, fd, text, size, &priority, past)) < 0 ? -1 : hash(text, size) + priority);
	MAYBE(RAW(mq_notify, fd, SELDOM(void *, &notice, NULL, BAD)));
	MAYBE(RAW(mq_getsetattr, fd, below(2) ? attributes : NULL, attributes) ?: hash(attributes, 32));
	MAYBE(poll(&one, 1, 0) * one.revents);
}

GROUP(random_queues) {
	handle(SIGUSR1, count_notice, 0), draw(700, queue_step);
	RAW(mq_unlink, queue_name(0)), RAW(mq_unlink, queue_name(1));
}
