// The ways in which a call gets the input. None looks at it before it must, since all that comes first is done once for many runs.
#include "driver.h"

enum { MAX_INPUT = 64 << 20, WRITE_ONLY = 1 };
#ifdef __mips__
enum { FIONREAD = 0x467f };
#else
enum { FIONREAD = 0x541b };
#endif

static const char *path;
static int fd, size = -1;
static u8 *data_end, *string_end, *data, *string;
static word position; // of the readers

void open_input(const char *its_path) {
	path = its_path, fd = (int)LIBC(open, path);
	data_end = reserve(MAX_INPUT), string_end = reserve(MAX_INPUT + 1);
	if (fd < 0 || !data_end || !string_end) leave(FAILED);
}

// This is abi.DriverInput. Only the simulated kernel fills it in, and only for a program that is not emulated.
static struct { u8 *end; word size; void (*finish)(void); } handover;

static int is_handed_over(u8 **form, u8 *end) {
	enum { DRIVER_REQUEST = 0x7366 };
#ifdef __x86_64__
	handover.end = end;
	if (size < 0 && !(int)LIBC(ioctl, fd, DRIVER_REQUEST, &handover)) size = (int)handover.size, *form = end - size;
#else
	(void)end;
#endif
	return !!*form;
}

void finish(void) {
	if (handover.finish) handover.finish();
	leave(FINISHED);
}

word input_size(void) {
	is_handed_over(&data, data_end);
	if (size < 0 && ((int)LIBC(ioctl, fd, FIONREAD, &size) || size > MAX_INPUT)) leave(FAILED);
	return size;
}

// The file is read once, and a second form is a copy of the first.
static u8 *fill(u8 **form, u8 *end) {
	if (is_handed_over(form, end)) return *form;
	u8 *start = end - input_size();
	if (data || string) LIBC(memcpy, start, data ?: string, size);
	else LIBC(read, fd, start, size);
	return *form = start;
}

static u8 *input_data(void) { return fill(&data, data_end); }

int input_as(const struct value *v, word *value) {
	static const char nowhere[] = "/dev/null";
	switch (v->kind) {
	case SIZE: return *value = input_size(), 1;
	case DESCRIPTOR: return *value = (int)LIBC(open, path), (int)*value >= 0;
	case OUT_DESCRIPTOR: return *value = (int)LIBC(open, nowhere, WRITE_ONLY), (int)*value >= 0;
	case DATA: *value = (word)input_data(); break;
	case END: *value = (word)data_end; break;
	case STRING: *value = (word)fill(&string, string_end - 1); break;
	case PATH: *value = (word)path; break;
	case STDIO_FILE: *value = LIBC(fopen, path, "rb"); break;
	case STD_STRING: *value = std_string(input_data(), input_size(), v->flags & OLD_STRING); break;
	case STREAM: *value = std_istream(std_string(input_data(), input_size(), 0)); break;
	case STD_PATH: *value = std_string(path, LIBC(strlen, path), v->flags & OLD_STRING); break;
	case VECTOR: *value = std_vector(input_data(), input_size()); break;
	case VIEW: *value = pair(input_size(), (word)input_data()); break;
	case SPAN: *value = pair((word)input_data(), input_size()); break;
	case OUT_STREAM: *value = std_ostream(); break;
	case OUT_PATH: *value = (word)nowhere; break;
	default: *value = LIBC(fopen, nowhere, "wb");
	}
	return *value != 0;
}

static const struct value *callbacks[MAX_CALLBACKS];

static __attribute__((noinline)) word answer(word a, word b, word c, word d, word e, word f, u32 number) {
	const struct value *v = callbacks[number];
	word args[] = {a, b, c, d, e, f};
	if (v->kind == ESCAPE) leave(ESCAPED);
	if (v->kind == RETURNS) return (word)((u64)v->high << 32 | v->low);
	if (v->kind == ECHO) return args[v->low - 1];
	word wanted = (u32)args[v->high - 1], left = input_size() - position, count = wanted < left ? wanted : left;
	if (v->kind == FILLER && count < wanted) leave(ESCAPED);
	LIBC(memcpy, args[v->low - 1], input_data() + position, count);
	position += count;
	return count;
}

#define FOUR(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define EIGHT(f, n) FOUR(f, n) f(n##4) f(n##5) f(n##6) f(n##7)
#define EACH_CALLBACK(f) EIGHT(f, 00) EIGHT(f, 01) EIGHT(f, 02) EIGHT(f, 03) // in octal
#define DEFINE(n) static word callback##n(word a, word b, word c, word d, word e, word f) { return answer(a, b, c, d, e, f, n); }
#define LIST(n) callback##n,
EACH_CALLBACK(DEFINE)

word callback(const struct value *v) {
	static word (*const all[MAX_CALLBACKS])(word, word, word, word, word, word) = {EACH_CALLBACK(LIST)};
	callbacks[v->place.offset] = v;
	return (word)all[v->place.offset];
}

// These are calllist's Descriptions.
enum { NOT_RUN = 100, ZERO, ONE, SMALL, NEGATIVE, LARGE, OWN, CONSTANT, TEXT, OBJECT };

// The bytes of an address may all be letters, and so may that of a small number.
static int is_text(const u8 *at) {
	enum { ENOUGH = 12, ADDRESS_BYTES = sizeof(word) == 8 ? 6 : 4 };
	u32 n = 0;
	while (n < ENOUGH && ((at[n] >= ' ' && at[n] <= '~') || at[n] == '\n' || at[n] == '\t')) n++;
	return (word)at % sizeof(word) || n == ENOUGH || (n > 1 && n != ADDRESS_BYTES && !at[n]);
}

// The kernel tells whether memory can be read or written, by failing with EFAULT. The list is over, so it may be spoilt.
int describe(word value, int has_run) {
	enum { MOST_SMALL = 1 << 16, STACK = 1 << 20, EFAULT = 14 };
	int number = (int)value, *error = (int *)CALL_WITH((function *)dlsym(0, "__errno_location"), 0, 0, 0, 0, 0, 0, 0, 0);
	if (!has_run) return NOT_RUN;
	if (value < MOST_SMALL) return value == 0 ? ZERO : value == 1 ? ONE : SMALL;
	if (number < 0 && number > -MOST_SMALL) return NEGATIVE;
	// The path is an argument, and so at the top of the stack.
	if (is_reserved(value) || (word)path - value < STACK) return OWN;
	if ((int)LIBC(access, value) && *error == EFAULT) return LARGE;
	int text = is_text((u8 *)value);
	return (int)LIBC(ioctl, fd, FIONREAD, value) ? CONSTANT : text ? TEXT : OBJECT;
}
