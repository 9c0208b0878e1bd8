// The printf family. Text for /dev/null is only measured, and text for a buffer is made without a stream.
#include "../io/io.h"
#include "shortcut.h"

_Static_assert(offsetof(struct stream, fd) == 112 && offsetof(struct stream, orientation) == 192, "struct _IO_FILE");

static const struct print_function functions[] = {
	{"printf", TO_STDOUT, 1, 0, 0, false},
	{"vprintf", TO_STDOUT, 1, 0, 0, true},
	{"__printf_chk", TO_STDOUT, 2, 0, 0, false},
	{"__vprintf_chk", TO_STDOUT, 2, 0, 0, true},
	{"fprintf", TO_STREAM, 2, 0, 0, false},
	{"vfprintf", TO_STREAM, 2, 0, 0, true},
	{"__fprintf_chk", TO_STREAM, 3, 0, 0, false},
	{"__vfprintf_chk", TO_STREAM, 3, 0, 0, true},
	{"sprintf", TO_BUFFER, 2, 0, 0, false},
	{"vsprintf", TO_BUFFER, 2, 0, 0, true},
	{"__sprintf_chk", TO_BUFFER, 4, 0, 3, false},
	{"__vsprintf_chk", TO_BUFFER, 4, 0, 3, true},
	{"snprintf", TO_BUFFER, 3, 2, 0, false},
	{"vsnprintf", TO_BUFFER, 3, 2, 0, true},
	{"__snprintf_chk", TO_BUFFER, 5, 2, 4, false},
	{"__vsnprintf_chk", TO_BUFFER, 5, 2, 4, true},
};

// These are shared with print_entry.S.
enum { ENTRY_SIZE = 16, ENTRIES = 16 };
_Static_assert(COUNT(functions) == ENTRIES, "print_entry.S");
extern const u8 print_entries[], decline_print[];
struct print_call {
	u64 arguments[INTEGER_ARGUMENTS];
	const u64 *stack; // from the return address up
	u64 function, kept[7];
} print_call;
void *real_prints[ENTRIES];

static STATE bool is_printing;

bool print_shortcut(u32 index, struct shortcut *s) {
	if (index == ENTRIES) return false;
	*s = (struct shortcut){functions[index].name, (void (*)(void))(print_entries + (u64)index * ENTRY_SIZE), &real_prints[index]};
	return true;
}

const struct print_function *print_function(const char *name) {
	for (const struct print_function *f = functions; f < functions + COUNT(functions); f++)
		if (same_text(name, f->name)) return f;
	return NULL;
}

bool decline_on_fault(struct registers *r) {
	if (program_counter(r) - (u64)short_memset < (u64)decline_memset - (u64)short_memset) {
		set_program_counter(r, (u64)decline_memset);
		return true;
	}
	if (!is_printing) return false;
	is_printing = false;
	set_program_counter(r, (u64)decline_print);
	return true;
}

static u64 argument(u32 number) { return print_call.arguments[number - 1]; }

// A stream's first output allocates its buffer, and the heap must be as it would be, so that is left to glibc.
// So is a buffer that the program has given, which may be too small or gone.
bool is_thrown_away(const struct stream *s) {
	enum { GIVEN_BUFFER = 1, UNBUFFERED = 2, NO_WRITES = 8, FAILED = 0x20, WRITING = 0x800, IS_FILE = 0x2000 };
	const u32 magic = 0xfbad0000, mask = 0xffff0000 | NO_WRITES | FAILED | WRITING | IS_FILE;
	if ((s->flags & mask) != (magic | WRITING | IS_FILE) || !s->buffer || s->orientation >= 0) return false;
	if ((s->flags & (GIVEN_BUFFER | UNBUFFERED)) == GIVEN_BUFFER) return false;
	// Only a system call can change what a descriptor is.
	static u64 known_at;
	static int known_fd;
	if (known_at == entries && known_fd == s->fd) return true;
	const struct file *f = find_file(s->fd);
	if (!f || !is_null_device(f) || !can_write(f)) return false;
	known_at = entries;
	known_fd = s->fd;
	return true;
}

long print_to_buffer(const struct print_function *f, char *buffer, u64 (*given)(u32 number), const char *format, struct arguments *args) {
	static char text[TEXT_ROOM];
	u64 limit = f->limit ? given(f->limit) : UINT64_MAX, room = f->room ? given(f->room) : UINT64_MAX;
	if ((u64)(format - buffer + TEXT_ROOM) < 2ul * TEXT_ROOM) return DECLINED;
	long length = print_text(text, buffer, format, args);
	if (length == DECLINED || room < (f->limit ? limit : length + 1ul)) return DECLINED;
	if (!limit) return length;
	u64 size = min(length, limit - 1);
	for (u64 i = 0; i < size; i++) buffer[i] = text[i];
	buffer[size] = 0;
	return length;
}

static long print(const struct print_function *f) {
	const char *format = (char *)argument(f->format);
	if (!format) return DECLINED;
	(void)*((volatile u8 *)print_call.stack - PRINT_FRAMES);
	if (f->to != TO_BUFFER && !is_thrown_away(f->to == TO_STREAM ? (struct stream *)argument(1) : *standard_output)) return DECLINED;
	struct arguments *list = (void *)argument(f->format + 1);
	struct arguments args = f->takes_list ? *list : arguments_from(print_call.arguments, f->format, print_call.stack + 1);
	long length = f->to == TO_BUFFER ? print_to_buffer(f, (char *)argument(1), argument, format, &args) : printed_length(format, &args);
	if (f->takes_list && length != DECLINED) *list = args; // glibc leaves it after the last argument that it took
	return length;
}

long try_print(void) {
	if (!may_take_shortcut()) return DECLINED;
	is_printing = true;
	__asm__ volatile("" ::: "memory");
	long result = print(&functions[print_call.function]);
	__asm__ volatile("" ::: "memory");
	is_printing = false;
	return result;
}
