// The file system. The host's files are read once and remembered. What the
// program changes goes to an overlay in memory, which each run starts afresh.
// Folders named by --allow-write are the exception: calls there are real.
#pragma once
#include "../io/io.h"

#pragma GCC visibility push(hidden)

enum {
	MAX_FILE_SIZE = 256 << 20,
	MAX_NAMES = 1 << 16, // that the program can make or remove
	MAY_EXECUTE = 1, MAY_WRITE = 2, MAY_READ = 4,
};

// What is known of a file on the host.
struct origin {
	const char *path;
	int real; // a descriptor for reading it, or 0
	bool is_loaded;
	struct bytes contents; // or a link's target, or a folder's entries as getdents gives them
};

enum node_kind {
	PLAIN,
	REAL,         // every operation on it, or in it, is real
	PROC,         // /proc
	PROC_SELF,    // /proc/self
	PROC_FDS,     // /proc/self/fd
	PROC_TASKS,   // /proc/self/task
	PROC_LINK,    // leads straight to its target
	PROC_FILE,    // what a PROC_LINK to a pipe or the like leads to
};

// A node is a file, a folder, a link or a device.
struct node {
	struct stat stat;
	u8 kind;
	bool is_ours;    // its contents are in bytes; past their size it holds zeros
	bool is_changed; // the program made it, or changed it
	bool is_journaled;
	bool is_for_all; // it lies on the way to the input, which any user must reach
	int real;        // a descriptor that holds its contents instead, or 0
	u8 seals;        // a memfd's
	bool is_memfd;
	u32 mapped_at;   // the turning point at which start-up mapped it for writing, or 0
	u32 open_count;  // kept only for nodes that the program made
	struct node *parent;
	const char *name;
	struct origin *origin; // NULL if the program made it
	struct bytes bytes;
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
static inline bool is_dots(const char *name) { return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])); }

// root.c

extern struct node *input_node, *scratch_node;
bool files_start(void);
// set_input_file puts the run's input in its file.
void set_input_file(void);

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
void nodes_at_start_point(void);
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
// may reports whether the process has some MAY_ rights to a node, as its effective user.
bool may(const struct node *n, int rights);
bool may_as(const struct node *n, int rights, u32 user, u32 group);
bool owns(const struct node *n);
// path_of returns a node's absolute path. The text lasts until the next call.
const char *path_of(const struct node *n);

// memo.c

void note_tree_changed(void);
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
};
// walk follows a path from a folder's descriptor or AT_FDCWD.
long walk(int at, const char *path, int flags, struct place *out);
// With this beside the AT_ flags, node_at walks with AS_REAL_USER.
enum { AT_REAL_USER = 1 << 30 };
// node_at is walk for a file that must exist, with AT_ flags. If it does not, the call fails.
struct node *node_at(int at, const char *path, int at_flags);
// node_of returns the node of an open file. One that has none gets one that describes it.
struct node *node_of(struct file *f);
long find_name(struct node *folder, const char *name, struct node **out);
// link_target returns a link's text, which does not end in a NUL.
struct bytes link_target(struct node *link);

// note_shared_mapping is called before a file is mapped for writing.
void note_shared_mapping(struct node *n);
// seal serves F_GET_SEALS and F_ADD_SEALS.
long seal(struct file *f, bool adds, u32 seals);

// proc.c

// find_in_proc reports whether it has looked up a name whose meaning depends on the process.
bool find_in_proc(struct node *folder, const char *name, struct node **out);
void proc_start(void);
void proc_at_start_point(void);

// contents.c

// contents_of returns a regular file's contents if they are in memory. Their size may be less than the file's.
bool contents_of(struct node *n, struct bytes *out);
// check_readable returns the error, if any, with which the host refuses to let a file be read.
long check_readable(struct node *n);
long read_node(struct node *n, struct io *io, long position);
long write_node(struct node *n, struct io *io, long position);
long resize_node(struct node *n, u64 size);
u64 size_of(struct node *n);
// real_contents returns a real descriptor that holds a file's contents, for mmap or another program.
long real_contents(struct node *n, bool to_write);
// copy_contents writes a file's contents to a real descriptor.
long copy_contents(struct node *n, int real);
void contents_at_start_point(void);

// regular.c

extern const struct file_ops regular_ops;

// listing.c

extern const struct file_ops folder_ops;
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

#pragma GCC visibility pop
