// A command line and an environment for each run. The program is loaded once, with those that all runs
// share. Runs start where its loader has finished and no constructor has run, and each is given a first stack of
// its own there. That lies below the one which the loader saw, so the loader's pointers stay good.
#include <linux/auxvec.h>

#include "../guest/hooks.h"
#include "image.h"

enum { ALIGNMENT = 16 };

// A text's size counts its NUL. Its key is the part up to an "=", with that.
struct text { const u8 *data; u32 size, key; };
struct texts { struct text at[MAX_TEXTS]; u32 count; };

// What all runs share. The environment is also that of the process, which for a guest is QEMU.
static struct stack_form form;
static u64 first_stack;
static struct text name;
static struct texts shared_variables, process_variables;
static struct bytes vector, first_arguments;
static bool is_reversed;

static struct texts arguments, given, variables;

static u64 in_order(u64 word) { return form.is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * form.word_size) : word; }
static u64 word_at(const u8 *at) { return in_order(form.word_size == sizeof(u32) ? *(const u32 *)at : *(const u64 *)at); }

static u8 *put_word(u8 *at, u64 word) {
	if (form.word_size == sizeof(u32)) *(u32 *)at = in_order(word);
	else *(u64 *)at = in_order(word);
	return at + form.word_size;
}

static struct text text_at(const u8 *data) {
	struct text t = {data, text_size((const char *)data) + 1, 0};
	while (t.key < t.size && data[t.key++] != '=') {}
	return t;
}

static void add(struct texts *list, struct text t) {
	need_room(list->count < MAX_TEXTS);
	list->at[list->count++] = t;
}

static void add_all(struct texts *list, const u8 *data, u64 size) {
	for (const u8 *end = data + size; data < end; data += list->at[list->count - 1].size) add(list, text_at(data));
}

// read_list returns what follows a list of pointers.
static const u8 *read_list(struct texts *list, const u8 *at) {
	for (list->count = 0; word_at(at); at += form.word_size) add(list, text_at((u8 *)(form.base + word_at(at))));
	return at + form.word_size;
}

static struct bytes join(const struct texts *list) {
	struct bytes all = {0};
	u64 size = 0;
	for (u32 i = 0; i < list->count; i++) size += list->at[i].size;
	need_room(bytes_reserve(&all, size));
	for (const struct text *t = list->at; t < list->at + list->count; all.size += t++->size) copy(all.data + all.size, t->data, t->size);
	return all;
}

void note_first_stack(struct stack_form its_form, u64 stack) {
	form = its_form, first_stack = stack;
	const u8 *at = read_list(&arguments, (u8 *)(form.base + stack) + form.word_size);
	name = arguments.at[0];
	const struct text *last = &arguments.at[arguments.count - 1];
	first_arguments = (struct bytes){(u8 *)name.data, last->data + last->size - name.data, 0};
	vector = (struct bytes){(u8 *)read_list(&shared_variables, at), 0, 0};
	do vector.size += 2ul * form.word_size;
	while (word_at(vector.data + vector.size - 2ul * form.word_size) != AT_NULL);
	process_variables.count = 0;
	add_all(&process_variables, self->image.environment.data, self->image.environment.size);
	// Some releases of QEMU turn the environment round.
	is_reversed = shared_variables.count && !same_text((const char *)shared_variables.at[0].data, (const char *)process_variables.at[0].data);
}

u64 first_entry(u64 type) {
	for (const u8 *at = vector.data; at < vector.data + vector.size; at += 2ul * form.word_size)
		if (word_at(at) == type) return word_at(at + form.word_size);
	return 0;
}

static void take_texts(struct texts *list, const char *kind) {
	struct extra e = {0};
	if (next_extra(kind, &e)) add_all(list, e.data, e.size);
}

static void reverse(struct texts *list) {
	for (struct text *a = list->at, *b = a + list->count - 1; a < b; a++, b--) {
		struct text first = *a;
		*a = *b, *b = first;
	}
}

// As the launcher does, this puts a variable in the place of one with its key, or else at the end.
static void list_variables(const struct texts *base, bool reverses) {
	variables.count = 0;
	for (u32 i = 0; i < base->count; i++) add(&variables, base->at[reverses ? base->count - 1 - i : i]);
	for (const struct text *t = given.at; t < given.at + given.count; t++) {
		struct text *old = variables.at, *end = old + base->count;
		while (old < end && (old->key != t->key || !same_bytes(old->data, t->data, t->key))) old++;
		if (old < end) *old = *t;
		else add(&variables, *t);
	}
	if (reverses) reverse(&variables);
}

static u8 *put_list(u8 *at, const struct texts *list, u64 address) {
	for (const struct text *t = list->at; t < list->at + list->count; address += t++->size) at = put_word(at, address);
	return put_word(at, 0);
}

// push_lists pushes arguments and variables.
static u64 push_lists(u64 stack) {
	struct bytes environment = join(&variables), words = join(&arguments);
	u64 texts = stack - environment.size - words.size, pointers = arguments.count + variables.count + 3ul;
	u64 top = (texts - vector.size - pointers * form.word_size) & -(u64)ALIGNMENT;
	copy((u8 *)(form.base + texts), words.data, words.size);
	copy((u8 *)(form.base + texts) + words.size, environment.data, environment.size);
	u8 *at = put_list(put_word((u8 *)(form.base + top), arguments.count), &arguments, texts);
	copy(put_list(at, &variables, texts + words.size), vector.data, vector.size);
	*(is_emulator ? &self->image.guest_arguments : &self->image.arguments) = words;
	self->image.environment = environment;
	return top - (first_stack - stack);
}

u64 push_own_command(u64 stack) {
	arguments.count = given.count = 0;
	add(&arguments, name);
	take_texts(&arguments, ABI_ARGUMENTS_RECORD);
	take_texts(&given, ABI_VARIABLES_RECORD);
	list_variables(&shared_variables, is_reversed);
	stack = push_lists(stack);
	if (is_emulator) list_variables(&process_variables, false), self->image.environment = join(&variables);
	return stack;
}

u64 push_whole_command(u64 stack, struct bytes all_arguments, u64 loaded_size, struct bytes environment) {
	arguments.count = variables.count = 0;
	add(&arguments, name);
	add_all(&arguments, all_arguments.data + loaded_size, all_arguments.size - loaded_size);
	add_all(&variables, environment.data, environment.size);
	if (is_reversed) reverse(&variables);
	stack = push_lists(stack);
	self->image.arguments = all_arguments, self->image.environment = environment;
	draw_random((u8 *)(form.base + first_entry(AT_RANDOM)), RANDOM_SIZE, ABI_RANDOM_AUXILIARY);
	return stack;
}

void move_stack(u64 (*push)(u64 stack)) {
	if (is_emulator) move_guest_stack(push);
	else set_stack_pointer(&current->regs, push(stack_pointer(&current->regs)));
}

// QEMU answers for /proc/self/cmdline itself, with a memfd that it fills and then rewinds.
void show_own_arguments(int fd) {
	struct bytes own = self->image.guest_arguments;
	const struct file *f = own.size ? find_file(fd) : NULL;
	struct node *n = f ? f->node : NULL;
	if (!n || !n->is_memfd || n->real || n->bytes.size != first_arguments.size || !same_bytes(n->bytes.data, first_arguments.data, n->bytes.size)) return;
	n->bytes = (struct bytes){own.data, own.size, 0};
	n->stat.st_size = (long)own.size;
}
