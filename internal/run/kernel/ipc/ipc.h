// System V shared memory, semaphores and messages, and POSIX message queues. They are part of the
// kernel's state, so a run sees none of the host's, and leaves none behind. The limits are a new namespace's.
#pragma once
#include "../fs/proc.h"
// This one needs the other first.
#include <linux/ipc.h>

#pragma GCC visibility push(hidden)

// object.c

// Each kind of System V object starts with this.
struct object {
	struct object *next;
	int id;
	struct ipc64_perm owner;
	long changed_at;
};

struct objects {
	struct object *first, **end; // the oldest, and the link after the youngest
	u32 count;
	int next_id;
};

// The rights that a call asks for, as in a mode.
enum { TO_READ = 0444, TO_WRITE = 0222, TO_EXECUTE = 0111 };

long seconds_now(void);
// find_key is the first half of shmget and the like. It returns NULL if an object is to be made.
struct object *find_key(const struct objects *all, int key, int flags);
struct ipc64_perm new_owner(int key, int flags);
// add_object gives a new object its id and owner, and returns the id.
long add_object(struct objects *all, struct object *o, int key, int flags);
// remove_object also fails the calls that wait for it.
void remove_object(struct objects *all, struct object *o);
// These fail the call if there is no such object, or the process lacks the rights.
void need_rights(const struct ipc64_perm *owner, int rights);
void *object_of(const struct objects *all, int id, int rights);
// object_at finds one by its index, for SHM_STAT and the like.
void *object_at(const struct objects *all, int index, int rights);
// own_object finds one that the process may change or remove.
void *own_object(const struct objects *all, int id, int capability);
void change_owner(struct object *o, const struct ipc64_perm *to);
long highest_index(const struct objects *all);
// say_name and say_owner append the columns that every file of /proc/sysvipc has.
void say_name(struct bytes *out, const struct object *o);
void say_owner(struct bytes *out, const struct object *o);

// These make the files of /proc/sysvipc.
void list_segments(struct bytes *out, const struct subject *);
void list_sets(struct bytes *out, const struct subject *);
void list_mailboxes(struct bytes *out, const struct subject *);

// message.c

struct message {
	struct message *next;
	long type; // or priority
	struct bytes text;
};
struct message *new_message(long type, const void *text, u64 size);
void delete_message(struct message *m);

#pragma GCC visibility pop
