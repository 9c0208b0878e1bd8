// The printf family's shortcuts, for a guest's glibc. They open the dense copy of each function's first block.
// The arguments are put in the host's form, and ../shortcut does the rest.
#include "../shortcut/shortcut.h"
#include "dense.h"

#define prints (&guest->prints)
#define WORD ((u64)processor->word_size)

static struct stand_in {
	u64 pointer; // to the guest's function
	const struct print_function *function;
} stand_ins[COUNT(prints->functions)];
static u64 output; // the address of stdout

void find_prints(void) {
	u64 libc = prints->lib_c && !output ? address_of(prints->lib_c) : 0, file = libc ? address_of(prints->output_file) : 0;
	if (!file) return;
	output = file + prints->output;
	for (u32 i = 0; i < COUNT(stand_ins); i++) stand_ins[i] = (struct stand_in){libc + prints->functions[i].offset, print_function((const char *)prints->functions[i].name)};
}

static u8 *env;
static u64 argument(u32 number) { return get_argument(env, number - 1); }

static u32 int_at(const u8 *at) { return processor->is_big_endian ? __builtin_bswap32(*(const u32 *)at) : *(const u32 *)at; }

// The variable arguments that remain: the call's own from a number, or the words at next. After end, those go on at rest.
struct list {
	u32 number;
	u64 next, end, rest;
};

static struct list list_of(const struct print_function *f) {
	if (!f->takes_list) return (struct list){.number = f->format + 1};
	u64 list = argument(f->format + 1);
	if (prints->lists != ABI_LIST_OF_AREAS) return (struct list){.next = list};
	const struct { u64 stack, top, vector_top; int offset; } *areas = (void *)on_host(list);
	return areas->offset < 0 ? (struct list){0, areas->top + areas->offset, areas->top, areas->stack} : (struct list){.next = areas->stack};
}

static u64 next_word(struct list *l) {
	if (l->number) return argument(l->number++);
	u64 word = word_at(on_host(l->next));
	if ((l->next += WORD) == l->end) l->next = l->rest;
	return word;
}

static u64 next_long_long(struct list *l) {
	if (WORD == sizeof(u64)) return next_word(l);
	if (prints->lists == ABI_LIST_OF_PAIRS && (l->number ? l->number % 2 == 0 : l->next % sizeof(u64))) next_word(l);
	u64 first = next_word(l), second = next_word(l);
	return processor->is_big_endian ? first << 32 | second : second << 32 | first;
}

// gather reports whether there was room for all of a format's arguments. It may misread those after one that will be declined.
static bool gather(const char *at, struct list l, u64 *values, const u64 *end) {
	while (*at) {
		if (*at++ != '%') continue;
		if (*at == '%') {
			at++;
			continue;
		}
		struct conversion c = read_conversion(&at);
		if (end - values < 3) return false;
		if (c.width == STAR) *values++ = next_word(&l);
		if (c.precision == STAR) *values++ = next_word(&l);
		bool is_long = c.length == OF_LONGEST || at[-1] == 'j' || WORD == sizeof(u64);
		u64 value = is_long ? next_long_long(&l) : *at == 'd' || *at == 'i' ? (u64)(int)next_word(&l) : next_word(&l);
		*values++ = *at == 's' && value ? (u64)on_host(value) : value;
	}
	return true;
}

static bool is_unread(u64 stream) {
	const u8 *s = on_host(stream);
	static struct stream as_hosts;
	as_hosts.flags = int_at(s);
	as_hosts.buffer = (char *)word_at(s + offsetof(struct stream, buffer) / sizeof(u64) * WORD);
	as_hosts.fd = (int)int_at(s + offsetof(struct stream, fd) / sizeof(u64) * WORD);
	as_hosts.orientation = (int)int_at(s + prints->orientation);
	return is_thrown_away(&as_hosts);
}

static __attribute__((noinline)) long print(const struct print_function *f) {
	static u64 values[64];
	const char *format = (char *)on_host(argument(f->format));
	(void)*(volatile u8 *)on_host(get_register(env, processor->stack) - PRINT_FRAMES);
	if (f->to != TO_BUFFER && !is_unread(f->to == TO_STREAM ? argument(1) : word_at(on_host(output)))) return DECLINED;
	if (!gather(format, list_of(f), values, values + COUNT(values))) return DECLINED;
	struct arguments args = arguments_from(NULL, INTEGER_ARGUMENTS, values);
	return f->to == TO_BUFFER ? print_to_buffer(f, (char *)on_host(argument(1)), argument, format, &args) : printed_length(format, &args);
}

static STATE bool is_printing;
static void *on_bad_pointer[5];

static NORETURN void give_up(void) { __builtin_longjmp(on_bad_pointer, 1); }

bool decline_guest_print(struct registers *r) {
	if (is_printing) set_program_counter(r, (u64)give_up);
	return is_printing;
}

// A caller in another mode, as ARM code is to Thumb, needs the guest's own return.
static bool stand_in(u8 *given_env, const struct stand_in *s) {
	bool has_link = processor->link != ABI_NO_REGISTER;
	env = given_env;
	if (!may_take_shortcut() || (has_link && (get_register(env, processor->link) ^ s->pointer) & 1)) return false;
	if (__builtin_setjmp(on_bad_pointer)) return is_printing = false;
	is_printing = true;
	long length = print(s->function);
	u64 caller = get_return(env);
	__asm__ volatile("" : "+r"(caller) : : "memory");
	is_printing = false;
	if (length == DECLINED) return false;
	set_register(env, processor->result, length);
	set_pc(env, caller);
	if (!has_link) set_register(env, processor->stack, get_register(env, processor->stack) + WORD);
	return true;
}

// AArch64 notes the kind of jump that has led to a block, and the block clears that. All else that it so clears is flags.
static void emit_clearings(const struct block *b) {
	EACH_INSTRUCTION(i, b)
		if (i.opcode == 0xc7 && !i.rex && *i.operand == 0x85 && *(u32 *)(i.operand + 1) > pc_offset && !*(u32 *)i.constant) emit_moved(&i);
}

void emit_shortcut(const struct block *b) {
	const struct stand_in *s = stand_ins;
	while (s < stand_ins + COUNT(stand_ins) && (!s->function || s->pointer >> 1 != b->pc >> 1 || (processor->link == ABI_NO_REGISTER && s->pointer != b->pc))) s++;
	if (s == stand_ins + COUNT(stand_ins)) return;
	EMIT("\x48\x89\xef");             // mov %rbp, %rdi
	EMIT("\x48\xbe"), emit64((u64)s); // movabs $s, %rsi
	emit_far_call(stand_in);
	EMIT("\x84\xc0\x0f\x85"), emit_distance(next_in(RARE)); // test %al, %al; jnz
	emit_in(RARE);
	if (prints->lists == ABI_LIST_OF_AREAS) emit_clearings(b);
	EMIT("\xe9"), emit_distance(epilogue);
	emit_in(BLOCKS);
}
