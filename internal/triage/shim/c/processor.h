// All that the shim knows of a processor: its system calls, a jump, and the way in for a program with no loader.
// The numbers are written out, since not every compiler has the kernel's headers.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned long word;

#define NORETURN __attribute__((noreturn))

enum { PAGE = 4096, PROT_RW = 3, PROT_RX = 5, PROT_ALL = 7, AT_CWD = -100, LONGEST_JUMP = 16 };

// call returns a negated errno for a failure. Its sixth argument is 0.
long call(long number, long a, long b, long c, long d, long e);
// enter passes the stack pointer to start, and jumps to what that returns, with no finalizer for the program.
void enter(void);

#if defined __aarch64__
enum { OPENAT = 56, CLOSE, LSEEK = 62, READ, WRITE, EXIT_GROUP = 94, KILL = 129, GETPID = 172, MUNMAP = 215, MMAP = 222, MPROTECT = 226 };
#elif defined __arm__
enum { READ = 3, WRITE, CLOSE = 6, LSEEK = 19, GETPID, KILL = 37, MUNMAP = 91, MPROTECT = 125, MMAP = 192, EXIT_GROUP = 248, OPENAT = 322 };
#elif defined __i386__
enum { READ = 3, WRITE, CLOSE = 6, LSEEK = 19, GETPID, KILL = 37, MUNMAP = 91, MPROTECT = 125, MMAP = 192, EXIT_GROUP = 252, OPENAT = 295 };
#else
enum { READ = 4003, WRITE, CLOSE = 4006, LSEEK = 4019, GETPID, KILL = 4037, MUNMAP = 4091, MPROTECT = 4125, MMAP = 4210, EXIT_GROUP = 4246, OPENAT = 4288 };
#endif

#ifdef __mips__
enum { MAP_ZEROS = 0xc02 }; // private, anonymous and not reserved
#else
enum { MAP_ZEROS = 0x4022 };
#endif

// processor.c

// code_of returns where a function's first instruction lies.
u8 *code_of(word function);
// write_jump fills in up to LONGEST_JUMP bytes of code for a function that is to jump to a target, and returns its size, or 0 if it cannot.
u32 write_jump(u32 *code, word function, word target);
