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
	// Callee is free to hold a function's own address as it is called, which some processors need.
	Callee uint8
	// A function has its first ArgumentCount arguments in registers, and the rest from StackArguments bytes above the stack pointer.
	ArgumentCount, StackArguments uint8
	Arguments                     [8]uint8
	// SplitsLoads is set if an unaligned load is made of aligned ones.
	SplitsLoads uint8
	// ChecksLandings is set if an indirect jump may have to land on a marked instruction, as with AArch64's BTI.
	ChecksLandings uint8
	// A system call is one of the SystemCalls instructions, with its number in CallNumber. ExitGroup is 0 if none of this is known.
	SystemCalls            [2]Instruction
	ExitGroup              uint16
	CallNumber, ExitStatus uint8
	// SignalReturns are the numbers of sigreturn and rt_sigreturn.
	SignalReturns [2]uint16
	// CallsAfterSystemCall is how many of QEMU's helpers a block calls after the one for its system call.
	CallsAfterSystemCall uint32
	// QEMU passes the operands of each of FloatCompares to a helper, as its arguments from FloatArgument, counting from 0.
	FloatCompares [2]FloatCompare
	FloatArgument uint32
}

// FloatCompare is the instructions whose four bytes, read as a little-endian number, have Value under Mask.
// Those with the bit Wide compare doubles.
type FloatCompare struct{ Mask, Value, Wide uint32 }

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
	_         uint32
	// Uncovered has how the names of the files without coverage start. Each ends in a NUL, and so does the list.
	Uncovered [1020]uint8
	// Command, in the same form, is QEMU and its options for another program that the guest executes. The
	// last is -0. Such a program's ELF header has Machine as its class, its byte order and e_machine.
	Command   [2*PageSize - 4]uint8
	Machine   [4]uint8
	HookCount uint32
	Hooks     [384]Hook
	Prints    Prints
	// MemoryLimit, if not 0, bounds what the guest may map for writing once it has been loaded.
	MemoryLimit uint64
}

// Prints says where a guest's glibc has the functions that shortcuts stand in for. LibC is 0 if there are none.
type Prints struct {
	// LibC and OutputFile are the places of the first bytes of two files. The variable stdout is loaded Output bytes after the second.
	LibC, OutputFile, Output uint64
	// Orientation is where a FILE has its _mode.
	Orientation uint32
	Lists       ListKind
	Functions   [16]Print
}

// Print is a function that is loaded Offset bytes after its file's first. That is odd for Thumb code.
type Print struct {
	Name   [16]uint8
	Offset uint64
}

// ListKind says how a processor passes a function's variable arguments.
type ListKind uint32

// The kinds.
const (
	ListOfWords ListKind = iota // a va_list points at words
	ListOfPairs                 // the same, and a number of two words is aligned to two
	ListOfAreas                 // AArch64's
)

// A Hook gives a meaning to Size bytes of code at a place.
type Hook struct {
	Place uint64
	Size  uint32
	Kind  HookKind
	// IsIndirect is set for a function that returns the address of the one that is meant.
	IsIndirect uint8
	// Limit, if not 0, numbers from 1 the argument that says how many bytes the function reads or writes at most.
	Limit uint8
}

// HookKind is that meaning. The later ones are for the checked build.
type HookKind uint16

// The kinds.
const (
	HookNone   HookKind = iota
	HookEntry           // runs start here
	HookExit            // runs end here
	HookCall            // a library's host jumps from here to the next hook's place, with the one after that as main
	HookMalloc          // the other three of its allocator follow it in the list
	HookCalloc
	HookRealloc
	HookFree
	HookSize           // malloc_usable_size
	HookAligns         // may rework a block that it has from malloc, so that one is left as it is
	HookCopies         // reads its second argument and writes its first, up to the limit
	HookFills          // only writes
	HookCompares       // reads both
	HookString         // reads the string at its first argument
	HookSource         // reads the string at its second
	HookMatches        // reads both strings until they differ
	HookMatchesAnyCase // the same, but for the case of letters
	HookFinds          // reads a string up to the byte that is its second argument
	HookFindsByte      // the same, and past a NUL
	HookSpans          // reads a string while its bytes are in a second
	HookSpansOthers    // the same, while they are not
	HookSearches       // reads a string until it has found a second
	HookScans          // may read a little outside what it is given
)

// GuestStack is the size of a guest's stack. For a function's input, QEMU is asked for GuestInputRoom more.
const (
	GuestStack     = 8 << 20
	GuestInputRoom = MaxInput + 2<<20
)

// GuestFault is a guest's state as it crashed, in a run that had a process of its own.
type GuestFault struct {
	// Heap has the Event, Addr, Width, Block, Size and Access of an error that the checked build has found.
	// Its Resume tells one place from another, and is set in any run.
	Heap CheckReport
	// Allocated and Freed are where those calls for that block returned to, or 0.
	Allocated, Freed uint64
	// SP is 0 unless PC and all that follows is set. Maps is also set at the start point.
	PC, SP uint64
	// Addr is that of the last fault in QEMU's process, and Base is QEMU's address for the guest's 0.
	Addr, Base uint64
	// Start is the guest's first instruction. It and Base are set with Maps.
	Start uint64
	// LastCall is where the last call from covered code returns to. Only the comparison build sets it.
	LastCall            uint64
	StackSize, MapsSize uint32
	// State is the start of QEMU's state of the processor, and Maps the lines of its /proc/self/maps that have a file.
	State [1024]uint8
	Stack [64 << 10]uint8
	Maps  [64 << 10]uint8
}

// Translations is what runs have told of QEMU's work on code that their server had not translated.
type Translations struct {
	// Nanos is all the time that it has taken, and Avoidable the part that CommandTranslate would have saved.
	Nanos, Avoidable uint64
	// Listed counts the translations that wait for CommandTranslate.
	Listed uint32
	// IsHooked is set once QEMU's translated code has been found to be as the kernel expects.
	IsHooked uint32
	// Condenses has CommandTranslate make the dense code anew. Strays counts how often runs have left that by a way which
	// it did not know. Targets counts the targets of jumps that wait for it, and ChangeCount the ranges that it is to leave out.
	Condenses, Targets, ChangeCount uint32
	// ResidentMicros is what the present worker has spent on the programs that it keeps loaded. A new one would again.
	ResidentMicros uint32
	Strays         uint64
	Changed        [16]GuestRange
}

// GuestRange is a range of QEMU's addresses.
type GuestRange struct{ Start, End uint64 }

// MapsText is the part of Maps that is set. The program can spoil its size.
func (f *GuestFault) MapsText() []byte { return f.Maps[:min(int(f.MapsSize), len(f.Maps))] }
