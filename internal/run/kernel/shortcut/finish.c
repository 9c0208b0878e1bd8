// The loader's part of exit. It sorts the loaded files, marks each, and calls their
// finalizers, most of which only set a flag. That writes to two pages or so for each
// library, which the restore must then put back. Here the order is worked out once.
#include <linux/auxvec.h>

#include "shortcut.h"

enum { MAX_MODULES = 512, MAX_CALLS = 2048 };
enum { FINI_ARRAY = 26, FINI_ARRAY_SIZE = 28 };

typedef void finalizer(void *);

static void (*real_finish)(void);
static u32 module_count; // at the entry point. These are never unloaded.
static const struct module *modules[MAX_MODULES];
static struct call { finalizer *function; void *argument; } calls[MAX_CALLS];
static u32 call_count;
static bool is_planned;

static bool has_loaded_more(void) { return modules[module_count - 1]->next || has_namespaces(); }

static void short_finish(void) {
	if (!is_planned || !may_take_shortcut() || has_loaded_more()) return real_finish();
	for (u32 i = 0; i < call_count; i++) calls[i].function(calls[i].argument);
}

void forget_finish(void) {
	real_finish = NULL;
	module_count = 0;
}

// The program's entry stub has saved the registers just below the stack. Of them, rdx has the loader's function.
void divert_finish(u64 *stack) {
	enum { RETURN_ADDRESS = -1, RDX = -5, STUB_SIZE = 64 };
	if (!setup.shortcuts || stack[RETURN_ADDRESS] - auxiliary(AT_ENTRY) > STUB_SIZE || !stack[RDX] || !find_glibc()) return;
	for (const struct module *m = first_module(); m; m = m->next) {
		if (module_count == MAX_MODULES) return;
		modules[module_count++] = m;
	}
	real_finish = (void (*)(void))stack[RDX];
	stack[RDX] = (u64)short_finish;
}

static void add_call(finalizer *function, void *argument) {
	if (call_count < MAX_CALLS) calls[call_count] = (struct call){function, argument};
	call_count++;
}

static const u8 *target_of(const u8 *offset) { return offset + 4 + *(const int *)offset; }

// gcc gives every file a finalizer that calls __cxa_finalize with the file's handle, and then notes that it has.
static void add_finalizer(finalizer *function) {
	enum { ANY = 0xff, ENDBR = 0xfa1e0ff3, HANDLE_AT = 26, CALL_AT = 31 };
#define OFFSET ANY, ANY, ANY, ANY
	static const u8 standard[] = {
		0x80, 0x3d, OFFSET, 0, 0x75, 0x2b, 0x55, 0x48, 0x83, 0x3d, OFFSET, 0, 0x48, 0x89, 0xe5, 0x74, 0x0c,
		0x48, 0x8b, 0x3d, OFFSET, 0xe8, OFFSET, 0xe8, OFFSET, 0xc6, 0x05, OFFSET, 1, 0x5d, 0xc3,
	};
	const u8 *code = (u8 *)function + (*(u32 *)function == ENDBR ? 4 : 0);
	for (u32 i = 0; i < sizeof standard; i++)
		if (standard[i] != ANY && standard[i] != code[i]) return add_call(function, NULL);
	add_call((finalizer *)target_of(code + CALL_AT), *(void **)target_of(code + HANDLE_AT));
}

static void add_module(const struct module *m) {
	u64 array = dynamic_value(m->dynamic, FINI_ARRAY), last = dynamic_value(m->dynamic, DT_FINI);
	for (u64 i = array ? dynamic_value(m->dynamic, FINI_ARRAY_SIZE) / sizeof(void *) : 0; i-- > 0;) add_finalizer(((finalizer **)(m->bias + array))[i]);
	if (last) add_call((finalizer *)(m->bias + last), NULL);
}

// order gets each file after those that it needs.
struct sorting {
	bool is_visited[MAX_MODULES];
	u32 order[MAX_MODULES], count;
};

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are files
static void visit(struct sorting *s, u32 index) {
	if (s->is_visited[index]) return;
	s->is_visited[index] = true;
	for (const Elf64_Dyn *d = modules[index]->dynamic; d->d_tag != DT_NULL; d++)
		for (u32 i = 1; d->d_tag == DT_NEEDED && i < module_count; i++)
			if (is_named(modules[i], module_text(modules[index], d->d_un.d_val))) visit(s, i);
	s->order[s->count++] = index;
}

// As in glibc, the search starts from the file that was loaded last, and the program is finalized first.
void plan_finish(void) {
	static struct sorting s;
	if (!real_finish || has_loaded_more()) return;
	for (u32 i = module_count; i-- > 0;) visit(&s, i);
	while (s.count > 0) add_module(modules[s.order[--s.count]]);
	is_planned = call_count <= MAX_CALLS;
}
