// The loader's part of exit. It sorts the loaded files, marks each, and calls their
// finalizers, most of which only set a flag. That writes to two pages or so for each
// library, which the restore must then put back. Here the order is worked out once.
#include "shortcut.h"

enum { MAX_MODULES = 512, MAX_CALLS = 2048 };
enum { FINI_ARRAY = 26, FINI_ARRAY_SIZE = 28 };

static void (*real_finish)(void);
static u32 module_count; // at the entry point. These are never unloaded.
static const struct module *modules[MAX_MODULES];
static struct final_call calls[MAX_CALLS];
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

void list_finishing(void) {
	const struct module *m = setup.shortcuts && find_glibc() ? first_module() : NULL;
	for (module_count = 0; m && module_count < MAX_MODULES; m = m->next) modules[module_count++] = m;
	if (m) module_count = 0;
}

void divert_finish(u64 *stack) {
	u64 *slot = module_count ? finish_slot(stack) : NULL;
	if (!slot) return;
	real_finish = (void (*)(void))*slot;
	*slot = (u64)short_finish;
}

static void add_call(struct final_call call) {
	if (call_count < MAX_CALLS) calls[call_count] = call;
	call_count++;
}

static void add_module(const struct module *m) {
	u64 array = dynamic_value(m->dynamic, FINI_ARRAY), last = dynamic_value(m->dynamic, DT_FINI);
	for (u64 i = array ? dynamic_value(m->dynamic, FINI_ARRAY_SIZE) / sizeof(void *) : 0; i-- > 0;) add_call(shortest_call(((finalizer **)(m->bias + array))[i]));
	if (last) add_call((struct final_call){(finalizer *)(m->bias + last), NULL});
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
	if (!module_count || has_loaded_more()) return;
	for (u32 i = module_count; i-- > 0;) visit(&s, i);
	while (s.count > 0) add_module(modules[s.order[--s.count]]);
	is_planned = call_count <= MAX_CALLS;
}
