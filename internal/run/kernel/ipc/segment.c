// System V shared memory. A segment is a file with no name, and attaching it is mapping that.
#include "../mem/mem.h"
#include "ipc.h"
// This one needs the others first.
#include <asm/shmbuf.h>

// <linux/shm.h> has these, but needs libc.
enum { SHM_HUGETLB = 04000, SHM_RDONLY = 010000, SHM_RND = 020000, SHM_REMAP = 040000, SHM_EXEC = 0100000 };
enum { SHM_LOCK = 11, SHM_UNLOCK, SHM_STAT, SHM_INFO, SHM_STAT_ANY };
enum { SHM_DEST = 01000, SHM_LOCKED = 02000, SHMMNI = 4096 };
#define SHMMAX (UINT64_MAX - (1ul << 24))

// Whether a larger one can be had depends on the machine.
enum { LARGEST_SEGMENT = MOST_WRITTEN };

struct segment {
	struct object object;
	struct file *file;
	struct shmid64_ds status; // less what the object has
};

struct attachment {
	struct attachment *next;
	struct segment *segment;
	const struct space *space;
	u64 start;
};

static STATE struct objects segments;
static STATE struct attachment *attachments;

long sys_shmget(int key, u64 size, int flags) {
	const struct segment *old = (struct segment *)find_key(&segments, key, flags);
	if (old ? size > old->status.shm_segsz : !size || size > SHMMAX) return -EINVAL;
	if (old) return need_rights(&old->object.owner, flags), old->object.id;
	if (size > LARGEST_SEGMENT || flags & SHM_HUGETLB) need_real_kernel();
	if (segments.count == SHMMNI) return -ENOSPC;
	struct segment *s = NEW(struct segment);
	s->status.shm_segsz = size;
	s->status.shm_cpid = self->pid;
	s->file = new_file(&regular_ops, O_RDWR);
	s->file->node = new_node(self->root, S_IFREG | 0600);
	s->file->node->stat.st_size = (long)page_up(size);
	open_node(s->file->node);
	return add_object(&segments, &s->object, key, flags);
}

static long remove_if_unused(struct segment *s) {
	if (s->status.shm_nattch || !(s->object.owner.mode & SHM_DEST)) return 0;
	remove_object(&segments, &s->object);
	drop_file(s->file);
	DELETE(s);
	return 0;
}

static void attach(struct segment *s, const struct space *space, u64 start) {
	struct attachment *a = NEW(struct attachment);
	*a = (struct attachment){attachments, s, space, start};
	attachments = a;
	s->status.shm_nattch++;
	s->status.shm_lpid = self->pid;
	s->status.shm_atime = seconds_now();
}

static u64 size_mapped(const struct segment *s) { return page_up(s->status.shm_segsz); }

// A process that executes a program may leave its space empty.
void detach_segments(u64 start, u64 end) {
	for (struct attachment **link = &attachments, *a; (a = *link);) {
		struct segment *s = a->segment;
		if (a->space->process_count && (a->space != self->space || a->start < start || a->start + size_mapped(s) > end)) {
			link = &a->next;
			continue;
		}
		*link = a->next;
		DELETE(a);
		s->status.shm_nattch--;
		s->status.shm_lpid = self->pid;
		s->status.shm_dtime = seconds_now();
		remove_if_unused(s);
	}
}

void inherit_segments(const struct space *child) {
	for (const struct attachment *a = attachments; a; a = a->next)
		if (a->space == this_space) attach(a->segment, child, a->start);
}

long sys_shmat(int id, u64 start, int flags) {
	if ((start % PAGE && !(flags & SHM_RND)) || (start < PAGE && flags & SHM_REMAP)) return -EINVAL;
	bool writes = !(flags & SHM_RDONLY), executes = flags & SHM_EXEC;
	struct segment *s = object_of(&segments, id, TO_READ | writes * TO_WRITE | executes * TO_EXECUTE);
	int placing = !start ? 0 : flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
	long mapped = map_memory(page_down(start), size_mapped(s), PROT_READ | writes * PROT_WRITE | executes * PROT_EXEC, MAP_SHARED | placing, s->file, 0);
	if (failed(mapped)) return mapped == -EEXIST ? -EINVAL : mapped;
	s->status.shm_nattch++; // it may be replacing its own last attachment
	detach_segments(mapped, mapped + size_mapped(s));
	s->status.shm_nattch--;
	attach(s, this_space, mapped);
	return mapped;
}

long sys_shmdt(u64 start) {
	const struct attachment *a = attachments;
	while (a && (a->space != this_space || a->start != start)) a = a->next;
	return a ? sys_munmap(start, size_mapped(a->segment)) : -EINVAL;
}

static long describe(const struct segment *s, struct shmid64_ds *out) {
	*out = s->status;
	out->shm_perm = s->object.owner;
	out->shm_ctime = s->object.changed_at;
	return s->object.id;
}

// Which pages are in memory would differ from run to run, so all are said to be.
static long describe_use(u64 *out) {
	u64 pages = 0;
	for (const struct object *o = segments.first; o; o = o->next) pages += size_mapped((struct segment *)o) / PAGE;
	const u64 use[6] = {segments.count, pages, pages};
	copy(out, use, sizeof use);
	return highest_index(&segments);
}

void list_segments(struct bytes *out, const struct subject *) {
	say(out, "key shmid perms size cpid lpid nattch uid gid cuid cgid atime dtime ctime rss swap\n");
	for (const struct object *o = segments.first; o; o = o->next) {
		const struct shmid64_ds *s = &((struct segment *)o)->status;
		say_name(out, o);
		say(out, " %u %d %d %u", s->shm_segsz, (long)s->shm_cpid, (long)s->shm_lpid, s->shm_nattch);
		say_owner(out, o);
		say(out, " %d %d %d %u 0\n", s->shm_atime, s->shm_dtime, o->changed_at, page_up(s->shm_segsz));
	}
}

static long lock_segment(int id, bool locks) {
	struct object *o = own_object(&segments, id, CAP_IPC_LOCK);
	u64 limit = self->limits[RLIMIT_MEMLOCK].rlim_cur;
	if (locks && size_mapped((struct segment *)o) > limit && !is_capable(CAP_IPC_LOCK)) return limit ? -ENOMEM : -EPERM;
	o->owner.mode = locks ? o->owner.mode | SHM_LOCKED : o->owner.mode & ~SHM_LOCKED;
	return 0;
}

long sys_shmctl(int id, int command, struct shmid64_ds *status) {
	if (id < 0) return -EINVAL;
	switch (command) {
	case IPC_INFO:
		*(struct shminfo64 *)status = (struct shminfo64){.shmmax = SHMMAX, .shmmin = 1, .shmmni = SHMMNI, .shmseg = SHMMNI, .shmall = SHMMAX};
		return highest_index(&segments);
	case SHM_INFO: return describe_use((u64 *)status);
	case IPC_STAT: return describe(object_of(&segments, id, TO_READ), status), 0;
	case SHM_STAT: case SHM_STAT_ANY: return describe(object_at(&segments, id, command == SHM_STAT ? TO_READ : 0), status);
	case SHM_LOCK: case SHM_UNLOCK: return lock_segment(id, command == SHM_LOCK);
	case IPC_SET: {
		struct shmid64_ds wanted = FETCH(status);
		return change_owner(own_object(&segments, id, CAP_SYS_ADMIN), &wanted.shm_perm), 0;
	}
	case IPC_RMID: {
		struct object *o = own_object(&segments, id, CAP_SYS_ADMIN);
		o->owner.key = IPC_PRIVATE;
		o->owner.mode |= SHM_DEST;
		return remove_if_unused((struct segment *)o);
	}
	default: return -EINVAL;
	}
}
