// Notes what loading a program depends on, and what it does in the kernel. Only calls are allowed that
// read files by name, or concern the process alone. Any other ends the recording, and loading goes on as ever.
#include <linux/futex.h>
#include <linux/sched.h>

#include "resident.h"

enum {
	// The C library and QEMU keep the id of their thread, which differs from one execve to the next.
	// So loading is told this one, which is no other's, and each word that then holds it gets the true one.
	STAND_IN = 0x2b5e97c3,
	// QEMU and its guest leave about ten, most of them on their stacks.
	MAX_ID_WORDS = 128,
	// glibc tries up to a hundred folders for a library, and QEMU has twenty libraries.
	MAX_WALKS = 2048,
};

struct past_walk {
	const struct past_walk *next;
	struct route route;
	const struct node *node;
	long error;
};

struct resident *recording;
static u32 walk_count, own_fds[8], own_fd_count;
static u64 call;
static u32 *id_words[MAX_ID_WORDS], id_word_count;
static void (*take_id_word)(u32 *word);

void begin_recording(u64 key) {
	recording = allocate_cached(sizeof *recording);
	recording->key = key;
	recording->had_saved_tree = is_tree_as_saved();
	walk_count = own_fd_count = 0;
}

static void put_id(u32 *word) {
	if (*word == STAND_IN) *word = self->pid;
	else if (*word == __builtin_bswap32(STAND_IN)) *word = __builtin_bswap32(self->pid);
}

static void list_id_word(u32 *word) { id_words[id_word_count++ % MAX_ID_WORDS] = word; }

static void search_page(u8 *page) {
	for (u32 *word = (u32 *)page; word < (u32 *)(page + PAGE); word++)
		if (*word == STAND_IN || *word == __builtin_bswap32(STAND_IN)) take_id_word(word);
}

static void each_id_word(void (*take)(u32 *word)) {
	take_id_word = take;
	list_space();
	EACH_RANGE(r, &saved, 0, UINT64_MAX)
		if (has_contents(r->kind) && r->prot == PROT_RW) each_resident(r->start, r->end, search_page);
}

void give_id(void) {
	for (u32 i = 0; i < id_word_count; i++) put_id(id_words[i]);
}

static void give_up(void) {
	recording = NULL, keeps_blocks = false;
	each_id_word(put_id);
	EACH_THREAD(t)
		for (u64 *word = (u64 *)&t->regs; t->process == self && word < (u64 *)(&t->regs + 1); word++) put_id((u32 *)word);
}

bool is_as_on_host(const struct node *n) { return !n || (is_cached(n) && n->kind != REAL && (is_folder(n) || !n->is_changed)); }

static bool leads_as_before(const struct past_walk *w) {
	struct place p;
	long error = take_route(w->route, &p);
	return error == w->error && (error || p.node == w->node);
}

bool walks_hold(const struct resident *r) {
	bool is_settled = r->had_saved_tree && is_tree_as_saved();
	for (const struct past_walk *w = r->walks; w; w = w->next)
		if (!is_as_on_host(w->node) || !(is_settled || leads_as_before(w))) return false;
	return true;
}

// What a loader reads of its process in /proc follows from the resident's key.
void record_walk(struct route route, const struct place *p, long error) {
	const struct node *n = error ? NULL : p->node;
	if (!recording || !route.size || (n && n->kind > PROC)) return;
	bool may_appear = !n && (p->folder->kind == REAL || may_hold_parts(p->folder));
	if (may_appear || !is_as_on_host(n) || !is_as_on_host(route.start) || ++walk_count > MAX_WALKS) return give_up();
	struct past_walk *w = allocate_cached(sizeof *w);
	route.path = (char *)lasting_copy((struct bytes){(u8 *)route.path, route.size + 1, 0}).data;
	*w = (struct past_walk){recording->walks, route, n, error};
	recording->walks = w;
}

static u32 *find_own(u64 fd) {
	for (u32 *own_fd = own_fds; own_fd < own_fds + own_fd_count; own_fd++)
		if (*own_fd == (u32)fd) return own_fd;
	return NULL;
}

static bool only_reads(u64 flags) { return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC)) && own_fd_count < COUNT(own_fds); }

static bool is_allowed(const struct registers *r) {
	u64 first = call_argument(r, 0);
	bool is_helper = current->tid != self->pid, has_known_folder = (int)first == AT_FDCWD || find_own(first);
	switch (call_number(r)) {
	case __NR_open: return only_reads(call_argument(r, 1));
	case __NR_openat: return has_known_folder && only_reads(call_argument(r, 2));
	case __NR_newfstatat: case __NR_statx: case __NR_faccessat: case __NR_faccessat2: case __NR_readlinkat: return has_known_folder;
	case __NR_read: case __NR_pread64: case __NR_lseek: case __NR_fstat: case __NR_fcntl: case __NR_getdents64: case __NR_close: return find_own(first);
	case __NR_mmap: return call_argument(r, 3) & MAP_ANONYMOUS ? (call_argument(r, 3) & MAP_TYPE) == MAP_PRIVATE : find_own(call_argument(r, 4)) != NULL;
	case __NR_prlimit64: return !first && !call_argument(r, 2);
	case __NR_sched_getaffinity: return !first;
	case __NR_prctl: return (int)first == ABI_ATTACH_OPTION || first == PR_CAPBSET_READ;
	case __NR_clone: return is_emulator && first & CLONE_THREAD;
	case __NR_clone3: return is_emulator && is_readable((void *)first) && *(u64 *)first & CLONE_THREAD;
	case __NR_futex: return is_helper || (call_argument(r, 1) & FUTEX_CMD_MASK) == FUTEX_WAKE;
	case __NR_nanosleep: case __NR_clock_nanosleep: return is_helper;
	case __NR_access: case __NR_stat: case __NR_lstat: case __NR_statfs: case __NR_readlink: case __NR_getcwd:
	case __NR_brk: case __NR_mprotect: case __NR_munmap: case __NR_mremap: case __NR_madvise: case __NR_get_mempolicy: case __NR_set_mempolicy:
	case __NR_arch_prctl: case __NR_set_tid_address: case __NR_set_robust_list: case __NR_rseq: case __NR_membarrier:
	case __NR_rt_sigaction: case __NR_rt_sigprocmask: case __NR_sigaltstack:
	case __NR_getpid: case __NR_gettid: case __NR_getuid: case __NR_geteuid: case __NR_getgid: case __NR_getegid: case __NR_getrlimit:
	case __NR_uname: case __NR_sysinfo: case __NR_getrandom: case __NR_clock_gettime: case __NR_clock_getres: case __NR_gettimeofday: case __NR_time:
	case CALL_START:
		return true;
	default:
		return false;
	}
}

void check_recorded_call(void) {
	call = call_number(&current->regs);
	if (!is_allowed(&current->regs)) return give_up();
	if (call == __NR_clone || call == __NR_clone3) recording->thread_count++;
	if (call != __NR_close) return;
	u32 *closed = find_own(call_argument(&current->regs, 0));
	*closed = own_fds[--own_fd_count];
}

void record_result(void) {
	long result = call_result(&current->regs);
	if ((call == __NR_open || call == __NR_openat) && !failed(result)) own_fds[own_fd_count++] = result;
	if ((call == __NR_getpid || call == __NR_gettid || call == __NR_set_tid_address) && result == self->pid) set_call_result(&current->regs, STAND_IN);
}

struct resident *end_recording(void) {
	struct resident *r = recording;
	id_word_count = 0;
	each_id_word(list_id_word);
	if (own_fd_count || self->thread_count > 1 || id_word_count > MAX_ID_WORDS) return give_up(), NULL;
	recording = NULL;
	unload_context();
	r->thread = *current;
	r->thread.context.vectors = r->vectors;
	copy_context(&r->thread, current);
	copy(r->actions, self->actions, sizeof r->actions);
	r->settings = self->settings;
	r->image = (struct image){self->image.file, .auxiliary = lasting_copy(self->image.auxiliary)};
	r->marks = lasting_marks();
	keep_proc_models();
	return r;
}

void repeat_loading(const struct resident *r) {
	const struct thread *t = &r->thread;
	copy_context(current, t);
	current->regs = t->regs, current->guest_env = t->guest_env, current->in_call = false;
	current->blocked = t->blocked, current->signal_stack = t->signal_stack;
	current->clear_tid = t->clear_tid, current->robust_list = t->robust_list;
	copy(self->actions, r->actions, sizeof r->actions);
	self->settings = r->settings;
	self->image = r->image;
	adopt_marks(r->marks, self->space);
	for (u32 i = 0; i < r->thread_count; i++) new_id(), is_busy = true;
	counters_unwatched();
}
