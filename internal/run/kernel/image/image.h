// Executing a program. The agent loads it, as the real kernel would, so it runs on the
// simulated kernel from its first instruction. The fuzzed program starts in this way too.
#pragma once
#include <linux/elf.h>

#include "../fs/fs.h"

#pragma GCC visibility push(hidden)

enum { MAX_SEGMENTS = PAGE / sizeof(Elf64_Phdr) };

// An ELF file that is to be loaded.
struct elf {
	struct node *file;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	u64 bias; // once it is mapped
};
#define EACH_SEGMENT(s, elf, type) for (const Elf64_Phdr *s = (elf)->segments; s < (elf)->segments + (elf)->header.e_phnum; s++) if (s->p_type == (type))

// A command is all that execve needs from the old program's memory, and from the files.
struct command {
	char path[PATH_MAX + 32]; // as it was given; there is room for "/dev/fd/N/" before it
	struct bytes arguments, environment; // each text ends in a NUL
	struct elf program, loader; // a static program's loader has no file
	u64 loaded_size;            // how much of the arguments a loader needs: the first, or QEMU's up to its guest's path
	bool has_strange_loader;    // it may keep more of a command than the C libraries' loaders do
	struct node *guest;         // if set, the program is QEMU, in the place of this one
};

// command.c

// builds_start reads the list of programs that have a rewritten build, and returns the fuzzed one's.
struct node *builds_start(void);
// shown_program is where /proc/PID/exe leads for a process that runs this file: from a build, to the original.
struct node *shown_program(struct node *);
// add_texts appends a list such as argv, less the texts that start with unwanted, if that is not NULL.
void add_texts(struct bytes *to, char *const *list, const char *unwanted);
// find_program fills in the files of a command, following "#!". If it cannot be executed, the call fails.
void find_program(struct command *c, struct node *file);

// load.c

// load_image replaces the real process's memory with the command's program, and returns where it starts.
u64 load_image(struct command *c);
// mapped_end returns the first address after a program.
u64 mapped_end(const struct elf *e);
// first_break is where its heap starts.
u64 first_break(const struct command *c);

// stack.c

enum { RANDOM_SIZE = 16 }; // at AT_RANDOM
// auxiliary_start keeps what the real kernel has said of the processor.
void auxiliary_start(const u64 *vector);
// find_entry returns an entry of an auxiliary vector, or 0.
u64 find_entry(const u64 *vector, u64 type);
u64 count_texts(struct bytes texts);
// push_command makes the program's first stack, and returns the stack pointer.
u64 push_command(const struct command *c);

// own.c

enum { MAX_TEXTS = 1 << 15 }; // in a list
// How a program sees its stack. base is our address for its 0.
struct stack_form { u64 base; u32 word_size; bool is_big_endian; };
// note_first_stack reads what all runs' commands share, and first_entry then returns an entry of that auxiliary vector, or 0.
void note_first_stack(struct stack_form form, u64 stack);
u64 first_entry(u64 type);
// push_own_command gives a run its arguments and variables. It takes the stack pointer at the start point, and returns the run's.
u64 push_own_command(u64 stack);
// push_whole_command is the same for a program that has been loaded with only the start of its arguments.
u64 push_whole_command(u64 stack, struct bytes all_arguments, u64 loaded_size, struct bytes environment);
// move_stack has one of those move the program's stack pointer, or its guest's.
void move_stack(u64 (*push)(u64 stack));
// show_own_arguments comes before QEMU seeks in a file.
void show_own_arguments(int fd);

// exec.c

// execute_first starts the fuzzed program.
NORETURN void execute_first(char *const *argv, char *const *envp);
// Whether the present call comes from the program's loader.
bool is_loaders_call(void);

// loading.c, recording.c and resident.c, which resident.h explains

void serve_loaders_call(void);
// end_loading comes where the loader has finished.
NORETURN void end_loading(void);
void record_walk(struct route route, const struct place *p, long error);
void residents_start(void);
// holds_up_renewal reports whether a saved point has a process in a resident that is due for a new worker. After release_residents, none has.
bool holds_up_renewal(void);
void release_residents(void);

#pragma GCC visibility pop
