package abi

// GuestEdges is the number of edge ids under QEMU. An id is a hash of two places, as in AFL.
const GuestEdges = 1 << 16

// GuestKernel says which kernel serves a guest's system calls.
type GuestKernel uint32

// The kernels. QEMU itself always starts on the simulated one.
const (
	NoGuest        GuestKernel = iota // the program is not QEMU
	GuestSimulated                    // runs are snapshots and forks, as for a rewritten program
	GuestRealForks                    // runs are forks on the real kernel
	GuestRealOnce                     // the process is one run on the real kernel
)

// Processor is what the kernel must be told of a guest's. A register is named by its number.
type Processor struct {
	WordSize, IsBigEndian uint8
	// The RegisterCount registers lie at Registers in QEMU's state of the processor, and the program counter after them.
	RegisterCount uint8
	// HasDistantMode is set if QEMU keeps the mode that selects a translation far from the program counter.
	HasDistantMode uint8
	Registers      uint32
	// Link is NoRegister if a call leaves its return address on the stack.
	Stack, Link, Result uint8
	// A function has its first ArgumentCount arguments in registers, and the rest from StackArguments bytes above the stack pointer.
	ArgumentCount  uint8
	Arguments      [8]uint8
	StackArguments uint32
	// A system call is one of the SystemCalls instructions, with its number in CallNumber. ExitGroup is 0 if none of this is known.
	SystemCalls            [2]Instruction
	ExitGroup              uint16
	CallNumber, ExitStatus uint8
	// CallsAfterSystemCall is how many of QEMU's helpers a block calls after the one for its system call.
	CallsAfterSystemCall uint32
}

// NoRegister stands for a register that a processor lacks.
const NoRegister = 0xff

// Instruction is Size bytes of a guest's code.
type Instruction struct {
	Size  uint32
	Bytes [4]uint8
}

// Guest describes the program that QEMU runs.
//
// A place in its code is the 64-bit FNV-1a hash of a file's base name, plus an offset in that file.
type Guest struct {
	Processor Processor
	Build     Build
	// HasArgument is set if the input is an argument.
	HasArgument uint32
	// Uncovered has how the names of the files without coverage start. Each ends in a NUL, and so does the list.
	Uncovered [1024]uint8
}

// Translations is what runs have told of QEMU's work on code that their server had not translated.
type Translations struct {
	// Nanos is all the time that it has taken, and Avoidable the part that CommandTranslate would have saved.
	Nanos, Avoidable uint64
	// Listed counts the translations that wait for CommandTranslate.
	Listed uint32
	// IsHooked is set once QEMU's translated code has been found to be as the kernel expects.
	IsHooked uint32
}
