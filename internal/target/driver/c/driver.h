// The driver is a program that needs a library, and makes the calls of a list. See package driver.
//
// It uses no header, and finds the C library's functions by their names, so one object suits glibc, musl and uClibc.
#pragma once

void *dlsym(void *, const char *);

#pragma GCC visibility push(hidden)

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned long word;

#define NORETURN __attribute__((noreturn))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

// Any function is called with words, and returns one.
typedef word function(word, word, word, word, word, word, word, word);
#define LIBC(name, ...) CALL_WITH(libc.name, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0)
#define CALL_WITH(f, a, b, c, d, e, g, h, i, ...) (f)((word)(a), (word)(b), (word)(c), (word)(d), (word)(e), (word)(g), (word)(h), (word)(i))
#define EACH_IMPORT(f) f(_exit) f(access) f(fopen) f(free) f(ioctl) f(malloc) f(memcpy) f(mmap) f(mprotect) f(open) f(read) f(strlen)
#define MEMBER(name) function *name;
extern struct libc { EACH_IMPORT(MEMBER) } libc;

// These are as in encode.go.
enum { MAX_STEPS = 256, MAX_ARGS = 16, MAX_NAMES = 1024, MAX_CALLBACKS = 32, MAX_ROUNDS = 10000, MAX_NEW = 64 << 20, MAX_CODE = 1 << 20 };
enum { FINISHED, ESCAPED, FAILED = 2 };

enum kind {
	NUMBER, FLOAT32, FLOAT64, LITERAL, STD_TEXT, VARIABLE, ADDRESS, INDEX, DATA, SIZE, END, STRING, PATH, STDIO_FILE, DESCRIPTOR, STD_STRING, STREAM,
	STD_PATH, VECTOR, VIEW, SPAN, OUT_PATH, OUT_FILE, OUT_DESCRIPTOR, OUT_STREAM, NEW, SYMBOL, RETURNS, ECHO, READER, FILLER, ESCAPE,
};

// A name counts from 1, and 0 is none. A size of 0 is the variable itself, and WORD_FIELD a word.
enum { WORD_FIELD = 16 };
struct place { u32 name, offset, size; };
enum { OR_ZERO = 1, WIDE = 2, OLD_STRING = 4 };
// A text is in low, as an offset in the code. A callback has its number in the place's offset.
struct value { u32 kind, flags, low, high; struct place place; };

// A virtual call has its slot in the place of the function.
enum action { CALL, COPY, DESCRIBE, STAND_IN, VIRTUAL, BUILT_IN };
enum cast { NO_CAST, TO_CHAR, TO_INT, TO_DOUBLE, TO_STRUCT };
enum block { NO_BLOCK, IF, WHILE };
// A test has a bit for each way in which the result may compare.
enum { LESS = 1, EQUAL = 2, GREATER = 4 };
// The arguments are followed by the steps of the body. Size is that of all.
struct step { u32 size, action, number, function, cast, block, test, than; struct place to; u32 count; struct value args[]; };

// main.c

NORETURN void leave(int status);
// These are the arguments of calllist's StandIn.
extern u64 stand_in_call, stand_in_result;

// function.c

int call_function(char **argv);

// steps.c

void run_code(u32 *code);

// builtin.c

void *built_in(const char *name);

// input.c

// open_input is for start-up, and does not look at the input.
void open_input(const char *path);
// finish ends a list that has run to its end.
NORETURN void finish(void);
word input_size(void);
// input_as returns a value of a kind from DATA to OUT_STREAM, and reports whether there is one.
int input_as(const struct value *v, word *value);
word callback(const struct value *v);
// describe tells what a value is, as an exit status.
int describe(word value, int has_run);

// cplusplus.c

// These return a new object of libstdc++'s, or 0 if that is not loaded.
word std_string(const void *bytes, word size, int is_old);
word std_istream(word string);
word std_ostream(void);
// std_vector has a copy of the bytes, which the library may free.
word std_vector(const void *bytes, word size);
word pair(word first, word second);

// memory.c

void memory_start(void);
// reserve returns the end of so many bytes of 0, where an unmapped page begins. It returns 0 if there is no memory.
u8 *reserve(word size);
void *new_block(word size);
int is_reserved(word address);

// invoke.c

enum { FLOAT_REGISTERS = 8, MOST_WORDS = 3 * MAX_ARGS };
struct arguments { u64 floats[FLOAT_REGISTERS]; word words[MOST_WORDS]; u32 count, float_count, taken; };
void add_word(struct arguments *a, word value);
void add_wide(struct arguments *a, u64 value);
void add_float(struct arguments *a, u64 bits, int is_double);
// with_result returns what to call in the place of a function whose first argument is the address for its result.
void *with_result(void *callee, struct arguments *a);
word invoke(void *callee, struct arguments *a);
