// Open folders. A folder's entries are listed when it is read from its start.
#include <linux/fs.h>

#include "fs.h"

struct entry {
	u64 inode;
	long next;
	u16 size;
	u8 type;
	char name[];
};

#define EACH_ENTRY(e, list) \
	for (const struct entry *e = (struct entry *)(list).data; (u8 *)e < (list).data + (list).size; e = (struct entry *)((u8 *)e + e->size))

void add_to_listing(struct bytes *list, const char *name, u64 inode, u32 mode) {
	u64 size = (offsetof(struct entry, name) + text_size(name) + 1 + 7) & -8ul;
	if (!bytes_reserve(list, list->size + size)) need_real_kernel();
	struct entry *e = (struct entry *)(list->data + list->size);
	zero(e, size);
	list->size += size;
	e->inode = inode;
	e->next = (long)list->size;
	e->size = size;
	e->type = (mode & S_IFMT) >> 12;
	put_text(e->name, name);
}

static long list_folder(struct node *folder, struct bytes *list) {
	if (!folder->stat.st_nlink) return -ENOENT;
	if (may_hold_parts(folder)) make_all_beside(folder);
	add_to_listing(list, ".", folder->stat.st_ino, S_IFDIR);
	add_to_listing(list, "..", (folder->parent ?: folder)->stat.st_ino, S_IFDIR);
	for (const struct name *name = folder->names; name; name = name->next_in_folder)
		if (name->node) add_to_listing(list, name->text, name->node->stat.st_ino, name->node->stat.st_mode);
	if (!folder->origin || (folder->kind > REAL && list_in_proc(folder, list))) return 0;
	long error = load_origin(folder);
	if (error) return error;
	EACH_ENTRY(e, folder->origin->contents) {
		bool is_hosts_process = folder->kind == PROC && parse_number(e->name) > 1;
		if (!is_dots(e->name) && !is_hosts_process && !find_changed(folder, e->name)) add_to_listing(list, e->name, e->inode, (u32)e->type << 12);
	}
	return 0;
}

bool is_empty_folder(struct node *folder) {
	struct bytes list = {0};
	u32 count = 0;
	long error = list_folder(folder, &list);
	EACH_ENTRY(e, list) count++;
	bytes_free(&list);
	return !error && count == 2;
}

// The file's data is its list, and its position an offset in that.
static struct bytes *list_of(struct file *f) {
	if (f->ops != &folder_ops) fail_call(-ENOTDIR);
	if (!f->data) f->data = NEW(struct bytes);
	struct bytes *list = f->data;
	if (!f->node->stat.st_nlink) fail_call(-ENOENT);
	if (f->position && list->size) return list;
	bytes_free(list);
	long error = list_folder(f->node, list);
	if (error) fail_call(error);
	return list;
}

// The old call's entries have their type last, not before the name.
static void make_old(u8 *to, const struct entry *e) {
	copy(to + offsetof(struct entry, type), e->name, e->size - offsetof(struct entry, name));
	to[e->size - 1] = e->type;
}

static long read_entries(int fd, u8 *out, u32 room, bool is_old) {
	struct file *f = file_of(fd);
	const struct bytes *list = list_of(f);
	notify(f->node, IN_ACCESS);
	// Only a position that an entry gave can be trusted.
	if (f->position != (long)f->value) {
		f->value = 0;
		EACH_ENTRY(e, *list)
			if (e->next <= f->position) f->value = e->next;
	}
	u64 size = 0;
	while (f->value < list->size) {
		const struct entry *e = (struct entry *)(list->data + f->value);
		if (e->size > room - size) return (long)size ?: -EINVAL;
		copy(out + size, e, e->size);
		if (is_old) make_old(out + size, e);
		size += e->size;
		f->position = e->next;
		f->value = e->next;
	}
	return (long)size;
}

long sys_getdents64(int fd, u8 *out, u32 room) { return read_entries(fd, out, room, false); }
long sys_getdents(int fd, u8 *out, u32 room) { return read_entries(fd, out, room, true); }

static long read_folder(struct file *, struct io *) { return -EISDIR; }

static long seek_folder(struct file *f, long offset, int whence) {
	if (whence > SEEK_CUR) need_real_kernel(); // each file system has its own answer
	if (whence == SEEK_CUR) offset += f->position;
	if (offset < 0) return -EINVAL;
	f->position = offset;
	return offset;
}

static void close_folder(struct file *f) {
	struct bytes *list = f->data;
	if (!list) return;
	bytes_free(list);
	DELETE(list);
}

const struct file_ops folder_ops = {.read = read_folder, .seek = seek_folder, .close = close_folder};
