package abi

// MaxFailures is how many calls one input can fail. Real failures come singly, and a second tests the first one's error path.
const MaxFailures = 4

// ListCalls, as the name of a fault, fails nothing and has the run fill Shared.Failable. It is never stored.
const ListCalls = "list"

// StopAtNext, as the name of a fault, has a guest abort where the next one takes effect, which shows its stack. It is never stored.
const StopAtNext = "stop"

// Anywhere stands for the site of a call whose caller cannot be found.
const Anywhere = "anywhere"

// HugeSize is asked of an allocator that is to fail, so that it does so in its own way. Its low half serves a 32-bit guest.
const HugeSize uint64 = 0xffffffffffff0000

// Situation is a set of facts about one call, on which it depends how that can fail.
type Situation uint16

// The facts.
const (
	OnFile      Situation = 1 << iota // a regular file, or standard output, which may be one
	OnTCP                             // a TCP socket
	OnUDP                             // a UDP socket
	Writable                          // the descriptor is open for writing
	Nonblocking                       // it, or the call, does not wait
	Divisible                         // a smaller transfer is possible, and allowed
	Direct                            // the program has called libc's function of that name itself
	Grows                             // realloc needs more memory
)

// CallShape is what a call does with its arguments.
type CallShape uint8

// The shapes. All from UsesDescriptor on have a descriptor first.
const (
	PlainCall   CallShape = iota
	Allocates             // a function, and no system call
	Reallocates           // the same, with a block first
	UsesDescriptor
	Closes      // it gives the descriptor up even if it fails
	Reads       // cut short, its third argument is 1
	WritesParts // likewise
	Writes      // cut short, that is halved
)

// FailingCall is a call that can be made to fail.
type FailingCall struct {
	Name  [16]uint8
	Shape CallShape
	// Sizes has a bit for each argument of an allocator that the size is a product of.
	Sizes uint8
	// Flags is the argument with a socket call's MSG_ flags, or 0.
	Flags uint8
}

// FailureRule is one way in which a call fails, when all of some facts hold.
type FailureRule struct {
	Result [16]uint8
	// Errno is 0 for a transfer that is cut short.
	Call, Errno uint8
	When        Situation
}

// Allocator is a function that makes one of the calls.
type Allocator struct {
	Symbol [16]uint8
	// Addr, if not 0, is where the program's own file has it. Otherwise it is looked up as the loader would.
	Addr uint64
	Call uint32
	// IsGlibcs says that one with an Addr keeps glibc's header before a block.
	IsGlibcs uint32
}

// Failures says which calls can fail, and how. Calls[0] stands for none, and each list ends with a zero entry.
type Failures struct {
	// Main, if not 0, is where calls begin to count in a static program, as an Allocator's Addr. Before it runs what is otherwise the loader.
	Main       uint64
	Allocators [8]Allocator
	Calls      [32]FailingCall
	Rules      [64]FailureRule
	// CallOf has the index in Calls for each system call.
	CallOf [512]uint8
	// Runtimes has how the names of the files start whose calls are their callers', in the form of Shared.RealFolders.
	Runtimes [512]uint8
}

// MaxModuleName is how much of a file's name a site has.
const MaxModuleName = 43

// FailableCall is a call that a run has made.
type FailableCall struct {
	// Addr is where it returns to in Module, which is empty for the program. Both are zero for Anywhere.
	Addr   uint64
	Module [MaxModuleName + 1]uint8
	// Context is a hash of the site's callers.
	Context uint32
	// Occurrence counts the calls from that site, from 1. Turn has the bit length of their count in this Context.
	Occurrence uint32
	Situation  Situation
	Call, Turn uint8
}

// Failable lists, for each site and context, the first call, the second, the fourth and so on.
type Failable struct {
	Count uint64
	_     [7]uint64
	Calls [4095]FailableCall
}
