// What the three kinds of System V object share: keys, ids and owners.
#include <linux/time.h>

#include "ipc.h"

// An id is an index, and above that a count of the times that the indexes have run out.
enum { INDEXES = 1 << 15 };

long seconds_now(void) { return (long)(read_clock(CLOCK_REALTIME) / SECOND); }

struct object *find_key(const struct objects *all, int key, int flags) {
	if (key == IPC_PRIVATE) return NULL;
	struct object *o = all->first;
	while (o && o->owner.key != key) o = o->next;
	if (!o && !(flags & IPC_CREAT)) fail_call(-ENOENT);
	if (o && flags & IPC_CREAT && flags & IPC_EXCL) fail_call(-EEXIST);
	return o;
}

static struct object *find_index(const struct objects *all, int index) {
	struct object *o = all->first;
	while (o && o->id % INDEXES != index % INDEXES) o = o->next;
	return o;
}

struct ipc64_perm new_owner(int key, int flags) {
	u32 user = effective_user(), group = effective_group();
	return (struct ipc64_perm){.key = key, .uid = user, .gid = group, .cuid = user, .cgid = group, .mode = flags & 0777};
}

long add_object(struct objects *all, struct object *o, int key, int flags) {
	while (all->next_id >= INDEXES && find_index(all, all->next_id)) all->next_id++;
	*o = (struct object){NULL, all->next_id++, new_owner(key, flags), seconds_now()};
	o->owner.seq = o->id / INDEXES;
	*(all->end ?: &all->first) = o;
	all->end = &o->next;
	all->count++;
	return o->id;
}

void remove_object(struct objects *all, struct object *o) {
	struct object **link = &all->first;
	while (*link != o) link = &(*link)->next;
	*link = o->next;
	if (!o->next) all->end = link;
	all->count--;
	EACH_REQUEST(r, o) complete_request(r, -EIDRM);
	announce_event();
}

static bool is_owner(const struct ipc64_perm *owner) { return effective_user() == owner->uid || effective_user() == owner->cuid; }

void need_rights(const struct ipc64_perm *owner, int rights) {
	u32 granted = owner->mode >> (is_owner(owner) ? 6 : is_in_group(owner->gid, EFFECTIVE_ID) || is_in_group(owner->cgid, EFFECTIVE_ID) ? 3 : 0);
	if ((rights | rights >> 3 | rights >> 6) & ~granted & 7 && !is_capable(CAP_IPC_OWNER)) fail_call(-EACCES);
}

void *object_at(const struct objects *all, int index, int rights) {
	struct object *o = find_index(all, index);
	if (!o) fail_call(-EINVAL);
	need_rights(&o->owner, rights);
	return o;
}

void *object_of(const struct objects *all, int id, int rights) {
	struct object *o = find_index(all, id);
	if (!o || o->id != id) fail_call(current->is_repeat ? -EIDRM : -EINVAL);
	need_rights(&o->owner, rights);
	return o;
}

void *own_object(const struct objects *all, int id, int capability) {
	struct object *o = object_of(all, id, 0);
	if (!is_owner(&o->owner) && !is_capable(capability)) fail_call(-EPERM);
	return o;
}

void change_owner(struct object *o, const struct ipc64_perm *to) {
	if (to->uid == UINT32_MAX || to->gid == UINT32_MAX) fail_call(-EINVAL);
	o->owner.uid = to->uid;
	o->owner.gid = to->gid;
	o->owner.mode = (o->owner.mode & ~0777) | (to->mode & 0777);
	o->changed_at = seconds_now();
}

long highest_index(const struct objects *all) {
	u64 highest = 0;
	for (const struct object *o = all->first; o; o = o->next) highest = max(highest, o->id % INDEXES);
	return (long)highest;
}

void say_name(struct bytes *out, const struct object *o) { say(out, "%d %d %o", (long)o->owner.key, (long)o->id, (long)o->owner.mode); }
void say_owner(struct bytes *out, const struct object *o) { say(out, " %u %u %u %u", (long)o->owner.uid, (long)o->owner.gid, (long)o->owner.cuid, (long)o->owner.cgid); }
