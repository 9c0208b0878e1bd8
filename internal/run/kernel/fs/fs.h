// The file system. The host's files are read once and remembered. What the
// program changes goes to an overlay in memory, which each run starts afresh.
// Folders named by --allow-write are the exception: calls there are real.
#pragma once
#include <linux/inotify.h>

#include "../io/io.h"

#pragma GCC visibility push(hidden)

enum {
	// A larger file is kept in a memfd, which grows without being copied.
	MOST_IN_MEMORY = 64 << 20,
	// A run that puts more in memfds goes to the real kernel.
	MOST_WRITTEN = 1 << 30,
	MAY_EXECUTE = 1, MAY_WRITE = 2, MAY_READ = 4,
};

// What is known of a file on the host.
struct origin {
	const char *path;
	int real; // a descriptor for reading it, or 0
	bool is_loaded, has_no_xattrs;
	u8 xattr_spaces[4]; // for each kind of extended attribute: 2 if its file system has them, 1 if not
	struct bytes contents; // or a link's target, or a folder's entries as getdents gives them
};

enum node_kind {
	PLAIN,
	REAL,         // every operation on it, or in it, is real
	PROC,         // /proc
	PROC_PROCESS, // /proc/PID. Its target, and that of the folders in it, is the id
	PROC_FDS, PROC_FD_TEXTS, PROC_TASKS, PROC_NAMESPACES, // fd, fdinfo, task and ns
	PROC_IPC,     // /proc/sysvipc
	PROC_TEXT,    // a file whose text is made when it is read
	PROC_LINK,    // leads straight to its target
	PROC_FILE,    // what a PROC_LINK to a pipe or the like leads to
};

// A node is a file, a folder, a link or a device.
struct node {
	struct stat stat;
	u8 kind;
	u8 mount;        // an ABI_MOUNT_, or 0 if the program made it
	bool is_ours;    // its contents are in bytes; past their size it holds zeros
	bool is_changed; // the program made it, or changed it
	bool is_journaled;
	bool is_input;   // it holds a part of the input
	bool is_for_all; // it lies on the way to the input, which any user must reach
	int real;        // a descriptor that holds its contents instead, or 0
	int base;        // likewise, but start-up's, which no run may change
	u8 seals;        // a memfd's
	bool is_memfd;
	bool was_mapped; // in this run or another
	bool is_watched; // a mapping can write to its memfd, whose mtime is 0 until that has happened
	bool is_in_point; // a saved point holds its memfd, and undoes only what is written through that point's mappings
	bool has_other_names, has_own_xattrs;
	bool has_twin;    // another node stands for the same file on the host, and would not show a change
	bool is_linkable; // O_TMPFILE made it, and it has had no name yet
	u32 mapped_at;   // the turning point at which start-up first mapped its memfd, or 0
	u32 open_count;  // kept only for nodes that the program made
	struct node *parent;
	const char *name;
	struct origin *origin; // NULL if the program made it
	struct bytes bytes;
	u64 *holes;
	u64 reserved; // how much fallocate has set aside
	struct xattr *xattrs;
	struct name *names; // those that the program has changed in a folder
	void *target;       // a PROC_LINK's node, a PROC_FILE's file, or a FIFO's pipe
};

// A name in a folder. Its node is NULL if there is no such file.
struct name {
	struct name *next_in_bucket, *next_in_folder;
	struct node *folder, *node;
	u64 hash;
	char text[];
};

// A place is where a path leads. The node is NULL if only the last name is missing.
struct place {
	struct node *folder, *node;
	bool ends_in_slash;
	char name[NAME_MAX + 1];
};

static inline bool is_folder(const struct node *n) { return S_ISDIR(n->stat.st_mode); }
static inline bool is_regular(const struct node *n) { return S_ISREG(n->stat.st_mode); }
static inline bool is_link(const struct node *n) { return S_ISLNK(n->stat.st_mode); }
// Each look-up in a real folder makes another node for the same file.
static inline bool is_same_file(const struct node *a, const struct node *b) { return a->stat.st_ino == b->stat.st_ino && a->stat.st_dev == b->stat.st_dev; }
static inline bool is_dots(const char *name) { return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])); }

// root.c

extern struct node *input_node, *scratch_node;
bool files_start(void);

// outputs.c

// These come before a write, while shared->outputs is wanted.
void note_printed(int fd, const struct io *io);
void note_written(const struct node *n, const struct io *io, u64 position);

// inputs.c

bool inputs_start(void);
// need_input_in is need_input for the contents or the size of one of its files.
void need_input_in(const struct node *n);
// set_input_files puts the run's input in its files.
void set_input_files(void);
// may_hold_parts reports whether a name that the host lacks in a folder may be a file of the input's.
static inline bool may_hold_parts(const struct node *folder) { return shared->files.beside && (folder == scratch_node || (*shared->files.stem && input_node && folder == input_node->parent)); }
static inline bool may_be_part(const struct node *folder, const char *name) { return may_hold_parts(folder) && (folder == scratch_node || starts_with(name, (char *)shared->files.stem)); }
// find_beside looks such a name up, and make_all_beside comes before that folder is listed.
struct node *find_beside(struct node *folder, const char *name);
void make_all_beside(struct node *folder);
// lacks_all_beside stands in for find_beside in a run, and reports whether that would do nothing more.
bool lacks_all_beside(void);
// note_made is told of each name that the program gives a file.
void note_made(const struct node *folder, const char *name);

// driver.c

// serve_driver serves ABI_DRIVER_REQUEST. resume_driver does so as a run begins, if that is at such a call, and reports whether it has.
long serve_driver(struct abi_driver_input *to);
bool resume_driver(void);

// mounts.c

// mount_kind returns the ABI_MOUNT_ of a host's file in a folder, which is NULL for the root.
u8 mount_kind(const struct node *folder, const char *path);
bool is_read_only(const struct node *n);
// check_rights is may_as with an error, which may be EROFS.
long check_rights(const struct node *n, int rights, int id);

// origin.c

void origins_start(void);
u64 hash_name(const struct node *folder, const char *text);
// host_node makes the node of a file on the host. It keeps the texts, so they must last.
struct node *host_node(struct node *folder, const char *name, const char *path, const struct stat *st);
// find_on_host looks a name up in a folder as the host has it. It returns 0 or an error other than ENOENT.
long find_on_host(struct node *folder, const char *name, struct node **out);
// host_path returns the host's path of a name in a folder. The text lasts until the next call but one.
const char *host_path(const struct node *folder, const char *name);
// origin_fd returns a descriptor for reading a host's file.
long origin_fd(struct node *n);
// load_origin reads the contents of a host's file, link or folder.
long load_origin(struct node *n);
// read_whole appends all that a real descriptor has.
long read_whole(int real, bool is_listing, struct bytes *out);
// mark_real_folders makes what is known to lie in a real folder real too, except the scratch folder.
void mark_real_folders(void);
// is_cache_full reports whether the worker should make way for a fresh one.
bool is_cache_full(void);

// node.c

// change must be called before a node is changed.
void change(struct node *n);
void nodes_save(void);
void nodes_restore(void);
// new_node makes a node that has no name yet.
struct node *new_node(struct node *folder, u32 mode);
// find_changed returns a name that the program has changed, or NULL.
struct name *find_changed(const struct node *folder, const char *text);
// set_name makes a name stand for a node, or for nothing.
void set_name(struct node *folder, const char *text, struct node *n);
void open_node(struct node *n);
void close_node(struct node *n);
// unlink_node takes one link from a node.
void unlink_node(struct node *n);
// The times that stamp sets.
enum { ACCESSED = 1, MODIFIED = 2, CHANGED = 4 };
void stamp(struct node *n, int which);
// path_of returns a node's absolute path. The text lasts until the next call.
const char *path_of(const struct node *n);

// rights.c

// may reports whether the process has some MAY_ rights to a node, as its effective user.
bool may(const struct node *n, int rights);
// may_as takes REAL_ID or EFFECTIVE_ID.
bool may_as(const struct node *n, int rights, int id);
bool owns(const struct node *n);
// may_keep_group reports whether a file may be set-group-ID after the process has changed it.
bool may_keep_group(const struct node *n);
// drop_privileges clears the bits of a file's mode that do not survive a write or a new owner.
void drop_privileges(struct node *n);
// is_running reports whether a process has executed a file, which can then not be written.
bool is_running(const struct node *n);

// memo.c

void note_tree_changed(void);
// is_tree_as_saved reports whether each path leads where it did as the worker began.
bool is_tree_as_saved(void);
// note_step takes each name that a walk has looked up.
void note_step(const struct node *folder, const struct node *found);
// recall_walk comes before a walk, and reports whether it has given the result. start is NULL for an absolute path.
bool recall_walk(const struct node *start, const char *path, u64 size, int flags, struct place *out, long *error);
void remember_walk(const struct node *start, const char *path, u64 size, int flags, const struct place *p, long error);

// walk.c

// The flags of walk.
enum {
	FOLLOW = 1,     // a link at the end
	LAST_AS_IS = 2, // for a call that makes or removes the last name: a slash after it neither follows it nor is checked
	AS_REAL_USER = 4,
	RESOLVING = 8, // times openat2's RESOLVE_ flags
};
// size_within is text_size for a text of the program's, of which no more than limit bytes are read.
u64 size_within(const char *text, u64 limit);
// walk follows a path from a folder's descriptor or AT_FDCWD.
long walk(int at, const char *path, int flags, struct place *out);
// A route is a walk that no longer depends on the call. start is NULL for an absolute path, and the sysroot counts if it is_rooted.
struct route { struct node *start; const char *path; u64 size; int flags; bool is_rooted; };
long take_route(struct route r, struct place *out);
// With this beside the AT_ flags, node_at walks with AS_REAL_USER.
enum { AT_REAL_USER = 1 << 30 };
// node_at is walk for a file that must exist, with AT_ flags. If it does not, the call fails.
struct node *node_at(int at, const char *path, int at_flags);
// node_of returns the node of an open file. One that has none gets one that describes it.
struct node *node_of(struct file *f);
long find_name(struct node *folder, const char *name, struct node **out);
// link_target returns a link's text, which does not end in a NUL.
struct bytes link_target(struct node *link);

// memfd.c

enum { SEAL_EXECUTE = 0x20 }; // F_SEAL_EXEC
// seal serves F_GET_SEALS and F_ADD_SEALS.
long seal(struct file *f, bool adds, u32 seals);
// is_sealed reports whether a file has one of some seals, or one against taking a size.
bool is_sealed(struct node *n, u64 size, u32 seals);

// attributes.c

long change_mode(struct node *n, u32 mode);

// inotify.c

extern const struct file_ops inotify_ops;
extern struct node_watch *node_watches;
void tell_watches(const struct node *n, u32 event);
// notify reports an event of a file to the watches on it and on its folder, and notify_self only to the first.
static inline void notify(const struct node *n, u32 event) {
	if (node_watches) tell_watches(n, event);
}
void notify_self(const struct node *n, u32 event);
// notify_name reports that a file has gained or lost a name.
void notify_name(const struct place *p, const struct node *n, u32 event);
// notify_if_gone ends the watches on a file that has no name and is not open.
void notify_if_gone(const struct node *n);

// proc.c

// find_in_proc reports whether it has looked up a name whose meaning depends on the process.
bool find_in_proc(struct node *folder, const char *name, struct node **out);
// list_in_proc adds the entries that depend on the processes, and reports whether those are all.
bool list_in_proc(const struct node *folder, struct bytes *list);
long open_in_proc(struct node *n, int flags);
void proc_start(void);
void proc_at_start_point(void);
// keep_proc_models makes what that has read outlast the run.
void keep_proc_models(void);

// contents.c

// need_contents comes before a file is read or changed.
void need_contents(struct node *n, bool changes);
// check_readable returns the error, if any, with which the host refuses to let a file be read.
long check_readable(struct node *n);
long read_node(struct node *n, struct io *io, long position);
long write_node(struct node *n, struct io *io, long position);
long resize_node(struct node *n, u64 size);
u64 size_of(struct node *n);
// allowed_write cuts a write down to the program's limit. If that leaves nothing, the call fails.
u64 allowed_write(u64 position, u64 size);
void note_modified(struct node *n);
// take_over makes the first size bytes of a file the overlay's own, and drops the rest.
long take_over(struct node *n, u64 size);

// holes.c

// note_held records that some bytes of a file in memory have been written.
void note_held(struct node *n, u64 start, u64 end);
// seek_extent serves SEEK_DATA and SEEK_HOLE.
long seek_extent(struct node *n, u64 position, int whence);
struct extent { u64 start, end; } next_extent(struct node *n, u64 position, u64 limit);
#define EACH_EXTENT(e, n, limit) for (struct extent e = {0}; (e = next_extent(n, e.end, limit)).end;)
// blocks_of is st_blocks, for a file of the overlay's.
u64 blocks_of(struct node *n);

// backing.c

void need_space(u64 size);
// move_to_memfd is take_over for a file that is not to be in memory.
long move_to_memfd(struct node *n, u64 size);
long write_real(struct node *n, struct io *io, long position);
// real_contents returns a real descriptor that holds a file's contents, for mmap.
long real_contents(struct node *n, bool to_write);
// watch_writes comes before a file's memfd is mapped for writing. After it, note_mapped_writes brings the file's times up to date.
void watch_writes(struct node *n);
void note_mapped_writes(struct node *n);
void contents_at_start_point(void);

// regular.c

extern const struct file_ops regular_ops;

// listing.c

extern const struct file_ops folder_ops;
void add_to_listing(struct bytes *list, const char *name, u64 inode, u32 mode);
bool is_empty_folder(struct node *folder);

// open.c

// open_file gives a descriptor for a node.
long open_file(struct node *n, const struct file_ops *ops, int flags);

// names.c

// is_real reports whether a call on a place is to be made on the real kernel.
bool is_real(const struct place *p);
static inline const char *real_path(const struct place *p) { return host_path(p->folder, p->name); }
// create makes a file of any type at a free place, or returns NULL and an error.
struct node *create(const struct place *p, u32 mode, long *error);

// status.c

void stat_node(struct node *n, struct stat *out);

// lock.c

long lock_records(struct file *f, int command, struct flock *request);
// unlock_all removes the locks that a file or a process has on a node.
void unlock_all(const void *owner, const struct node *n);

// sysroot.c. The node is NULL if there is none. It does not count after chroot, nor while QEMU's own libraries are loaded.
extern struct node *sysroot_node;
bool has_sysroot(void);
bool lies_in_sysroot(const struct node *n);
// Where an absolute path starts.
struct node *sysroot_top(const char *text, const char *end);

#pragma GCC visibility pop
